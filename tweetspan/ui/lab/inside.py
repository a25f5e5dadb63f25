"""Step 4: gates, gradients, and what a model would say next."""

from typing import TYPE_CHECKING

import numpy as np
import streamlit as st

from tweetspan.lm import numbers, records, tokens
from tweetspan.ui import text, widgets
from tweetspan.ui.charts import bars, curves, heat
from tweetspan.ui.lab import common, pictures

if TYPE_CHECKING:
    from tweetspan.lm.inside import Subject

_PARTS = {
    "forget": "How much of its memory each unit keeps, from 0 to 1.",
    "input": "How much new content it lets in.",
    "output": "How much of its memory it shows.",
    "cell": "The memory. Violet is positive, and amber negative.",
    "hidden": "What the next layer sees.",
}


def draw() -> None:
    st.markdown("Type a beginning, and see what the model makes of each word and would say next.")
    with st.spinner("Loading PyTorch…"):
        from tweetspan.lm.inside import Subject
    models = common.trained()
    with st.container(horizontal=True):
        name = st.selectbox(
            "Language model",
            models,
            list(models).index("tweets"),
            format_func=lambda key: models[key][0] if key in models else key,
            key="lm",
            width=330,
        )
        subject = Subject.load(models[name][1])
        counts = "xxunk" not in subject.card.vocabulary
        typed = st.text_input("Beginning", subject.opening(), max_chars=500, live=True)
    seen, unknown = subject.read(typed)
    if unknown:
        fate = "skips" if counts else "reads as xxunk"
        st.caption(text.plain(f"It does not know, and so {fate}: {', '.join(unknown[:12])}"))
    _next(subject, seen)
    common.try_this(
        "Generate at a temperature of 0.1, then 2. One repeats itself and the other babbles."
    )
    _gates(subject, seen)

    left, right = st.columns([1, 2], gap="medium")
    with left:
        widgets.heading(
            "How far back does a gradient reach?",
            "Its size at each earlier word, against the last, on Human Numbers. The scale is "
            "logarithmic.",
        )
        up = {"type": "log", "exponentformat": "power", "dtick": 1}
        widgets.chart(curves.lines(_gradients(), "Words back", up, 320), "gradients")
    with right:
        widgets.heading(
            "Written by hand", "These draw the gates above. Tests hold them equal to PyTorch's."
        )
        common.source("by_hand", "lstm_cell")
        common.source("by_hand", "dropout")


def _next(subject: Subject, seen: list[str]) -> None:
    left, right = st.columns([2, 3], gap="large")
    with right:
        widgets.heading(
            "Generate", "Draw a token, add it, and ask again. A high temperature evens the odds."
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            temperature = st.slider("Temperature", 0.1, 2.0, 0.7, 0.1)
            if st.button("Generate again", icon=":material/refresh:"):
                st.session_state.draws = st.session_state.get("draws", 0) + 1
        said = subject.generate(seen, 30, temperature, st.session_state.get("draws", 0))
        st.html(pictures.continued(seen, said))
    with left:
        widgets.heading("The next token", "The eight likeliest, at this temperature.")
        chances = subject.next_token(seen, temperature)
        top = np.argsort(-chances)[:8]
        names, values = [subject.card.vocabulary[at] for at in top], chances[top].tolist()
        widgets.chart(bars.ranked(names, values, [f"{v:.1%}" for v in values], step=26), "next")
        st.caption("  \n".join(f"`{n}`: {tokens.TAGS[n]}" for n in names if n in tokens.TAGS))


def _gates(subject: Subject, seen: list[str]) -> None:
    if not (layers := subject.gates(seen)):
        st.caption(
            "This model has no LSTM, and so no gates. Choose model 6 or 7, or the tweet model."
        )
        return
    with st.container(horizontal=True):
        part = widgets.switch("Gate or state", list(_PARTS), "gate")
        layer = st.segmented_control("Layer", range(1, len(layers) + 1), default=1, required=True)
    st.caption(f"{_PARTS[part]} Each row is one of the 48 units that change most.")
    values = layers[layer - 1][part]
    values = values[np.argsort(-values.std(1), kind="stable")[:48]]
    high = 1 if part != "cell" else float(np.quantile(np.abs(values), 0.95))
    low = -high if part in ("cell", "hidden") else 0
    widgets.chart(
        heat.signed(values, [f"unit {n}" for n in range(len(values))], seen, low, high), "gates"
    )


@st.cache_data(show_spinner=False)
def _gradients() -> dict[str, curves.Line]:
    from tweetspan.lm.inside import Subject

    stream = numbers.tokens()
    passages = [stream[start : start + 100] for start in range(52_000, 62_000, 1000)]
    lines = {}
    for label, name in ("RNN (model 5)", "5"), ("LSTM (model 6)", "6"):
        subject = Subject.load(records.SHIPPED / name)
        lines[label] = list(range(100)), np.median([subject.gradients(p) for p in passages], 0)
    return lines
