"""Which runs use which folders of `stages/`, so that deleting a run frees what is its alone.

A run claims a stage before it looks into it. Earlier releases kept no claims, so a run of theirs
holds every stage that may be theirs: each one without the mark that a claim leaves on a new folder.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from tweetspan.errors import TweetspanError
from tweetspan.store import atomic, home, runs
from tweetspan.store.stored import Record

FILE, _MARK = "stages.json", "claimed"
_STAGE = re.compile(r"[a-z]+-[0-9a-f]{16}")
Fate = Literal["deleted", "shared", "unsure"]


class Claims(Record):
    stages: list[str] = Field(default_factory=list)
    complete: bool = True  # False while a run from an earlier release may have others too


def begin(run: Path) -> None:
    """For a new run, which has no stages yet."""
    with _lock():
        if not (run / FILE).exists():
            atomic.write_text(run / FILE, Claims().to_json())


def add(run: Path, stages: Iterable[Path], last: bool = False) -> None:
    """`last`: the run has now claimed all that it uses."""
    with _lock():
        old, folders = _read(run) or Claims(complete=False), set(stages)
        names = sorted({*old.stages, *(folder.name for folder in folders)})
        atomic.write_text(run / FILE, Claims(stages=names, complete=old.complete or last).to_json())
        for folder in folders:
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / _MARK).touch()


def release(run: Path, alive: Callable[[Path], bool]) -> Counter[Fate]:
    """Delete every stage that no other run holds. Counts what became of this run's."""
    with _lock():
        claimed, older, everything = set[str](), False, False
        for other in home.home().glob("runs/*"):
            claims = _read(other)
            if other.name == run.name or not (claims or (other / runs.RUN).exists()):
                continue
            claimed.update(claims.stages if claims else ())
            older |= not (claims and claims.complete)
            # Claims that cannot be read, or an earlier release at work, may cover any stage.
            everything |= not claims and ((other / FILE).exists() or alive(other))
        own, fates = _read(run) or Claims(complete=False), Counter[Fate]()
        for folder in list(home.stages().glob("*")):
            if not _STAGE.fullmatch(folder.name):
                continue
            marked = (folder / _MARK).exists()
            mine = folder.name in own.stages or not (own.complete or marked)
            if folder.name in claimed:
                fates["shared"] += mine
            elif everything or (older and not marked):
                fates["unsure"] += mine
            else:
                atomic.remove(folder)
                fates["deleted"] += 1
        return fates


def _read(run: Path) -> Claims | None:
    try:
        return Claims.read(run / FILE)
    except TweetspanError:
        return None


def _lock() -> FileLock:
    return FileLock(home.home() / "stages-lock")
