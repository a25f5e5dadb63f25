"""Heatmaps: what each part of the model made of each word."""

import streamlit as st

from tweetspan.analysis import heatmaps
from tweetspan.spans.pieces import Floats, Passage
from tweetspan.types import Prediction, Span
from tweetspan.ui import focus, names, opinions, screen, shell, text, widgets
from tweetspan.ui.charts import heat


def strip(
    key: str, passage: Passage, rows: dict[str, Floats], marks: dict[str, Span], width: int
) -> None:
    inside = {name: (a - passage.offset, b - passage.offset) for name, (a, b) in marks.items()}
    titled = {names.part(name): values for name, values in rows.items()}
    widgets.chart(heat.characters(passage.pieces.text, titled, inside, width), key)


def boundaries(on: focus.Focus, maps: heatmaps.SpanMaps, found: Prediction, width: int) -> None:
    marks = {"answer": (found.start, found.end)} | ({"label": on.label} if on.label else {})
    how = {
        "Start": f"Stronger colour is likelier. {names.PARTS} The solid box is the {on.answer} "
        f"answer{', and the dashed one the label' if on.label else ''}.",
        "End": "The same, for the span's last character. A dot is a space.",
    }
    for side, (title, caption) in enumerate(how.items()):
        widgets.heading(title, caption)
        rows = {name: both[side] for name, both in (maps.by_piece | maps.by_character).items()}
        strip(title, maps.passage, rows, marks, width)
    if not on.manifest.recipe.stackers:
        focus.lacking("character stacker")
    if maps.per_piece_heads:
        widgets.heading("Word by word", "The probability that each further head gives each word.")
        strip("heads", maps.passage, maps.per_piece_heads, marks, width)


def opinion_tags(on: focus.Focus, found: Prediction, width: int) -> None:
    widgets.heading(
        "Opinions",
        "The probability that each word is part of an opinion, or is what one is about.",
    )
    if found.opinions:
        st.html(opinions.card(found))
    else:
        st.caption(text.plain(opinions.absence(st.session_state.model, on.model.finds_opinions)))
    if not (tagged := on.trace.reading.detection.tagged):
        return
    number = 1
    if len(tagged) > 1:
        number = st.slider("Passage", 1, len(tagged), help="A long text is read in passages.")
    strip("tags", tagged[number - 1].passage, heatmaps.of_opinions(on.trace, number - 1), {}, width)


def pairs(maps: heatmaps.SpanMaps, early: bool) -> None:
    how = "Each cell is a span, as the readers see it. Numbers are the candidates, by final rank."
    if maps.beam:
        how += " Squares are the picks of the first reader's conditional beam."
    widgets.heading("Start x end", how)
    words = [maps.passage.pieces.excerpt(at, at) for at in range(len(maps.passage.pieces))]
    st.html(f"<style>.st-key-pairs {{ min-width: {110 + 16 * len(words)}px; }}</style>")
    with st.container(width=max(520, 34 * len(words)), key="scrolling"):
        widgets.chart(heat.pairs(words, maps.pairs, maps.candidates, maps.beam), "pairs")
    if not maps.beam and not early:
        focus.lacking("conditional beam")


with shell.page("Heatmaps", "What each part of the model made of each word.", wide=True):
    on = focus.controls()
    found = on.show(live=True)
    maps = heatmaps.of_span(on.model.pipeline, on.trace)
    if early := on.trace.reading.exited:
        st.caption(
            "The small reader was sure of this span, so the others did not run. For a typed "
            "tweet, the switch for the on-demand stages runs them all."
        )

    def strips(width: int) -> None:
        if maps:
            boundaries(on, maps, found, width)
        else:
            st.info("A neutral tweet is answered whole, so no network looks for its span.")
        opinion_tags(on, found, width)

    screen.fitted(strips)
    if maps:
        pairs(maps, early)
