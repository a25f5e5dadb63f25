"""Runs: the queue, the history, and one run in detail."""

import streamlit as st

from tweetspan.errors import TweetspanError
from tweetspan.jobs import describe, job
from tweetspan.ui import names, runs, shell, text, widgets

VIEWS = "Progress", "Log", "Recipe", "Compare"


@st.dialog("Delete this run?")
def confirm_delete(one: job.Job, title: str) -> None:
    st.markdown(f"**{text.plain(title)}**, {describe.belongings(one)} will be gone for good.")
    if st.button("Delete for good", type="primary"):
        with text.errors():
            st.session_state.deleted = one.delete()
            st.rerun()


def analyse(one: job.Job, state: job.State) -> None:
    """A callback, as it sets the sidebar's model."""
    try:
        runs.focus_on(one, state)
    except (TweetspanError, OSError) as error:
        st.session_state.not_analysed = str(error)


def listing(titles: dict[str, str]) -> None:
    rows = []
    for one, state in job.listing().items():
        rows.append(describe.row(one, state))
        if one.kind != "train":
            rows[-1] |= {"Run": titles.get(one.name, one.name), "Recipe": ""}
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
            runs.comparison(one, job.named(st.selectbox("With", others, key="with", width=320)))
        elif view == "Compare":
            st.info("Train a second run to compare it with this one.")
        else:
            runs.progress(one, state)


with shell.page("Runs", "Training goes on when you reload, close the tab or stop the app."):
    if deleted := st.session_state.pop("deleted", None):
        st.toast(text.plain(deleted), duration="long")
    jobs = job.listing()
    if not jobs:
        st.info("No runs yet. Press **Train** in the sidebar: its defaults take under a minute.")
        st.stop()
    live = 1 if any(state.status in job.ACTIVE for state in jobs.values()) else None
    titles = names.distinct({one.name: names.job(one) for one in reversed(jobs)})
    st.fragment(listing, run_every=live)(titles)

    by_name = {one.name: one for one in jobs}
    if (started := st.session_state.pop("started_run", None)) in by_name:
        st.session_state.run = started
        widgets.address("run", next(iter(by_name)))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Run",
            by_name,
            format_func=lambda name: titles.get(name, name),
            key="run",
            bind="query-params",
            width=320,
        )
        one = by_name[name]
        status = jobs[one].status
        if status == "done" and one.kind == "train":
            choose = widgets.choose(model=one.name)
            if st.button("Predict with it", type="primary", on_click=choose):
                st.switch_page("app.py")
            pressed = st.button("Analyse this run", on_click=analyse, args=(one, jobs[one]))
            if pressed and "not_analysed" not in st.session_state:
                st.switch_page("pages/errors.py")
        if status in job.RESUMABLE and st.button("Resume", type="primary"):
            with st.spinner("Starting…"):
                one.resume()
            st.rerun()
        if status not in job.ACTIVE and st.button("Delete"):
            confirm_delete(one, titles[name])
    if why := st.session_state.pop("not_analysed", None):
        st.error(text.plain(why))
    if titles[name] != name:
        st.caption(f"`tweetspan runs` calls it `{name}`.")
    views = VIEWS if one.kind == "train" else VIEWS[:2]
    view = widgets.switch("View", views, "view", label_visibility="collapsed")
    others = [other.name for other in jobs if other != one and other.kind == "train"]
    st.fragment(detail, run_every=2 if status in job.ACTIVE else None)(one, view, others)
