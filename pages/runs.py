"""Runs: the queue, the history, and one run in detail."""

from functools import partial

import streamlit as st

from tweetspan.jobs import describe, job
from tweetspan.ui import runs, shell, text

VIEWS = "Progress", "Log", "Recipe", "Compare", "Analyse this run"


@st.dialog("Delete this run?")
def confirm_delete(one: job.Job) -> None:
    st.markdown(f"**{text.plain(one.name)}** and its model will be gone for good.")
    if st.button("Delete for good", type="primary"):
        with text.errors():
            one.delete()
            st.rerun()


def listing() -> None:
    rows = [describe.row(one, state) for one, state in job.listing().items()]
    st.dataframe(rows, hide_index=True, height="content" if len(rows) < 6 else 230)


def detail(one: job.Job, view: str, others: list[str]) -> None:
    state = one.state()
    if state.status in ("failed", "damaged"):
        st.error(text.plain(state.message))
    elif state.status == "interrupted":
        st.warning(
            "Its process ended without finishing. Resume carries on from the last checkpoint."
        )
    elif state.message:
        st.caption(text.plain(state.message))
    with text.errors():
        if view == "Log":
            st.code(one.log_tail() or "Nothing yet.", language=None, height=420, wrap_lines=True)
        elif view == "Recipe":
            runs.recipe(one)
        elif view == "Compare" and others:
            runs.comparison(one, job.named(st.selectbox("With", others, width=320)))
        elif view == "Compare":
            st.info("Train a second run to compare it with this one.")
        elif view == "Progress":
            runs.progress(one, state)
        elif state.status == "done":
            runs.mistakes(one, state)
        else:
            st.info("Its out-of-fold predictions will be here when it is done.")


with shell.page("Runs", "Training goes on when you reload, close the tab or stop the app."):
    jobs = job.listing()
    if not jobs:
        st.info("No runs yet. Press **Train** in the sidebar: its defaults take under a minute.")
        st.stop()
    live = 1 if any(state.status in job.ACTIVE for state in jobs.values()) else None
    st.fragment(listing, run_every=live)()

    by_name = {one.name: one for one in jobs}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        one = by_name[st.selectbox("Run", by_name, key="run", bind="query-params", width=320)]
        status = jobs[one].status
        choose = partial(st.session_state.update, model=one.name)
        if status == "done" and st.button("Predict with it", type="primary", on_click=choose):
            st.switch_page("app.py")
        if status in job.RESUMABLE and st.button("Resume", type="primary"):
            with st.spinner("Starting…"):
                one.resume()
            st.rerun()
        if status not in job.ACTIVE and st.button("Delete"):
            confirm_delete(one)
    view = st.segmented_control(
        "View",
        VIEWS,
        default="Progress",
        required=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
    )
    others = [name for name in by_name if name != one.name]
    st.fragment(detail, run_every=2 if status in job.ACTIVE else None)(one, view, others)
