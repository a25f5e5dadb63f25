"""What each theme holds, among some rows."""

from dataclasses import dataclass

import numpy as np

from tweetspan.insights import words
from tweetspan.insights.embeddings import unit
from tweetspan.insights.groups import Groups, Mask
from tweetspan.insights.results import Results
from tweetspan.insights.themes.records import OTHER, SIDE_OF, Themes
from tweetspan.spans.pieces import Ints
from tweetspan.types import Sentiment

QUOTES, PHRASES = 3, 5
_CANDIDATES = 2000  # rows among which typical ones are sought
_SHORTLIST = 60
_LONG = 300  # characters
_ALIKE = 0.5  # how much a quote's likeness to an earlier one counts against it


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    count: int
    share: float  # of the selected rows with this sentiment
    targets: dict[str, int]  # rows with each
    opinions: dict[str, int]
    quotes: list[int]  # rows


def ranked(results: Results, themes: Themes, sentiment: Sentiment, rows: Mask) -> Groups:
    """These rows of this sentiment, by theme: the largest first, and Other last if it has any."""
    groups, rows = themes.groups(SIDE_OF[sentiment]), rows & results.sentiments.rows(sentiment)
    counts, other = groups.counts(rows), [n.casefold() == OTHER.casefold() for n in groups.names]
    order = [at for at in np.lexsort((-counts, other)).tolist() if counts[at] or not other[at]]
    places = np.full(len(counts) + 1, -1)
    places[order] = np.arange(len(order))
    return Groups([groups.names[at] for at in order], np.where(rows, places[groups.of_row], -1))


def summaries(results: Results, groups: Groups) -> list[Summary]:
    total, found = int(np.count_nonzero(groups.of_row >= 0)) or 1, []
    for at, name in enumerate(groups.names):
        own = groups.of_row == at
        targets = results.phrases.mentions("targets").commonest(own, PHRASES)
        opinions = results.phrases.mentions("opinions").commonest(own, PHRASES)
        count, quotes = int(own.sum()), typical(results, np.flatnonzero(own), name)
        found.append(Summary(name, count, count / total, targets, opinions, quotes))
    return found


def typical(results: Results, rows: Ints, theme: str = "") -> list[int]:
    """Near the rows' centre, short, unlike each other, with an opinion and the theme's words."""
    if not len(rows):
        return []
    some = rows[:: len(rows) // _CANDIDATES + 1]
    vectors, spans = results.embeddings.of(some), results.spans
    scores = vectors @ unit(vectors.mean(0))
    for at, row in enumerate(some.tolist()):
        agreeing = [o for o in spans.opinions[row] or () if o.sentiment == spans.sentiment[row]]
        scores[at] += 0.1 if agreeing else 0
        scores[at] -= 0.1 if len(results.texts[row]) > _LONG else 0
    shortlist = np.argsort(-scores, kind="stable")[:_SHORTLIST]
    if named := [part for part in theme.split(",") if part.strip()]:
        has_words = words.pattern(*named).search
        scores[[at for at in shortlist if has_words(results.texts[some[at]])]] += 0.2
    likeness, chosen = np.zeros(len(shortlist)), list[int]()
    while len(chosen) < QUOTES and likeness.min() < 0.97:
        merit = np.where(likeness < 0.97, scores[shortlist] - _ALIKE * likeness, -np.inf)
        chosen.append(best := shortlist[merit.argmax()])
        likeness = np.maximum(likeness, vectors[shortlist] @ vectors[best])
        likeness[shortlist == best] = 1
    return some[chosen].tolist()
