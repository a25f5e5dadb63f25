"""Candidate spans from each source (a reader's head, or a stacker), for many passages at once."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tweetspan.recipes.schema import PER_TOKEN, member_score
from tweetspan.spans.outputs import (
    PassageOutputs,
    mean,
    mean_head,
    mean_of_members,
    members,
    span_probabilities,
    top_pairs,
)
from tweetspan.spans.pieces import LINK, Floats, Ints, Pieces
from tweetspan.spans.shift import shift, spaces, unshift
from tweetspan.types import Answer

TOP = 32  # spans from each source
_EDGES = 8  # start characters, and end characters, that a character model pairs up
_SMOOTHING = 1e-3  # below this, the span head's probability for a pair of ends counts for little


class Spans(NamedTuple):
    """(span,) arrays. Pieces and characters count from the start of their passage."""

    passage: Ints
    first: Ints  # piece
    last: Ints
    starts: Ints  # character, in the form of the answer asked for
    ends: Ints
    probability: Floats


class Sources:
    """Passages that the same readers and stackers have read."""

    def __init__(
        self, passages: Sequence[PassageOutputs], temperature: float, shifted: bool
    ) -> None:
        self.passages = passages
        self.pieces = [one.passage.pieces for one in passages]
        self._shifted = shifted  # whether character models learnt shifted labels
        self._weights = np.array([one.weight for one in passages])
        self._before = np.cumsum([0, *map(len, self.pieces)])  # with the passages end to end
        self._members = members(passages[0].readers)

        def tables(reader: str) -> Floats:  # (passage, first piece, last piece)
            logits = [one.readers[reader].logits(one.sentiment) for one in passages]
            return span_probabilities(_stacked(logits, -np.inf) / temperature)

        self._by_member = {name: mean([*map(tables, own)]) for name, own in self._members.items()}
        self._tables = mean([*self._by_member.values()])

    def spans(self, source: str, answer: Answer) -> Spans:
        labels = None
        if source in ("span", "conditional"):
            readers = self.passages[0].readers
            tables = self._tables if source == "span" else _stacked(self._head(source, readers), 0)
            passage, first, last, probability = top_pairs(tables, TOP)
        else:
            each = (self._by_character(source, at) for at in range(len(self.pieces)))
            passage, first, last, *edges, probability = map(np.concatenate, zip(*each, strict=True))
            labels = edges if self._shifted else None
        bounds = np.searchsorted(passage, range(len(self.pieces) + 1)).tolist()
        shares = zip(self.pieces, (slice(*pair) for pair in pairwise(bounds)), strict=True)
        if answer == "words":
            for pieces, own in shares:
                if LINK in pieces.forms:
                    first[own], last[own] = _without_links(pieces, first[own], last[own])
        before = self._before[passage]
        starts = np.concatenate([pieces.starts for pieces in self.pieces])[before + first]
        ends = np.concatenate([pieces.ends for pieces in self.pieces])[before + last]
        if answer == "kaggle" and labels:
            starts, ends = labels
        elif answer == "kaggle":
            for pieces, own in shares:
                starts[own], ends[own] = shift(pieces.text, starts[own], ends[own])
        return Spans(passage, first, last, starts, ends, probability * self._weights[passage])

    def reader_scores(self, spans: Spans, wanted: Collection[str]) -> dict[str, Floats]:
        """Those of all the members together, and any of one member's own that are wanted."""
        scores = self._scores(spans, self._tables, self.passages[0].readers)
        for member, readers in self._members.items():
            names = {member_score(member, name): name for name in scores}
            if asked := [name for name in wanted if name in names]:
                own = self._scores(spans, self._by_member[member], readers)
                scores |= {name: own[names[name]] for name in asked}
        return scores

    def _scores(self, spans: Spans, tables: Floats, readers: Collection[str]) -> dict[str, Floats]:
        passage, first, last = spans[:3]
        weight, before = self._weights[passage], self._before[passage]
        edges = tables.sum(2)[passage, first] + tables.sum(1)[passage, last]
        scores = {
            "qa_prob": weight * tables[passage, first, last],
            "boundary_prob": weight * edges / 2,
        }
        for head, name in PER_TOKEN.items():
            if outputs := self._head(head, readers):
                totals = np.concatenate([[0], *outputs], dtype=float).cumsum()
                scores[name] = (totals[before + last + 1] - totals[before + first]) / (
                    last + 1 - first
                )
        return scores

    def _head(self, name: str, readers: Collection[str]) -> list[Floats]:
        """By passage; empty if none of these readers has the head."""
        able = [reader for reader in readers if name in self.passages[0].readers[reader].heads]
        return [
            mean_of_members({reader: one.readers[reader].heads[name] for reader in able})
            for one in self.passages
            if able
        ]

    def _by_character(self, source: str, at: int) -> Spans:
        one, pieces, table = self.passages[at], self.pieces[at], self._tables[at]
        rows = mean_head(one.readers, source) if source == "characters" else one.stackers[source]
        assert rows is not None
        starts, ends, chance = _character_spans(pieces.text, rows)
        first, last = (
            unshift(pieces, starts, ends) if self._shifted else pieces.covering(starts, ends)
        )
        # A character model picks each end alone. The span head knows which ends go together.
        apart = table.sum(1)[first] * table.sum(0)[last]
        chance *= (table[first, last] + _SMOOTHING) / (apart + _SMOOTHING)
        best = np.argsort(-chance)[:TOP]
        places = (np.full_like(first, at), first, last, starts, ends)
        return Spans._make([values[best] for values in (*places, chance / chance.sum())])


def _stacked(tables: list[Floats], padding: float) -> Floats:
    size = max(map(len, tables))
    stack = np.full((len(tables), size, size), padding, float)
    for at, table in enumerate(tables):
        stack[at, : len(table), : len(table)] = table
    return stack


def _character_spans(text: str, rows: Floats) -> tuple[Ints, Ints, Floats]:
    solid = np.flatnonzero(~spaces(text))
    starts, ends = (solid[np.argsort(-side[solid])[:_EDGES]] for side in rows)
    starts, ends = (
        np.union1d(starts, solid[0]),
        np.union1d(ends, solid[-1]),
    )  # so a pair is in order
    table = np.outer(rows[0, starts], rows[1, ends]).astype(float) + 1e-30
    row, column = np.nonzero(starts[:, None] <= ends)
    return starts[row], ends[column] + 1, table[row, column]


def _without_links(pieces: Pieces, first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Trim links from the spans' edges. A span of links alone moves to the nearest other piece."""
    kept = np.flatnonzero([form != LINK for form in pieces.forms])
    if not len(kept):
        return first, last
    low = np.minimum(np.searchsorted(kept, first), len(kept) - 1)
    high = np.maximum(np.searchsorted(kept, last, side="right") - 1, low)
    return kept[low], kept[high]
