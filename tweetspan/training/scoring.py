"""Score a finished run stage by stage, and keep its predictions for analysis."""

from collections.abc import Sequence

import numpy as np

from tweetspan.recipes import schema
from tweetspan.recording import record
from tweetspan.spans.metrics import Estimate, bootstrap, jaccard
from tweetspan.store import hashes, runs, stored
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, labelled
from tweetspan.training import adapting, tuning
from tweetspan.training.outputs import OutputCache
from tweetspan.types import ANSWERS, SENTIMENTS, Tweet


def tuned_stages(cache: OutputCache) -> dict[str, stored.Tuned]:
    """From the readers' span head alone up to the recipe's whole decoder, each tuned."""
    if adapt := cache.recipe.adapt:  # a user's held-out rows are too few to calibrate on
        start = adapting.start(adapt)
        return {"readers": start.stages["readers"]}
    final = cache.recipe.decoder.model_copy(update={"early_exit": 0.0})
    unranked = final.model_copy(update={"scores": {final.propose: 1.0}})
    heads = {name: w for name, w in final.sources.items() if name in schema.READER_SOURCES}
    quick = unranked.model_copy(update={"early_exit": cache.recipe.decoder.early_exit})
    decoders = {
        "readers": quick.model_copy(update={"sources": {"span": 1.0}}),
        "heads": quick.model_copy(update={"sources": heads or {"span": 1.0}}),
        "stackers": unranked,
        "ranking": final,
    }
    distinct: dict[str, schema.Decoder] = {}
    for name, decoder in decoders.items():
        if decoder not in distinct.values():
            distinct[name] = decoder
    return {name: tuning.tune(cache, decoder) for name, decoder in distinct.items()}


def score(
    cache: OutputCache, manifest: stored.Manifest, valid: Sequence[Tweet]
) -> tuple[runs.Results, Predictions]:
    """Only rows that the scoring parts never saw are counted."""
    ways, top = manifest.stages, manifest.thorough
    first_level = [name for name, way in ways.items() if not _second_level(cache, way)][-1]

    def answers(tweets: Sequence[Tweet], stage: str, fold: int | None = None) -> Predictions:
        asked = [(tweet.text, tweet.sentiment) for tweet in tweets]
        pipeline = cache.pipeline(ways[stage], fold)
        pipeline.read(asked)  # into the cache, so that a reader is not loaded for every chunk
        found = record(pipeline, ways, stage, asked, cache.seen(fold), "", fold)
        cache.save()
        return found

    sets = {"holdout": _unseen(cache, cache.split.holdout), "valid": _unseen(cache, valid)}
    recorded = {name: answers(tweets, top) for name, tweets in sets.items()}
    detection = _detection(cache, ways[manifest.usual], sets)
    for fold, tweets in enumerate(cache.split.folds if len(cache.split.folds) > 1 else []):
        name = f"fold{fold or ''}"
        sets[name] = _unseen(cache, tweets, fold)
        # Stackers and rerankers trained on every fold but the first.
        recorded[name] = answers(sets[name], first_level if fold else top, fold)
    recorded["sample"] = answers(labelled.read(datasets.SAMPLE).tweets, top)

    stages, side = [], ANSWERS.index(cache.answer)
    for level, (name, way) in enumerate(ways.items()):
        estimates = {
            rows: _estimate(sets[rows], recorded[rows].stages[:, side, level].tolist())
            for rows in runs.SETS
            if sets.get(rows)
        }
        stages.append(runs.StageResult(name=name, seconds=_seconds(cache, way), jaccard=estimates))
    results = runs.Results(
        answer=cache.answer,
        rows=len(cache.split.rows or cache.split.extra),
        stages=stages,
        usual=manifest.usual,
        sentiment_accuracy=detection,
    )
    return results, Predictions.join(list(recorded.values()))


def _estimate(tweets: Sequence[Tweet], spans: Sequence[Sequence[int]]) -> Estimate:
    pairs = zip(tweets, spans, strict=True)
    return bootstrap([jaccard(t.text[slice(*span)], t.text[slice(*t.span)]) for t, span in pairs])


def _second_level(cache: OutputCache, way: stored.Tuned) -> list[stored.Entry]:
    return [e for e in cache.stages if e.role != "reader" and way.uses(e, cache.recipe)]


def _seconds(cache: OutputCache, way: stored.Tuned) -> int:
    """A second-level part also costs the fold readers that it learnt from."""
    needed = cache.stages if _second_level(cache, way) else cache.entries()
    parts = (cache.stages[entry].part for entry in needed if way.uses(entry, cache.recipe))
    return round(sum(stored.Part.read(part / stored.PART).seconds for part in parts))


def _detection(
    cache: OutputCache, way: stored.Tuned, sets: dict[str, list[Tweet]]
) -> dict[str, Estimate]:
    pipeline, accuracy = cache.pipeline(way), {}
    for name, tweets in sets.items():
        if tweets and not pipeline.detector:
            detected = pipeline.sentiments([tweet.text for tweet in tweets]).argmax(1)
            accuracy[name] = bootstrap(
                1.0 * (detected == [SENTIMENTS.index(t.sentiment) for t in tweets])
            )
    cache.save()
    return accuracy


def _unseen(cache: OutputCache, tweets: Sequence[Tweet], fold: int | None = None) -> list[Tweet]:
    seen = np.isin(hashes.of_texts(tweet.text for tweet in tweets), cache.seen(fold))
    return [tweet for tweet, familiar in zip(tweets, seen, strict=True) if not familiar]
