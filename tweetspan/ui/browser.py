"""A searchable, sortable list of a study's rows, and the panel that one opens in."""

from typing import Any

import pandas as pd
import streamlit as st

from tweetspan.analysis import corrections
from tweetspan.analysis.study import EXACT, KINDS
from tweetspan.errors import TweetspanError
from tweetspan.store import hashes, notes
from tweetspan.tables import labelled
from tweetspan.types import SENTIMENTS, Tweet
from tweetspan.ui import highlight, shell, text, widgets
from tweetspan.ui.focus import ROW, TYPED, Focus

_SORTS = {
    "worst first": (["jaccard", "confidence"], [True, False]),
    "best first": (["jaccard"], [False]),
    "surest first": (["confidence"], [False]),
    "least sure first": (["confidence"], [True]),
}
_PAGE = 8


def table(frame: pd.DataFrame, focus: Focus, ordered: bool) -> None:
    """`ordered`: the rows come in an order of their own, which is then the default."""
    with st.container(horizontal=True, gap="xsmall"):
        hidden: dict[str, Any] = {"bind": "query-params", "label_visibility": "collapsed"}
        search = st.text_input(
            "Search",
            key="search",
            placeholder="Search",
            live=True,
            icon=":material/search:",
            **hidden,
        )
        kind = st.selectbox(
            "Kind", [*KINDS, EXACT], None, key="kind", placeholder="Any kind", width=150, **hidden
        )
        feeling = st.selectbox(
            "Only", SENTIMENTS, None, key="only", placeholder="Any feeling", width=135, **hidden
        )
        sorts = ["as ranked"] * ordered + [*_SORTS, "by row"]
        sort = st.selectbox("Sort", sorts, key="order" if ordered else "sort", width=135, **hidden)
    if search:
        frame = frame[frame.folded.str.contains(search.casefold(), regex=False).astype(bool)]
    frame = frame[frame.kind == kind] if kind else frame
    frame = frame[frame.sentiment == feeling] if feeling else frame
    if sort in _SORTS:
        frame = frame.sort_values(_SORTS[sort][0], ascending=_SORTS[sort][1], kind="stable")
    elif sort == "by row":
        frame = frame.sort_index()
    rows(frame, focus, f"{search}-{kind}-{feeling}-{sort}")


def rows(frame: pd.DataFrame, focus: Focus, key: str) -> None:
    """The open row is known by its number, so it stays open through sorting and filtering."""
    st.html(highlight.legend(f"{len(frame):,} row{'s' * (len(frame) != 1)}"))
    listed = st.container(gap=None)
    for number, row in frame.iloc[
        widgets.paged(len(frame), _PAGE, f"page-{key}-{len(frame)}")
    ].iterrows():
        with listed.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(highlight.listed(row.to_dict(), f"row {number}"))
            st.button(
                "Inspect",
                key=f"open-{number}",
                on_click=widgets.choose(on=ROW, row=number),
                type="primary" if number == focus.number else "secondary",
            )


def panel(focus: Focus) -> None:
    st.subheader(f"Row {focus.number}" if focus.number else "Your text", anchor=False)
    focus.show()
    shell.links("heatmaps", "candidates", "reranker", "attributions")
    if not focus.number:
        return
    tweet = focus.source.rows.tweets[focus.number - 1]
    edit = widgets.choose(on=TYPED, text=tweet.text, sentiment=tweet.sentiment)
    st.button("Edit the text and predict again", on_click=edit, icon=":material/edit:")
    with text.errors():
        _notes(tweet, f"{focus.source.name}-{focus.number}")
    st.caption("The whole set, with your corrections and notes, to train on:")
    whole = focus.source.rows
    widgets.downloads(
        "corrected", corrections.HEADER, lambda: corrections.rows(whole), ["xlsx", "jsonl"]
    )


def _notes(tweet: Tweet, key: str) -> None:
    saved = notes.read(tweet)
    key += f"-{hashes.of_values(tweet.text, tweet.sentiment)}"
    with st.form(f"note-{key}"):
        was = tweet.text[slice(*saved.span)] if saved.span else ""
        words = st.text_input(
            "Corrected span", was, placeholder="The words that were meant", key=f"span-{key}"
        ).strip()
        note = st.text_input("Note", saved.note, key=f"remark-{key}")
        if st.form_submit_button("Save"):
            span = labelled.locate(tweet.text, words) if words else None
            notes.write(
                tweet, notes.Note(note=note, span=span if span or not words else saved.span)
            )
            if words and not span:
                raise TweetspanError(
                    "Those words are not in the tweet. Copy them exactly. The note is saved."
                )
            st.success("Saved.")
