"""A searchable, sortable list of a study's rows, and the panel that one opens in."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from tweetspan.analysis import corrections
from tweetspan.analysis.study import EXACT, KINDS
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
_MARKED = {"corrected": "corrected", "with a note": "noted"}  # and their columns
_PAGE = 8


def table(frame: pd.DataFrame, focus: Focus, ordered: bool) -> None:
    """`ordered`: the rows come in an order of their own, which is then the default."""
    with st.container(horizontal=True, gap="xsmall"):
        hidden: dict[str, Any] = {"bind": "query-params", "label_visibility": "collapsed"}
        search, kinds = search_box(), [*KINDS, EXACT, *_MARKED]
        kind = st.selectbox(
            "Kind", kinds, None, key="kind", placeholder="Any kind", width=150, **hidden
        )
        feeling = st.selectbox(
            "Feeling", SENTIMENTS, None, key="only", placeholder="Any feeling", width=135, **hidden
        )
        sorts = [*(["as ranked"] if ordered else []), *_SORTS, "by row"]
        sort = st.selectbox("Sort", sorts, key="order" if ordered else "sort", width=135, **hidden)
    total = len(frame)
    if search:
        frame = frame[frame.folded.str.contains(search.casefold(), regex=False).astype(bool)]
    if kind:
        frame = frame[frame[_MARKED[kind]] if kind in _MARKED else frame.kind == kind]
    frame = frame[frame.sentiment == feeling] if feeling else frame
    if sort in _SORTS:
        frame = frame.sort_values(_SORTS[sort][0], ascending=_SORTS[sort][1], kind="stable")
    elif sort == "by row":
        frame = frame.sort_index()
    rows(frame, focus, f"{search}-{kind}-{feeling}-{sort}", total)


def search_box() -> str:
    return st.text_input(
        "Search",
        key="search",
        placeholder="Search",
        live=True,
        icon=":material/search:",
        bind="query-params",
        label_visibility="collapsed",
    )


def counted(shown: int, total: int) -> str:
    whole = f"{total:,} {'row' if total == 1 else 'rows'}"
    return whole if shown == total else f"{shown:,} of {whole}"


def rows(frame: pd.DataFrame, focus: Focus, key: str, total: int | None = None) -> None:
    """Of a study. `total` is how many there were before any filter."""
    st.html(highlight.legend(counted(len(frame), total or len(frame))))
    paged(frame, focus, key, highlight.listed)


def paged(
    frame: pd.DataFrame, focus: Focus, key: str, shown: Callable[[Mapping[Any, Any], str], str]
) -> None:
    """The open row is known by its number, so it stays open through sorting and filtering."""
    listed = st.container(gap=None)
    for number, row in frame.iloc[
        widgets.paged(len(frame), _PAGE, f"page-{key}-{len(frame)}")
    ].iterrows():
        with listed.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(shown(row.to_dict(), f"row {number}"))
            st.button(
                "Inspect",
                key=f"open-{number}",
                on_click=widgets.choose(on=ROW, row=number),
                type="primary" if number == focus.number else "secondary",
            )


def panel(focus: Focus) -> None:
    _opened(focus)
    shell.links("heatmaps", "candidates", "reranker", "attributions")
    if not focus.number:
        return
    tweet = focus.source.rows.tweets[focus.number - 1]
    edit = widgets.choose(on=TYPED, text=tweet.text, sentiment=tweet.sentiment)
    st.button("Edit the text and predict again", on_click=edit, icon=":material/edit:")
    with text.errors():
        _notes(tweet, f"{focus.source.name}-{focus.number}")
    whole = focus.source.rows
    about = "Download every row and column of the set, with your corrections, to train on."
    if whole.shifted:
        about += (
            " Its labels are shifted, so `selected_text` shifts yours to match, and "
            "`corrected_words` has them as typed."
        )
    st.caption(about)
    widgets.downloads(
        "corrected", corrections.header(whole), lambda: corrections.rows(whole), ["xlsx", "jsonl"]
    )


def detection_panel(focus: Focus) -> None:
    """The open text with its sentiment hidden. Other pages give a span row's."""
    _opened(focus.detecting())
    choices = {"on": TYPED, "text": focus.text, "sentiment": "detect"} if focus.asked else {}
    with st.container(horizontal=True):
        shell.link("attributions", "Why this sentiment?", **choices, target="sentiment")
        shell.link("heatmaps", **choices)


def _opened(focus: Focus) -> None:
    st.subheader(f"Row {focus.number}" if focus.number else "Your text", anchor=False)
    focus.show()


def _notes(tweet: Tweet, key: str) -> None:
    saved = notes.read(tweet)
    key += f"-{hashes.of_values(tweet.text, tweet.sentiment)}"

    def save() -> None:
        """Before the page is drawn, so that all of it shows the new label."""
        words, note = st.session_state[f"span-{key}"].strip(), st.session_state[f"remark-{key}"]
        span = labelled.locate(tweet.text, words) if words else None
        with text.errors():
            notes.write(
                tweet, notes.Note(note=note, span=span if span or not words else saved.span)
            )
            st.session_state.words_saved = bool(span or not words)

    with st.form(f"note-{key}"):
        was = tweet.text[slice(*saved.span)] if saved.span else ""
        st.text_input(
            "Corrected span", was, placeholder="The words that were meant", key=f"span-{key}"
        )
        st.text_input("Note", saved.note, key=f"remark-{key}")
        st.form_submit_button("Save", on_click=save)
        match st.session_state.pop("words_saved", None):
            case True:
                st.success("Saved.")
            case False:
                st.error("Those words are not in the tweet. Copy them exactly. The note is saved.")
