"""Give each answered row its main theme."""

from collections.abc import Sequence

import numpy as np

from tweetspan.insights.results import Results
from tweetspan.insights.themes import clustering, matching
from tweetspan.insights.themes.features import Space
from tweetspan.insights.themes.naming import Namer
from tweetspan.insights.themes.records import OTHER, SIDE_OF, SIDES, Side, Theme, Themes
from tweetspan.spans.pieces import Ints

_ENOUGH = 10  # complaints, to find themes in without the neutral rows


def assign(results: Results, given: Sequence[Theme] = ()) -> Themes:
    """Themes are found for a side that is given none."""
    themes, of_row = list[Theme](), np.full(len(results.table), -1)
    for side in SIDES:
        rows = rows_of(results, side)
        own = [theme for theme in given if theme.side == side and not theme.is_other]
        other = next((t for t in given if t.side == side and t.is_other), Theme(side, OTHER))
        if len(rows):
            own, places = (
                (own, _matched(results, rows, own)) if own else _found(results, side, rows)
            )
            of_row[rows] = len(themes) + np.where(places < 0, len(own), places)
        themes += [*own, other]
    return Themes(themes, of_row, "given" if given else "found")


def rows_of(results: Results, side: Side) -> Ints:
    return np.flatnonzero(results.sentiments.rows(*(s for s in SIDE_OF if SIDE_OF[s] == side)))


def _matched(results: Results, rows: Ints, themes: Sequence[Theme]) -> Ints:
    space = Space.of(results, rows, [matching.wording(theme) for theme in themes])
    return space.over(rows, matching.Matcher.of(space, themes).assign)


def _found(results: Results, side: Side, rows: Ints) -> tuple[list[Theme], Ints]:
    charged = rows[~results.sentiments.rows("neutral")[rows]]
    space = Space.of(results, charged if len(charged) >= _ENOUGH else rows)
    namer = Namer.of(results, space.sample)
    clusters = namer.joined(clustering.cluster(space.fitted))
    themes: list[Theme] = []
    for cluster in range(clusters.max() + 1):
        name, examples = namer.described(clusters, cluster)
        repeated = any(theme.name == name for theme in themes)
        themes.append(Theme(side, f"{name} ({cluster + 1})" if repeated else name, examples))
    return themes, space.over(rows, clustering.Classifier.fit(space.fitted, clusters).assign)
