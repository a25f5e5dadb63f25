"""Labelled tweets as each network's training batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tweetspan.recipes import schema
from tweetspan.runtime import inputs
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.pieces import Floats, Ints, Pieces, split, whole
from tweetspan.spans.shift import shift, unshift
from tweetspan.spans.tokens import Aligner, Tokens
from tweetspan.training.loop import Examples
from tweetspan.types import SENTIMENTS, Sentiment, Tweet


class Opinion(NamedTuple):
    """What teachers make of one passage."""

    sentiment: Floats
    first: Ints  # (sentiment, span)
    last: Ints
    chance: Floats


@dataclass(frozen=True, slots=True)
class Lesson:
    """The passage of a tweet that holds most of its label, with the label in both forms."""

    pieces: Pieces
    sentiment: Sentiment
    span: tuple[int, int]  # the first and last piece that were meant
    label: tuple[int, int]  # the first and last character, as labelled
    opinion: Opinion | None = None
    trust: float = 1.0  # the label's share of the target; the opinion has the rest
    guessed: bool = False  # whether the sentiment too is the teachers'


def lesson(tweet: Tweet, shifted: bool) -> Lesson:
    start, end = tweet.span
    passage = max(
        split(tweet.text).passages(),
        key=lambda p: min(end, p.offset + len(p.pieces.text)) - max(start, p.offset),
    )
    pieces = passage.pieces
    left, right = whole(pieces.text)
    start = min(max(start - passage.offset, left), right - 1)
    end = max(min(end - passage.offset, right), start + 1)
    bounds = np.array([start]), np.array([end])
    [first], [last] = unshift(pieces, *bounds) if shifted else pieces.covering(*bounds)
    return Lesson(pieces, tweet.sentiment, (int(first), int(last)), (start, end - 1))


def taught(
    labelled: Sequence[Lesson],
    unlabelled: Sequence[Pieces],
    opinions: Arrays,
    settings: schema.Teacher,
    shifted: bool,
    seed: int,
) -> list[Lesson]:
    """Lessons with the teachers' opinions, which are of the labelled rows and then the rest.

    The heads that have no soft target learn from a span drawn from the opinion.
    """
    found = [Opinion(*row) for row in zip(*(opinions[f] for f in Opinion._fields), strict=True)]
    lessons = settings.repeats * [
        replace(row, opinion=opinion, trust=1 - settings.share * opinion.sentiment.any())
        for row, opinion in zip(labelled, found, strict=False)
    ]
    draws = np.random.default_rng(seed).random(len(unlabelled))
    for pieces, opinion, draw in zip(unlabelled, found[len(labelled) :], draws, strict=True):
        side = opinion.sentiment.argmax()
        totals = opinion.chance[side].cumsum()
        at = side, np.searchsorted(totals, draw * totals[-1])
        first, last = int(opinion.first[at]), int(opinion.last[at])
        edges = pieces.starts[[first]], pieces.ends[[last]]
        [start], [end] = shift(pieces.text, *edges) if shifted else edges
        lessons.append(
            Lesson(pieces, SENTIMENTS[side], (first, last), (start, end - 1), opinion, 0, True)
        )
    return lessons


def for_reader(
    lessons: Sequence[Lesson],
    aligner: Aligner,
    settings: schema.Reader,
    seed: int,
    whole_neutral: bool,
) -> Examples:
    """Detection is learnt from the rows whose input hides the sentiment.

    Where neutral tweets are answered whole, the other neutral rows teach nothing and are dropped.
    """
    share = (settings.hidden_share if settings.sentiment_input else 1) * bool(
        settings.sentiment_weight
    )
    draws = np.random.default_rng(seed).random(len(lessons)) < share
    kept = [
        (row, hide)
        for row, hide in zip(lessons, draws, strict=True)
        if hide or row.sentiment != "neutral" or not whole_neutral
    ]
    items = [
        inputs.reader_input(aligner, settings, row.pieces, None if hide else row.sentiment)
        for row, hide in kept
    ]
    targets = {
        "sentiment": inputs.sentiment_array([row.sentiment for row, _ in kept]),
        "span": np.array(
            [_widen(row.span, item.tokens) for (row, _), item in zip(kept, items, strict=True)]
        ),
        "label": np.array([row.label for row, _ in kept]),
        "hidden": np.array([hide for _, hide in kept]),
    }

    def batch(rows: Ints) -> Arrays:
        arrays = inputs.reader_arrays([items[row] for row in rows], settings)
        if lessons[0].opinion:
            arrays |= _teaching([kept[row] for row in rows], arrays["first"].shape[1])
        return arrays | {name: values[rows] for name, values in targets.items()}

    return Examples([len(item.tokens.ids) for item in items], batch)


def _teaching(rows: Sequence[tuple[Lesson, bool]], pieces: int) -> Arrays:
    """A text of unknown sentiment teaches each span head as far as it is likely to be its own."""
    trust = np.array([row.trust for row, _ in rows], np.float32)
    opinions = [row.opinion for row, _ in rows if row.opinion]
    sentiment, first, last, chance = map(np.array, zip(*opinions, strict=True))
    own = np.eye(len(SENTIMENTS))[inputs.sentiment_array([row.sentiment for row, _ in rows])]
    heads = np.where([[row.guessed and hide] for row, hide in rows], sentiment, own)
    pairs, rest = np.zeros((*heads.shape, pieces, pieces), np.float32), 1 - trust[:, None]
    places = *np.indices(chance.shape)[:2], first, last
    np.add.at(pairs, places, chance * (rest * heads)[..., None])
    return {"trust": trust, "taught_pairs": pairs, "taught_sentiment": rest * sentiment}


def for_stacker(items: Sequence[inputs.StackerInput], lessons: Sequence[Lesson]) -> Examples:
    labels = np.array([row.label for row in lessons])
    return Examples(
        [len(item.text) // 4 for item in items],
        lambda rows: inputs.stacker_arrays([items[row] for row in rows]) | {"label": labels[rows]},
    )


def for_reranker(
    items: Sequence[inputs.RerankerInput], jaccards: Sequence[float], aligner: Aligner
) -> Examples:
    tokens = [inputs.marked_tokens(aligner, item) for item in items]
    targets = np.array(jaccards, np.float32)
    return Examples(
        [len(item.ids) for item in tokens],
        lambda rows: (
            inputs.token_arrays([tokens[row] for row in rows]) | {"jaccard": targets[rows]}
        ),
    )


def _widen(span: tuple[int, int], tokens: Tokens) -> tuple[int, int]:
    """Out to the nearest pieces on which this tokenization lets a span start and end."""
    first, last = span
    while not tokens.first[first]:
        first -= 1
    while not tokens.last[last]:
        last += 1
    return first, last
