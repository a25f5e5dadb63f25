"""Long work other than a training run. A task is a record in its job's folder, which the hidden
command `tweetspan work FOLDER` carries out."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

from tweetspan.errors import TweetspanError
from tweetspan.files import atomic, hashes, home, tables
from tweetspan.files.columns import Choices
from tweetspan.files.stored import Record
from tweetspan.jobs.job import Job

TASK = "task.json"


class Task(Record):
    kind: ClassVar[str]
    device: str = "auto"

    @property
    def job(self) -> Job:
        """The same task always has the same job, so it is never done twice."""
        code = hashes.of_values(self.model_dump(mode="json", exclude={"device", "format"}))
        return Job(home.jobs() / f"{self.kind}-{code[:8]}")

    def start(self, prepare: Callable[[Path], None] = lambda folder: None) -> Job:
        job = self.job

        def write() -> None:
            prepare(job.folder)
            atomic.write_text(job.folder / TASK, self.to_json())

        job.start(arguments(job), prepare=write)
        return job

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls.read(job.folder / TASK)

    @classmethod
    def every(cls) -> dict[Job, Self]:
        """Newest first. A damaged one is left to the list of runs."""
        found = {}
        for path in sorted(home.jobs().glob(f"{cls.kind}-*/{TASK}"), key=_written, reverse=True):
            try:
                found[Job(path.parent)] = cls.read(path)
            except TweetspanError:
                continue
        return found


class Extract(Task):
    """Spans for a user's file. The job's folder holds a copy of it, and then the spans."""

    kind = "extract"
    INPUT: ClassVar[str] = "input"
    SPANS: ClassVar[str] = "spans.safetensors"
    name: str
    content: str  # the file's hash
    choices: Choices
    model: str
    weights: str  # the model's hash

    def start_on(self, content: bytes) -> Job:
        def copy(folder: Path) -> None:
            with atomic.replacing(folder / self.INPUT) as scratch:
                scratch.write_bytes(content)

        return self.start(copy)

    def table(self) -> tables.Table:
        return tables.parse(tables.content(self.job.folder / self.INPUT), self.name, self.choices)


class Evaluate(Task):
    """Predictions for those rows of a labelled set that a model has none stored for."""

    kind = "evaluate"
    set: str
    content: str
    model: str
    weights: str


def arguments(job: Job) -> list[str]:
    return ["work", str(job.folder.resolve())]


def _written(path: Path) -> float:
    return path.stat().st_mtime
