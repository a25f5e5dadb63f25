"""Labelled tweets from a table, with an account of every row that cannot be used."""

from dataclasses import dataclass, replace
from pathlib import Path

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.spans.shift import looks_shifted
from tweetspan.tables.columns import Choices
from tweetspan.tables.formats.grid import numbered
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS, Span, Tweet


@dataclass(frozen=True)
class Labelled:
    table: tables.Table
    tweets: list[Tweet]
    rows: list[int]  # each tweet's row in the table
    skipped: dict[str, list[int]]  # the lines left out, by cause
    shifted: bool = False  # whether the labels have the competition's shift

    def notes(self) -> list[str]:
        """What the reader skipped or changed, and the rows that were left out after that."""
        return self.table.grid.notes + [
            f"{self.table.name}: left out {len(lines):,} row(s) with {cause} "
            f"({numbered(self.table.grid.unit, lines)})."
            for cause, lines in self.skipped.items()
        ]


def read(path: Path, choices: Choices | None = None) -> Labelled:
    return of(tables.read(path, choices))


def of(table: tables.Table) -> Labelled:
    texts, spans, _ = table.column("text"), table.column("span"), table.column("sentiment")
    table.check_choices()
    table.check_labels(labels := table.labels())
    ids = table.find("id") or [""] * len(table)
    labelled, met = Labelled(table, [], [], {}), set()
    for row, (row_id, text, selected, label) in enumerate(
        zip(ids, texts, spans, labels, strict=True)
    ):
        span = locate(text, selected.strip())
        if not text.strip():
            cause = "no text"
        elif len(text) > MAX_CHARACTERS:
            cause = f"more than {MAX_CHARACTERS:,} characters"
        elif label is None or label == "unknown":
            cause = f"a sentiment other than {', '.join(SENTIMENTS)}"
        elif not selected.strip():
            cause = "no selected_text"
        elif span is None:
            cause = "a selected_text that is not in its text"
        elif row_id and (row_id, text) in met:  # spreadsheets round long ids, so they may clash
            cause = "the id and text of an earlier row"
        else:
            met.add((row_id, text))
            labelled.tweets.append(Tweet(text, label, span))
            labelled.rows.append(row)
            continue
        labelled.skipped.setdefault(cause, []).append(table.grid.lines[row])
    if not labelled.tweets:
        raise TweetspanError(f"No usable rows. {' '.join(labelled.notes())}")
    return replace(labelled, shifted=looks_shifted(labelled.tweets))


def locate(text: str, selected: str) -> Span | None:
    """The first place where `selected` stands as whole words, or else the first place at all."""
    first = start = text.find(selected)
    while start >= 0:
        end = start + len(selected)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return start, end
        start = text.find(selected, start + 1)
    return (first, first + len(selected)) if first >= 0 else None
