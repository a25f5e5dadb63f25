"""Labelled tweets as each network's training batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tweetspan.models import inputs
from tweetspan.models.inputs import Arrays
from tweetspan.recipes import schema
from tweetspan.spans.pieces import Ints, Pieces, split, whole
from tweetspan.spans.shift import unshift
from tweetspan.spans.tokens import Aligner, Tokens
from tweetspan.training.loop import Examples
from tweetspan.types import Sentiment, Tweet


@dataclass(frozen=True, slots=True)
class Lesson:
    """The passage of a tweet that holds most of its label, with the label in both forms."""

    pieces: Pieces
    sentiment: Sentiment
    span: tuple[int, int]  # the first and last piece that were meant
    label: tuple[int, int]  # the first and last character, as labelled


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
        return arrays | {name: values[rows] for name, values in targets.items()}

    return Examples([len(item.tokens.ids) for item in items], batch)


def taught(rows: Examples, opinions: Arrays, labelled: Sequence[Lesson], share: float) -> Examples:
    """A reader's examples with a teacher's targets. The labelled ones come first.

    A text teaches each sentiment's span head as far as it is likely to have that sentiment.
    """
    known = slice(len(labelled))
    trust = np.zeros(len(rows.lengths), np.float32)
    trust[known] = 1 - share
    heads = opinions["sentiment"].copy()
    heads[known] = np.eye(heads.shape[1])[inputs.sentiment_array([r.sentiment for r in labelled])]

    def batch(chosen: Ints) -> Arrays:
        arrays = rows.batch(chosen)
        pieces, rest = arrays["first"].shape[1], 1 - trust[chosen, None]
        pairs = np.zeros((*heads[chosen].shape, pieces, pieces), np.float32)
        chance = opinions["chance"][chosen] * (rest * heads[chosen])[..., None]
        places = *np.indices(chance.shape)[:2], opinions["first"][chosen], opinions["last"][chosen]
        np.add.at(pairs, places, chance)
        return arrays | {
            "trust": trust[chosen],
            "taught_pairs": pairs,
            "taught_sentiment": rest * opinions["sentiment"][chosen],
        }

    return Examples(rows.lengths, batch)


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
