"""Match rows to themes that are given by a name, and perhaps by a description."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tweetspan.insights import embeddings
from tweetspan.insights.embeddings import unit
from tweetspan.insights.themes.features import Features, Space
from tweetspan.insights.themes.records import Theme
from tweetspan.spans.pieces import Floats, Ints

_TERMS = 0.3  # the weight of a theme's own words, beside the embeddings' cosine
_CENTRES = 0.7  # the weight of the rows that it has so far
_ROUNDS = 2
_PRIOR = 5  # rows' worth of doubt about a centre
_UNRELATED = 0.1  # the score below which a row fits no theme


@dataclass(frozen=True, slots=True)
class Matcher:
    themes: Features
    mean: Floats  # of the rows' embeddings
    centres: Floats  # (theme, dimension), about that mean

    @classmethod
    def of(cls, space: Space, themes: Sequence[Theme]) -> Self:
        """Self-training: each theme also draws the rows that are like those it has."""
        names = embeddings.of_texts([theme.name for theme in themes])
        whole, rows = space.of_texts([wording(theme) for theme in themes]), space.fitted
        given = Features(unit(names + 2 * whole.meaning), whole.terms)
        matcher = cls(given, rows.meaning.mean(0), np.zeros_like(names))
        for _ in range(_ROUNDS):
            members = matcher.assign(rows) == np.arange(len(themes))[:, None]
            sizes = members.sum(1, keepdims=True)
            centres = unit(members @ (rows.meaning - matcher.mean)) * sizes / (sizes + _PRIOR)
            matcher = replace(matcher, centres=centres.astype(np.float32))
        return matcher

    def scores(self, rows: Features) -> Floats:
        """(row, theme), from the themes' own words."""
        shared = (rows.terms @ self.themes.terms.T).toarray()
        return rows.meaning @ self.themes.meaning.T + _TERMS * shared

    def assign(self, rows: Features) -> Ints:
        """-1 for a row that fits none."""
        scores = self.scores(rows)
        best = (scores + _CENTRES * unit(rows.meaning - self.mean) @ self.centres.T).argmax(1)
        return np.where(scores.max(1) < _UNRELATED, -1, best)


def wording(theme: Theme) -> str:
    return f"{theme.name}, {theme.description}" if theme.description else theme.name
