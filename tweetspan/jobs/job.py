"""A job seen from outside: start it, read its state, cancel, resume or delete it.

A job is alive exactly as long as its process holds the lock in its folder. The system frees the
lock however the process ends, while a process id can outlive it or pass to a stranger.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from tweetspan.errors import TweetspanError, unknown
from tweetspan.store import atomic, claims, home, runs
from tweetspan.store.stored import Record

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "damaged"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
RESUMABLE: tuple[Status, ...] = ("failed", "cancelled", "interrupted")
DETACHED = "TWEETSPAN_DETACHED"  # set in a job's process: it waits for its turn
_FATES: dict[claims.Fate, str] = {
    "deleted": "Removed {} stage(s) that no other run uses.",
    "shared": "Kept {} stage(s) that other runs use.",
    "unsure": "Kept {} stage(s) until the runs that have no record of theirs are deleted.",
}
_LOG_TAIL = 20_000  # bytes
_THREADS = os.environ.get("OMP_NUM_THREADS")  # as the user set it


class StageState(BaseModel):
    cost: float
    share: float = 0.0  # done


class State(Record):
    format: int = 2
    status: Status
    arguments: list[str] = Field(default_factory=list)
    directory: str = ""
    device: str = "auto"
    queued: float = 0.0  # when, in seconds since the epoch
    process: tuple[int, float] = (0, 0.0)  # its id, and when it was created
    message: str = ""  # the latest note, or the cause of failure
    stages: dict[str, StageState] = Field(default_factory=dict)
    seconds_left: float | None = None

    @property
    def share(self) -> float:
        total = sum(stage.cost for stage in self.stages.values())
        done = sum(stage.cost * stage.share for stage in self.stages.values())
        return 1.0 if self.status == "done" else min(done / total, 1.0) if total else 0.0


@dataclass(frozen=True, slots=True)
class Job:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def kind(self) -> str:
        """Either "train" or a task's kind."""
        return self.name.partition("-")[0] if self.folder.parent.name == "jobs" else "train"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def lock(self) -> FileLock:
        return FileLock(self.folder / "lock")

    def state(self) -> State:
        state = self._written()
        if state.status in ACTIVE and not self.alive():
            state = self._written()  # it may have just finished
            if state.status in ACTIVE:
                return state.model_copy(
                    update={"status": "interrupted", "message": "", "seconds_left": None}
                )
        return state

    def write(self, state: State) -> None:
        atomic.write_text(self.folder / "job.json", state.to_json())

    def alive(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def log_tail(self) -> str:
        with contextlib.suppress(OSError), self.log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL))
            return file.read().decode("utf-8", "replace")
        return ""

    def start(
        self,
        arguments: Sequence[str],
        directory: str | None = None,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        """Run a `tweetspan` command as this job, unless it is already queued, running or done.

        Of two callers at once, one prepares the folder and starts it, and then the other prepares.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "start-lock"):
            prepare()
            if self.state().status in (*ACTIVE, "done"):
                return
            before = self._written().process
            with self.log.open("ab") as log:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "tweetspan", *arguments],
                    cwd=directory if directory and Path(directory).is_dir() else None,
                    env=_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    creationflags=_creation_flags(),
                )
            threading.Thread(target=process.wait, daemon=True).start()  # leave no zombie
            while process.returncode is None and self._written().process == before:
                time.sleep(0.05)
            if process.returncode and self._written().process == before:
                last = self.log_tail().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise TweetspanError(f"{self.name} could not start. {last}")

    def resume(self) -> None:
        state = self.state()
        if state.status not in RESUMABLE:
            raise TweetspanError(f"{self.name} is {state.status}, so there is nothing to resume.")
        self.start(state.arguments, state.directory)

    def cancel(self) -> None:
        """End the job's process and its children. Checkpoints are atomic, so none is harmed."""
        state = self.state()
        if state.status not in ACTIVE:
            raise TweetspanError(f"{self.name} is {state.status}, so there is nothing to cancel.")
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(state.process[0])
            if abs(process.create_time() - state.process[1]) < 2:  # the clock may have been nudged
                for victim in [process, *process.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        victim.kill()
        try:
            with self.lock().acquire(timeout=5):
                if (state := self._written()).status in ACTIVE:
                    self.write(
                        state.model_copy(
                            update={"status": "cancelled", "message": "", "seconds_left": None}
                        )
                    )
        except Timeout:
            raise TweetspanError(
                f"{self.name} is held by a process that cannot be reached from here."
            ) from None

    def delete(self) -> str:
        """Remove it, with the stages that no other run uses. Returns what was done, in words."""
        if self.state().status in ACTIVE:
            raise TweetspanError(f"{self.name} is still active. Cancel it first.")
        fates = Counter[claims.Fate]()
        if self.kind == "train":
            self._check_unneeded()
            fates = claims.release(self.folder, lambda run: Job(run).alive())
        if self.folder.is_symlink():
            self.folder.unlink()
        else:
            shutil.rmtree(self.folder)
        told = [line.format(fates[fate]) for fate, line in _FATES.items() if fates[fate]]
        return " ".join([f"Deleted {self.name}.", *told])

    def _check_unneeded(self) -> None:
        mine = self.folder.resolve()
        for other in home.home().glob("runs/*"):
            needed = runs.needed_models(other) if other.name != self.name else ()
            if any(model.is_relative_to(mine) for model in needed):
                raise TweetspanError(
                    f"{other.name} needs {self.name} as its teacher or backbone. "
                    f"Delete {other.name} first."
                )

    def _written(self, tries: int = 10) -> State:
        try:
            return State.read(self.folder / "job.json")
        except TweetspanError as error:
            if tries and isinstance(error.__context__, PermissionError):
                time.sleep(0.02)  # Windows cannot open a file while it is being replaced
                return self._written(tries - 1)
            if (self.folder / "model" / home.MANIFEST).exists():  # copied here, perhaps
                return State(status="done")
            return State(status="damaged", message=str(error))


def listing() -> dict[Job, State]:
    """Every job, newest first."""
    folders = filter(Path.is_dir, (*home.jobs().glob("*"), *home.home().glob("runs/*")))
    states = {job: job.state() for job in map(Job, folders)}
    return dict(sorted(states.items(), key=lambda item: -item[1].queued))


def named(name: str) -> Job:
    jobs = {job.name: job for job in listing()}
    if name not in jobs:
        raise unknown("run", name, jobs or ["none yet"])
    return jobs[name]


def cores() -> int:
    """How many a detached job takes. One is left for the app."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(usable or 1, psutil.cpu_count(logical=False) or usable or 1) - 1)


def keep_to_spare_core() -> None:
    """For the app, before torch loads. Its threads wait for one another, so beside a job two of
    them answered a tweet 18 times as slowly, and on an idle machine no sooner than one."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def _creation_flags() -> int:
    """On Windows, a hidden console of its own. With none, each of its children opens a window."""
    names = "CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"
    return sum(getattr(subprocess, name, 0) for name in names)


def _environment() -> dict[str, str]:
    own = {DETACHED: "1", "TWEETSPAN_HOME": str(home.home().resolve()), "PYTHONUTF8": "1"}
    return {**os.environ, **own, "OMP_NUM_THREADS": _THREADS or str(cores())}
