"""One training run, from a recipe and files to a loadable model."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from accelerate import PartialState

from tweetspan.recipes import schema
from tweetspan.runtime import devices
from tweetspan.store import (
    atomic,
    backbones,
    claims,
    hashes,
    home,
    predictions,
    runs,
    stored,
    weights,
)
from tweetspan.store.predictions import Predictions
from tweetspan.training import card, scoring, second_level, stages, workers
from tweetspan.training.config import RunConfig
from tweetspan.training.distillation import students as faculty
from tweetspan.training.outputs import Workbench
from tweetspan.training.progress import Progress, Step


def train(order: RunConfig, progress: Progress) -> Path:
    """Start the run, or carry on with it if it was started before. Returns the run's folder."""
    device, name = devices.choose(order.device), order.folder.name
    with _claim(order) as folder:
        if (folder / "model").exists():
            return folder
        _introduce(order, progress)
        if (ranks := PartialState(cpu=device.type == "cpu").num_processes) > 1:
            progress.note(f"Sharing each fit among {ranks} processes.")
        bench = Workbench(order.recipe, order.split, order.device)
        _train_parts(order, bench, partial(_record, folder, progress), progress)

        progress.note("Fitting the blend and scoring the result.")
        ladder = scoring.levels(bench)
        manifest = bench.manifest(ladder).model_copy(update={"name": name})
        _publish(
            folder / "model", manifest, bench, order, *scoring.score(bench, ladder, order.valid)
        )
    return order.folder


@contextmanager
def _claim(order: RunConfig) -> Iterator[Path]:
    """The folder to write in. Under `accelerate launch`, other ranks get a scratch one."""
    if order.leads:
        order.freeze()
        yield order.folder
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)


def _introduce(order: RunConfig, progress: Progress) -> None:
    split = order.split
    progress.note(f"Run {order.folder.name}. If it stops, the same command resumes it.")
    labels = "are shifted, which is undone" if split.shifted else "are used as they stand"
    progress.note(
        f"Training on {len(split.rows):,} rows, {len(split.holdout):,} held out. Labels {labels}."
    )
    if familiar := np.isin(hashes.of_texts(tweet.text for tweet in split.rows), order.known).sum():
        progress.note(
            f"The backbone has trained on {familiar:,} of these rows, so no score counts them."
        )
    progress.plan(order.operations())
    for encoder in order.encoders():  # all downloads first, while someone may be watching
        backbones.fetch(encoder.backbone, encoder.revision)
    for critic in order.critics():
        backbones.fetch(critic.model, critic.revision)


def _train_parts(
    order: RunConfig, bench: Workbench, report: workers.Report, progress: Progress
) -> None:
    device = devices.choose(order.device)

    def claim(folders: list[Path], last: bool = False) -> None:
        if order.leads:
            claims.add(order.folder, folders, last)

    def reused(name: str, stage: stages.Stage) -> bool:
        if stage.done:
            progress.note(f"Reusing {name}.")
            progress.plan({name: 0})
        return stage.done

    def train_readers(jobs: stages.Jobs, pattern: str = "{}") -> dict[stored.Entry, stages.Stage]:
        found = {entry: job.stage() for entry, job in jobs.items()}
        claim([stage.folder for stage in found.values()])
        claim([folder for job in jobs.values() for folder in job.opinion_folders()])
        named = {pattern.format(entry.folder): entry for entry in jobs}
        todo = {name: jobs[e] for name, e in named.items() if not reused(name, found[e])}
        for name, job in todo.items():
            if job.teachers:
                job.lessons(order.device, partial(progress.step, f"{name}-opinions"))
        workers.run(todo, device, order.workers, report)
        return found

    schooled = {
        name: train_readers(faculty.jobs(*lessons), f"{name}-{{}}")
        for name, lessons in order.schooling.items()
    }
    jobs = faculty.assign(stages.reader_jobs(order.recipe, bench.split), order, schooled)
    bench.stages |= train_readers(jobs)
    if order.unlabelled and not order.recipe.teachers():
        progress.note("Pseudo-labelling.")
        labelled = second_level.pseudo_labelled(bench, jobs, order.fresh)
        bench.stages |= train_readers(labelled, "{}-pseudo")
    later: dict[stored.Entry, schema.Stacker | schema.Reranker] = {}
    later |= {stored.Entry(role="stacker", name=n): s for n, s in order.recipe.stackers.items()}
    later |= {stored.Entry(role="reranker", name=n): r for n, r in order.recipe.rerankers.items()}
    for entry, settings in later.items():
        stage = second_level.stage(bench, settings)
        claim([stage.folder])
        if not reused(entry.folder, stage):
            second_level.train(stage, bench, settings, device, partial(report, entry.folder))
        bench.stages[entry] = stage
    claim([], last=True)


def _record(folder: Path, progress: Progress, stage: str, step: Step) -> None:
    runs.log_step(folder, stage, asdict(step))
    progress.step(stage, step)


def _publish(
    folder: Path,
    manifest: stored.Manifest,
    bench: Workbench,
    order: RunConfig,
    results: runs.Results,
    answers: Predictions,
) -> None:
    with atomic.replacing(folder) as scratch:
        for entry in manifest.parts:
            shutil.copytree(bench.stages[entry].part, scratch / entry.folder)
        manifest = manifest.model_copy(
            update={"hash": hashes.of_files(scratch.glob(f"*/{stored.WEIGHTS}"))}
        )
        replace(answers, model=manifest.hash).save(scratch / predictions.FILE)
        atomic.write_text(scratch / runs.RESULTS, results.to_json())
        weights.save(scratch / stored.SEEN, {"texts": bench.seen()})
        atomic.write_text(scratch / home.MANIFEST, manifest.to_json())
        atomic.write_text(
            scratch / "README.md", card.write(manifest, order, results, len(bench.seen()))
        )
