"""Reranker: what each candidate's score is made of, and what other weights would do."""

import numpy as np
import streamlit as st

from tweetspan.analysis import ranking
from tweetspan.spans.metrics import bootstrap
from tweetspan.types import Prediction
from tweetspan.ui import browser, focus, names, shell, widgets
from tweetspan.ui.charts import bars


def breakdown(on: focus.Focus, weights: dict[str, float]) -> Prediction:
    """Out of fold, most rows never met the rerankers. The model itself then answers them."""
    stored = on.stored.candidates if on.stored else ()
    if len(stored) > 1 and not weights.keys() <= stored[0].scores.keys():
        st.caption(
            "The rerankers trained on this row, so no honest scores are stored for it. "
            "Below, it is answered afresh by the whole model, which has seen its label."
        )
        return on.afresh().show(live=True)
    return on.show()


def one_tweet(found: Prediction, weights: dict[str, float], first: str) -> None:
    widgets.heading(
        "This tweet",
        "Each bar is a candidate's weighted scores. 3→1 is its rank before reranking, by "
        f"“{names.score(first)[0]}” alone, and then its rank by the total.",
    )
    if len(found.candidates) < 2:
        st.caption("It has one candidate, so there is nothing to rank. Inspect a row below.")
    elif not weights.keys() <= found.candidates[0].scores.keys():
        st.caption("These scores come from the on-demand stages. Switch them on above.")
    else:
        before = sorted(found.candidates, key=lambda c: -c.scores[first])
        after = sorted(before, key=lambda c: -sum(w * c.scores[n] for n, w in weights.items()))
        titles = [
            f"{before.index(c) + 1}→{rank}  {c.selected_text}" for rank, c in enumerate(after, 1)
        ]
        parts = {names.score(n)[0]: [w * c.scores[n] for c in after] for n, w in weights.items()}
        height = 220 + 20 * len(parts)
        widgets.chart(bars.stacked(titles, parts, True, height, totals=True), "parts")


def whole_set(on: focus.Focus, weights: dict[str, float], first: str) -> None:
    study = focus.rows(on)
    result = ranking.rerank(study, weights, first)
    widgets.heading(
        "The whole set",
        f"Mean Jaccard of the {on.answer} answer, on the {len(result.numbers):,} rows that have "
        f"these scores and a choice to make. {names.JACCARD}",
    )
    if not result.numbers:
        return
    change = result.after - result.before
    paired, columns = bootstrap(change.round(3)), widgets.figures(3)
    columns[0].metric(
        "Not reranked",
        f"{result.before.mean():.4f}",
        help=f"The mean Jaccard of each row's first candidate, by “{names.score(first)[0]}” alone.",
    )
    interval = f"{paired.low:+.3f} to {paired.high:+.3f}"
    columns[1].metric(
        "Reranked",
        f"{result.after.mean():.4f}",
        f"{paired.mean:+.4f}",
        help=f"The change's 95% interval is {interval}.",
    )
    ways = {"helped": change > 0, "hurt": change < 0}
    columns[2].metric("Rows helped / hurt", " / ".join(f"{one.sum():,}" for one in ways.values()))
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
    card, first = st.container(), on.manifest.recipe.decoder.propose
    formulas = ranking.formulas(on.manifest)
    left, right = st.columns([3, 7], gap="large")
    with left:
        formula = widgets.switch(
            "Formula",
            list(formulas),
            "formula",
            help="This model's weights, or those of two of the competition's winners.",
        )
        absent = [
            name for name in formulas[formula] if name not in on.manifest.recipe.score_names()
        ]
        st.caption("Drag a weight to rescore every stored row. No model runs.")
        weights = {
            name: st.slider(
                names.score(name)[0],
                min(-1.0, weight),
                max(2.0, weight),
                weight,
                0.01,
                "%.2f",
                key=f"{on.manifest.hash}-{formula}-{name}",
                help=f"{names.score(name)[1]} In the JSON, `{name}`.",
            )
            for name, weight in formulas[formula].items()
            if name not in absent
        }
    with card:
        found = breakdown(on, weights)
    with right:
        if absent:
            lacked = " or ".join(f"“{names.score(name)[0]}”" for name in absent)
            focus.lacking(f"{lacked}, so this is only a part of the formula")
        one_tweet(found, weights, first)
        whole_set(on, weights, first)
