"""Reranker: what each candidate's score is made of, and what other weights would do."""

import numpy as np
import streamlit as st

from tweetspan.analysis import ranking
from tweetspan.spans.metrics import bootstrap
from tweetspan.types import Prediction
from tweetspan.ui import browser, focus, shell, widgets
from tweetspan.ui.charts import bars


def one_tweet(on: focus.Focus, found: Prediction, weights: dict[str, float], first: str) -> None:
    widgets.heading(
        "This tweet",
        f"Each bar is a candidate's weighted scores. 3→1 is its rank by {first}, then "
        "by their sum.",
    )
    if len(found.candidates) < 2:
        st.caption("It has one candidate, so there is nothing to rank.")
    elif not weights.keys() <= found.candidates[0].scores.keys():
        st.caption("The rerankers trained on this row, so it has no honest scores from them.")
    else:
        before = sorted(found.candidates, key=lambda c: -c.scores[first])
        after = sorted(before, key=lambda c: -sum(w * c.scores[n] for n, w in weights.items()))
        names = [
            f"{before.index(c) + 1}→{rank}  {c.selected_text}" for rank, c in enumerate(after, 1)
        ]
        parts = {name: [w * c.scores[name] for c in after] for name, w in weights.items()}
        widgets.chart(bars.stacked(names, parts, horizontal=True), "parts")


def whole_set(on: focus.Focus, weights: dict[str, float], first: str) -> None:
    study = focus.rows(on)
    result = ranking.rerank(study, weights, first)
    widgets.heading(
        "The whole set",
        f"The {on.answer} answer, on the {len(result.numbers):,} unseen rows with a "
        "choice to make.",
    )
    if not result.numbers:
        return
    change = result.after - result.before
    paired, columns = bootstrap(change.round(3)), st.columns(4)
    columns[0].metric("Before", f"{result.before.mean():.4f}")
    interval = f"{paired.low:+.3f} to {paired.high:+.3f}"
    columns[1].metric(
        "After", f"{result.after.mean():.4f}", f"{paired.mean:+.4f}", help=f"95%: {interval}"
    )
    ways = {"helped": change > 0, "hurt": change < 0}
    for column, (name, moved) in zip(columns[2:], ways.items(), strict=True):
        column.metric(f"Rows {name}", f"{moved.sum():,}")
    way = widgets.switch("Rows", list(ways), "effect", label_visibility="collapsed")
    order = np.argsort(-np.abs(change) * ways[way], kind="stable")[: ways[way].sum()]
    rows = study.frame.loc[np.array(result.numbers)[order]].assign(
        span=np.fromiter((result.spans[at] for at in order), object),
        jaccard=result.after[order],
        kind=[f"was {result.before[at]:.2f}" for at in order],
    )
    browser.rows(rows, on, way)


with shell.page("Reranker", "What each candidate's score is made of.", wide=True):
    on = focus.controls()
    found, first = on.show(), on.manifest.recipe.decoder.propose
    formulas = ranking.formulas(on.manifest)
    left, right = st.columns([3, 7], gap="large")
    with left:
        formula = widgets.switch("Formula", list(formulas), "formula")
        absent = [
            name for name in formulas[formula] if name not in on.manifest.recipe.score_names()
        ]
        st.caption("Drag a weight to rescore every stored row. No model runs.")
        weights = {
            name: st.slider(
                name,
                min(-1.0, weight),
                max(2.0, weight),
                weight,
                0.01,
                "%.2f",
                key=f"{on.manifest.hash}-{formula}-{name}",
            )
            for name, weight in formulas[formula].items()
            if name not in absent
        }
    with right:
        if absent:
            focus.lacking(
                f"{' or '.join(absent)}, so this is only a part of the formula".replace("_", r"\_")
            )
        one_tweet(on, found, weights, first)
        whole_set(on, weights, first)
