"""Score a finished run stage by stage, and keep its predictions for analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tweetspan.files import atomic, hashes, runs, stored
from tweetspan.files.stored import Calibration
from tweetspan.recipes import schema
from tweetspan.spans.metrics import bootstrap
from tweetspan.training import tuning
from tweetspan.training.workbench import Workbench
from tweetspan.types import SENTIMENTS, Tweet


@dataclass(frozen=True, slots=True)
class Level:
    """The model as it stands after one more stage."""

    name: str
    decoder: schema.Decoder

    def uses(self, entry: stored.Entry, recipe: schema.Recipe) -> bool:
        if entry.role == "reranker":
            return recipe.rerankers[entry.name].score_name in self.decoder.scores
        return entry.role == "reader" or entry.name in self.decoder.sources


def levels(bench: Workbench) -> list[Level]:
    """From the readers' span head alone up to the recipe's whole decoder, each tuned."""
    final = bench.recipe.decoder
    unranked = {"scores": {final.propose: 1.0}}
    heads = {
        name: weight for name, weight in final.sources.items() if name in schema.READER_SOURCES
    }
    steps = {
        "readers": final.model_copy(update=unranked | {"sources": {"span": 1.0}}),
        "heads": final.model_copy(update=unranked | {"sources": heads or {"span": 1.0}}),
        "stackers": final.model_copy(update=unranked),
        "ranking": final,
    }
    distinct: list[Level] = []
    for name, decoder in steps.items():
        if not distinct or decoder != distinct[-1].decoder:
            distinct.append(Level(name, decoder))
    return [replace(level, decoder=tuning.tune(bench, level.decoder)) for level in distinct]


def score(
    bench: Workbench,
    ladder: list[Level],
    calibration: Calibration,
    valid: Sequence[Tweet],
    folder: Path,
) -> runs.Results:
    """Only rows that the scoring readers never saw are counted."""
    second = [entry for entry in bench.stages if entry.role != "reader"]
    first_level = [
        level for level in ladder if not any(level.uses(e, bench.recipe) for e in second)
    ]
    folds = list(enumerate(bench.split.folds)) if len(bench.split.folds) > 1 else []
    unseen = {
        "holdout": _unseen(bench, bench.split.holdout, None),
        "valid": _unseen(bench, valid, None),
    }
    sets = {
        name: _rows(bench, ladder, calibration, tweets, None) for name, tweets in unseen.items()
    }
    sets["folds"] = [
        row
        for fold, tweets in folds
        for row in _rows(
            bench, first_level if fold else ladder, calibration, _unseen(bench, tweets, fold), fold
        )
    ]
    for name, rows in sets.items():
        atomic.write_text(
            runs.predictions(folder, name), "".join(row.model_dump_json() + "\n" for row in rows)
        )

    sets["fold"] = [row for row in sets.pop("folds") if row.fold == 0]
    seconds = {
        e: stored.Part.read(stage.part / stored.PART).seconds for e, stage in bench.stages.items()
    }
    stages = [
        runs.StageResult(
            name=level.name,
            seconds=round(
                sum(time for entry, time in seconds.items() if level.uses(entry, bench.recipe))
            ),
            jaccard={
                name: bootstrap([row.stages[level.name] for row in rows])
                for name, rows in sets.items()
                if rows
            },
        )
        for level in ladder
    ]
    model, accuracy = bench.model(ladder[-1].decoder), {}
    for name, tweets in unseen.items():
        if tweets and not model.detector:
            detected = model.detect([tweet.text for tweet in tweets]).argmax(1)
            accuracy[name] = bootstrap(
                [float(SENTIMENTS[i] == t.sentiment) for i, t in zip(detected, tweets, strict=True)]
            )
    bench.keep()
    trained_on = sum(map(len, bench.split.folds))
    return runs.Results(
        answer=bench.answer, rows=trained_on, stages=stages, sentiment_accuracy=accuracy
    )


def _unseen(bench: Workbench, tweets: Sequence[Tweet], fold: int | None) -> list[Tweet]:
    readers = [s for e, s in bench.stages.items() if e.role == "reader" and fold in (None, e.fold)]
    seen = np.isin(
        hashes.of_texts(t.text for t in tweets), np.concatenate([s.seen() for s in readers])
    )
    return [tweet for tweet, known in zip(tweets, seen, strict=True) if not known]


def _rows(
    bench: Workbench,
    ladder: list[Level],
    calibration: Calibration,
    tweets: list[Tweet],
    fold: int | None,
) -> list[runs.Row]:
    answers = {
        level.name: tuning.predictions(bench, level.decoder, tweets, fold, calibration)
        for level in ladder
    }
    rows = []
    for index, (tweet, code) in enumerate(
        zip(tweets, hashes.of_texts(t.text for t in tweets), strict=True)
    ):
        jaccards = {
            name: tuning.candidate_jaccards(each[index], tweet) for name, each in answers.items()
        }
        last = answers[ladder[-1].name][index]
        rows.append(
            runs.Row(
                text=f"{code:016x}",
                fold=fold,
                sentiment=tweet.sentiment,
                label=tweet.span,
                stage=ladder[-1].name,
                confidence=round(last.confidence, 4),
                candidates=[
                    (c.start, c.end, {k: round(v, 4) for k, v in c.scores.items()})
                    for c in last.candidates
                ],
                jaccards=jaccards[ladder[-1].name],
                stages={name: values[0] for name, values in jaccards.items()},
            )
        )
    return rows
