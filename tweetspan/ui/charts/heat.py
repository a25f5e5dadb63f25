"""Heatmaps over a text's characters, pieces or tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import regex

from tweetspan.spans.pieces import Floats
from tweetspan.types import Span
from tweetspan.ui.charts import style

_MONO = {"family": "Source Code Pro, monospace", "size": 13}


def characters(
    text: str, rows: Mapping[str, Floats], marks: Mapping[str, Span], window: Span
) -> go.Figure:
    """A row for each part and a column for each character. `marks` are "label" and "answer"."""
    letters = [""] * len(text)
    for grapheme in regex.finditer(r"\X", text):
        letters[grapheme.start()] = "·" if grapheme[0].isspace() else grapheme[0]
    trace = _cells(np.array(list(rows.values())), list(rows), letters)
    lines = {"answer": (style.ACCENT, "solid", 0), "label": (style.GOOD, "dash", 0.12)}
    shapes = [
        {
            **{"type": "rect", "x0": start - 0.5, "x1": end - 0.5},
            **{"y0": -0.5 - lines[name][2], "y1": len(rows) - 0.5 + lines[name][2]},
            "line": {"color": lines[name][0], "dash": lines[name][1], "width": 2},
        }
        for name, (start, end) in marks.items()
    ]
    across: dict[str, Any] = {
        "range": [window[0] - 0.6, window[1] - 0.4],
        "side": "top",
        "tickangle": 0,
    }
    return style.figure(
        [trace],
        26 * len(rows) + 44,
        xaxis=style.ticks(letters, tickfont=_MONO, **across),
        yaxis=style.ticks(list(rows), range=[len(rows) - 0.3, -0.7]),
        shapes=shapes,
    )


def pairs(
    words: Sequence[str], table: Floats, candidates: Sequence[Span], beam: Sequence[Span]
) -> go.Figure:
    shown = np.where(np.tri(len(words), k=-1), np.nan, table)
    traces = [_cells(shown, words, words)]
    for name, picks in ("beam", beam), ("candidates", candidates):
        ranks = [picks.index(pick) + 1 for pick in picks]  # two may mean the same pieces
        trace: dict[str, Any] = {"x": [p[1] for p in picks], "y": [p[0] for p in picks]}
        if name == "beam":
            ring = {"symbol": "square-open", "size": 17, "color": style.BAD, "line": {"width": 2}}
            trace |= {"mode": "markers", "marker": ring}
        else:
            trace |= {"mode": "markers+text", "text": ranks}
            trace |= {
                "marker": {"size": 13, "color": "#4A4D5C"},
                "textfont": {"color": "#FFFFFF", "size": 10},
            }
        traces += [trace | {"name": name, "hoverinfo": "skip"}] * bool(picks)
    edge = len(words) - 0.5
    return style.figure(
        traces,
        max(320, 22 * len(words) + 130),
        xaxis=style.ticks(words, 14, title={"text": "Ends on"}, tickangle=-45, range=[-0.5, edge]),
        yaxis=style.ticks(words, 14, title={"text": "Starts on"}, range=[edge, -0.5]),
    )


def signed(
    values: Floats, rows: Sequence[str], columns: Sequence[str], low: float, high: float
) -> go.Figure:
    """Plain values, on a scale through zero if `low` is under it."""
    trace = _cells(values, rows, columns) | {
        "z": values.tolist(),
        "zmin": low,
        "zmax": high,
        "ygap": 0,
    }
    trace |= {"colorscale": style.SIGNED if low < 0 else style.HEAT}
    up = (
        style.ticks(rows)
        if len(rows) <= 24
        else {"showticklabels": False, "showgrid": False, "zeroline": False}
    )
    height = min(24 * len(rows), 220) + 70
    return style.figure(
        [trace], height, xaxis=style.ticks(columns, 12), yaxis=up | {"autorange": "reversed"}
    )


def _cells(values: Floats, rows: Sequence[str], columns: Sequence[str]) -> dict[str, Any]:
    """Colour follows the square root, so that small probabilities show."""
    across = [style.label(name) for name in columns]
    hover = [
        [f"{name} · {column}: {value:.3f}" for column, value in zip(across, row, strict=True)]
        for name, row in zip(map(style.label, rows), values.tolist(), strict=True)
    ]
    return {
        **{"type": "heatmap", "z": np.sqrt(np.abs(values)).tolist(), "zmin": 0, "zmax": 1},
        **{"colorscale": style.HEAT, "showscale": False, "xgap": 1, "ygap": 2},
        **{"text": hover, "hoverinfo": "text", "hoverongaps": False},
    }
