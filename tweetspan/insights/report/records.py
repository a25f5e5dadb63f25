"""A report as JSON, and as a workbook."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tweetspan.insights import markup
from tweetspan.insights.crosstabs import Crosstab
from tweetspan.insights.report.contents import Breakdown, Report
from tweetspan.tables import exports
from tweetspan.tables.exports import Share

_DIFFERS = {1: "higher", -1: "lower", 0: None}
_CELL = ["rows", "of", "share", "beyond chance"]


def as_json(report: Report) -> dict[str, Any]:
    texts = report.results.texts
    found = {"rows": report.rows, "tweets": report.totals} | _breakdown(report.breakdown)
    for section in report.sections:
        themes = [
            asdict(one) | {"quotes": [{"row": row + 1, "text": texts[row]} for row in one.quotes]}
            for one in section.themes
        ]
        found[section.sentiment] = {"themes": themes} | _breakdown(section.breakdown)
    return found | {"findings": report.findings()}


def _breakdown(breakdown: Breakdown) -> dict[str, Any]:
    def groups(table: Crosstab) -> dict[str, Any]:
        found: dict[str, Any] = {group: {} for group in table.groups}
        for name, group, count, _, share, differs in _cells(table):
            found[group][name] = {"count": count, "share": share, "differs": differs}
        return found

    trend = breakdown.trend
    return {
        "by": {column: groups(table) for column, table in breakdown.by.items()},
        "trend": {"period": trend.period, "groups": groups(trend)} if trend else None,
    }


def _cells(table: Crosstab) -> Iterator[list[Any]]:
    shares, totals = table.shares, table.totals.tolist()
    for i, name in enumerate(table.names):
        for j, group in enumerate(table.groups):
            count, differs = int(table.counts[i, j]), _DIFFERS[table.marks[i, j]]
            yield [name, group, count, totals[j], Share(shares[i, j]), differs]


def as_workbook(report: Report) -> bytes:
    """Long tables, one fact a row, so that they filter and pivot."""
    total, texts = max(sum(report.totals.values()), 1), report.results.texts
    themes, quotes, compared, trends = [], [], [], []
    for section in report.sections:
        for one in section.themes:
            lead, phrases = [section.sentiment, one.name], map(listed, (one.targets, one.opinions))
            themes.append([*lead, one.count, Share(one.share), *phrases])
            quotes += [[*lead, row + 1, markup.unescaped(texts[row])] for row in one.quotes]
    for sentiment, breakdown in [(None, report.breakdown)] + [
        (section.sentiment, section.breakdown) for section in report.sections
    ]:
        for column, table in breakdown.by.items():
            compared += _long(table, sentiment, column)
        if breakdown.trend:
            trends += _long(breakdown.trend, sentiment, None, "(all)")
        for (column, group), table in breakdown.trends.items():
            trends += _long(table, sentiment, column, group)
    period = report.breakdown.trend.period if report.breakdown.trend else ""
    shares = [[name, count, Share(count / total)] for name, count in report.totals.items()]
    sheets: dict[str, tuple[list[str], list[list[Any]]]] = {
        "Sentiment": (["sentiment", "rows", "share"], shares),
        "Themes": (["sentiment", "theme", "rows", "share", "targets", "opinions"], themes),
        "Comparison": (["sentiment", "theme", "column", "group", *_CELL], compared),
        "Trend": (["sentiment", "theme", "column", "group", period, *_CELL], trends),
        "Quotes": (["sentiment", "theme", "row", "quote"], quotes),
        "Notes": (["note"], [[line] for line in [*report.findings(), *report.method]]),
    }
    return exports.workbook({name: sheet for name, sheet in sheets.items() if sheet[1]})


def _long(table: Crosstab, sentiment: str | None, *where: str | None) -> list[list[Any]]:
    """Without a sentiment, the table is of the sentiments themselves."""
    return [
        [*((sentiment, name) if sentiment else (name, "(all)")), *where, *cell]
        for name, *cell in _cells(table)
    ]


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{phrase} ({count:,})" for phrase, count in counts.items())
