"""The one decoder: from evidence to candidates with named scores.

Each source (a reader's head, or a stacker) votes for its likeliest spans. Equal spans are merged,
and the best go forward to be ranked.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tweetspan.recipes import schema
from tweetspan.spans.metrics import overlaps
from tweetspan.spans.outputs import Evidence
from tweetspan.spans.pieces import Pieces
from tweetspan.spans.sources import Poll, Votes
from tweetspan.types import Answer, Candidate, Sentiment


class Case(NamedTuple):
    text: str
    evidence: Sequence[Evidence]  # of one passage at least
    sentiment: Sentiment


class Proposal(NamedTuple):
    """A candidate before ranking, with the pieces that it means, for rerankers to read."""

    start: int
    end: int
    pieces: Pieces
    first: int
    last: int
    scores: dict[str, float]


def propose(
    cases: Sequence[Case],
    answer: Answer,
    settings: schema.Decoder,
    shifted: bool,  # whether character models learnt shifted labels
) -> list[list[Proposal]]:
    """Each text's distinct spans, the best by `settings.propose` first."""
    asked = [(one, case.sentiment) for case in cases for one in case.evidence]
    poll = Poll(asked, settings.temperature, shifted)
    ballots = [poll.votes(source, answer) for source in settings.sources]
    votes = Votes(*map(np.concatenate, zip(*ballots, strict=True)))
    source = np.repeat(range(len(ballots)), [len(ballot.first) for ballot in ballots])
    shares = np.array(list(settings.sources.values()))
    weighted = votes.probability * (shares / shares.sum())[source]

    # With the texts end to end, one set of offsets tells all the spans apart.
    joined = " ".join(case.text for case in cases)
    origins = np.cumsum([0, *(len(case.text) + 1 for case in cases)])
    owner = np.repeat(range(len(cases)), [len(case.evidence) for case in cases])
    offsets = origins[owner] + [one.passage.offset for one in poll.evidence]
    starts, ends = (edges + offsets[votes.passage] for edges in (votes.starts, votes.ends))

    order = np.argsort(-weighted, kind="stable")  # a span's strongest vote speaks for it
    keys = (starts * origins[-1] + ends)[order]
    _, strongest, span = np.unique(keys, return_index=True, return_inverse=True)
    lead = order[strongest]
    probability = np.bincount(span, weighted[order])
    starts, ends, passage = starts[lead], ends[lead], votes.passage[lead]
    first, last, text = votes.first[lead], votes.last[lead], owner[passage]

    counts = np.bincount(text)  # the spans are in their texts' order: give each text a row
    real = np.arange(counts.max()) < counts[:, None]  # (text, span)
    grid = real.cumsum().reshape(real.shape) - 1
    chances = (probability[grid] * real)[..., None]
    expected = overlaps(joined, starts[grid], ends[grid]) @ chances / chances.sum(1, keepdims=True)
    scores = {"probability": probability, "expected_jaccard": expected[real][:, 0]}
    if len(ballots) > 1:
        for index, name in enumerate(settings.sources):
            own = votes.probability * (source == index)
            scores[f"{name}_prob"] = np.bincount(span, own[order])
    scores |= poll.reader_scores(passage, first, last)

    top = np.s_[:, : settings.candidates]
    best = np.lexsort((-scores[settings.propose], text))[grid[top][real[top]]]
    places = np.array([text, starts - origins[text], ends - origins[text], passage, first, last])
    named = np.array(list(scores.values()))
    found: list[list[Proposal]] = [[] for _ in cases]
    for place, values in zip(places.T[best].tolist(), named.T[best].tolist(), strict=True):
        row, start, end, at, low, high = place
        by_name = dict(zip(scores, values, strict=True))
        found[row].append(Proposal(start, end, poll.pieces[at], low, high, by_name))
    return found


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
