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
from tweetspan.runtime import devices, residency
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
from tweetspan.training import (
    card,
    comparison,
    costs,
    disk,
    readers,
    scoring,
    second_level,
    workers,
)
from tweetspan.training.config import RunConfig
from tweetspan.training.outputs import OutputCache
from tweetspan.training.progress import Progress, Step
from tweetspan.training.readers import ReaderJob
from tweetspan.training.stages import Stage


def train(config: RunConfig, progress: Progress) -> Path:
    """Start the run, or carry on with it if it was started before. Returns the run's folder."""
    device, name = devices.choose(config.device), config.folder.name
    with _claim(config) as folder:
        if (folder / "model").exists():
            return folder
        _introduce(config, progress)
        if (ranks := PartialState(cpu=device.type == "cpu").num_processes) > 1:
            progress.note(f"Sharing each fit among {ranks} processes.")
        cache = OutputCache(config.recipe, config.split, config.device)
        _train_parts(config, cache, partial(_record, folder, progress), progress)

        progress.note("Fitting the blend and scoring the result.")
        manifest = stored.Manifest(
            name=name,
            recipe=config.recipe,
            parts=cache.entries(),
            shifted=config.split.shifted,
            whole_neutral=config.split.whole_neutral,
            stages=scoring.tuned_stages(cache),
        )
        results, answers = scoring.score(cache, manifest, config.valid)
        pipeline = cache.pipeline(manifest.stages[manifest.usual])
        answer = "words" if config.recipe.adapt else cache.answer
        paired = comparison.with_fast(pipeline, cache.seen(), config.held_out, answer)
        results = results.model_copy(update={"comparison": paired})
        publish(folder / "model", manifest, cache, config, results, answers)
    return config.folder


@contextmanager
def _claim(config: RunConfig) -> Iterator[Path]:
    """The folder to write in. Under `accelerate launch`, other ranks get a scratch one."""
    if config.leads:
        config.freeze()
        yield config.folder
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)


def _introduce(config: RunConfig, progress: Progress) -> None:
    split = config.split
    progress.note(f"Run {config.folder.name}. If it stops, the same command resumes it.")
    labels = "are shifted, which is undone" if split.shifted else "are used as they stand"
    extra = f"{len(split.extra):,} rows, {len(split.extra_holdout):,} held out"
    if config.recipe.adapt:
        progress.note(f"Adapting {config.recipe.adapt.model} on {extra}.")
    else:
        rows = f"{len(split.rows):,} rows, {len(split.holdout):,} held out"
        progress.note(f"Training on {rows}. Labels {labels}.")
        if split.extra:
            progress.note(f"From other sources: {extra}.")
    if familiar := np.isin(hashes.of_texts(tweet.text for tweet in split.rows), config.known).sum():
        progress.note(
            f"The backbone has trained on {familiar:,} of these rows, so no score counts them."
        )
    if note := config.distillation_note():
        progress.note(note)
    operations = config.operations()
    progress.note(str(config.disk()))
    if config.recipe.size in ("gpu", "full") or devices.choose(config.device).type == "cuda":
        progress.note(costs.gpu_time(operations))
    progress.plan(operations)
    for encoder in config.encoders():  # all downloads first, while someone may be watching
        backbones.fetch(encoder.backbone, encoder.revision)
    for one in config.auxiliaries():
        backbones.fetch(one.model, one.revision)


def _train_parts(
    config: RunConfig, cache: OutputCache, report: workers.NamedReport, progress: Progress
) -> None:
    device = devices.choose(config.device)

    def claim(folders: list[Path], last: bool = False) -> None:
        if config.leads:
            claims.add(config.folder, folders, last)

    def reused(name: str, stage: Stage) -> bool:
        if stage.done:
            progress.note(f"Reusing {name}.")
            progress.plan({name: 0})
        return stage.done

    def train_readers(jobs: dict[str, ReaderJob]) -> dict[str, Stage]:
        found = {name: job.stage() for name, job in jobs.items()}
        claim([stage.folder for stage in found.values()])
        claim([f for job in jobs.values() if job.distillation for f in job.distillation.folders()])
        todo = {name: job for name, job in jobs.items() if not reused(name, found[name])}
        workers.run(todo, device, config.workers, report)
        return found

    def train_own(jobs: readers.Jobs, suffix: str = "") -> None:
        found = train_readers({entry.folder + suffix: job for entry, job in jobs.items()})
        cache.stages |= dict(zip(jobs, found.values(), strict=True))

    teachers = {
        (name, entry): job
        for name, (recipe, split) in config.teacher_recipes.items()
        for entry, job in readers.jobs(recipe, split).items()
        if entry in stored.teachers(recipe, stored.readers(recipe))
    }
    found = train_readers({f"{name}-{e.folder}": job for (name, e), job in teachers.items()})
    trained: dict[str, dict[stored.Entry, Stage]] = {}
    for (name, entry), stage in zip(teachers, found.values(), strict=True):
        trained.setdefault(name, {})[entry] = stage
    seed = config.recipe.data.split_seed
    jobs = {
        entry: readers.with_teachers(job, trained, seed, config.to_distil)
        for entry, job in readers.jobs(config.recipe, cache.split).items()
    }
    train_own(jobs)
    if config.unlabelled and not config.recipe.teachers():
        progress.note("Pseudo-labelling.")
        train_own(second_level.pseudo_labelled(cache, jobs, config.fresh), "-pseudo")
    later: dict[stored.Entry, schema.Stacker | schema.Reranker] = {}
    later |= {stored.Entry(role="stacker", name=n): s for n, s in config.recipe.stackers.items()}
    later |= {stored.Entry(role="reranker", name=n): r for n, r in config.recipe.rerankers.items()}
    for entry, settings in later.items():
        stage = second_level.stage(cache, settings)
        claim([stage.folder])
        if not reused(entry.folder, stage):
            second_level.train(stage, cache, settings, device, partial(report, entry.folder))
            residency.collect(stage.part)
        cache.stages[entry] = stage
    claim([], last=True)


def _record(folder: Path, progress: Progress, stage: str, step: Step) -> None:
    if step.losses:
        runs.log_step(folder, stage, asdict(step))
    progress.step(stage, step)


def publish(
    folder: Path,
    manifest: stored.Manifest,
    cache: OutputCache,
    config: RunConfig,
    results: runs.Results,
    answers: Predictions,
) -> None:
    with atomic.replacing(folder) as scratch:
        for entry in manifest.parts:
            shutil.copytree(
                cache.stages[entry].part, scratch / entry.folder, copy_function=disk.link_or_copy
            )
        manifest = manifest.model_copy(
            update={"hash": hashes.of_files(scratch.glob(f"*/{stored.WEIGHTS}"))}
        )
        replace(answers, model=manifest.hash).save(scratch / predictions.FILE)
        atomic.write_text(scratch / runs.RESULTS, results.to_json())
        weights.save(scratch / stored.SEEN, {"texts": cache.seen()})
        atomic.write_text(scratch / home.MANIFEST, manifest.to_json())
        atomic.write_text(
            scratch / "README.md", card.write(manifest, config, results, len(cache.seen()))
        )
