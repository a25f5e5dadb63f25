"""Start and end probabilities of every part of a model, on one axis of characters."""

from dataclasses import dataclass, replace

import numpy as np

from tweetspan.pipeline import Model, Work
from tweetspan.spans import decode
from tweetspan.spans.pieces import Floats, Passage
from tweetspan.spans.sources import POOL
from tweetspan.types import Answer, Sentiment


@dataclass(frozen=True, slots=True)
class Tracks:
    """For the passage that holds the answer."""

    passage: Passage
    by_piece: dict[str, Floats]  # (start and end, character), NaN between pieces
    by_character: dict[str, Floats]  # the same, ending with the blend
    pairs: Floats  # (first piece, last piece), the readers' mean
    candidates: list[tuple[int, int]]  # as pieces, best first
    beam: list[tuple[int, int]]  # the conditional head's picks, if there is one


def of(model: Model, text: str, sentiment: Sentiment, answer: Answer) -> Tracks | None:
    """None where no network is asked: a blank text, or a neutral one that is answered whole."""
    [work] = model.propose(model.gather([(text, sentiment)]), answer)
    if not work.proposals:
        return None
    spans = {(p.start, p.end): p for p in work.proposals}
    ranked = [spans[c.start, c.end] for c in model.conclude(work, answer).candidates]
    evidence = next(e for e in work.evidence if e.passage.pieces is ranked[0].pieces)
    pieces, readings = evidence.passage.pieces, evidence.readings

    between = pieces.owners() == 0
    by_piece = {
        n: np.where(between, np.nan, r.tracks(pieces, sentiment)) for n, r in readings.items()
    }
    heads = [r.characters for r in readings.values() if r.characters is not None]
    by_character = {"character head": np.mean(heads, 0)} if heads else {}
    by_character |= {f"stacker-{name}": track for name, track in evidence.stacked.items()}
    by_character["blended"] = _blend(model, replace(work, evidence=[evidence]), answer)
    beams = [r.conditional for r in readings.values() if r.conditional is not None]
    return Tracks(
        evidence.passage,
        by_piece,
        by_character,
        np.mean([reading.spans(sentiment) for reading in readings.values()], 0),
        [(p.first, p.last) for p in ranked if p.pieces is pieces],
        [(first, last) for first, last in np.argwhere(beams[0]).tolist()] if beams else [],
    )


def _blend(model: Model, work: Work, answer: Answer) -> Floats:
    """The decoder's own votes, added up by their first and by their last character."""
    decoder, [evidence] = model.tuned.decoder, work.evidence
    everything = decoder.model_copy(update={"candidates": POOL * len(decoder.sources)})
    track = np.zeros((2, len(evidence.passage.pieces.text)))
    case = decode.Case(work.text, work.evidence, work.sentiment)
    for vote in decode.propose([case], answer, everything, model.manifest.shifted)[0]:
        edges = np.array([vote.start, vote.end - 1]) - evidence.passage.offset
        track[[0, 1], edges] += vote.scores["probability"] / evidence.weight
    return track
