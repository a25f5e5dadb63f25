"""Crosstabs as charts. A click reports the trace and the point."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from tweetspan.insights.crosstabs import Crosstab
from tweetspan.insights.report.contents import MARKS
from tweetspan.types import Sentiment
from tweetspan.ui.charts import style

_ROW = 30  # pixels
_NUMBERED = 16  # columns, up to which each cell has room for its number


def grid(lead: Crosstab, themes: Crosstab, sentiment: Sentiment) -> go.Figure:
    """A trace for each row: the sentiment's own, from `lead`, and then each theme's.

    Groups show shares, and periods show counts.
    """
    lines = [(lead, lead.names.index(sentiment))] + [(themes, i) for i in range(len(themes.names))]
    names, columns = [f"All {sentiment}", *themes.names], list(range(len(themes.groups)))
    traces = [_cells(table, i, place, names[place]) for place, (table, i) in enumerate(lines)]
    values = themes.counts if themes.period else themes.shares
    colour = ",".join(str(int(style.SENTIMENT[sentiment][at : at + 2], 16)) for at in (1, 3, 5))
    heat = {
        "type": "heatmap",
        "z": [[None] * len(columns), *values.tolist()],
        "zmin": 0,
        "colorscale": [[0, f"rgba({colour},0.04)"], [1, f"rgba({colour},0.6)"]],
        "showscale": False,
        "hoverinfo": "skip",
        "xgap": 2,
        "ygap": 2,
    }
    across = _axis(themes, side="top", range=[-0.5, len(columns) - 0.5])
    down = style.ticks(names, 28, range=[len(names) - 0.5, -0.5], fixedrange=True, automargin=True)
    height = _ROW * len(names) + (80 if len(columns) > 5 and not themes.period else 40)
    return style.figure([*traces, heat], height, xaxis=across, yaxis=down, hovermode="closest")


def _cells(table: Crosstab, i: int, place: int, name: str) -> dict[str, Any]:
    labels, hovers = [], []
    ink = "#E9E8EE" if st.context.theme.type == "dark" else "#1F2029"
    for j, (count, share, total) in enumerate(
        zip(table.counts[i], table.shares[i], table.totals, strict=True)
    ):
        number = f"{count:,}" if table.period else f"{share:.0%}"
        number = number if count and len(table.groups) <= _NUMBERED else ""
        mark = MARKS[table.marks[i, j]]
        labels.append(f"<b>{number}{mark}</b>" if mark else number)
        where = f"{style.label(name, 60)}<br>{style.label(table.groups[j])}"
        hovers.append(f"{where}: {count:,} of {total:,}, {share:.0%}")
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": list(range(len(labels))),
        "y": [place] * len(labels),
        "text": labels,
        "textfont": {"size": 13 if len(labels) <= 10 else 11, "color": ink},
        "hovertext": hovers,
        "hoverinfo": "text",
        "marker": {"symbol": "square", "size": _ROW - 4, "color": "rgba(0,0,0,0)"},
    }


def lines(tables: Mapping[str, Crosstab], name: str, colour: str | None) -> go.Figure:
    """One row of each table over time, with its spikes as triangles."""
    traces = []
    for label, table in tables.items():
        counts, spikes = table.counts[i := table.names.index(name)], table.marks[i] > 0
        hovers: Sequence[str] = [
            f"{style.label(label)}<br>{period}: {count:,} of {total:,}"
            for period, count, total in zip(table.groups, counts, table.totals, strict=True)
        ]
        marker = {
            "symbol": np.where(spikes, "triangle-up", "circle").tolist(),
            "size": np.where(spikes, 15, 6).tolist(),
        }
        trace = {"type": "scatter", "mode": "lines+markers", "name": style.label(label, 20)}
        traces.append(
            trace
            | {"y": counts.tolist(), "marker": marker, "hovertext": hovers, "hoverinfo": "text"}
            | ({"line": {"color": colour}} if colour else {})
        )
    across = _axis(next(iter(tables.values())))
    return style.figure(
        traces, 260, xaxis=across, yaxis={"rangemode": "tozero", "fixedrange": True}
    )


def _axis(table: Crosstab, **more: Any) -> dict[str, Any]:
    step = math.ceil(len(table.groups) / 5) if table.period else 1
    more |= {"tickangle": 0} if table.period else {}
    names = ["" if j % step else name for j, name in enumerate(table.groups)]
    return style.ticks(names, 14, fixedrange=True, automargin=True, **more)
