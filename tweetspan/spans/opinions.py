"""Opinions as BIO tags on pieces, with a pointer from each to its target: encode, decode, score.

A piece of an opinion points at every piece of its target alike, or at itself if it has none.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from tweetspan.spans.pieces import LINK, Floats, Passage
from tweetspan.types import Opinion, Sentiment, Span

TAGS = ("O", "B-negative", "I-negative", "B-positive", "I-positive")
POLARITIES: tuple[Sentiment, ...] = ("negative", "positive")
# These three were chosen on training rows that were held out.
_INSIDE = 0.3  # the probability from which a piece is part of an opinion
_LEAST = 0.45  # the confidence from which an opinion is given
_WITH_PEAK = 0.15  # a target takes in the neighbours with this share of its peak's probability
_FUNCTION_WORDS = frozenset(
    """a about again all also am an and any are aren't as at be because been being but by
    can can't cannot could couldn't did didn't do does doesn't don't even ever for from get got had
    has hasn't have haven't he her here him his how i i'd i'll i'm i've if in into is isn't it it's
    its just me more most much my never no not of on only or our quite really she should so some
    still such than that that's the their them then there these they this those to too up us very
    was wasn't we were what when which who why will with won't would you your""".split()  # noqa: SIM905
)
_NO_EDGE = frozenset([LINK, *".,;:!?'()-/&*…–—"])  # no opinion starts or ends on these
_NO_START = frozenset(["and", "or", "but", "because"])
_NO_END = _NO_START | {"a", "an", "the", "my", "your", "our", "their", "of", "to", "as", "than"}
_NO_OPINION = _FUNCTION_WORDS | {"feel", "feels", "feeling", "felt", "seem", "seems", "seemed"}
_NO_TARGET = _FUNCTION_WORDS | _NO_EDGE


class Tagged(NamedTuple):
    """What the opinion head makes of a passage."""

    passage: Passage
    tags: Floats  # (piece, tag) probabilities
    pointers: Floats  # (piece, piece) probabilities


def encode(passage: Passage, opinions: Sequence[Opinion]) -> Tagged:
    """The head's targets. A piece has no pointer if its target lies outside the passage."""
    pieces = passage.pieces
    tags, pointers = np.zeros(len(pieces), int), np.zeros((len(pieces),) * 2, np.float32)

    def within(start: int, end: int) -> list[int]:
        inside = (pieces.ends > start - passage.offset) & (pieces.starts < end - passage.offset)
        return np.flatnonzero(inside).tolist()

    for opinion in opinions:
        if own := within(opinion.start, opinion.end):
            begin = TAGS.index(f"B-{opinion.sentiment}")
            tags[own], tags[own[0]] = begin + 1, begin
            if opinion.target_span:
                pointers[np.ix_(own, within(*opinion.target_span))] = 1
            else:
                pointers[own, own] = 1
    pointers /= np.maximum(pointers.sum(1, keepdims=True), 1)
    return Tagged(passage, np.eye(len(TAGS), dtype=np.float32)[tags], pointers)


def decode(text: str, passages: Sequence[Tagged]) -> tuple[Opinion, ...]:
    """In text order. Where passages overlap, an opinion is taken from the one it is deeper in."""
    found: list[Opinion] = []
    for at, one in enumerate(passages):
        low = _middle(passages[at - 1].passage, one.passage) if at else 0
        high = _middle(one.passage, passages[at + 1].passage) if passages[at + 1 :] else len(text)
        for opinion in _opinions(text, one):
            # One that starts just before the middle may have been placed just after it there.
            clear = not found or opinion.start >= found[-1].end
            if clear and opinion.end > low and opinion.start < high:
                found.append(opinion)
    return tuple(found)


def _middle(earlier: Passage, later: Passage) -> int:
    return (later.offset + earlier.offset + len(earlier.pieces.text)) // 2


def _opinions(text: str, tagged: Tagged) -> Iterator[Opinion]:
    pieces, tags = tagged.passage.pieces, tagged.tags.tolist()
    for run in _runs(tags):
        own = _trimmed(run, pieces.forms)
        if _NO_OPINION.issuperset(pieces.forms[at] for at in own):
            continue
        negative = sum(tags[at][1] + tags[at][2] for at in own) / len(own)
        positive = sum(tags[at][3] + tags[at][4] for at in own) / len(own)
        if (confidence := min(max(negative, positive), 1.0)) >= _LEAST:
            span, target = _span(tagged.passage, own[0], own[-1]), _target(tagged, own[0], own[-1])
            yield Opinion.of(text, span, POLARITIES[positive > negative], confidence, target)


def _trimmed(run: list[int], forms: Sequence[str]) -> list[int]:
    """Without punctuation, or words at its ends that belong with what lies outside it."""
    own = [at for at in run if forms[at] not in _NO_EDGE]
    while own and forms[own[-1]] in _NO_END:
        own.pop()
    return list(dropwhile(lambda at: forms[at] in _NO_START, own))


def _runs(tags: list[list[float]]) -> list[list[int]]:
    """Runs of pieces inside an opinion, cut where one begins or the polarity turns."""
    runs: list[list[int]] = []
    before = None  # the polarity of the piece before, if it is inside
    for at, (outside, b_negative, i_negative, b_positive, i_positive) in enumerate(tags):
        if 1 - outside < _INSIDE:
            before = None
            continue
        positive = b_positive + i_positive > b_negative + i_negative
        if positive != before or b_negative + b_positive > i_negative + i_positive:
            runs.append([])
        runs[-1].append(at)
        before = positive
    return runs


def _target(tagged: Tagged, first: int, last: int) -> Span | None:
    """The pieces around the one that the opinion points at most, unless "none" is likelier."""
    forms, rows = tagged.passage.pieces.forms, tagged.pointers[first : last + 1].tolist()
    none = sum(row[at] for at, row in enumerate(rows, first))
    mass = [sum(column) for column in zip(*rows, strict=True)]
    mass[first : last + 1] = [0] * len(rows)
    low = high = mass.index(peak := max(mass))
    while low > 0 and mass[low - 1] > _WITH_PEAK * peak:
        low -= 1
    while high + 1 < len(mass) and mass[high + 1] > _WITH_PEAK * peak:
        high += 1
    named = [at for at in range(low, high + 1) if forms[at] not in _NO_TARGET]
    if not named or sum(mass[low : high + 1]) <= none:
        return None
    return _span(tagged.passage, named[0], named[-1])


def _span(passage: Passage, first: int, last: int) -> Span:
    pieces = passage.pieces
    return passage.offset + int(pieces.starts[first]), passage.offset + int(pieces.ends[last])


def f1(
    labelled: Sequence[Sequence[Opinion]], found: Sequence[Sequence[Opinion]], targets: bool
) -> float:
    """Over texts. Opinions match if their sentiments are equal and their spans are near."""

    def matched(these: Sequence[Sequence[Opinion]], those: Sequence[Sequence[Opinion]]) -> float:
        hits = [
            any(_same(one, other, targets) for other in others)
            for ones, others in zip(these, those, strict=True)
            for one in ones
        ]
        return sum(hits) / max(len(hits), 1)

    precision, recall = matched(found, labelled), matched(labelled, found)
    return 2 * precision * recall / max(precision + recall, 1e-9)


def _same(one: Opinion, other: Opinion, targets: bool) -> bool:
    if one.sentiment != other.sentiment or not _near(
        (one.start, one.end), (other.start, other.end)
    ):
        return False
    if targets and one.target_span and other.target_span:
        return _near(one.target_span, other.target_span)
    return not targets or one.target_span == other.target_span


def _near(one: Span, other: Span) -> bool:
    """Half the shorter lies in the longer, which is at most three times as long."""
    shorter, longer = sorted((one[1] - one[0], other[1] - other[0]))
    return 2 * (min(one[1], other[1]) - max(one[0], other[0])) >= shorter and longer <= 3 * shorter
