"""A user's file as tweetspan keeps it: its bytes, and beside them a record of how to read them."""

from pathlib import Path

from tweetspan.store import atomic, home
from tweetspan.store.stored import Record
from tweetspan.tables.columns import Choices


class Reading(Record):
    name: str  # the file's own, whose ending may tell its format
    choices: Choices = Choices()


def store(path: Path, content: bytes, reading: Reading) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_text(_record(path), reading.to_json())  # first, or the file would pass for old
    with atomic.replacing(path) as scratch:
        scratch.write_bytes(content)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _record(path).unlink(missing_ok=True)


def reading(path: Path) -> Reading | None:
    return Reading.read(_record(path)) if _record(path).is_file() else None


def is_legacy(path: Path) -> bool:
    """Whether it was kept before there were such records."""
    data, path = (home.home() / "data").resolve(), path.resolve()
    ours = path == data / "train.csv" or path.parent == data / "sets"
    return ours and not _record(path).is_file()


def _record(path: Path) -> Path:
    return path.with_name(f".{path.name[:200]}.reading.json")
