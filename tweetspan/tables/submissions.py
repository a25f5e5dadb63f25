"""Kaggle's submission format. Spans are written exactly, with no guard against spreadsheets."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.store import hashes, home
from tweetspan.store.atomic import replacing
from tweetspan.tables import kept
from tweetspan.tables.columns import Choices
from tweetspan.tables.exports import storable


def ids(table: tables.Table) -> list[str]:
    found: dict[str, int] = {}
    for row, row_id in enumerate(table.column("id")):
        if not row_id.strip():
            raise TweetspanError(f"{table.place(row)}: the id is blank.")
        if found.setdefault(row_id, row) != row:
            raise TweetspanError(
                f"{table.name}: {table.grid.unit}s {table.grid.lines[found[row_id]]} and "
                f"{table.grid.lines[row]} share the id {row_id!r:.40}."
            )
    return list(found)


def parse(raw: bytes, name: str) -> dict[str, str]:
    """Each id's span."""
    choices = Choices(columns={"text": "selected_text"}, header=True)
    table = tables.parse(raw, name, choices, tables.MAX_UPLOAD)
    return dict(zip(ids(table), table.column("text"), strict=True))


def keep(content: bytes, name: str) -> Path:
    """For the app. The same content is kept once."""
    path = home.home() / "submissions" / hashes.of_bytes(content)
    if path not in every():
        kept.store(path, content, kept.Reading(name=storable(name)))
    return path


def every() -> dict[Path, str]:
    """Each kept file's own name, oldest first."""
    found = {}
    for path in sorted(home.home().glob("submissions/[!.]*"), key=lambda p: p.stat().st_mtime_ns):
        with suppress(TweetspanError):  # uploading it again mends it
            if reading := kept.reading(path):
                found[path] = reading.name
    return found


def write(out: Path, row_ids: Sequence[str], spans: Sequence[str]) -> None:
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        rows = [("textID", "selected_text"), *zip(row_ids, spans, strict=True)]
        csv.writer(file, lineterminator="\n").writerows(map(storable, row) for row in rows)
