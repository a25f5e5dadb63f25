"""Score a finished run stage by stage, and keep its predictions for analysis."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tweetspan.files import atomic, hashes, runs, stored
from tweetspan.recipes import schema
from tweetspan.spans.metrics import Estimate, bootstrap
from tweetspan.training import tuning
from tweetspan.training.workbench import Workbench
from tweetspan.types import SENTIMENTS, Tweet

Ladder = dict[str, stored.Tuned]  # the model as it stands after each stage


def levels(bench: Workbench) -> Ladder:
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


def score(bench: Workbench, ladder: Ladder, valid: Sequence[Tweet], folder: Path) -> runs.Results:
    """Only rows that the scoring parts never saw are counted."""
    unseen = {"holdout": _unseen(bench, bench.split.holdout), "valid": _unseen(bench, valid)}
    sets = {name: _rows(bench, ladder, tweets) for name, tweets in unseen.items()}
    first_level = {name: way for name, way in ladder.items() if not _second_level(bench, way)}
    sets["folds"] = []
    for fold, tweets in enumerate(bench.split.folds if len(bench.split.folds) > 1 else []):
        # Stackers and rerankers trained on every fold but the first.
        sets["folds"] += _rows(
            bench, first_level if fold else ladder, _unseen(bench, tweets, fold), fold
        )
    for name, rows in sets.items():
        lines = "".join(row.model_dump_json() + "\n" for row in rows)
        atomic.write_text(runs.predictions(folder, name), lines)

    sets["fold"] = [row for row in sets.pop("folds") if row.fold == 0]
    stages = []
    for level, way in ladder.items():
        scores = {name: [row.stages[level] for row in rows] for name, rows in sets.items() if rows}
        estimates = {name: bootstrap(values) for name, values in scores.items()}
        stages.append(runs.StageResult(name=level, seconds=_seconds(bench, way), jaccard=estimates))
    usual = stages[0 if bench.recipe.decoder.on_demand else -1].name
    return runs.Results(
        answer=bench.answer,
        rows=len(bench.split.rows),
        stages=stages,
        usual=usual,
        sentiment_accuracy=_detection(bench, ladder[usual], unseen),
    )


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
    readers = [bench.stages[entry] for entry in bench.entries(fold) if entry.role == "reader"]
    known = np.concatenate([stage.seen() for stage in readers])
    seen = np.isin(hashes.of_texts(tweet.text for tweet in tweets), known)
    return [tweet for tweet, familiar in zip(tweets, seen, strict=True) if not familiar]


def _rows(
    bench: Workbench, ladder: Ladder, tweets: list[Tweet], fold: int | None = None
) -> list[runs.Row]:
    answers = {level: bench.predict(way, tweets, fold) for level, way in ladder.items()}
    codes, top = hashes.of_texts(tweet.text for tweet in tweets), list(ladder)[-1]
    rows = []
    for index, tweet in enumerate(tweets):
        jaccards = {
            level: tuning.candidate_jaccards(each[index], tweet) for level, each in answers.items()
        }
        last = answers[top][index]
        rows.append(
            runs.Row(
                text=f"{codes[index]:016x}",
                fold=fold,
                sentiment=tweet.sentiment,
                label=tweet.span,
                stage=top,
                confidence=round(last.confidence, 4),
                candidates=[
                    (c.start, c.end, {k: round(v, 4) for k, v in c.scores.items()})
                    for c in last.candidates
                ],
                jaccards=jaccards[top],
                stages={level: values[0] for level, values in jaccards.items()},
            )
        )
    return rows
