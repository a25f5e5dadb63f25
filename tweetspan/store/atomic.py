"""Write a file or folder so that a crash leaves the old one or the new one, never a part.

Each writer has a scratch folder of its own, and holds the lock in it for as long as it lives.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_SUFFIX = ".tweetspan-partial"
_STARTING = 60  # seconds within which a writer has surely taken its lock
_PAUSES = [0.01] * 20 + [0.1] * 28  # seconds between tries at a file that is in use


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path near `path`, and move it into place if the block succeeds."""
    _remove_abandoned(path.parent)
    folder = path.with_name(f".{path.name[:40]}.{os.urandom(8).hex()}{_SUFFIX}")
    folder.mkdir()
    scratch = folder / "new"
    try:
        with FileLock(folder / "lock"):
            yield scratch
            for file in scratch.rglob("*") if scratch.is_dir() else [scratch]:
                if file.is_file():
                    with file.open("rb+") as handle:
                        os.fsync(handle.fileno())
            _move(scratch, path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def remove(folder: Path) -> None:
    """Delete a folder so that a crash leaves all of it or none."""
    _remove_abandoned(folder.parent)
    aside = folder.with_name(f".{os.urandom(8).hex()}{_SUFFIX}")
    aside.mkdir()
    try:
        _move(folder, aside / "new")
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    """Windows refuses for as long as anyone has either of them open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f".*{_SUFFIX}"):
        with suppress(OSError):  # the lock is held, or the folder has just gone
            if (folder / "new").exists() or time.time() - folder.stat().st_mtime > _STARTING:
                with FileLock(folder / "lock", blocking=False):
                    pass
                shutil.rmtree(folder)
