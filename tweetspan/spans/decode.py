"""The one decoder: from the networks' outputs to candidates with named scores.

Each source offers its likeliest spans. Equal spans are merged, scored, and the best are kept. A
batch's texts are laid end to end, so that each step is a few NumPy calls for all of them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tweetspan.recipes import schema
from tweetspan.spans.metrics import overlaps
from tweetspan.spans.outputs import PassageOutputs
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.spans.sources import Sources, Spans
from tweetspan.types import Answer, Candidate


class Proposal(NamedTuple):
    """A candidate before ranking."""

    start: int  # in the text
    end: int
    outputs: PassageOutputs  # of the passage that it lies in
    first: int  # piece, in that passage
    last: int
    scores: Mapping[str, float]


def propose(
    texts: Sequence[str],
    passages: Sequence[Sequence[PassageOutputs]],  # one at least for each text
    answer: Answer,
    settings: schema.Decoder,
    shifted: bool,  # whether character models learnt shifted labels
) -> list[list[Proposal]]:
    """Each text's distinct spans, the best by `settings.propose` first."""
    sources = Sources([one for own in passages for one in own], settings.temperature, shifted)
    owner = np.repeat(range(len(texts)), [len(own) for own in passages])  # (passage,)
    origins = np.cumsum([0, *(len(text) + 1 for text in texts)])  # (text + 1,)
    offsets = origins[owner] + [one.passage.offset for one in sources.passages]  # (passage,)

    offered = {name: sources.spans(name, answer) for name in settings.sources}
    spans, by_source = _merge(offered, settings.sources, offsets, origins[-1])
    text = owner[spans.passage]  # (span,), ascending
    scores = {
        "probability": spans.probability,
        "expected_jaccard": _expected_jaccard(" ".join(texts), spans, text),
        **by_source,
        **sources.reader_scores(spans, settings.scores),
    }

    best = _best_of_each(text, scores[settings.propose], settings.candidates)
    edges = spans.starts - origins[text], spans.ends - origins[text]
    places = np.array([text, *edges, spans.passage, spans.first, spans.last]).T[best]
    named = np.array(list(scores.values())).T[best]
    found: list[list[Proposal]] = [[] for _ in texts]
    for place, values in zip(places.tolist(), named.tolist(), strict=True):
        row, start, end, at, first, last = place
        by_name = dict(zip(scores, values, strict=True))
        found[row].append(Proposal(start, end, sources.passages[at], first, last, by_name))
    return found


def _merge(
    offered: Mapping[str, Spans], weights: Mapping[str, float], offsets: Ints, length: int
) -> tuple[Spans, dict[str, Floats]]:
    """Distinct spans of the joined texts, in order, and each source's probabilities for them."""
    spans = Spans(*map(np.concatenate, zip(*offered.values(), strict=True)))
    source = np.repeat(range(len(offered)), [len(own.first) for own in offered.values()])
    shares = np.array(list(weights.values()))
    weighted = spans.probability * (shares / shares.sum())[source]
    starts, ends = spans.starts + offsets[spans.passage], spans.ends + offsets[spans.passage]

    order = np.argsort(-weighted, kind="stable")  # a span keeps the pieces of its likeliest copy
    keys = (starts * length + ends)[order]
    _, likeliest, span = np.unique(keys, return_index=True, return_inverse=True)
    kept = (values[order[likeliest]] for values in (*spans[:3], starts, ends))
    by_source = {
        f"{name}_prob": np.bincount(span, (spans.probability * (source == index))[order])
        for index, name in enumerate(offered)
        if len(offered) > 1
    }
    return Spans._make([*kept, np.bincount(span, weighted[order])]), by_source


def _expected_jaccard(joined: str, spans: Spans, text: Ints) -> Floats:
    """(span,): its mean Jaccard with its text's spans, weighted by their probability."""
    counts = np.bincount(text)
    real = np.arange(counts.max()) < counts[:, None]  # (text, span)
    grid = real.cumsum().reshape(real.shape) - 1  # (text, span) indexes
    chances = (spans.probability[grid] * real)[..., None]
    jaccards = overlaps(joined, spans.starts[grid], spans.ends[grid])  # (text, span, span)
    return (jaccards @ chances / chances.sum(1, keepdims=True))[real][:, 0]


def _best_of_each(text: Ints, score: Floats, count: int) -> Ints:
    """The indexes of each text's `count` best spans, best first."""
    place = np.arange(len(text)) - np.searchsorted(text, text)
    return np.lexsort((-score, text))[place < count]


def rank(
    text: str,
    proposals: Sequence[Proposal],
    weights: Mapping[str, float],
    confidence: Mapping[str, float],
    sentiment_probability: float = 1.0,
) -> list[tuple[Candidate, Proposal]]:
    """Best first by `score`. It and the confidence are weighted sums of the named scores."""
    ranked = []
    for p in proposals:
        scores = {
            "score": sum(weight * p.scores[name] for name, weight in weights.items()),
            **p.scores,
        }
        expected = sum(
            weight * (1 if name == "constant" else scores[name])
            for name, weight in confidence.items()
        )
        sure = min(max(expected, 0.0), 1.0) * sentiment_probability
        ranked.append((Candidate(text[p.start : p.end], p.start, p.end, sure, scores), p))
    return sorted(ranked, key=lambda pair: -pair[0].scores["score"])
