"""Rows with whichever labels a table has: sentiments, spans, opinions, or a mix."""

import json
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from tweetspan.errors import TweetspanError
from tweetspan.spans.opinions import POLARITIES
from tweetspan.tables import Table
from tweetspan.tables.columns import plain
from tweetspan.tables.labelled import locate
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS, Opinion, Post, Sentiment, Span


class _Written(BaseModel):
    span: Span
    sentiment: Sentiment
    target: Span | None = None


_OPINIONS = TypeAdapter(list[_Written])


@dataclass(frozen=True)
class Posts:
    name: str
    posts: list[Post]
    rows: list[int]  # each post's row in the table
    notes: list[str]  # on the rows that were left out


def of(table: Table) -> Posts:
    """A column named `source` tells apart rows that were labelled by different habits, and
    `selected_start` two occurrences of a span's words."""
    blank = [""] * len(table)
    table.check_choices()
    table.check_labels(labels := table.labels())
    columns = table.column("text"), labels, table.find("span") or blank
    more = (_named(table, name) or blank for name in ("selectedstart", "opinions", "source"))
    posts, rows, skipped = [], [], dict[str, list[int]]()
    for row, cells in enumerate(zip(*columns, *more, strict=True)):
        text, label, selected, start, cell, source = cells
        span = locate(text, selected.strip()) if selected.strip() else None
        if span and start.isdecimal() and text.startswith(selected.strip(), int(start)):
            span = int(start), int(start) + len(selected.strip())
        if not text.strip() or len(text) > MAX_CHARACTERS:
            cause = f"no text, or more than {MAX_CHARACTERS:,} characters"
        elif label == "unknown":
            cause = f"a sentiment other than {', '.join(SENTIMENTS)}"
        elif selected.strip() and not (span and label):
            cause = "a selected_text that is not in its text, or has no sentiment"
        elif not (label or cell.strip()):
            cause = "no label"
        else:
            opinions = _opinions(text, cell, table.place(row)) if cell.strip() else None
            posts.append(Post(text, label, span, opinions, source or table.name))
            rows.append(row)
            continue
        skipped.setdefault(cause, []).append(row)
    notes = [
        f"Left out {len(left):,} row(s) with {cause}, the first at {table.place(left[0])}."
        for cause, left in skipped.items()
    ]
    if not posts:
        raise TweetspanError(f"{table.name} has no labelled rows. {' '.join(notes)}")
    return Posts(table.name, posts, rows, notes)


def has_opinions(table: Table) -> bool:
    return "opinions" in map(plain, table.grid.header)


def has_labels(table: Table) -> bool:
    return has_opinions(table) or table.role("sentiment") is not None


def to_cell(opinions: tuple[Opinion, ...]) -> list[dict[str, object]]:
    """The form in which `of` reads them."""
    return [
        {"span": (one.start, one.end), "sentiment": one.sentiment, "target": one.target_span}
        for one in opinions
    ]


def _named(table: Table, name: str) -> list[str] | None:
    return table.cells(table.index(name)) if name in map(plain, table.grid.header) else None


def _opinions(text: str, cell: str, place: str) -> tuple[Opinion, ...]:
    try:
        written = _OPINIONS.validate_json(cell)
    except ValidationError:
        example = json.dumps([{"span": [9, 14], "sentiment": "negative", "target": [0, 4]}])
        raise TweetspanError(f"{place}: write opinions as in {example}.") from None
    for one in written:
        if not all(0 <= a < b <= len(text) for a, b in filter(None, (one.span, one.target))):
            raise TweetspanError(f"{place}: an opinion's offsets lie outside its text.")
    return tuple(
        Opinion.of(text, one.span, one.sentiment, 1.0, one.target)
        for one in written
        if one.sentiment in POLARITIES
    )
