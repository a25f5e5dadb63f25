"""Bar charts. A bar's place is its index, which is what a click reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from tweetspan.ui.charts import style


def ranked(
    names: Sequence[str],
    values: Sequence[float],
    notes: Sequence[str],
    colour: str | Sequence[str] = style.ACCENT,
    chosen: str | None = None,
    errors: Sequence[float] | None = None,
    step: int = 30,
) -> go.Figure:
    """Horizontal bars, each with its note at the right. The chosen one stands out."""
    places = list(range(len(names)))
    opacity = [1 if chosen not in names or name == chosen else 0.35 for name in names]
    trace: dict[str, Any] = {"type": "bar", "orientation": "h", "x": list(values), "y": places}
    trace |= {"marker": {"color": colour, "opacity": opacity}, "hoverinfo": "text"}
    trace["hovertext"] = [
        f"{style.label(n, 120)}: {note}" for n, note in zip(names, notes, strict=True)
    ]
    if errors is not None:
        trace["error_x"] = {"array": list(errors), "color": style.GREY, "thickness": 1.2}
    side: dict[str, Any] = {"range": [len(names) - 0.5, -0.5], "fixedrange": True}
    return style.figure(
        [trace, {"x": [], "y": [], "yaxis": "y2"}],
        step * len(names) + 16,
        xaxis={"showticklabels": False, "showgrid": False, "zeroline": True, "fixedrange": True},
        yaxis=style.ticks(names, 28, **side),
        yaxis2=style.ticks(notes, overlaying="y", side="right", automargin=True, **side),
        bargap=0.25,
        hovermode="y",  # so that a short bar can be clicked anywhere in its row
    )


def stacked(
    names: Sequence[str],
    parts: Mapping[str, Sequence[float]],
    horizontal: bool,
    height: int = 260,
    totals: bool = False,
) -> go.Figure:
    """Negative parts stack the other way from zero. `totals` are written beside horizontal bars."""
    along, across = ("y", "x") if horizontal else ("x", "y")
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "orientation": "h" if horizontal else "v",
            along: list(range(len(names))),
            across: list(values),
            "name": part,
            "marker": {"color": style.SENTIMENT[part]} if part in style.SENTIMENT else {},
            "hovertext": [
                f"{style.label(n)}<br>{part}: {v:.4g}" for n, v in zip(names, values, strict=True)
            ],
            "hoverinfo": "text",
        }
        for part, values in parts.items()
    ]
    axis = style.ticks(names, 44 if horizontal else 16)
    layout = {f"{along}axis": axis | ({"autorange": "reversed"} if horizontal else {})}
    if totals:
        sums = [f"total {sum(each):.3f}" for each in zip(*parts.values(), strict=True)]
        side: dict[str, Any] = {"range": [len(names) - 0.5, -0.5], "automargin": True}
        layout["yaxis"] = style.ticks(names, 26, **side)
        layout["yaxis2"] = style.ticks(sums, overlaying="y", side="right", **side)
        traces.append({"x": [], "y": [], "yaxis": "y2"})
    return style.figure(traces, height, barmode="relative", **layout)


def signed(names: Sequence[str], values: Sequence[float], width: int = 600) -> go.Figure:
    """Upright bars, wrapped to `width` pixels. Every line has the same scale."""
    letters = max(map(len, names)) == 1
    most = max((width - 50) // (11 if letters else 20), 8)
    cuts, lines = style.lines_of(names, most)[:24], []
    low, high = min(0, *values), max(0, *values)
    for line in cuts:
        pairs = list(zip(names[line], values[line], strict=True))
        trace: dict[str, Any] = {"type": "bar", "y": list(values[line]), "hoverinfo": "text"}
        trace["marker"] = {"color": [style.ACCENT if v > 0 else style.BAD for _, v in pairs]}
        trace["hovertext"] = [f"{style.label(name)}: {value:+.3f}" for name, value in pairs]
        across = style.ticks(names[line], 12, tickangle=0 if letters else -55)
        across["range"] = [-0.6, min(most, len(names)) - 0.4]
        lines.append((trace, across, {"range": [1.05 * low, 1.05 * high]}))
    return style.wrapped(lines, 200 if len(cuts) == 1 else 90, 34 if letters else 76)
