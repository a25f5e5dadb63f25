"""Attributions: how much each word did for the answer."""

import streamlit as st

from tweetspan.explain import METHODS, TARGETS
from tweetspan.tables.exports import storable
from tweetspan.types import Prediction
from tweetspan.ui import focus, highlight, names, opinions, screen, shell, text, widgets
from tweetspan.ui.charts import bars, curves

METHODS_HELP = (
    "**Integrated Gradients** adds up the gradient along the way from a blank text. "
    "**Gradient x input** takes it once, and is rough. **Occlusion** blanks each word in turn."
)


def targets(on: focus.Focus, found: Prediction) -> list[str]:
    """Those that this text has."""
    has = dict.fromkeys(("span", "start", "end"), on.trace.proposals) | {"opinion": found.opinions}
    return [target for target in TARGETS if has.get(target, True)]


def which(found: Prediction, target: str) -> int:
    """A candidate's rank, or an opinion's place."""
    if target == "sentiment":
        return 1
    if target != "opinion":
        ranks = range(1, len(found.candidates) + 1)
        return st.selectbox("Candidate", ranks, key="rank", bind="query-params", width=90)
    titles = [f"{n}. {storable(one.text[:40])}" for n, one in enumerate(found.opinions, 1)]
    chosen = st.selectbox("Opinion", titles, key="opinion", bind="query-params", width=220)
    return titles.index(chosen) + 1


with shell.page("Attributions", "How much each word did for the answer.", wide=True):
    on = focus.controls()
    found = on.show(live=True)
    with st.spinner("Loading Captum…"):
        from tweetspan.explain import attribution

    with st.container(horizontal=True):
        methods = {title: name for name, title in METHODS.items()}
        method = methods[widgets.switch("Method", list(methods), "method", help=METHODS_HELP)]
        target = widgets.switch("Explain the", targets(on, found), "target")
        rank = which(found, target)
        parts = attribution.parts(on.model, target)
        part = st.selectbox(
            "Part",
            parts,
            parts.index(attribution.quickest(on.model, target)),
            format_func=names.part,
            key="part",
            bind="query-params",
            width=170,
            help=f"{names.PARTS} A larger reader takes a few seconds to explain.",
        )
    absent = [] if on.trace.proposals else ["A neutral text is answered whole, by rule."]
    if not found.opinions:
        absent.append(opinions.absence(st.session_state.model, on.model.finds_opinions))
    if absent:
        st.caption(text.plain(" ".join(absent)))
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

    subject = found.sentiment if target == "sentiment" else storable(result.selected_text[:80])
    if target == "opinion":
        subject += f"”, “{result.sentiment}"
    member = f", one of its {len(on.model.parts)} parts" if len(on.model.parts) > 1 else ""
    widgets.heading(
        "By word",
        text.plain(
            f"What moves {TARGETS[target]} (“{subject}”), which is {result.probability:.2f} for "
            f"“{names.part(result.part)}” of {result.model}{member}. "
            "Violet raises it, and amber lowers it."
        ),
    )
    st.html(highlight.shaded(on.text, [(w.start, w.end, w.score) for w in result.words]))

    left, right = st.columns([3, 2], gap="large")
    with left:
        unit = "character" if result.part.startswith("stacker") else "token"
        widgets.heading(
            f"By {unit}", f"Each {unit}'s share of the log probability, as the model reads it."
        )
        labels = [token.text.strip() or "·" for token in result.tokens]
        shares = [token.score for token in result.tokens]

        def draw(page: int) -> None:
            width = page if page < screen.STACKED else page * 11 // 20
            widgets.chart(bars.signed(labels, shares, width), "tokens")

        screen.fitted(draw)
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
