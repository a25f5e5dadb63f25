"""How good a study's candidates are, and how well any weights on their scores rank them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tweetspan import recipes
from tweetspan.analysis.study import Study
from tweetspan.spans.pieces import Floats
from tweetspan.store import stored
from tweetspan.types import ANSWERS, SENTIMENTS

OURS = "ours"


@dataclass(frozen=True, slots=True)
class Reranked:
    """For the rows that have every score, and a choice to make."""

    numbers: list[int]
    before: Floats  # the Jaccard of the span that the decoder put first
    after: Floats
    spans: list[list[int]]  # those that the weights put first


def formulas(manifest: stored.Manifest) -> dict[str, dict[str, float]]:
    """Weights on the named scores: this model's, and the winners' as their recipes have them."""
    winners = {"2nd place": "second", "4th place": "fourth"}
    return {OURS: manifest.stages[manifest.thorough].decoder.scores} | {
        title: recipes.load(name).decoder.scores for title, name in winners.items()
    }


def upper_bounds(study: Study) -> dict[str, Floats]:
    """The mean of the best Jaccard among the first k spans, for k from 1."""
    best = np.fmax.accumulate(study.ranked, 1)
    groups = {s: (study.frame.sentiment == s).to_numpy() for s in SENTIMENTS}
    return {"all": best.mean(0)} | {
        s: best[rows].mean(0) for s, rows in groups.items() if rows.any()
    }


def fates(study: Study) -> dict[str, tuple[int, float]]:
    """The rows in which the label is first, lower or absent, and the points that each lose."""
    offered = np.nanmax(study.ranked[:, : study.stored.scores.shape[2]], 1)
    first = study.ranked[:, 0]
    groups = {"ranked first": first == 1, "misranked": (first < 1) & (offered == 1)}
    groups["never proposed"] = offered < 1
    return {
        n: (int(rows.sum()), float((1 - first)[rows].sum() / len(study)))
        for n, rows in groups.items()
    }


def rerank(study: Study, weights: Mapping[str, float], proposed_by: str) -> Reranked:
    names, side = study.stored.score_names, ANSWERS.index(study.answer)
    places = [names.index(name) for name in (proposed_by, *weights)]
    scores = study.stored.scores[:, side][..., places].astype(np.float32)
    rows = np.flatnonzero((~np.isnan(scores)).all(2).sum(1) > 1)
    totals = scores[rows, :, 0], scores[rows, :, 1:] @ np.array(list(weights.values()))
    before, after = (np.nan_to_num(total, nan=-np.inf).argmax(1) for total in totals)
    numbers, spans = (
        study.frame.index[rows].tolist(),
        study.stored.spans[rows, side, after].tolist(),
    )
    return Reranked(numbers, study.ranked[rows, before], study.ranked[rows, after], spans)
