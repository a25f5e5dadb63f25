"""What each kind of task does in its job's process."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tweetspan.jobs.job import Job
    from tweetspan.training.progress import Progress, Step

_SAVE_EVERY = 20  # seconds
_ROWS = 256  # evaluated between reports


def carry_out(folder: Path, terminal: "Progress") -> None:
    from tweetspan.jobs import tasks, worker
    from tweetspan.jobs.job import Job

    job = Job(folder)
    with worker.working(job, tasks.arguments(job), tasks.Task.of(job).device, terminal) as progress:
        kinds = {"extract": _extract, "evaluate": _evaluate, "lm": _lesson, "transfer": _transfer}
        kinds[job.kind](job, progress)


def _extract(job: "Job", progress: "Progress") -> None:
    from tweetspan import pipeline
    from tweetspan.insights import extraction
    from tweetspan.insights.embeddings import Embeddings
    from tweetspan.insights.results import Columns, Results
    from tweetspan.insights.themes import assigning
    from tweetspan.jobs.tasks import Extract

    task, path = Extract.of(job), job.folder / Extract.SPANS
    table = task.table()
    spans = extraction.Spans.load(path) if path.exists() else extraction.Spans.waiting(len(table))
    embeddings = Embeddings.load(job.folder / Extract.EMBEDDINGS, len(table))

    def save() -> None:
        embeddings.save(job.folder / Extract.EMBEDDINGS)
        spans.save(path)

    advance = _saving(progress, len(table), save)
    model = pipeline.load(task.model, task.device)
    extraction.fill(spans, model, *extraction.questions(table), advance, embeddings)
    if not (job.folder / Extract.THEMES).exists():
        progress.note("Finding themes.")
        results = Results(Columns(table), spans, embeddings, task.model)
        assigning.assign(results).save(job.folder / Extract.THEMES)
    progress.note(f"{task.name}: {spans.summary()}.")


def _evaluate(job: "Job", progress: "Progress") -> None:
    from tweetspan import pipeline
    from tweetspan.jobs.tasks import Evaluate
    from tweetspan.recording import record_model
    from tweetspan.store import hashes, home, predictions
    from tweetspan.store.predictions import Predictions
    from tweetspan.tables import datasets, labelled

    task, path = Evaluate.of(job), job.folder / predictions.FILE
    model = pipeline.load(task.model, task.device, thorough=True)
    parts = [Predictions.load(path) if path.exists() else record_model(model, [])]
    known = Predictions.join([*parts, Predictions.load(home.model(task.model) / predictions.FILE)])
    asked = [(t.text, t.sentiment) for t in labelled.read(datasets.path_of(task.set)).tweets]
    found = known.find(hashes.of_questions(asked))
    todo = list(dict.fromkeys(q for q, row in zip(asked, found, strict=True) if row < 0))
    advance = _saving(progress, len(todo), lambda: Predictions.join(parts).save(path))
    for at in range(0, len(todo), _ROWS):
        parts.append(record_model(model, todo[at : at + _ROWS]))
        advance(min(at + _ROWS, len(todo)))


def _lesson(job: "Job", progress: "Progress") -> None:
    from tweetspan.jobs.tasks import Lesson
    from tweetspan.lm import training, weights
    from tweetspan.runtime import devices
    from tweetspan.store import runs

    def report(step: "Step") -> None:
        if step.epoch:
            runs.log_step(job.folder, "epochs", asdict(step))
        progress.step("training", step)

    task = Lesson.of(job)
    progress.plan({"training": 1})
    if not (job.folder / "model").exists():
        corpus, device = training.Corpus.of(task.texts()), devices.choose(task.device)
        weights.save(job.folder / "model", *training.run(task.experiment, corpus, device, report))


def _transfer(job: "Job", progress: "Progress") -> None:
    from tweetspan.jobs.tasks import Transfer
    from tweetspan.lm import transfer
    from tweetspan.runtime import devices
    from tweetspan.tables import datasets, labelled

    task = Transfer.of(job)
    rows = [(t.text, t.sentiment) for t in labelled.read(datasets.path_of(task.set)).tweets]
    device = devices.choose(task.device)
    transfer.TransferRun([], [], *transfer.hold_out(rows), 2, job.folder, device, progress).run()


def _saving(progress: "Progress", rows: int, save: Callable[[], None]) -> Callable[[int], None]:
    """Reports the rows done so far, and saves now and then and at the end, for a resume."""
    from tweetspan.training.progress import Step

    progress.plan({"rows": 1})
    saved = time.monotonic()

    def advance(done: int) -> None:
        nonlocal saved
        if done == rows or time.monotonic() - saved > _SAVE_EVERY:
            save()
            saved = time.monotonic()
        progress.step("rows", Step(done, rows))

    return advance
