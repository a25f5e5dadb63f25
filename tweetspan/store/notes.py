"""Users' notes on labelled tweets, and their corrections. One file each, so tabs cannot clash."""

from pathlib import Path

from filelock import FileLock

from tweetspan.store import atomic, hashes, home
from tweetspan.store.stored import Record
from tweetspan.types import Span, Tweet


class Note(Record):
    note: str = ""
    span: Span | None = None  # the words that were meant, in the tweet's own text


def read(tweet: Tweet) -> Note:
    return Note.read(path) if (path := _paths([tweet])[0]).exists() else Note()


def write(tweet: Tweet, note: Note) -> None:
    [path] = _paths([tweet])
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "lock"):
        if note == Note():
            path.unlink(missing_ok=True)
        else:
            atomic.write_text(path, note.to_json())


def of(tweets: list[Tweet]) -> dict[int, Note]:
    """By the tweet's place in the list."""
    written = set(home.home().glob("notes/*.json"))
    paths = _paths(tweets) if written else []
    return {place: Note.read(path) for place, path in enumerate(paths) if path in written}


def _paths(tweets: list[Tweet]) -> list[Path]:
    folder, keys = home.home() / "notes", hashes.of_questions((t.text, t.sentiment) for t in tweets)
    return [folder / f"{key:016x}.json" for key in keys.tolist()]
