"""Score a finished run stage by stage, and keep its predictions for analysis."""

from collections.abc import Sequence

import numpy as np

from tweetspan.recipes import schema
from tweetspan.recording import record
from tweetspan.spans.metrics import Estimate, bootstrap, jaccard
from tweetspan.store import hashes, runs, stored
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, labelled
from tweetspan.training import tuning
from tweetspan.training.outputs import Workbench
from tweetspan.types import ANSWERS, SENTIMENTS, Tweet


def levels(bench: Workbench) -> stored.Ladder:
    """From the readers' span head alone up to the recipe's whole decoder, each tuned."""
    final = bench.recipe.decoder
    unranked = final.model_copy(update={"scores": {final.propose: 1.0}})
    heads = {name: w for name, w in final.sources.items() if name in schema.READER_SOURCES}
    steps = {
        "readers": unranked.model_copy(update={"sources": {"span": 1.0}}),
        "heads": unranked.model_copy(update={"sources": heads or {"span": 1.0}}),
        "stackers": unranked,
        "ranking": final,
    }
    distinct: dict[str, schema.Decoder] = {}
    for name, decoder in steps.items():
        if decoder not in distinct.values():
            distinct[name] = decoder
    return {name: tuning.tune(bench, decoder) for name, decoder in distinct.items()}


def score(
    bench: Workbench, ladder: stored.Ladder, valid: Sequence[Tweet]
) -> tuple[runs.Results, Predictions]:
    """Only rows that the scoring parts never saw are counted."""
    top = list(ladder)[-1]
    first_level = [name for name, way in ladder.items() if not _second_level(bench, way)][-1]

    def answers(tweets: Sequence[Tweet], stage: str, fold: int | None = None) -> Predictions:
        asked = [(tweet.text, tweet.sentiment) for tweet in tweets]
        found = record(bench.staged(ladder, stage, fold), asked, fold)
        bench.keep()
        return found

    sets = {"holdout": _unseen(bench, bench.split.holdout), "valid": _unseen(bench, valid)}
    recorded = {name: answers(tweets, top) for name, tweets in sets.items()}
    detection = _detection(bench, ladder[bench.manifest(ladder).usual], sets)
    for fold, tweets in enumerate(bench.split.folds if len(bench.split.folds) > 1 else []):
        name = f"fold{fold or ''}"
        sets[name] = _unseen(bench, tweets, fold)
        # Stackers and rerankers trained on every fold but the first.
        recorded[name] = answers(sets[name], first_level if fold else top, fold)
    recorded["sample"] = answers(labelled.read(datasets.SAMPLE).tweets, top)

    stages, side = [], ANSWERS.index(bench.answer)
    for level, (name, way) in enumerate(ladder.items()):
        estimates = {
            rows: _estimate(sets[rows], recorded[rows].stages[:, side, level].tolist())
            for rows in runs.SETS
            if sets.get(rows)
        }
        stages.append(runs.StageResult(name=name, seconds=_seconds(bench, way), jaccard=estimates))
    results = runs.Results(
        answer=bench.answer,
        rows=len(bench.split.rows),
        stages=stages,
        usual=bench.manifest(ladder).usual,
        sentiment_accuracy=detection,
    )
    return results, Predictions.join(list(recorded.values()))


def _estimate(tweets: Sequence[Tweet], spans: Sequence[Sequence[int]]) -> Estimate:
    pairs = zip(tweets, spans, strict=True)
    return bootstrap([jaccard(t.text[slice(*span)], t.text[slice(*t.span)]) for t, span in pairs])


def _second_level(bench: Workbench, way: stored.Tuned) -> list[stored.Entry]:
    return [e for e in bench.stages if e.role != "reader" and way.uses(e, bench.recipe)]


def _seconds(bench: Workbench, way: stored.Tuned) -> int:
    """A second-level part also costs the fold readers that it learnt from."""
    needed = bench.stages if _second_level(bench, way) else bench.entries()
    parts = (bench.stages[entry].part for entry in needed if way.uses(entry, bench.recipe))
    return round(sum(stored.Part.read(part / stored.PART).seconds for part in parts))


def _detection(
    bench: Workbench, way: stored.Tuned, sets: dict[str, list[Tweet]]
) -> dict[str, Estimate]:
    model, accuracy = bench.model(way), {}
    for name, tweets in sets.items():
        if tweets and not model.detector:
            detected = model.detect([tweet.text for tweet in tweets]).argmax(1)
            accuracy[name] = bootstrap(
                1.0 * (detected == [SENTIMENTS.index(t.sentiment) for t in tweets])
            )
    bench.keep()
    return accuracy


def _unseen(bench: Workbench, tweets: Sequence[Tweet], fold: int | None = None) -> list[Tweet]:
    seen = np.isin(hashes.of_texts(tweet.text for tweet in tweets), bench.seen(fold))
    return [tweet for tweet, familiar in zip(tweets, seen, strict=True) if not familiar]
