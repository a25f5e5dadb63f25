"""A report as one HTML file. It has no script, and fetches nothing."""

import math
from pathlib import Path

from tweetspan.insights import markup
from tweetspan.insights.crosstabs import Crosstab
from tweetspan.insights.markup import escape
from tweetspan.insights.report.contents import MARKS, TITLES, Breakdown, Report, Section
from tweetspan.insights.results import Results
from tweetspan.insights.themes.summary import Summary

_QUOTE = 280  # characters
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"""


def as_html(report: Report) -> bytes:
    name = escape(report.results.table.name)
    scope = " · ".join(filter(None, [f"{report.rows:,} rows", report.dates, str(report.filter)]))
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    parts = [
        f"{_HEAD}<title>What people say in {name}</title><style>{style}</style>",
        f'<h1>What people say in {name}</h1><p class="quiet">{escape(scope)}</p>',
        _headline(report),
        _list("What stands out", [*map(_leaders, report.sections), *report.findings()]),
        _breakdown(report.breakdown, "Sentiment", "rows"),
        *(_section(report.results, section) for section in report.sections),
        f'<div class="quiet">{_list("How this was made", report.method)}</div></html>',
    ]
    return "\n".join(parts).encode()


def _headline(report: Report) -> str:
    total = max(sum(report.totals.values()), 1)
    cards = (
        f'<div class="card ts-{name}"><b>{count / total:.0%}</b> {name}'
        f'<div class="quiet">{count:,} rows</div></div>'
        for name, count in report.totals.items()
    )
    return f'<div class="cards">{"".join(cards)}</div>'


def _leaders(section: Section) -> str:
    largest = [one for one in section.themes if one.count][:3]
    first = "; ".join(f"“{one.name}” ({one.share:.0%})" for one in largest)
    return f"The largest themes of {TITLES[section.sentiment].lower()}: {first}."


def _list(title: str, lines: list[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    return f"<section><h2>{title}</h2><ul>{items}</ul></section>" if lines else ""


def _section(results: Results, section: Section) -> str:
    title, largest = TITLES[section.sentiment], max(one.count for one in section.themes)
    rows = (
        f'<tr><th>{escape(one.name)}</th><td class="bar">'
        f'<span style="width:{one.count / largest:.1%}"></span></td>'
        f"<td>{one.count:,}</td><td><b>{percent(one.share)}</b></td></tr>"
        for one in section.themes
    )
    quotes = (_theme(results, one) for one in section.themes if one.count)
    return (
        f'<div class="ts-{section.sentiment} part"><section><h2>{title}</h2><table><tr>'
        f"<th>Theme</th><td></td><td>Rows</td><td>Share</td></tr>{''.join(rows)}</table></section>"
        f"{_breakdown(section.breakdown, title, title.lower())}"
        f'<h3>{title}, in their words</h3><p class="quiet">Opinions are highlighted, and what '
        f"they are about is bold. Numbers are of rows.</p>{''.join(quotes)}</div>"
    )


def _theme(results: Results, one: Summary) -> str:
    lines = [
        f'<div class="quiet"><b>{label}</b> '
        + ", ".join(f"{escape(phrase[:50])}&nbsp;({count:,})" for phrase, count in counts.items())
        + "</div>"
        for label, counts in (("About", one.targets), ("They say", one.opinions))
        if counts
    ]
    quotes = (markup.quoted(results.texts[row], results.spans, row, _QUOTE) for row in one.quotes)
    return (
        f'<section class="theme"><div><h4>{escape(one.name)}</h4><div>{one.count:,} rows, '
        f"{percent(one.share)}</div>{''.join(lines)}</div><div>{''.join(quotes)}</div></section>"
    )


def _breakdown(breakdown: Breakdown, title: str, noun: str) -> str:
    parts = [
        f'<section><h3>{title} by {escape(column)}</h3><p class="quiet">Shares of each group\'s '
        f"{noun}. ▲ and ▼: higher or lower than chance explains.</p>{_comparison(table)}</section>"
        for column, table in breakdown.by.items()
    ]
    if trend := breakdown.trend:
        parts.append(
            f'<section><h3>{title} by {trend.period}</h3><p class="quiet">Rows, on one scale. ▲: a '
            f"larger share of that {trend.period}'s {noun} than chance explains.</p>"
            f"{_trend(trend)}</section>"
        )
    return "".join(parts)


def _comparison(table: Crosstab) -> str:
    shares, totals = table.shares, table.totals
    heads = "".join(
        f'<td><b>{escape(group[:40])}</b><div class="quiet">{total:,}</div></td>'
        for group, total in zip(table.groups, totals, strict=True)
    )
    depth, rows = 100 * shares / shares.max(initial=0.01), []
    for i, name in enumerate(table.names):
        cells = (
            f'<td style="--depth:{depth[i, j]:.0f}%" class="{"marked" if mark else ""}" '
            f'title="{table.counts[i, j]:,} of {totals[j]:,}">'
            f"{percent(shares[i, j]) if totals[j] else '–'}{MARKS[mark]}</td>"
            for j, mark in enumerate(table.marks[i])
        )
        rows.append(f"<tr{_tinted(name)}><th>{escape(name)}</th>{''.join(cells)}</tr>")
    return f'<table class="grid"><tr><th></th>{heads}</tr>{"".join(rows)}</table>'


def _trend(table: Crosstab) -> str:
    heights, rows = table.counts / table.counts.max(initial=1), []
    numbered = len(table.groups) <= 20
    for i, name in enumerate(table.names):
        columns = (
            f'<div class="{"marked" if mark else ""}" title="{group}: {count:,}">'
            f"{f'{count:,}' if count and numbered else ''}{MARKS[mark]}"
            f'<span style="height:{2.2 * height:.2f}rem"></span></div>'
            for group, count, height, mark in zip(
                table.groups, table.counts[i], heights[i], table.marks[i], strict=True
            )
        )
        chart = f'<td><div class="columns">{"".join(columns)}</div></td>'
        rows.append(f"<tr{_tinted(name)}><th>{escape(name)}</th>{chart}</tr>")
    step = math.ceil(len(table.groups) / 8)
    ticks = "".join(f"<div>{'' if j % step else g}</div>" for j, g in enumerate(table.groups))
    axis = f'<tr><th></th><td><div class="columns">{ticks}</div></td></tr>'
    return f'<table class="trend">{"".join(rows)}{axis}</table>'


def _tinted(name: str) -> str:
    return f' class="ts-{name}"' if name in TITLES else ""


def percent(share: float) -> str:
    return "&lt;1%" if 0 < share < 0.005 else f"{share:.0%}"
