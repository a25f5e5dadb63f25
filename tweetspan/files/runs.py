"""What a training run keeps beside its model. docs/models.md describes the files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tweetspan.files.stored import Record
from tweetspan.recipes import schema
from tweetspan.spans.metrics import Estimate

RUN, RESULTS, HISTORY = "run.json", "results.json", "history.jsonl"
SETS = {"fold": "Out of fold", "holdout": "Held out", "valid": "Validation"}

Logged = dict[str, Any]  # a line of the history


class Run(Record):
    """All that decides a run's outcome. The same again resumes it."""

    recipe: schema.Recipe
    hashes: dict[str, str]  # of the rows of "data", and of "valid" and "unlabelled" if given


class Row(Record):
    """One stored prediction. It holds offsets and no text."""

    text: str  # the text's hash, in hexadecimal
    fold: int | None
    sentiment: str
    label: tuple[int, int]
    stage: str  # the last one that did not train on this row
    confidence: float
    candidates: list[tuple[int, int, dict[str, float]]]
    jaccards: list[float]  # of each candidate
    stages: dict[str, float]  # the Jaccard of each stage's answer


class StageResult(BaseModel):
    name: str
    seconds: float  # training, with the stages before it
    jaccard: dict[str, Estimate]  # by set of rows: "fold", "holdout" and "valid"


class Results(Record):
    answer: str
    rows: int  # trained on
    stages: list[StageResult]
    usual: str  # the stage that answers unless `thorough` is asked for
    sentiment_accuracy: dict[str, Estimate]

    def headline(self) -> dict[str, Estimate]:
        return next(stage.jaccard for stage in self.stages if stage.name == self.usual)


def read_history(run: Path) -> dict[str, list[Logged]]:
    """Each stage's steps. A repeated step counts once, and a torn line not at all."""
    stages: dict[str, dict[int, Logged]] = {}
    for line in (run / HISTORY).read_bytes().splitlines() if (run / HISTORY).exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            step = json.loads(line)
            stages.setdefault(step["stage"], {})[step["done"]] = step
    return {name: [steps[done] for done in sorted(steps)] for name, steps in stages.items()}


def predictions(run: Path, rows: str) -> Path:
    return run / f"predictions-{rows}.jsonl"


def read_predictions(run: Path, rows: str) -> list[Row]:
    return [
        Row.model_validate_json(line) for line in predictions(run, rows).read_bytes().splitlines()
    ]
