"""Run a model for the record: both answers, every stage's span and every candidate's scores."""

from collections.abc import Sequence

import numpy as np

from tweetspan.pipeline import Model
from tweetspan.store import hashes
from tweetspan.store.predictions import DEPTH, NO_FOLD, Predictions
from tweetspan.types import ANSWERS, Sentiment

_CHUNK = 512


def record(
    model: Model, asked: Sequence[tuple[str, Sentiment]], fold: int | None = None
) -> Predictions:
    """Up to the stage at which `model` stands. With `fold`, it holds that fold's readers alone."""
    manifest, rows = model.manifest, len(asked)
    recipe, names = manifest.recipe, list(manifest.stages)
    sources = [f"{source}_prob" for source in recipe.decoder.sources]
    score_names = ["confidence", "score", *recipe.score_names(), *sources * (len(sources) > 1)]
    kept = min(recipe.decoder.candidates, DEPTH)
    spans = np.zeros((rows, len(ANSWERS), DEPTH, 2), np.uint16)
    scores = np.full((rows, len(ANSWERS), kept, len(score_names)), np.nan, np.float32)
    stages = np.zeros((rows, len(ANSWERS), len(names), 2), np.uint16)

    for at in range(0, rows, _CHUNK):
        once = model.remembering()
        works = once.gather(asked[at : at + _CHUNK])
        for side, answer in enumerate(ANSWERS):
            for level, name in enumerate(names[: names.index(model.stage) + 1]):
                staged = once.at(name)
                for row, work in enumerate(staged.propose(works, answer, DEPTH), at):
                    found = staged.conclude(work, answer)
                    stages[row, side, level] = found.start, found.end
                    if name == model.stage and found.candidates:
                        ranked = [(c.start, c.end) for c in found.candidates] + work.missed
                        spans[row, side, : len(ranked)] = ranked[:DEPTH]
                        for rank, candidate in enumerate(found.candidates[:kept]):
                            named = candidate.scores | {"confidence": candidate.confidence}
                            scores[row, side, rank] = [named.get(n, np.nan) for n in score_names]
    return Predictions(
        manifest.hash,
        score_names,
        names,
        hashes.of_questions(asked),
        np.full(rows, NO_FOLD if fold is None else fold, np.int8),
        np.isin(hashes.of_texts(text for text, _ in asked), model.seen),
        spans,
        (np.rint(scores * 1024) / 1024).astype(np.float16),  # the bits below that would not pack
        stages,
    )
