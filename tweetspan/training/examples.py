"""Labelled rows as training examples, and examples as each network's batches."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from tweetspan.recipes import schema
from tweetspan.runtime import inputs
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans import opinions
from tweetspan.spans.opinions import TAGS, Tagged
from tweetspan.spans.pieces import Floats, Ints, Passage, Pieces, split, whole
from tweetspan.spans.shift import shift, unshift
from tweetspan.spans.tokens import Aligner, Tokens
from tweetspan.training import augmentation
from tweetspan.training.data import OWN
from tweetspan.training.loop import Examples
from tweetspan.types import SENTIMENTS, Post, Sentiment, Span, Tweet

type Prior = tuple[float, float, float]
_RAREST = 0.1  # a sentiment that a source lacks counts as this common in it


class SoftTargets(NamedTuple):
    """What teachers make of one passage. What they did not answer is zero."""

    sentiment: Floats
    first: Ints  # (sentiment, span)
    last: Ints
    chance: Floats
    tags: Floats  # (piece, tag)
    pointed: Ints  # (piece, few): the pieces that each points at most
    pointing: Floats  # (piece, few): how much, times the chance that it is in an opinion
    embedding: Floats  # empty without an embedder


@dataclass(frozen=True, slots=True)
class Example:
    """One passage. Each label has a weight, and soft targets make up what that leaves of 1."""

    pieces: Pieces
    sentiment: Sentiment = "neutral"
    sentiment_weight: float = 0.0
    span: Span = (0, 0)  # the first and last piece that were meant
    label: Span = (0, 0)  # the first and last character, as labelled
    span_weight: float = 0.0
    tagged: Tagged | None = None
    tag_weight: float = 0.0
    prior: Prior = (0, 0, 0)  # of the sentiments in its source, as logits
    soft: SoftTargets | None = None
    repeats: int = 1  # in an epoch

    def with_span(self, first: int, last: int, shifted: bool) -> "Example":
        edges = self.pieces.starts[[first]], self.pieces.ends[[last]]
        [start], [end] = shift(self.pieces.text, *edges) if shifted else edges
        return replace(self, span=(first, last), label=(int(start), int(end) - 1))


def of_tweet(tweet: Tweet, shifted: bool, prior: Prior = (0, 0, 0)) -> Example:
    """The passage that holds most of the label."""
    passage = _holding(split(tweet.text).passages(), tweet.span)
    pieces, (start, end) = passage.pieces, tweet.span
    left, right = whole(pieces.text)
    start = min(max(start - passage.offset, left), right - 1)
    end = max(min(end - passage.offset, right), start + 1)
    bounds = np.array([start]), np.array([end])
    [first], [last] = unshift(pieces, *bounds) if shifted else pieces.covering(*bounds)
    span = int(first), int(last)
    return Example(pieces, tweet.sentiment, 1.0, span, (start, end - 1), 1.0, prior=prior)


def of_posts(posts: Sequence[Post], shifted: bool, repeats: Mapping[str, int]) -> list[Example]:
    """Opinions are learnt from every passage, and the other labels from one."""
    found, by_source = [], priors(posts)
    for post in posts:
        passages = split(post.text).passages()
        main = _holding(passages, post.span or (0, 1))
        for passage in passages if post.opinions is not None else [main]:
            one = Example(passage.pieces, repeats=repeats.get(post.source, 1))
            if post.opinions is not None:
                one = replace(one, tagged=opinions.encode(passage, post.opinions), tag_weight=1.0)
            if post.sentiment and passage is main:
                one = replace(
                    one,
                    sentiment=post.sentiment,
                    sentiment_weight=1.0,
                    prior=by_source[post.source],
                )
            if post.span and passage is main:
                [first], [last] = main.pieces.covering(*np.array([post.span]).T - main.offset)
                one = replace(one.with_span(int(first), int(last), shifted), span_weight=1.0)
            found.append(one)
    return found


def priors(posts: Sequence[Post]) -> dict[str, Prior]:
    sources = {post.source for post in posts}
    found = {name: prior([p.sentiment for p in posts if p.source == name]) for name in sources}
    return found | {OWN: (0, 0, 0)}


def prior(labels: Sequence[Sentiment | None]) -> Prior:
    counts = Counter(filter(None, labels))
    shares = [max(counts[name] / max(counts.total(), 1), _RAREST) for name in SENTIMENTS]
    negative, neutral, positive = (np.log(shares) - np.log(shares).mean()).tolist()
    return negative, neutral, positive


def for_reader(
    examples: Sequence[Example],
    aligner: Aligner,
    settings: schema.Reader,
    seed: int,
    whole_neutral: bool,
) -> Examples:
    """Detection is learnt from the rows whose input hides the sentiment.

    Where neutral tweets are answered whole, the other neutral rows teach nothing and are dropped.
    A reader that is told the sentiment is for finding spans, and drops the rows that have none.
    """
    share = settings.hidden_share if settings.sentiment_input else 1
    rows = [
        row
        for row in examples
        if row.span_weight or row.soft or not settings.sentiment_input
        for _ in range(row.repeats)
    ]
    draws = np.random.default_rng(seed).random(len(rows)) < (
        share if settings.sentiment_weight else 0
    )
    kept = [
        (row, hide)
        for row, hide in zip(rows, draws.tolist(), strict=True)
        if hide or row.sentiment != "neutral" or not whole_neutral
    ]

    def batch(indexes: Ints) -> Arrays:
        some, hidden = zip(*(kept[index] for index in indexes), strict=True)
        pieces = [row.pieces for row in some]
        if settings.augment:  # the loop seeds torch for each step, so a resumed fit draws the same
            rng = random.Random(int(torch.randint(1 << 31, ())))
            pieces = [augmentation.varied(one, rng) for one in pieces]
        items = [
            inputs.reader_input(aligner, settings, one, None if hide else row.sentiment)
            for one, row, hide in zip(pieces, some, hidden, strict=True)
        ]
        arrays = inputs.reader_arrays(items, settings) | _labels(some, [i.tokens for i in items])
        arrays["hidden"], size = np.array(hidden), arrays["first"].shape[1]
        if "opinions" in settings.heads:
            arrays |= _opinion_targets(some, size)
        if soft := [row.soft for row in some if row.soft]:
            arrays |= _soft_targets(soft, arrays, size)
        return arrays

    return Examples([aligner.length(row.pieces) for row, _ in kept], batch)


def _labels(rows: Sequence[Example], tokens: Sequence[Tokens]) -> Arrays:
    return {
        "sentiment": inputs.sentiment_array([row.sentiment for row in rows]),
        "span": np.array([_widen(row.span, one) for row, one in zip(rows, tokens, strict=True)]),
        "label": np.array([row.label for row in rows]),
        "label_weight": np.array([row.span_weight for row in rows], np.float32),
        "sentiment_weight": np.array([row.sentiment_weight for row in rows], np.float32),
        "prior": np.array([row.prior for row in rows], np.float32),
    }


def _soft_targets(soft: Sequence[SoftTargets], labels: Arrays, pieces: int) -> Arrays:
    """A text of unknown sentiment teaches each span head as far as it is likely to be its own."""
    sentiment, first, last, chance, _, _, _, embedding = zip(*soft, strict=True)
    guessed = (labels["sentiment_weight"] == 0) & labels["hidden"]
    heads = np.where(guessed[:, None], sentiment, np.eye(len(SENTIMENTS))[labels["sentiment"]])
    weights = np.array(chance) * ((1 - labels["label_weight"])[:, None] * heads)[..., None]
    pairs = np.zeros((*heads.shape, pieces, pieces), np.float32)
    places = *np.indices(weights.shape)[:2], np.array(first), np.array(last)
    np.add.at(pairs, places, weights.astype(np.float32))
    found = {
        "soft_pairs": pairs,
        "soft_sentiment": (1 - labels["sentiment_weight"])[:, None] * np.array(sentiment),
    }
    return found | ({"embedding": np.array(embedding, np.float32)} if embedding[0].size else {})


def _opinion_targets(rows: Sequence[Example], pieces: int) -> Arrays:
    tags = np.zeros((len(rows), pieces, len(TAGS)), np.float32)
    pointers = np.zeros((len(rows), pieces, pieces), np.float32)
    if soft := [row.soft for row in rows if row.soft]:
        rest = np.array([1 - row.tag_weight for row in rows], np.float32)[:, None, None]
        tags += rest * np.array([one.tags[:pieces] for one in soft])
        pointed = np.array([one.pointed[:pieces] for one in soft])
        pointing = rest * np.array([one.pointing[:pieces] for one in soft])
        np.add.at(pointers, (*np.indices(pointed.shape)[:2], pointed), pointing)
    for at, row in enumerate(rows):
        if row.tagged:
            size = len(row.pieces)
            tags[at, :size] += row.tag_weight * row.tagged.tags
            pointers[at, :size, :size] += row.tag_weight * row.tagged.pointers
    return {"tags": tags, "pointers": pointers}


def for_stacker(items: Sequence[inputs.StackerInput], examples: Sequence[Example]) -> Examples:
    labels = np.array([row.label for row in examples])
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


def _holding(passages: Sequence[Passage], span: Span) -> Passage:
    start, end = span
    return max(
        passages, key=lambda p: min(end, p.offset + len(p.pieces.text)) - max(start, p.offset)
    )


def _widen(span: Span, tokens: Tokens) -> Span:
    """Out to the nearest pieces on which this tokenization lets a span start and end."""
    first, last = span
    while not tokens.first[first]:
        first -= 1
    while not tokens.last[last]:
        last += 1
    return first, last
