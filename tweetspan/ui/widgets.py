"""Small pieces that several pages use."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitAPIException

from tweetspan.jobs import describe, job
from tweetspan.tables import exports
from tweetspan.types import ANSWERS, SENTIMENTS, Answer
from tweetspan.ui import names, text

FIRST_TWEET = "Missed my train, spilled the coffee, and now I feel absolutely awful"
_FORMATS = {"xlsx": "Excel", "csv": "CSV", "parquet": "Parquet", "jsonl": "JSON Lines"}


def heading(title: str, how_to_read: str) -> None:
    with st.container(gap=None):
        st.subheader(title, anchor=False)
        st.caption(how_to_read)


def figures(count: int) -> list[DeltaGenerator]:
    """Columns for metrics, once a page. They wrap where a number would be cut, two to a phone."""
    return st.container(key="figures").columns(count)


def chart(figure: go.Figure, key: str, on_click: Callable[[int, int], None] | None = None) -> None:
    """`on_click` gets the index of the trace and of the point."""
    config = {"displayModeBar": False}
    if not on_click:
        st.plotly_chart(figure, key=key, config=config)
        return
    # A chart keeps its selection, as positions, until its key changes. So each click renews it.
    fresh = f"{key}-{st.session_state.get(f'clicks-{key}', 0)}"

    def clicked() -> None:
        st.session_state[f"clicks-{key}"] = st.session_state.get(f"clicks-{key}", 0) + 1
        for point in st.session_state[fresh].selection.points[:1]:
            on_click(point["curve_number"], point["point_index"])

    st.plotly_chart(figure, key=fresh, config=config, on_select=clicked, selection_mode="points")


def choose(**values: Any) -> Callable[[], None]:
    """A callback that sets widgets."""
    return partial(st.session_state.update, **values)


def reset_on_change(name: str, context: object, **values: Any) -> None:
    """Set widgets, before they are drawn, if what they were chosen for has changed."""
    if st.session_state.setdefault(f"context-{name}", context) != context:
        st.session_state.update({f"context-{name}": context, **values})


def address(key: str, default: Any, shown: Callable[[Any], str] = str) -> None:
    """Put a value that another page chose in the URL. Call it just before its widget.

    Streamlit does so only for a widget that it has drawn before, and a reload would lose the value.
    """
    if st.session_state.get(key, default) != default and key not in st.query_params:
        with suppress(StreamlitAPIException):  # it has been drawn before
            st.query_params[key] = shown(st.session_state[key])


def switch(label: str, options: Sequence[Any], key: str, **more: Any) -> Any:
    """A choice of a few, kept in the URL. The first is the default.

    The URL holds what is shown, so options are their own labels.
    """
    address(key, options[0])
    return st.segmented_control(
        label, options, default=options[0], required=True, key=key, bind="query-params", **more
    )


def tweet_box() -> str:
    address("text", FIRST_TWEET)
    return st.text_input(
        "Tweet",
        FIRST_TWEET,
        key="text",
        bind="query-params",
        persist_state="session",
        on_change=choose(on="typed"),  # the analysis pages then open on it
        live=True,
        autocomplete="off",
        label_visibility="collapsed",
        placeholder="Type or paste a tweet",
    )


def sentiment_switch(**more: Any) -> str:
    return switch(
        "Sentiment", ["detect", *SENTIMENTS], "sentiment", persist_state="session", **more
    )


def answer_switch() -> Answer:
    return switch(
        "Answer",
        ANSWERS,
        "answer",
        persist_state="session",
        help="**words** is the span a person means. **kaggle** is the span as the competition's "
        "data would have recorded it: extra spaces push its labels left, even into a word.",
    )


def paged(count: int, size: int, key: str) -> slice:
    """Draws the page numbers. `key` should change with the list, to start it at its top."""
    page = st.pagination(-(-count // size), key=key, max_visible_pages=5) if count > size else 1
    return slice((page - 1) * size, page * size)


def downloads(
    stem: str,
    header: Sequence[str],
    rows: Callable[[], Iterable[Sequence[Any]]],
    kinds: Iterable[str],
) -> None:
    """A button for each format. A file is written only when its button is pressed."""

    def content(kind: str) -> bytes:
        return exports.to_bytes(kind, header, rows())

    with st.container(horizontal=True):
        for place, kind in enumerate(kinds):
            st.download_button(
                _FORMATS[kind],
                partial(content, kind),
                f"{stem}.{kind}",
                on_click="ignore",
                type="secondary" if place else "primary",
                icon=":material/download:",
            )


def job_progress(one: job.Job, resumable: Sequence[job.Status] = job.RESUMABLE) -> None:
    """Live while it is active. The sidebar redraws the page when it ends."""

    @st.fragment(run_every=1)
    def draw() -> None:
        state = one.state()
        st.progress(
            state.share, f"{describe.status(state).capitalize()}. {text.plain(state.message)}"
        )

    state = one.state()
    if state.status in job.ACTIVE:
        draw()
    elif state.status != "done":
        fate = {"failed": "failed", "damaged": "is damaged"}.get(
            state.status, f"was {state.status}"
        )
        st.warning(text.plain(f"“{names.job(one)}” {fate}. {state.message}"))
        if state.status not in resumable:
            if st.button("Remove this job", key=f"remove-job-{one.name}"):
                one.delete()
                st.rerun()
        elif st.button("Resume", key=f"resume-{one.name}", type="primary"):
            one.resume()
            st.rerun()
