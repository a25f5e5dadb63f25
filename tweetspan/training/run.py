"""One training run, from a recipe and files to a loadable model."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from accelerate import PartialState
from filelock import FileLock, Timeout

from tweetspan.errors import TweetspanError
from tweetspan.files import atomic, hashes, home, runs, stored, weights
from tweetspan.models import devices
from tweetspan.models.parts import Backbone
from tweetspan.recipes import schema
from tweetspan.training import card, data, scoring, second_level, stages, workers
from tweetspan.training.loop import Step
from tweetspan.training.progress import Progress
from tweetspan.training.workbench import Workbench
from tweetspan.types import Sentiment, Tweet


@dataclass(frozen=True)
class Order:
    recipe: schema.Recipe
    tweets: Sequence[Tweet]
    valid: Sequence[Tweet] = ()  # for the report alone
    unlabelled: Sequence[tuple[str, Sentiment | None]] = ()  # to pseudo-label
    name: str | None = None
    device: str = "auto"
    workers: int | None = None


def train(order: Order, progress: Progress) -> Path:
    """Start the run, or carry on with it if it was started before. Returns the run's folder."""
    recipe = order.recipe
    given = {"data": data.digest(order.tweets), "valid": data.digest(order.valid)}
    run = runs.Run(
        recipe=recipe, hashes=given | {"unlabelled": hashes.of_values(list(order.unlabelled))}
    )
    name = order.name or f"{recipe.name[:40]}-{recipe.size}-{hashes.of_values(run.to_json())[:6]}"
    folder = home.run(name)
    device = devices.choose(order.device)
    split = _split(order, progress)
    with _claim(folder, run) as folder:
        if (folder / "model").exists():
            progress.note(f"The run {name} has already finished.")
            return folder
        progress.note(f"Run {name}. If it stops, the same command resumes it.")
        if (ranks := PartialState(cpu=device.type == "cpu").num_processes) > 1:
            progress.note(f"Sharing each fit among {ranks} processes.")
        bench = Workbench(recipe, split, order.device)
        _train_parts(order, bench, partial(_record, folder, progress), progress)

        progress.note("Fitting the blend and scoring the result.")
        ladder = scoring.levels(bench)
        results = scoring.score(bench, ladder, order.valid, folder)
        atomic.write_text(folder / runs.RESULTS, results.to_json())
        manifest = bench.manifest(ladder[results.usual], ladder[results.stages[-1].name])
        _publish(folder / "model", manifest.model_copy(update={"name": name}), bench, run, results)
    return home.run(name)


def _split(order: Order, progress: Progress) -> data.Split:
    recipe = order.recipe
    encoders = [*(member.reader for member in recipe.members.values()), *recipe.rerankers.values()]
    # Fetches every backbone, so that a missing one stops the run now.
    known = np.concatenate([Backbone.find(encoder).seen() for encoder in encoders])
    split = data.split(order.tweets, recipe.data, known)
    rows = [tweet.text for tweet in split.rows]
    labels = (
        "have the competition's shift, which is undone"
        if split.shifted
        else "are used as they stand"
    )
    progress.note(
        f"Training on {len(rows):,} rows, {len(split.holdout):,} held out. The labels {labels}."
    )
    if familiar := int(np.isin(hashes.of_texts(rows), known).sum()):
        progress.note(
            f"The backbone has trained on {familiar:,} of these rows, so no score counts them."
        )
    return split


def _train_parts(
    order: Order, bench: Workbench, report: workers.Report, progress: Progress
) -> None:
    device = devices.choose(order.device)

    def train_readers(jobs: dict[stored.Entry, stages.ReaderJob], suffix: str = "") -> None:
        bench.stages |= {entry: job.stage() for entry, job in jobs.items()}
        todo = {e.folder + suffix: job for e, job in jobs.items() if not bench.stages[e].done}
        if len(todo) < len(jobs):
            progress.note(f"Reusing {len(jobs) - len(todo)} finished reader(s).")
        workers.run(todo, device, order.workers, report)

    jobs = stages.reader_jobs(order.recipe, bench.split)
    train_readers(jobs)
    if order.unlabelled:
        progress.note("Pseudo-labelling.")
        train_readers(
            second_level.pseudo_labelled(bench, jobs, order.unlabelled, order.valid), "-pseudo"
        )
    for name, stacker in order.recipe.stackers.items():
        entry = stored.Entry(role="stacker", name=name)
        bench.stages[entry] = second_level.stacker(
            bench, stacker, device, partial(report, entry.folder)
        )
    for name, reranker in order.recipe.rerankers.items():
        entry = stored.Entry(role="reranker", name=name)
        bench.stages[entry] = second_level.reranker(
            bench, reranker, device, partial(report, entry.folder)
        )


@contextmanager
def _claim(folder: Path, run: runs.Run) -> Iterator[Path]:
    """The folder to write in. Under `accelerate launch`, other ranks get a scratch one."""
    if os.environ.get("RANK", "0") != "0":
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise TweetspanError(f"The run {folder.name} is training in another process.") from None
    with lock:
        if not (folder / runs.RUN).exists():
            atomic.write_text(folder / runs.RUN, run.to_json())
        elif runs.Run.read(folder / runs.RUN) != run:
            raise TweetspanError(
                f"A run named {folder.name} has other settings or data. Choose another name."
            )
        yield folder


def _record(folder: Path, progress: Progress, stage: str, step: Step) -> None:
    with (folder / runs.HISTORY).open("a", encoding="utf-8") as history:
        print(json.dumps({"stage": stage, **asdict(step)}), file=history)
    progress.step(stage, step)


def _publish(
    folder: Path, manifest: stored.Manifest, bench: Workbench, run: runs.Run, results: runs.Results
) -> None:
    with atomic.replacing(folder) as scratch:
        for entry in manifest.parts:
            shutil.copytree(bench.stages[entry].part, scratch / entry.folder)
        manifest = manifest.model_copy(
            update={"hash": hashes.of_files(scratch.glob(f"*/{stored.WEIGHTS}"))}
        )
        weights.save(scratch / stored.SEEN, {"texts": bench.seen()})
        atomic.write_text(scratch / home.MANIFEST, manifest.to_json())
        atomic.write_text(
            scratch / "README.md", card.write(manifest, run, results, len(bench.seen()))
        )
