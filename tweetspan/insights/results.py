"""A user's table with what was found in it, and the ways to select its rows."""

import datetime
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.insights import groups
from tweetspan.insights.embeddings import Embeddings
from tweetspan.insights.extraction import Spans
from tweetspan.insights.groups import Groups, Mask
from tweetspan.insights.phrases import PhraseIndex
from tweetspan.tables import Table, dates
from tweetspan.types import SENTIMENTS, Sentiment

_RETWEET_OR_LINK = re.compile(r"(?i)^\s*rt\s+@\w+:?|https?://\S+")


@dataclass(frozen=True, slots=True)
class Filter:
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # to keep, by column
    since: datetime.date | None = None
    until: datetime.date | None = None  # inclusive
    distinct: bool = False  # whether only the first of a text's copies is kept
    day_first: bool | None = None  # how the file writes dates

    def __str__(self) -> str:
        parts = [f"{name} is {' or '.join(values)}" for name, values in self.values.items()]
        parts += [f"{w} {day}" for w, day in (("from", self.since), ("to", self.until)) if day]
        return "; ".join([*parts, "repeated texts left out"] if self.distinct else parts)


@dataclass(frozen=True)
class Columns:
    """A table's columns as groups and as dates, each read once."""

    table: Table

    @cached_property
    def texts(self) -> list[str]:
        return self.table.column("text")

    @cached_property
    def values(self) -> Callable[[str], Groups]:
        return cache(lambda name: groups.every_value(self.table.cells(self.table.index(name))))

    @cached_property
    def _days(self) -> Callable[[bool | None], dates.Days]:
        return cache(lambda day_first: dates.days(self.table.find("date") or [], day_first))

    @cached_property
    def has_ambiguous_dates(self) -> bool:
        try:
            self._days(None)
        except dates.AmbiguousDates:
            return True
        return False

    def has_dates(self, day_first: bool | None) -> bool:
        """A column of clock times has none."""
        return not np.isnat(self._days(day_first)).all()

    def days(self, day_first: bool | None) -> dates.Days:
        if not self.has_dates(day_first):
            raise TweetspanError(f"{self.table.name} has no column of dates.")
        return self._days(day_first)

    def is_date(self, name: str) -> bool:
        return self.table.index(name) == self.table.role("date")

    def split(self, name: str, rows: Mask, day_first: bool | None) -> Groups:
        if self.is_date(name) and self.has_dates(day_first):
            return groups.by_time(self.days(day_first), rows)
        return groups.commonest(self.values(name), rows)

    @cached_property
    def _wordings(self) -> Groups:
        """Handles count: one text sent to two companies is two tweets."""
        return groups.every_value([_RETWEET_OR_LINK.sub("", text) for text in self.texts])

    def select(self, wanted: Filter) -> Mask:
        rows = np.ones(len(self.table), bool)
        for name, values in wanted.values.items():
            rows &= self.values(name).rows(*values)
        if wanted.since:
            rows &= self.days(wanted.day_first) >= np.datetime64(wanted.since)
        if wanted.until:
            rows &= self.days(wanted.day_first) <= np.datetime64(wanted.until)
        if wanted.distinct:
            kept = np.flatnonzero(rows)
            rows[:] = False
            rows[kept[np.unique(self._wordings.of_row[kept], return_index=True)[1]]] = True
        return rows


@dataclass(frozen=True)
class Results:
    columns: Columns
    spans: Spans
    embeddings: Embeddings
    model: str

    @property
    def table(self) -> Table:
        return self.columns.table

    @property
    def texts(self) -> list[str]:
        return self.columns.texts

    @cached_property
    def phrases(self) -> PhraseIndex:
        return PhraseIndex(self.texts, self.spans)

    @cached_property
    def sentiments(self) -> Groups:
        return Groups(list(SENTIMENTS), np.where(self.spans.status == 0, self.spans.sentiment, -1))

    def totals(self, rows: Mask) -> dict[Sentiment, int]:
        return dict(zip(SENTIMENTS, self.sentiments.counts(rows).tolist(), strict=True))
