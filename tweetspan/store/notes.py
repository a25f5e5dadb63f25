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
    return Note.read(path) if (path := _path(tweet)).exists() else Note()


def write(tweet: Tweet, note: Note) -> None:
    path = _path(tweet)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "lock"):
        if note == Note():
            path.unlink(missing_ok=True)
        else:
            atomic.write_text(path, note.to_json())


def of(tweets: list[Tweet]) -> dict[int, Note]:
    """By the tweet's place in the list."""
    written = {path.stem: path for path in home.home().glob("notes/*.json")}
    names = _names(tweets) if written else []
    return {place: Note.read(written[name]) for place, name in enumerate(names) if name in written}


def version() -> int:
    """Changes whenever a note does. 0 if there are none."""
    stamps = [(path.name, path.stat().st_mtime_ns) for path in home.home().glob("notes/*.json")]
    return hash(frozenset(stamps)) if stamps else 0


def _path(tweet: Tweet) -> Path:
    return home.home() / "notes" / f"{_names([tweet])[0]}.json"


def _names(tweets: list[Tweet]) -> list[str]:
    keys = hashes.of_questions((tweet.text, tweet.sentiment) for tweet in tweets)
    return [f"{key:016x}" for key in keys.tolist()]
