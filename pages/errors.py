"""Errors: from the score to the tweets that lost it, and why."""

from contextlib import suppress

import streamlit as st

from tweetspan.errors import TweetspanError
from tweetspan.types import Answer
from tweetspan.ui import browser, errors, focus, sentiments, shell, studies, submissions, widgets

VIEWS = {"Error kinds": errors.kinds, "Slices": errors.sliced, "Label faults": errors.suspects}
COMPARE, SENTIMENT = "Compare", "Sentiment"


def opening(source: studies.Source, answer: Answer) -> int:
    if not source.spans or st.session_state.get("tab", st.query_params.get("tab")) == SENTIMENT:
        return sentiments.first_mistake(source)
    if file := submissions.chosen():
        with suppress(TweetspanError):  # it is of another set, as the view will say
            scores = submissions.study(source, file, answer).frame.jaccard
            return int(scores.index[int(scores.argmin())])
    return focus.first_error(source, answer)


def spans(on: focus.Focus, view: str) -> None:
    if file := submissions.chosen():
        study = submissions.study(on.source, file, on.answer)
        submissions.explain(study, file)
    else:
        study = focus.included(on)
    name, rows = file or st.session_state.model, None
    if len(study):
        errors.headline(study, on)
        rows = VIEWS[view](study) if view in VIEWS else errors.comparison(study, on, name)
    left, right = st.columns([3, 2], gap="large")
    if rows is not None:
        with left:
            st.subheader("Tweets", anchor=False)
            browser.table(rows, on, ordered=view in ("Label faults", COMPARE))
    with right:
        browser.panel(on, study.frame if file else None)


with shell.page("Errors", "Where the points go, and on which tweets.", wide=True):
    on = focus.controls(opening)
    if on.source.spans:
        views = [*VIEWS, COMPARE, SENTIMENT]
        with st.container(horizontal=True):
            view = widgets.switch("View", views, "tab", on_change=focus.reopen)
            if view != SENTIMENT:
                submissions.picker(on.source)
    else:
        view = SENTIMENT
        st.caption("This set has sentiments and no spans, so only the sentiment is scored.")
    filters = dict.fromkeys(("kind", "only", "slice", "mistake"))
    widgets.reset_on_change(
        "errors", (on.source.name, view, submissions.chosen()), search="", **filters
    )
    if view == SENTIMENT:
        sentiments.draw(on)
    else:
        spans(on, view)
