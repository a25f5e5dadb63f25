"""Plotly figures. Colours come from the Streamlit theme, so they suit light and dark."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

History = Sequence[Mapping[str, Any]]  # a stage's steps
CURVES = {"Loss": "losses", "Jaccard": "jaccard", "Learning rate": "learning_rate"}
_POINTS = 150


def curve(lines: Mapping[str, History], title: str) -> go.Figure:
    """One line for each run or stage, over the share of its steps."""
    figure = go.Figure()
    for name, history in lines.items():
        steps = [step for step in history if step.get(CURVES[title]) is not None]
        values = [sum(s["losses"].values()) if title == "Loss" else s[CURVES[title]] for s in steps]
        points = np.array([[s["done"] / s["total"] for s in steps], values])
        if len(steps) > _POINTS:
            points = np.array([part.mean(1) for part in np.array_split(points, _POINTS, 1)]).T
        figure.add_scatter(
            x=points[0],
            y=points[1],
            name=name,
            mode="lines+markers" if title == "Jaccard" else "lines",
        )
    figure.update_layout(
        height=250 + 20 * len(lines) * (len(lines) > 1),
        margin={"l": 0, "r": 12, "t": 8, "b": 0},
        showlegend=len(lines) > 1,
        legend={"orientation": "h", "y": -0.2},
        xaxis={"tickformat": ".0%", "range": [0, 1.02]},
        yaxis={"exponentformat": "e"},
    )
    return figure
