"""Heatmaps: where each part of the model would start and end the span."""

import streamlit as st

from tweetspan.analysis import heatmaps
from tweetspan.ui import focus, shell, widgets
from tweetspan.ui.charts import heat

WINDOW = 90  # characters that can be read side by side

with shell.page(
    "Heatmaps", "Where each part of the model would start and end the span.", wide=True
):
    on = focus.controls()
    found = on.show(live=True)
    maps = heatmaps.of_span(on.model.pipeline, on.trace)
    if maps is None:
        st.info("A neutral tweet is answered whole, so no network looks for its span.")
        st.stop()

    offset, pieces = maps.passage.offset, maps.passage.pieces
    spans = {"answer": (found.start, found.end)} | ({"label": on.label} if on.label else {})
    marks = {name: (start - offset, end - offset) for name, (start, end) in spans.items()}
    first, spare = 0, len(pieces.text) - WINDOW
    if spare > 0:
        centred = min(max(sum(marks["answer"]) // 2 - WINDOW // 2, 0), spare)
        first = st.slider(f"Show {WINDOW} characters from", 0, spare, centred)
    window = first, min(first + WINDOW, len(pieces.text))

    how = {
        "Start": "Stronger colour is likelier. Readers choose among tokens and stackers among "
        "characters, so a stacker can move a boundary into a word. The solid box is the "
        f"{on.answer} answer{', and the dashed one the label' * bool(on.label)}.",
        "End": "The same, for the span's last character. A dot is a space.",
    }
    for side, (title, caption) in enumerate(how.items()):
        widgets.heading(title, caption)
        rows = {name: both[side] for name, both in (maps.by_piece | maps.by_character).items()}
        widgets.chart(heat.characters(pieces.text, rows, marks, window), title)
    if not on.manifest.recipe.stackers:
        focus.lacking("character stacker")

    widgets.heading(
        "Start x end",
        "Each cell is a span, as the readers see it. Numbers are the candidates, by final rank."
        + " Squares are the picks of the first reader's conditional beam." * bool(maps.beam),
    )
    words = [pieces.excerpt(at, at) for at in range(len(pieces))]
    with st.container(width=max(520, 34 * len(words))):
        widgets.chart(heat.pairs(words, maps.pairs, maps.candidates, maps.beam), "pairs")
    if not maps.beam:
        focus.lacking("conditional beam")
