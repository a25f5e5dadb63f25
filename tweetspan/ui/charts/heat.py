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
_LETTER, _TITLES = 10, 130  # pixels across
_MOST_LINES = 24  # a passage of words has fewer, but one "word" can be any length


def characters(
    text: str, rows: Mapping[str, Floats], marks: Mapping[str, Span], width: int
) -> go.Figure:
    """A row for each part and a column for each character, wrapped to `width` pixels.

    `marks` are "label" and "answer".
    """
    letters = [""] * len(text)
    for grapheme in regex.finditer(r"\X", text):
        letters[grapheme.start()] = "·" if grapheme[0].isspace() else grapheme[0]
    values, most = np.array(list(rows.values())), max((width - _TITLES) // _LETTER, 12)
    columns, lines, shapes = min(most, len(text)), [], []
    for at, line in enumerate(style.lines_of(letters, most)[:_MOST_LINES]):
        across: dict[str, Any] = {"range": [-0.6, columns - 0.4], "side": "top", "tickangle": 0}
        across |= {"ticks": "", "ticklabelstandoff": -4}
        lines.append(
            (
                _cells(values[:, line], list(rows), letters[line]),
                style.ticks(letters[line], tickfont=_MONO, **across),
                style.ticks(list(rows), range=[len(rows) - 0.3, -0.7]),
            )
        )
        axes = {"xref": f"x{style.axis_number(at)}", "yref": f"y{style.axis_number(at)}"}
        for name, (start, end) in marks.items():
            if (low := max(start, line.start)) < (high := min(end, line.stop)):
                shapes.append(_box(name, low - line.start, high - line.start, len(rows)) | axes)
    return style.wrapped(lines, 23 * len(rows) + 9, 32, shapes=shapes)


def _box(name: str, start: int, end: int, rows: int) -> dict[str, Any]:
    colour, dash, outset = (
        (style.GOOD, "dash", 0.12) if name == "label" else (style.ACCENT, "solid", 0)
    )
    return {
        **{"type": "rect", "x0": start - 0.5, "x1": end - 0.5},
        **{"y0": -0.5 - outset, "y1": rows - 0.5 + outset},
        "line": {"color": colour, "dash": dash, "width": 2},
    }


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
        if picks:
            traces.append(trace | {"name": name, "hoverinfo": "skip"})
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
