"""Errors: from the score to the tweets that lost it, and why."""

import streamlit as st

from tweetspan.ui import browser, errors, focus, shell, studies, widgets

VIEWS = {"Error kinds": errors.kinds, "Slices": errors.sliced, "Label faults": errors.suspects}

with shell.page("Errors", "Where the points go, and on which tweets.", wide=True):
    on = focus.controls()
    studies.offer_evaluation(on.source, st.session_state.model, on.study)
    seen = len(on.study) - len(on.study.unseen)
    with_seen = seen and st.toggle(
        f"Include the {seen:,} rows that the model trained on", key="seen", bind="query-params"
    )
    study = on.study if with_seen else on.study.unseen
    overview = st.container()
    left, right = st.columns([3, 2], gap="large")

    if len(study):
        with overview:
            errors.headline(study)
            about = [f"Mean Jaccard of the **{on.answer}** answer, with 95% intervals."]
            if on.manifest.usual != on.manifest.thorough:
                about.append("These pages also run the stages that the model keeps on demand.")
            if folds := study.frame.out_of_fold.sum():
                about.append(
                    f"{folds:,} rows are answered out of fold, by less than the whole model."
                )
            st.caption(" ".join(about + [studies.SAMPLE_NOTE] * (on.source.name == "sample")))
            view = widgets.switch("View", [*VIEWS, "Compare"], "tab", label_visibility="collapsed")
            rows = VIEWS[view](study) if view in VIEWS else errors.comparison(study, on)
        with left:
            st.subheader("Tweets", anchor=False)
            browser.table(rows, on, ordered=view in ("Label faults", "Compare"))
    with right:
        browser.panel(on)
