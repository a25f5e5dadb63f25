"""Long work other than a training run. A task is a record in its job's folder, which the hidden
command `tweetspan work FOLDER` carries out."""

from functools import partial
from pathlib import Path
from typing import ClassVar, Self

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.jobs.job import Job
from tweetspan.lm.settings import Experiment
from tweetspan.store import atomic, hashes, home
from tweetspan.store.stored import Record
from tweetspan.tables.columns import Choices

TASK, _INPUT = "task.json", "input"
_MOST_TEXT = 5 << 20  # bytes for a lesson: about a million words


class Task(Record):
    kind: ClassVar[str]
    format: int = 2  # a file in format 1 is read as it was then, by `tables.legacy`
    device: str = "auto"
    _found_in: Job | None = None

    @property
    def job(self) -> Job:
        """The same task always has the same job, so it is never done twice."""
        if self._found_in:
            return self._found_in
        code = hashes.of_values(self.model_dump(mode="json", exclude={"device", "format"}))
        return Job(home.jobs() / f"{self.kind}-{code[:8]}")

    def write(self, content: bytes | None = None) -> None:
        """Make the job's folder, with a copy of any file that the task works on."""
        self.job.folder.mkdir(parents=True, exist_ok=True)
        if content is not None:
            with atomic.replacing(self.job.folder / _INPUT) as scratch:
                scratch.write_bytes(content)
        atomic.write_text(self.job.folder / TASK, self.to_json())

    def file(self) -> bytes:
        """The job's copy."""
        return tables.content(self.job.folder / _INPUT)

    def _table(self, name: str, choices: Choices) -> tables.Table:
        """The job's copy of its file, in the rows that its stored results refer to."""
        parse = tables.parse_legacy if self.format == 1 else tables.parse
        return parse(self.file(), name, choices)

    def start(self, content: bytes | None = None) -> Job:
        self.job.start(arguments(self.job), prepare=partial(self.write, content))
        return self.job

    @classmethod
    def of(cls, job: Job) -> Self:
        task = cls.read(job.folder / TASK)
        task._found_in = job
        return task

    @classmethod
    def every(cls) -> dict[Job, Self]:
        """Newest first. A damaged one is left to the list of runs."""
        found = {}
        for path in sorted(home.jobs().glob(f"{cls.kind}-*/{TASK}"), key=_written, reverse=True):
            try:
                found[Job(path.parent)] = cls.of(Job(path.parent))
            except TweetspanError:
                continue
        return found


class Extract(Task):
    """Spans and themes for a user's file. The job's folder holds a copy of it, and then these."""

    kind = "extract"
    SPANS: ClassVar[str] = "spans.safetensors"
    EMBEDDINGS: ClassVar[str] = "embeddings.safetensors"
    THEMES: ClassVar[str] = "themes.json"  # with the user's edits
    name: str
    content: str  # the file's hash
    choices: Choices
    model: str
    weights: str  # the model's hash

    def table(self) -> tables.Table:
        return self._table(self.name, self.choices)


class Evaluate(Task):
    """Predictions for those rows of a labelled set that a model has none stored for."""

    kind = "evaluate"
    set: str
    content: str
    model: str
    weights: str


class Lesson(Task):
    """One of the ladder's models, on a file of texts, or on Human Numbers if `name` is blank."""

    kind = "lm"
    experiment: Experiment
    name: str
    content: str

    @classmethod
    def on(cls, experiment: Experiment, content: bytes | None, name: str, device: str) -> Self:
        if content is not None:
            tables.parse(content, name, limit=_MOST_TEXT).column("text")  # so that it fails now
        code = hashes.of_bytes(content or b"")
        return cls(experiment=experiment, name=name, content=code, device=device)

    def texts(self) -> list[str] | None:
        if not self.name:
            return None
        return self._table(self.name, Choices()).column("text")


class Transfer(Task):
    """ULMFiT on a labelled set, from the shipped general model."""

    kind = "transfer"
    set: str
    content: str


def arguments(job: Job) -> list[str]:
    return ["work", str(job.folder.resolve())]


def _written(path: Path) -> float:
    return path.stat().st_mtime
