"""What readers and stackers make of a passage, before any span is chosen."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from tweetspan.spans.pieces import Floats, Ints, Passage, Pieces
from tweetspan.spans.shift import slide
from tweetspan.types import SENTIMENTS, Sentiment

RULED_OUT = -1e4  # a logit
WHOLE_TEXT = ("sentiment", "embedding")  # outputs that have no axis of pieces
_FOCUS = 4  # one charged passage outweighs a hundred that are 90% neutral


@dataclass(frozen=True, slots=True)
class ReaderOutput:
    """One reader's view of one passage. Its arrays, by name:

    pairs            (sentiment, first piece, last piece) logits
    sentiment        (sentiment,) logits
    conditional      (first piece, last piece) probabilities, 0 off the beam
    characters       (start and end, character) probabilities
    opinion_tags     (piece, tag) probabilities
    opinion_targets  (piece, piece) probabilities
    embedding        (dimension,), of unit length
    any other        (piece, ...); a (piece,) array holds log probabilities
    """

    heads: Mapping[str, Floats]

    @classmethod
    def unpad(cls, batch: Mapping[str, Floats], row: int, pieces: Pieces) -> "ReaderOutput":
        """One passage's share of a batch's padded arrays."""
        own = slice(len(pieces))
        axes = {
            "pairs": (..., own, own),
            "opinion_targets": (own, own),
            "conditional": (own, own),
            "characters": (..., slice(len(pieces.text))),
        } | dict.fromkeys(WHOLE_TEXT, ())
        return cls({name: v[row, *axes.get(name, (own,))].copy() for name, v in batch.items()})

    def logits(self, sentiment: Sentiment) -> Floats:
        return np.asarray(self.heads["pairs"][SENTIMENTS.index(sentiment)])

    def spans(self, sentiment: Sentiment) -> Floats:
        """(first piece, last piece) probabilities."""
        return span_probabilities(self.logits(sentiment))

    def character_probabilities(self, pieces: Pieces, sentiment: Sentiment) -> Floats:
        """(start and end, character): each character takes its piece's probability."""
        spans = self.spans(sentiment)
        return np.pad([spans.sum(1), spans.sum(0)], ((0, 0), (1, 0)))[:, pieces.owners()]

    def edge_probabilities(self, pieces: Pieces, sentiment: Sentiment, shifted: bool) -> Floats:
        """(start and end, character): the probability that the label's edge falls exactly there."""
        spans, edges, size = self.spans(sentiment), (pieces.starts, pieces.ends), len(pieces.text)
        starts, ends = slide(pieces.text, *edges) if shifted else edges
        lasts = np.maximum(ends - 1, 0)
        return np.array(
            [np.bincount(starts, spans.sum(1), size), np.bincount(lasts, spans.sum(0), size)]
        )


@dataclass(frozen=True, slots=True)
class PassageOutputs:
    """Everything known about one passage under one sentiment."""

    passage: Passage
    sentiment: Sentiment
    weight: float  # the probability that the text's span lies in this passage
    readers: Mapping[str, ReaderOutput]
    stackers: Mapping[str, Floats] = field(default_factory=dict)  # (start and end, character)


def mean_head(outputs: Mapping[str, ReaderOutput], head: str) -> Floats | None:
    """Over the members that have this head."""
    found = {name: one.heads[head] for name, one in outputs.items() if head in one.heads}
    return mean_of_members(found) if found else None


def mean_of_members(by_reader: Mapping[str, Floats]) -> Floats:
    """Each member counts once, however many folds and seeds it has."""
    if len(by_reader) == 1:
        return next(iter(by_reader.values()))
    return mean([mean([by_reader[name] for name in own]) for own in members(by_reader).values()])


def members(readers: Iterable[str]) -> dict[str, list[str]]:
    """Readers' names, such as reader-main-fold0-seed1, under their member's."""
    found: dict[str, list[str]] = {}
    for name in readers:
        found.setdefault(_member(name), []).append(name)
    return found


@cache
def _member(reader: str) -> str:
    return re.sub(r"^reader-|-(fold|seed)\d+", "", reader)


def mean(arrays: list[Floats]) -> Floats:
    return sum(arrays[1:], arrays[0]) / len(arrays) if arrays[1:] else arrays[0]


def softmax(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def span_probabilities(logits: Floats) -> Floats:
    """(..., first piece, last piece) in and out."""
    forwards = logits + _backwards(logits.shape[-1])
    return softmax(forwards.reshape(*logits.shape[:-2], -1)).reshape(logits.shape)


def pool_sentiments(passages: Floats) -> Floats:
    """A text's sentiment from its passages' (passage, sentiment): those with feeling decide."""
    if len(passages) == 1:
        return passages[0]
    weights = (1.001 - passages[:, SENTIMENTS.index("neutral")]) ** _FOCUS
    return weights @ passages / weights.sum()


def weigh_passages(passages: Floats, sentiment: Sentiment) -> Floats:
    weights: Floats = passages[:, SENTIMENTS.index(sentiment)].astype(float) ** _FOCUS + 1e-30
    return weights / weights.sum()


def top_pairs(tables: Floats, count: int) -> tuple[Ints, Ints, Ints, Floats]:
    """The table, row, column and value of each table's largest cells, leaving out zeros."""
    flat = tables.reshape(len(tables), -1)
    top = np.argpartition(flat, -min(count, flat.shape[1]))[:, -count:]
    values = np.take_along_axis(flat, top, 1)
    table, _ = kept = np.nonzero(values)
    row, column = np.divmod(top[kept], tables.shape[2])
    return table, row, column, values[kept]


@cache
def _backwards(pieces: int) -> Floats:
    return np.tri(pieces, k=-1) * RULED_OUT
