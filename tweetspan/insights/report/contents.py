"""What a report says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import tweetspan
from tweetspan.insights import groups
from tweetspan.insights.crosstabs import LEVEL, Crosstab
from tweetspan.insights.groups import Groups, Mask
from tweetspan.insights.results import Filter, Results
from tweetspan.insights.themes import summary
from tweetspan.insights.themes.records import Themes
from tweetspan.insights.themes.summary import Summary
from tweetspan.types import Sentiment

TITLES: dict[Sentiment, str] = {
    "negative": "Complaints",
    "neutral": "Neutral mentions",
    "positive": "Praise",
}
MARKS = {1: "▲", -1: "▼", 0: ""}


@dataclass(frozen=True, slots=True)
class Breakdown:
    """Sentiments or themes against each chosen column, over time, and both."""

    by: dict[str, Crosstab]
    trend: Crosstab | None
    trends: dict[tuple[str, str], Crosstab]  # by column and group

    @classmethod
    def of(cls, kinds: Groups, splits: dict[str, Groups], times: Groups | None, rows: Mask) -> Self:
        by = {column: Crosstab.of(kinds, split, rows) for column, split in splits.items()}
        if times is None:
            return cls(by, None, {})
        trends = {
            (column, name): Crosstab.of(kinds, times, split.of_row == at, len(split.names))
            for column, split in splits.items()
            for at, name in enumerate(split.names)
        }
        return cls(by, Crosstab.of(kinds, times, rows), trends)

    def findings(self, noun: str, most: int) -> Iterator[str]:
        """Each table's largest marked excesses, as sentences."""
        for column, table in self.by.items():
            for cell in _excesses(table)[:most]:
                where = f"where {column} is {table.groups[cell[1]]}"
                yield _finding(table, cell, noun, where, "elsewhere")
        spikes = [("", self.trend)] if self.trend else []
        spikes += [(f" where {c} is {group}", table) for (c, group), table in self.trends.items()]
        cells = [(where, table, cell) for where, table in spikes for cell in _excesses(table)[:2]]
        for where, table, cell in cells[:most]:
            when = f"{during(table.period, table.groups[cell[1]])}{where}"
            yield _finding(table, cell, noun, when, "at other times")


@dataclass(frozen=True, slots=True)
class Section:
    sentiment: Sentiment
    themes: list[Summary]
    breakdown: Breakdown


@dataclass(frozen=True, slots=True)
class Report:
    results: Results
    rows: int  # that the filter keeps
    dates: str  # their range, if they have any
    filter: Filter
    totals: dict[Sentiment, int]
    breakdown: Breakdown  # of the sentiments
    sections: list[Section]
    method: list[str]

    @classmethod
    def of(
        cls,
        results: Results,
        themes: Themes,
        wanted: Filter,
        by: Sequence[str] = (),
        dated: bool = True,
        sentiments: Sequence[Sentiment] = ("negative", "positive"),
    ) -> Self:
        """With `dated`, it has trends if the file has dates."""
        columns, table = results.columns, results.table
        rows, times, span = columns.select(wanted), None, ""
        if dated and columns.has_dates(wanted.day_first):
            days = columns.days(wanted.day_first)
            times = groups.by_time(days, rows)
            if len(known := days[rows & (days == days)]):
                span = f"{known.min()} to {known.max()}"
        splits = {
            table.grid.header[table.index(name)]: groups.commonest(columns.values(name), rows)
            for name in by
            if not (times and columns.is_date(name))
        }
        times = times if times and len(set(times.names) - {groups.NO_DATE}) > 1 else None
        totals, sections = results.totals(rows), []
        for sentiment in (one for one in sentiments if totals[one]):
            ranked = summary.ranked(results, themes, sentiment, rows)
            breakdown = Breakdown.of(ranked, splits, times, rows)
            sections.append(Section(sentiment, summary.summaries(results, ranked), breakdown))
        overall = Breakdown.of(results.sentiments, splits, times, rows)
        method = _method(results, themes, wanted)
        return cls(results, int(rows.sum()), span, wanted, totals, overall, sections, method)

    def findings(self) -> list[str]:
        found = list(self.breakdown.findings("rows", 2))
        for section in self.sections:
            noun = TITLES[section.sentiment].lower()
            found += section.breakdown.findings(noun, 3 if section.sentiment == "negative" else 1)
        return found


def during(period: str, start: str) -> str:
    return {"day": f"on {start}", "week": f"in the week of {start}"}.get(period, f"in {start}")


def _excesses(table: Crosstab) -> list[tuple[int, int]]:
    return [c for c in table.marked() if table.marks[c] > 0 and table.names[c[0]] != "neutral"]


def _finding(table: Crosstab, cell: tuple[int, int], noun: str, here: str, rest: str) -> str:
    name = table.names[cell[0]]
    lead = f"{table.shares[cell]:.0%} of {noun} {here}"
    what = f"are {name}" if noun == "rows" else f"fall under “{name}”"
    counts = f"{table.counts[cell]:,} of {table.totals[cell[1]]:,}"
    return f"{lead} {what} ({counts}), against {table.elsewhere[cell]:.0%} {rest}."


def _method(results: Results, themes: Themes, wanted: Filter) -> list[str]:
    table, labels = results.table, results.table.role("sentiment")
    source = "detected by the model"
    if labels is not None:
        source = f"from the column “{table.grid.header[labels]}”, and detected where that is blank"
    made = {
        "found": "found by clustering sentence embeddings and words, for complaints and for praise "
        "apart, and named after the phrases that set them apart",
        "given": "given in a themes file, and each row went to the one closest in meaning",
    }[themes.origin]
    marked = "Opinions and their targets were" if results.spans.has_opinions() else "Spans were"
    return [
        f"{table.name} has {len(table):,} rows: {results.spans.summary()}. Counts are of the rows "
        f"that are done. {f'Filter: {wanted}.' if str(wanted) else 'Repeated texts each count.'}",
        f"The sentiment is {source}. {marked} found by the model {results.model}, in "
        f"tweetspan {tweetspan.__version__}.",
        f"Themes were {made}.{' They were then edited.' if themes.edited else ''} Each row counts "
        "once, under its main theme. A model places rows, and some are misplaced: read a theme's "
        "quotes before you act on its number.",
        "▲ and ▼ mark a share that differs from that of the other groups or periods by more than "
        f"chance explains: Fisher's exact test at {LEVEL:.0%} for the whole table, with "
        "Bonferroni's correction. Over time, only rises are marked. The test takes rows to be "
        "independent, so a storm of retweets can earn a mark.",
    ]
