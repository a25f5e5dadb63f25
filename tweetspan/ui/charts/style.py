"""What every chart shares."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from tweetspan.tables.exports import storable

ACCENT, GREY, GOOD, BAD = "#8571F0", "#999999", "#009E73", "#E69F00"
SENTIMENT = {"negative": "#D55E00", "neutral": GREY, "positive": "#2B93D1", "all": ACCENT}
# Transparent at the low end, so that the page's own background shows.
HEAT = [[0, "rgba(133,113,240,0.06)"], [1, "rgba(112,88,235,1)"]]
SIGNED = [[0, "rgba(230,159,0,1)"], [0.5, "rgba(153,153,153,0.08)"], [1, "rgba(112,88,235,1)"]]


def label(text: str, limit: int = 40) -> str:
    """Users' text for a tick or a hover. Plotly reads both as HTML, and `%{x}` as a template."""
    short = storable(text if len(text) <= limit else f"{text[: limit - 1]}…")
    return html.escape(short, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def ticks(names: Sequence[str], limit: int = 40, **more: Any) -> dict[str, Any]:
    """An axis of positions, since Plotly would merge categories that have the same name."""
    texts = [label(name, limit) for name in names]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": texts,
        "showgrid": False,
        "zeroline": False,
    } | more


def lines_of(labels: Sequence[str], most: int) -> list[slice]:
    """Wrap labels into lines of at most so many, breaking after a "·" where one is near."""
    lines, start = [], 0
    while start < len(labels):
        end = min(start + most, len(labels))
        if end < len(labels):
            end = next((at for at in range(end, end - most // 3, -1) if labels[at - 1] == "·"), end)
        lines.append(slice(start, end))
        start = end
    return lines


def wrapped(
    lines: Sequence[tuple[dict[str, Any], dict[str, Any], dict[str, Any]]],
    height: int,
    ticks_take: int,
    **layout: Any,
) -> go.Figure:
    """One chart under another, each as its trace, x axis and y axis. Sizes are a line's pixels."""
    on_top, whole, traces = lines[0][1].get("side") == "top", len(lines) * (height + ticks_take), []
    for at, (trace, across, up) in enumerate(lines):
        x, y = f"x{axis_number(at)}", f"y{axis_number(at)}"
        top = whole - at * (height + ticks_take) - (ticks_take if on_top else 0)
        traces.append(trace | {"xaxis": x, "yaxis": y})
        layout[f"xaxis{axis_number(at)}"] = across | {"anchor": y, "automargin": False}
        domain = [(top - height) / whole, top / whole]
        layout[f"yaxis{axis_number(at)}"] = up | {"anchor": x, "domain": domain, "automargin": True}
    return figure(traces, whole + 8, **layout)


def axis_number(place: int) -> str:
    """Plotly's axes are x, x2, x3 and so on."""
    return str(place + 1) if place else ""


def figure(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    """From plain dictionaries, unvalidated: Plotly's checks take longer than the rest of a page."""
    usual = {
        "height": height,
        "margin": {"l": 0, "r": 12, "t": 8, "b": 0},
        "showlegend": sum("name" in trace for trace in traces) > 1,
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "traceorder": "normal"},
        "dragmode": False,
        # Transparent, or a chart keeps the old background when the theme changes.
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return go.Figure({"data": list(traces), "layout": usual | layout}, _validate=False)
