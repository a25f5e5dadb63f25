"""The one decoder: from evidence to candidates with named scores.

Each source (a reader's head, or a stacker) votes for its likeliest spans. Votes are put in the form
of the answer asked for, equal spans are merged, and the best go forward to be ranked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tweetspan.recipes import schema
from tweetspan.spans.evidence import Evidence, top_pairs
from tweetspan.spans.metrics import overlaps
from tweetspan.spans.pieces import LINK, Floats, Ints, Pieces
from tweetspan.spans.shift import shift, spaces, unshift
from tweetspan.types import Answer, Candidate, Sentiment

POOL = 32  # votes from each source
_EDGES = 8  # start characters, and end characters, that a character model pairs up
_DOUBT = 1e-3  # below this, the span head's word on a pair of ends counts for little
_PER_TOKEN = {"score_per_token": "inside", "sentiment_per_token": "token_sentiment"}


@dataclass(frozen=True, slots=True)
class Proposal:
    """A candidate before ranking, with the pieces that it means, for rerankers to read."""

    start: int
    end: int
    pieces: Pieces
    first: int
    last: int
    scores: dict[str, float]


class _Votes(NamedTuple):
    first: Ints
    last: Ints
    starts: Ints
    ends: Ints
    probability: Floats


def propose(
    text: str,
    evidence: Sequence[Evidence],
    sentiment: Sentiment,
    answer: Answer,
    settings: schema.Decoder,
    shifted: bool,  # whether character models learnt shifted labels
) -> list[Proposal]:
    """Distinct spans, the best by `settings.propose` first."""
    sources = {
        name: weight / sum(settings.sources.values()) for name, weight in settings.sources.items()
    }
    tables = [
        _mean([r.spans(sentiment, settings.temperature) for r in e.readings.values()])
        for e in evidence
    ]
    ballots = [
        _votes(one, table, source, answer, shifted)
        for one, table in zip(evidence, tables, strict=True)
        for source in sources
    ]
    votes = _Votes(*map(np.concatenate, zip(*ballots, strict=True)))
    passage, source = np.divmod(
        np.repeat(range(len(ballots)), [len(b.first) for b in ballots]), len(sources)
    )
    weighted = votes.probability * np.array(list(sources.values()))[source]

    order = np.argsort(-weighted, kind="stable")  # a span's strongest vote speaks for it
    keys = (votes.starts * (len(text) + 1) + votes.ends)[order]
    _, strongest, span = np.unique(keys, return_index=True, return_inverse=True)
    lead = order[strongest]
    probability = np.bincount(span, weighted[order])
    expected = (
        overlaps(text, votes.starts[lead], votes.ends[lead]) @ probability / probability.sum()
    )
    scores = {"probability": probability, "expected_jaccard": expected}
    if len(sources) > 1:
        for index, name in enumerate(sources):
            scores[f"{name}_prob"] = np.bincount(
                span, (votes.probability * (source == index))[order]
            )
    for index, (one, table) in enumerate(zip(evidence, tables, strict=True)):
        here = passage[lead] == index
        for name, values in _reader_scores(
            one, table, votes.first[lead[here]], votes.last[lead[here]]
        ).items():
            scores.setdefault(name, np.zeros(len(lead)))[here] = values

    best = np.argsort(-scores[settings.propose], kind="stable")[: settings.candidates]
    places = np.array([votes.starts, votes.ends, passage, votes.first, votes.last])[:, lead[best]]
    named = np.array(list(scores.values()))[:, best]
    return [
        Proposal(
            start,
            end,
            evidence[at].passage.pieces,
            first,
            last,
            dict(zip(scores, values, strict=True)),
        )
        for (start, end, at, first, last), values in zip(
            places.T.tolist(), named.T.tolist(), strict=True
        )
    ]


def rank(
    text: str,
    proposals: Sequence[Proposal],
    weights: Mapping[str, float],
    confidence: Mapping[str, float],
) -> tuple[Candidate, ...]:
    """Best first by `score`. It and the confidence are weighted sums of the named scores."""
    candidates = []
    for p in proposals:
        scores = {
            "score": sum(weight * p.scores[name] for name, weight in weights.items()),
            **p.scores,
        }
        sure = sum(
            weight * (1 if name == "constant" else scores[name])
            for name, weight in confidence.items()
        )
        candidates.append(
            Candidate(text[p.start : p.end], p.start, p.end, min(max(sure, 0.0), 1.0), scores)
        )
    return tuple(sorted(candidates, key=lambda candidate: -candidate.scores["score"]))


def _votes(evidence: Evidence, table: Floats, source: str, answer: Answer, shifted: bool) -> _Votes:
    pieces, labels = evidence.passage.pieces, None
    if source == "span":
        first, last, probability = top_pairs(table, POOL)
    elif source == "conditional":
        first, last, probability = top_pairs(_head(evidence, source), POOL)
    else:
        tracks = _head(evidence, source) if source == "characters" else evidence.stacked[source]
        starts, ends, chance = _character_spans(pieces.text, tracks)
        first, last = unshift(pieces, starts, ends) if shifted else pieces.covering(starts, ends)
        # A character model picks each end alone. The span head knows which ends go together.
        apart = table.sum(1)[first] * table.sum(0)[last]
        chance *= (table[first, last] + _DOUBT) / (apart + _DOUBT)
        best = np.argsort(-chance)[:POOL]
        starts, ends, first, last = starts[best], ends[best], first[best], last[best]
        probability = chance[best] / chance.sum()
        labels = (starts, ends) if shifted else None
    if answer == "kaggle":
        starts, ends = labels or shift(pieces.text, pieces.starts[first], pieces.ends[last])
    else:
        first, last = _without_links(pieces, first, last)
        starts, ends = pieces.starts[first], pieces.ends[last]
    offset = evidence.passage.offset
    return _Votes(first, last, starts + offset, ends + offset, probability * evidence.weight)


def _character_spans(text: str, tracks: Floats) -> tuple[Ints, Ints, Floats]:
    solid = np.flatnonzero(~spaces(text))
    starts, ends = (solid[np.argsort(-track[solid])[:_EDGES]] for track in tracks)
    starts, ends = (
        np.union1d(starts, solid[0]),
        np.union1d(ends, solid[-1]),
    )  # so some pair is in order
    table = np.outer(tracks[0, starts], tracks[1, ends]).astype(float) + 1e-30
    row, column, probability = top_pairs(table * (starts[:, None] <= ends), table.size)
    return starts[row], ends[column] + 1, probability


def _reader_scores(evidence: Evidence, table: Floats, first: Ints, last: Ints) -> dict[str, Floats]:
    scores = {
        "qa_prob": evidence.weight * table[first, last],
        "boundary_prob": evidence.weight * (table.sum(1)[first] + table.sum(0)[last]) / 2,
    }
    for name, head in _PER_TOKEN.items():
        if any(getattr(reading, head) is not None for reading in evidence.readings.values()):
            totals = np.concatenate(([0], _head(evidence, head).cumsum()))
            scores[name] = (totals[last + 1] - totals[first]) / (last + 1 - first)
    return scores


def _head(evidence: Evidence, name: str) -> Floats:
    """The mean over the readers that have this head."""
    outputs = (getattr(reading, name) for reading in evidence.readings.values())
    return _mean([output for output in outputs if output is not None])


def _mean(arrays: list[Floats]) -> Floats:
    return sum(arrays[1:], arrays[0]) / len(arrays)


def _without_links(pieces: Pieces, first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Trim links from the spans' edges. A span of links alone moves to the nearest other piece."""
    if LINK not in pieces.forms or set(pieces.forms) == {LINK}:
        return first, last
    kept = np.flatnonzero([form != LINK for form in pieces.forms])
    low = np.minimum(np.searchsorted(kept, first), len(kept) - 1)
    high = np.maximum(np.searchsorted(kept, last, side="right") - 1, low)
    return kept[low], kept[high]
