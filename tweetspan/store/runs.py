"""What a training run keeps beside its model. docs/models.md describes the files."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tweetspan.errors import TweetspanError
from tweetspan.recipes import schema
from tweetspan.spans.metrics import Estimate
from tweetspan.store import home, migrations
from tweetspan.store.stored import PART, Part, Record

RUN, RESULTS, HISTORY = "run.json", "results.json", "history.jsonl"
SETS = {"fold": "Out of fold", "holdout": "Held out", "valid": "Validation"}

Logged = dict[str, Any]  # a line of the history


class Run(Record):
    """All that decides a run's outcome. The same again resumes it."""

    format: int = 2
    recipe: schema.Recipe
    hashes: dict[str, str]  # of the rows of "data", and of "valid", "unlabelled" and "extra"


class StageResult(BaseModel):
    name: str
    seconds: float  # training, with the stages before it
    jaccard: dict[str, Estimate]  # by set of rows: "fold", "holdout" and "valid"


class Paired(BaseModel):
    """The shipped `fast` and a run, on the same rows."""

    before: float
    after: float
    change: Estimate


class Results(Record):
    answer: str
    rows: int  # trained on
    stages: list[StageResult]
    usual: str  # the stage that answers unless `thorough` is asked for
    sentiment_accuracy: dict[str, Estimate]
    comparison: dict[str, Paired] | None = None  # of "sentiment" and "spans"

    def headline(self) -> dict[str, Estimate]:
        return next(stage.jaccard for stage in self.stages if stage.name == self.usual)


def frozen(file: Path, size: str) -> schema.Recipe | None:
    """The recipe of a run that is resumed with this file, if that has an earlier release's keys."""
    if file.suffix != ".toml" or not file.with_name(RUN).exists():
        return None
    recipe = Run.read(file.with_name(RUN)).recipe
    same = (migrations.recipe_name(file.stem), size) == (recipe.name, recipe.size)
    return recipe if same and migrations.outdated(file) else None


def needed_models(run: Path) -> set[Path]:
    """The models that a run still reads: those under its adapters, and until it has finished,
    its teachers and backbones."""
    names: list[str] = []
    with suppress(TweetspanError):
        if (run / "model").exists():
            for part in map(Part.read, run.glob(f"model/*/{PART}")):
                if not part.encoder and (settings := part.reader or part.reranker):
                    names.append(settings.backbone)
        else:
            recipe = Run.read(run / RUN).recipe
            names += [teacher.model for teacher in recipe.teachers() if teacher.model]
            names += [encoder.backbone for encoder in recipe.encoders()]
    return {(home.find_model(name) or Path(name)).resolve() for name in names}


def log_step(run: Path, stage: str, step: Logged) -> None:
    with (run / HISTORY).open("a", encoding="utf-8") as history:
        print(json.dumps({"stage": stage, **step}), file=history)


def curve(steps: Iterable[Mapping[str, Any]], key: str) -> list[tuple[float, float]]:
    """The share of its steps done, and a logged value. "loss" is the sum of the named losses."""
    logged = ({**step, "loss": sum(step["losses"].values())} for step in steps if "losses" in step)
    return [(s["done"] / s["total"], s[key]) for s in logged if s.get(key) is not None]


def read_history(run: Path) -> dict[str, list[Logged]]:
    """Each stage's steps. A repeated step counts once, and a torn line not at all."""
    stages: dict[str, dict[int, Logged]] = {}
    for line in (run / HISTORY).read_bytes().splitlines() if (run / HISTORY).exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            step = json.loads(line)
            stages.setdefault(step["stage"], {})[step["done"]] = step
    return {name: [steps[done] for done in sorted(steps)] for name, steps in stages.items()}
