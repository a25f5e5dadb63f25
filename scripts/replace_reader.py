"""Put a finished run's reader in place of the small one that both shipped models share.

python scripts/replace_reader.py RUN DATA EXTRA

It spares retraining the other parts, whose teachers take hours. Stackers and rerankers learnt from
fold readers, so they stay valid, as do those readers' stored predictions. The blends, the
calibration and every other score are made again. DATA and EXTRA are the run's own.
"""

import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ship import ARTIFACTS, ship

from tweetspan import recipes
from tweetspan.store import home, predictions, runs, stored
from tweetspan.store.predictions import NO_FOLD, Predictions
from tweetspan.training import run, scoring
from tweetspan.training.config import RunConfig
from tweetspan.training.outputs import OutputCache
from tweetspan.training.stages import Stage

SMALL = {"fast": "main", "ensemble": "small"}  # the member that is replaced
OWN_CREDIT = re.compile("- (Backbone|Distilled from) `([^`]*fast|[a-z]+-epoch)`")


def as_stage(model: Path, part: Path, folder: Path) -> Stage:
    shutil.copytree(part, Stage(folder).part, ignore=shutil.ignore_patterns("graph-*"))
    if (tokenizer := stored.tokenizer_file(part)).exists():
        shutil.copy(tokenizer, Stage(folder).part)
    shutil.copy(model / stored.SEEN, folder)
    return Stage(folder)


def rebuild(name: str, source: Path, data: Path, extra: Path, scratch: Path) -> Path:
    old, theirs = stored.manifest(ARTIFACTS / name), stored.manifest(source).recipe
    [member] = theirs.members.values()
    kept = {"folded": old.recipe.members[SMALL[name]].folded, "teacher": theirs.teacher}
    members = old.recipe.members | {SMALL[name]: member.model_copy(update=kept)}
    early_exit = recipes.load(f"{name}-distilled", "cpu").decoder.early_exit
    serving = {"detectors": (SMALL[name],), "on_demand": True, "early_exit": early_exit}
    decoder = old.recipe.decoder.model_copy(update=serving)
    recipe = old.recipe.model_copy(update={"members": members, "decoder": decoder})

    config = RunConfig.read(recipe, data / "train.csv", data / "valid.csv", extra=[extra])
    cache = OutputCache(recipe, replace(config.split, folds=[config.split.rows]), "cpu")
    for entry in old.parts:
        new = (entry.role, entry.name) == ("reader", SMALL[name])
        model = source if new else ARTIFACTS / name
        part = stored.first_reader(source) if new else stored.part(model, entry)
        entry = entry.model_copy(update={"kept_in": None})
        cache.stages[entry] = as_stage(model, part, scratch / entry.folder)

    changes = {"recipe": recipe, "parts": cache.entries(), "stages": scoring.tuned_stages(cache)}
    manifest = old.model_copy(update=changes)
    results, answers = scoring.score(cache, manifest, config.valid)
    before = Predictions.load(ARTIFACTS / name / predictions.FILE)
    answers = Predictions.join([answers, before.take(before.fold != NO_FOLD)])
    earlier = runs.Results.read(ARTIFACTS / name / runs.RESULTS)
    for stage, was in zip(results.stages, earlier.stages, strict=True):
        stage.jaccard["fold"] = was.jaccard["fold"]
    run.publish(scratch / "model", manifest, cache, config, results, answers)
    keep_credits(ARTIFACTS / name / "README.md", scratch / "model" / "README.md")
    return scratch / "model"


def keep_credits(old: Path, new: Path) -> None:
    """What the earlier reader learnt from lives on in the one that continues from it."""
    card, licence = new.read_text(encoding="utf-8"), "- These weights are under"
    lines = [line for line in card.splitlines(keepends=True) if not OWN_CREDIT.match(line)]
    earlier = old.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = "".join(line for line in earlier if line.startswith("- ") and line not in lines)
    kept = kept.replace("The critic of its sentiment", "An auxiliary teacher")
    new.write_text("".join(lines).replace(licence, kept + licence), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    source, paths = home.model(sys.argv[1]), list(map(Path, sys.argv[2:]))
    with tempfile.TemporaryDirectory() as scratch:
        built = {name: rebuild(name, source, *paths, Path(scratch, name)) for name in SMALL}
        for name, folder in built.items():
            ship(folder, name)
