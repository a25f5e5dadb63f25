"""Labelled tweets from a table, with an account of every row that cannot be used."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tweetspan.errors import TweetspanError
from tweetspan.files import tables
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS, Span, Tweet, parse_sentiment


@dataclass(frozen=True, slots=True)
class Labelled:
    name: str
    tweets: list[Tweet]
    skipped: dict[str, list[int]]  # the lines left out, by cause

    def notes(self) -> list[str]:
        return [
            f"{self.name}: left out {len(lines):,} row(s) with {cause} "
            f"(line {', '.join(map(str, lines[:3]))}{', ...' * (len(lines) > 3)})."
            for cause, lines in self.skipped.items()
        ]


def read(path: Path) -> Labelled:
    return of(tables.read(path))


def of(table: tables.Table) -> Labelled:
    columns = [table.column(role) for role in ("text", "span", "sentiment")]
    ids = table.find("id") or [""] * len(table.rows)
    tweets, skipped, met = [], defaultdict(list), set()
    for line, row_id, text, selected, sentiment in zip(table.lines, ids, *columns, strict=True):
        span = locate(text, selected.strip())
        if not text.strip():
            cause = "no text"
        elif len(text) > MAX_CHARACTERS:
            cause = f"more than {MAX_CHARACTERS:,} characters"
        elif sentiment.strip().lower() not in SENTIMENTS:
            cause = f"a sentiment other than {', '.join(SENTIMENTS)}"
        elif not selected.strip():
            cause = "no selected_text"
        elif span is None:
            cause = "a selected_text that is not in its text"
        elif (
            row_id and (row_id, text) in met
        ):  # spreadsheets round long ids, so ids alone may clash
            cause = "the id and text of an earlier row"
        else:
            met.add((row_id, text))
            tweets.append(Tweet(text, parse_sentiment(sentiment), span))
            continue
        skipped[cause].append(line)
    labelled = Labelled(table.name, tweets, dict(skipped))
    if not tweets:
        raise TweetspanError(f"No usable rows. {' '.join(labelled.notes())}")
    return labelled


def locate(text: str, selected: str) -> Span | None:
    """The first place where `selected` stands as whole words, or else the first place at all."""
    first = start = text.find(selected)
    while start >= 0:
        end = start + len(selected)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return start, end
        start = text.find(selected, start + 1)
    return (first, first + len(selected)) if first >= 0 else None
