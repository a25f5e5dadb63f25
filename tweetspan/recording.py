"""Run a model for the record: both answers, every stage's span and every candidate's scores."""

from collections.abc import Mapping, Sequence

import numpy as np

from tweetspan.pipeline import Model
from tweetspan.pipeline.steps import Pipeline
from tweetspan.store import hashes
from tweetspan.store.hashes import Hashes
from tweetspan.store.predictions import DEPTH, NO_FOLD, Predictions
from tweetspan.store.stored import Tuned
from tweetspan.types import ANSWERS, Sentiment

_CHUNK = 512


def record_model(model: Model, asked: Sequence[tuple[str, Sentiment]]) -> Predictions:
    manifest = model.manifest
    return record(model.pipeline, manifest.stages, model.stage, asked, model.seen, manifest.hash)


def record(
    pipeline: Pipeline,
    stages: Mapping[str, Tuned],
    last: str,  # the stage up to which the pipeline has networks
    asked: Sequence[tuple[str, Sentiment]],
    seen: Hashes,
    weights: str = "",  # their hash, once it is known
    fold: int | None = None,  # if the pipeline holds that fold's readers alone
) -> Predictions:
    recipe, names, rows = pipeline.recipe, list(stages), len(asked)
    score_names = ["confidence", "score", *recipe.score_names()]
    if len(recipe.decoder.sources) > 1:
        score_names += [f"{source}_prob" for source in recipe.decoder.sources]
    kept = min(recipe.decoder.candidates, DEPTH)
    spans = np.zeros((rows, len(ANSWERS), DEPTH, 2), np.uint16)
    scores = np.full((rows, len(ANSWERS), kept, len(score_names)), np.nan, np.float32)
    staged = np.zeros((rows, len(ANSWERS), len(names), 2), np.uint16)

    for at in range(0, rows, _CHUNK):
        once, chunk = pipeline.cached(), slice(at, at + _CHUNK)
        readings = once.read(asked[chunk])
        for side, answer in enumerate(ANSWERS):
            for level, name in enumerate(names[: names.index(last) + 1]):
                traces = once.at(stages[name]).decode(readings, answer, DEPTH)
                staged[chunk, side, level] = [
                    (t.prediction.start, t.prediction.end) for t in traces
                ]
            for row, trace in enumerate(traces, at):
                candidates = trace.prediction.candidates
                ranked = [*((c.start, c.end) for c in candidates), *trace.missed][:DEPTH]
                spans[row, side, : len(ranked)] = ranked or (0, 0)
                for rank, candidate in enumerate(candidates[:kept]):
                    named = candidate.scores | {"confidence": candidate.confidence}
                    scores[row, side, rank] = [named.get(n, np.nan) for n in score_names]
    return Predictions(
        weights,
        score_names,
        names,
        hashes.of_questions(asked),
        np.full(rows, NO_FOLD if fold is None else fold, np.int8),
        np.isin(hashes.of_texts(text for text, _ in asked), seen),
        spans,
        (np.rint(scores * 1024) / 1024).astype(np.float16),  # the bits below that would not pack
        staged,
    )
