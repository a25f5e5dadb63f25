"""Lines: training curves, bounds, calibration and the like."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tweetspan.store import runs
from tweetspan.ui.charts import style

History = Sequence[Mapping[str, Any]]  # a stage's steps
Line = tuple[Any, Any]  # x and y
CURVES = {"Loss": "loss", "Jaccard": "jaccard", "Learning rate": "learning_rate"}
_POINTS = 150


def lines(
    named: Mapping[str, Line],
    x: Mapping[str, Any] | str,
    y: Mapping[str, Any] | str,
    height: int = 280,
) -> go.Figure:
    """An axis is its title, or Plotly's settings. A sentiment's line takes its colour."""
    traces = [
        {
            "x": list(xs),
            "y": np.asarray(ys, float).tolist(),
            "name": style.label(name),
            "mode": "lines+markers" if len(xs) < 16 else "lines",
            "line": {"color": style.SENTIMENT[name]} if name in style.SENTIMENT else {},
        }
        for name, (xs, ys) in named.items()
    ]
    across, up = ({"title": {"text": a}} if isinstance(a, str) else a for a in (x, y))
    return style.figure(traces, height, xaxis=across, yaxis=up)


def training(histories: Mapping[str, History], title: str) -> go.Figure:
    """One line for each run or stage, over the share of its steps."""
    named = {}
    for name, history in histories.items():
        points = np.reshape(runs.curve(history, CURVES[title]), (-1, 2)).T
        if points.shape[1] > _POINTS:
            points = np.array([part.mean(1) for part in np.array_split(points, _POINTS, 1)]).T
        named[name] = points[0].tolist(), points[1]
    height = 250 + 20 * len(named) if len(named) > 1 else 250
    return lines(named, {"tickformat": ".0%", "range": [0, 1.02]}, {"exponentformat": "e"}, height)


def calibration(
    confidence: Sequence[float], jaccard: Sequence[float], error: Sequence[float]
) -> go.Figure:
    ideal = {"x": [0.2, 1], "y": [0.2, 1], "mode": "lines", "hoverinfo": "skip"}
    found: dict[str, Any] = {"x": list(confidence), "y": list(jaccard), "mode": "lines+markers"}
    found |= {"error_y": {"array": [1.96 * e for e in error]}, "line": {"color": style.ACCENT}}
    return style.figure(
        [ideal | {"line": {"color": style.GREY, "dash": "dot"}}, found],
        280,
        xaxis={"title": {"text": "Confidence"}},
        yaxis={"title": {"text": "Jaccard achieved"}},
    )


def spread(
    seeds: Mapping[str, Sequence[float]], book: Mapping[str, float], baseline: float
) -> go.Figure:
    """For each model: every seed, their median, and the book's figure."""
    names = list(seeds)
    each = [
        (at + 0.3 * ((n + 0.5) / len(seeds[k]) - 0.5), v)
        for at, k in enumerate(names)
        for n, v in enumerate(seeds[k])
    ]
    dash = {"symbol": "line-ew-open", "size": 22, "color": style.ACCENT, "line": {"width": 3}}
    points: dict[str, tuple[Sequence[tuple[float, float]], Any]] = {
        "seeds": (each, {"color": style.ACCENT, "opacity": 0.55, "size": 8}),
        "median": ([(at, float(np.median(seeds[k]))) for at, k in enumerate(names)], dash),
        "the book": (
            [(names.index(k) + 0.26, v) for k, v in book.items()],
            {"symbol": "diamond", "size": 10, "color": style.BAD},
        ),
    }
    traces: list[dict[str, Any]] = [
        {
            "name": name,
            "x": [x for x, _ in at],
            "y": [y for _, y in at],
            "mode": "markers",
            "marker": marker,
            "hovertemplate": "%{y:.3f}",
        }
        for name, (at, marker) in points.items()
    ]
    floor = {"x": [-0.4, len(names) - 0.6], "y": [baseline] * 2, "mode": "lines"}
    traces.append(
        floor | {"name": "the commonest token", "line": {"color": style.GREY, "dash": "dot"}}
    )
    titles = [f"Model {name}" if name.isdecimal() else name for name in names]
    return style.figure(
        traces,
        280,
        xaxis=style.ticks(titles),
        yaxis={"range": [0, 1], "title": {"text": "Accuracy"}},
    )
