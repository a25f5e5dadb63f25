"""The labels that a user gave to texts, on any page or by import.

A label belongs to its exact text, and not to a file. The store only grows: a new label hides an
earlier one, and undoing it brings that back. SQLite lets tabs and commands write at once.
"""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from tweetspan.errors import TweetspanError, first_line
from tweetspan.store import home, stored
from tweetspan.types import Opinion, Post

Origin = Literal["labelled", "corrected", "imported"]

_FORMAT = 1
_CREATE = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS labels (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        origin TEXT NOT NULL,
        post TEXT NOT NULL,
        written TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        undone INTEGER NOT NULL DEFAULT 0
    );
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    origin: Origin
    post: Post  # with no label at all if the text was skipped

    @classmethod
    def new(cls, origin: Origin, post: Post) -> "Entry":
        return cls(uuid.uuid4().hex, origin, post)


def add(entries: Iterable[Entry]) -> None:
    """All or none. An entry that arrives twice is stored once."""
    rows = [(entry.id, entry.origin, _to_json(entry.post)) for entry in entries]
    with _opened() as database:
        database.executemany(
            "INSERT OR IGNORE INTO labels (id, origin, post) VALUES (?, ?, ?)", rows
        )


def undo(entry_id: str) -> Post | None:
    """Returns the label that was taken back, if there is one with this id."""
    with _opened() as database:
        query = "UPDATE labels SET undone = 1 WHERE id = ? RETURNING post"
        changed = database.execute(query, [entry_id]).fetchall()
    return _from_json(changed[0][0]) if changed else None


def history() -> list[Entry]:
    """Oldest first, without those that were undone."""
    if not path().exists():
        return []
    with _opened() as database:
        query = "SELECT id, origin, post FROM labels WHERE NOT undone ORDER BY number"
        return [
            Entry(key, origin, _from_json(post)) for key, origin, post in database.execute(query)
        ]


def current() -> dict[str, Entry]:
    """Each text's latest entry, oldest first."""
    latest: dict[str, Entry] = {}
    for entry in history():
        latest.pop(entry.post.text, None)
        latest[entry.post.text] = entry
    return latest


def version() -> tuple[int, int]:
    """Changes whenever a label does."""
    if not path().exists():
        return 0, 0
    with _opened() as database:
        return database.execute("SELECT COUNT(*), COALESCE(SUM(undone), 0) FROM labels").fetchone()


def is_labelled(post: Post) -> bool:
    return post.sentiment is not None or post.opinions is not None


def path() -> Path:
    return home.home() / "labels.sqlite"


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """One transaction."""
    path().parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path(), timeout=30)) as database, database:
            [written] = database.execute("PRAGMA user_version").fetchone()
            if written > _FORMAT:
                raise stored.too_new(path())
            if not written:
                database.executescript(_CREATE)
            yield database
    except sqlite3.Error as error:
        raise TweetspanError(
            f"Could not use the labels in {path()}: {first_line(error)}."
        ) from None


def _to_json(post: Post) -> str:
    """In ASCII, as a text may hold half an emoji, which SQLite refuses."""
    fields: dict[str, object] = {"text": post.text, "sentiment": post.sentiment, "span": post.span}
    if post.opinions is not None:
        fields["opinions"] = [(o.start, o.end, o.sentiment, o.target_span) for o in post.opinions]
    return json.dumps(fields)


@lru_cache(maxsize=100_000)  # the page reads every label again after each key
def _from_json(written: str) -> Post:
    fields = json.loads(written)
    text, span, opinions = fields["text"], fields["span"], None
    if "opinions" in fields:
        opinions = tuple(
            Opinion.of(text, (start, end), sentiment, 1.0, target)
            for start, end, sentiment, target in fields["opinions"]
        )
    return Post(text, fields["sentiment"], (span[0], span[1]) if span else None, opinions)
