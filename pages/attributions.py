"""Attributions: how much each word did for the answer."""

import streamlit as st

from tweetspan.explain import METHODS, TARGETS
from tweetspan.ui import focus, highlight, shell, text, widgets
from tweetspan.ui.charts import bars, curves

with shell.page("Attributions", "How much each word did for the answer.", wide=True):
    on = focus.controls()
    found = on.show(live=True)
    with st.spinner("Loading Captum…"):
        from tweetspan.explain import attribution

    by_rule = found.sentiment == "neutral" and on.manifest.whole_neutral
    with st.container(horizontal=True):
        methods = {title: name for name, title in METHODS.items()}
        method = methods[widgets.switch("Method", list(methods), "method")]
        target = widgets.switch("Explain the", list(TARGETS), "target", disabled=bool(by_rule))
        target = "sentiment" if by_rule else target
        ranks = range(1, len(found.candidates) + 1)
        rank = st.selectbox(
            "Candidate",
            ranks,
            key="rank",
            bind="query-params",
            width=90,
            disabled=target == "sentiment",
        )
        parts = attribution.parts(on.model, target)
        part = st.selectbox("Part", parts, key="part", bind="query-params", width=190)
    with st.spinner("Explaining…"):
        result = attribution.explain(
            on.model,
            on.trace,
            method=method,
            target=target,
            candidate=rank,
            part=part,
            device=st.session_state.device,
        )

    subject = found.sentiment if target == "sentiment" else result.selected_text[:80]
    member = f", one of its {len(on.model.parts)} parts" * (len(on.model.parts) > 1)
    widgets.heading(
        "By word",
        text.plain(
            f"What moves {TARGETS[target]} (“{subject}”), which is {result.probability:.2f} for "
            f"{result.part} of {result.model}{member}. Violet raises it, and amber lowers it."
        ),
    )
    st.html(highlight.shaded(on.text, [(w.start, w.end, w.score) for w in result.words]))

    left, right = st.columns([3, 2], gap="large")
    with left:
        unit = "character" if result.part.startswith("stacker") else "token"
        widgets.heading(
            f"By {unit}", f"Each {unit}'s share of the log probability, as the model reads it."
        )
        names = [token.text.strip() or "·" for token in result.tokens]
        widgets.chart(bars.signed(names, [token.score for token in result.tokens]), "tokens")
        if result.error is not None:
            verdict = (
                "so they can be trusted"
                if result.error < attribution.TOLERANCE
                else "so they are rough"
            )
            st.caption(
                f"After {result.steps} steps, the shares add up to the change from a blank text "
                f"within {result.error:.1%}, {verdict}."
            )
    with right:
        widgets.heading(
            "Deletion test", "If the scores are faithful, the top words' line falls faster."
        )
        counts = [step.words for step in result.deletion]
        lines = {
            "top words": (counts, [step.best_first for step in result.deletion]),
            "random words": (counts, [step.at_random for step in result.deletion]),
        }
        across = {"title": {"text": "Words blanked"}, "dtick": 1}
        widgets.chart(curves.lines(lines, across, "Probability"), "deletion")
