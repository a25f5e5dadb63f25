"""A searchable, sortable list of a study's rows, and the panel that one opens in."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from tweetspan.analysis import corrections
from tweetspan.analysis.study import EXACT, KINDS
from tweetspan.evaluation import label_span
from tweetspan.store import hashes, notes
from tweetspan.types import SENTIMENTS, Post, Tweet
from tweetspan.ui import editor, highlight, shell, text, widgets
from tweetspan.ui.focus import ROW, TYPED, Focus

_SORTS = {
    "worst first": (["jaccard", "confidence"], [True, False]),
    "best first": (["jaccard"], [False]),
    "surest first": (["confidence"], [False]),
    "least sure first": (["confidence"], [True]),
}
_MARKED = {"corrected": "corrected", "with a note": "noted"}  # and their columns
_PAGE = 8
_EDITOR = "correction"


def table(frame: pd.DataFrame, focus: Focus, ordered: bool) -> None:
    """`ordered`: the rows come in an order of their own, which is then the default."""
    with st.container(horizontal=True, gap="xsmall"):
        hidden: dict[str, Any] = {"bind": "query-params", "label_visibility": "collapsed"}
        search, kinds = search_box(), [*KINDS, EXACT, *_MARKED]
        kind = st.selectbox(
            "Kind", kinds, None, key="kind", placeholder="Any kind", width=140, **hidden
        )
        feeling = st.selectbox(
            "Feeling", SENTIMENTS, None, key="only", placeholder="Any feeling", width=125, **hidden
        )
        sorts = [*(["as ranked"] if ordered else []), *_SORTS, "by row"]
        sort = st.selectbox("Sort", sorts, key="order" if ordered else "sort", width=125, **hidden)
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


def panel(focus: Focus, submitted: pd.DataFrame | None = None) -> None:
    """`submitted` has a file's answers. The open row's is shown above the model's."""
    _heading(focus)
    if submitted is not None:
        if focus.number in submitted.index:
            st.html(highlight.listed(submitted.loc[focus.number].to_dict(), "your file"))
        st.caption(
            f"The answer of {text.plain(st.session_state.model)}, which these pages explain:"
        )
    focus.show()
    shell.links("heatmaps", "candidates", "reranker", "attributions")
    if not focus.number:
        return
    tweet = focus.source.rows.tweets[focus.number - 1]
    edit = widgets.choose(on=TYPED, text=tweet.text, sentiment=tweet.sentiment)
    st.button("Edit the text and predict again", on_click=edit, icon=":material/edit:")
    with text.errors():
        _notes(tweet, focus.source.rows.shifted)
    whole = focus.source.rows
    about = "Download every row and column of the set, with your corrections, to train on."
    if whole.shifted:
        about += (
            " Its labels are shifted, so `selected_text` shifts yours to match, and "
            "`corrected_words` has them as selected."
        )
    st.caption(about)
    widgets.downloads(
        "corrected", corrections.header(whole), lambda: corrections.rows(whole), ["xlsx", "jsonl"]
    )


def detection_panel(focus: Focus) -> None:
    """The open text with its sentiment hidden. Other pages give a span row's."""
    _heading(focus)
    focus.detecting().show()
    choices = {"on": TYPED, "text": focus.text, "sentiment": "detect"} if focus.asked else {}
    with st.container(horizontal=True):
        shell.link("attributions", "Why this sentiment?", **choices, target="sentiment")
        shell.link("heatmaps", **choices)


def _heading(focus: Focus) -> None:
    st.subheader(f"Row {focus.number}" if focus.number else "Your text", anchor=False)


def _notes(tweet: Tweet, shifted: bool) -> None:
    """Callbacks save before the page is drawn, so that all of it shows the new label."""
    saved, key = notes.read(tweet), f"note-{hashes.of_values(tweet.text, tweet.sentiment)}"
    span = saved.span or label_span(tweet, "words", shifted)
    remark = "Your correction" if saved.span else "Select the words that were meant."
    card = editor.Card(Post(tweet.text, tweet.sentiment, span), remark)
    editor.correction(_EDITOR, card, _store_corrections)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Note", saved.note, key=key, on_change=_store_note, args=(tweet, key))
        if saved.span:
            st.button("Remove the correction", on_click=lambda: _amend(tweet, span=None))


def _store_corrections() -> None:
    with text.errors():
        for action in editor.actions(_EDITOR):
            if isinstance(action, editor.Save) and (post := action.post).sentiment and post.span:
                notes.amend(Tweet(post.text, post.sentiment, post.span), span=post.span)


def _store_note(tweet: Tweet, key: str) -> None:
    """The click that leaves the box starts another run. Streamlit would then stop this one at
    `st.session_state[key]`, and never call back again. It does not stop at `to_dict`."""
    _amend(tweet, note=st.session_state.to_dict()[key])


def _amend(tweet: Tweet, **changes: object) -> None:
    with text.errors():
        notes.amend(tweet, **changes)
