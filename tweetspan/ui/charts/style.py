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


def figure(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> go.Figure:
    """From plain dictionaries, unvalidated: Plotly's checks take longer than the rest of a page."""
    usual = {
        "height": height,
        "margin": {"l": 0, "r": 12, "t": 8, "b": 0},
        "showlegend": sum("name" in trace for trace in traces) > 1,
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "traceorder": "normal"},
        "dragmode": False,
    }
    return go.Figure({"data": list(traces), "layout": usual | layout}, _validate=False)
