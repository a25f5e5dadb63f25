"""What every part of a model made of one text, on one axis of characters."""

from dataclasses import dataclass

import numpy as np

from tweetspan.pipeline.steps import Pipeline
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.outputs import WHOLE_TEXT, PassageOutputs, mean_head
from tweetspan.spans.pieces import Floats, Passage, Pieces
from tweetspan.spans.sources import TOP


@dataclass(frozen=True, slots=True)
class SpanMaps:
    """For the passage that holds the answer."""

    passage: Passage
    by_piece: dict[str, Floats]  # (start and end, character), NaN between pieces
    by_character: dict[str, Floats]  # the same, ending with the blend
    per_piece_heads: dict[str, Floats]  # (character,) probabilities, NaN between pieces
    pairs: Floats  # (first piece, last piece), the readers' mean
    candidates: list[tuple[int, int]]  # as pieces, best first
    beam: list[tuple[int, int]]  # the conditional head's picks, if there is one


def of_span(pipeline: Pipeline, trace: Trace) -> SpanMaps | None:
    """None where no span is sought: a blank text, or a neutral one that is answered whole."""
    if not trace.proposals:
        return None
    outputs = trace.proposals[0].outputs
    pieces, sentiment, readers = outputs.passage.pieces, outputs.sentiment, outputs.readers
    by_piece = {
        name: np.where(pieces.owners(), one.character_probabilities(pieces, sentiment), np.nan)
        for name, one in readers.items()
    }
    by_character = {f"stacker-{name}": rows for name, rows in outputs.stackers.items()}
    if (characters := mean_head(readers, "characters")) is not None:
        by_character = {"character head": characters} | by_character
    heads = {name: mean_head(readers, name) for one in readers.values() for name in one.heads}
    per_piece = {
        name.replace("_", " "): _by_character(pieces, np.exp(values))
        for name, values in heads.items()
        if values is not None and values.ndim == 1 and name not in WHOLE_TEXT
    }
    beams = [one.heads["conditional"] for one in readers.values() if "conditional" in one.heads]
    return SpanMaps(
        outputs.passage,
        by_piece,
        by_character | {"blended": _blend(pipeline, trace, outputs)},
        per_piece,
        np.mean([one.spans(sentiment) for one in readers.values()], 0),
        [(p.first, p.last) for p in trace.proposals if p.outputs is outputs],
        [(first, last) for first, last in np.argwhere(beams[0]).tolist()] if beams else [],
    )


def of_opinions(trace: Trace, passage: int) -> dict[str, Floats]:
    """(character,) probabilities of each kind of opinion, and of being one's target."""
    detection = trace.reading.detection
    if not detection.tagged:
        return {}
    found, tags, pointers = detection.tagged[passage]
    pointed = (1 - tags[:, :1]) * pointers * (1 - np.eye(len(tags)))
    rows = {
        "negative opinion": tags[:, 1:3].sum(1),
        "positive opinion": tags[:, 3:].sum(1),
        "target": pointed.max(0),
    }
    return {name: _by_character(found.pieces, values) for name, values in rows.items()}


def _by_character(pieces: Pieces, values: Floats) -> Floats:
    return np.concatenate([[np.nan], values])[pieces.owners()]


def _blend(pipeline: Pipeline, trace: Trace, outputs: PassageOutputs) -> Floats:
    """Every source's spans as the decoder weighs them, added up by first and by last character."""
    count = TOP * len(pipeline.tuned.decoder.sources) * len(trace.reading.passages)
    rows = np.zeros((2, len(outputs.passage.pieces.text)))
    for span in pipeline.propose([trace.reading], trace.prediction.answer, count)[0]:
        if span.outputs is outputs:
            edges = np.array([span.start, span.end - 1]) - outputs.passage.offset
            rows[[0, 1], edges] += span.scores["probability"]
    return rows / rows[0].sum()
