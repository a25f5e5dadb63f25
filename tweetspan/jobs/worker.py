"""A job seen from inside: hold its lock, wait for its turn, and keep its state up to date."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from tweetspan.errors import TweetspanError, first_line
from tweetspan.jobs.job import ACTIVE, DETACHED, Job, StageState, State, listing
from tweetspan.store import home
from tweetspan.training.progress import Progress, Step

_EVERY = 0.5  # seconds between writes of the state
_RESERVE = 1 << 16  # bytes set aside, so that a full disk can still be reported


class Tracker:
    """Progress that is written to the job's folder, and passed on to the terminal."""

    def __init__(self, job: Job, state: State, terminal: Progress) -> None:
        self.job, self.state, self._terminal = job, state, terminal
        self._written = 0.0
        self._first: tuple[float, float] | None = None  # the time and share at the first step

    def update(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        self.job.write(self.state)
        self._written = time.monotonic()

    def note(self, message: str) -> None:
        self._terminal.note(message)
        if DETACHED not in os.environ:  # a detached job's terminal is its log
            with self.job.log.open("a", encoding="utf-8") as log:
                print(message, file=log)
        self.update(message=message)

    def plan(self, costs: Mapping[str, float]) -> None:
        planned = {
            name: StageState(cost=cost, share=float(not cost)) for name, cost in costs.items()
        }
        self.update(stages=self.state.stages | planned)

    def step(self, stage: str, step: Step) -> None:
        self._terminal.step(stage, step)
        self.state.stages[stage].share = step.done / step.total
        now, share = time.monotonic(), self.state.share
        self._first = began, share_then = self._first or (now, share)
        if now - self._written >= _EVERY or step.done == step.total:
            known = now - began > 2 and share_then < share < 1
            left = (1 - share) * (now - began) / (share - share_then) if known else None
            self.update(message=f"{stage}: {step.done:,} of {step.total:,}", seconds_left=left)


@contextmanager
def working(
    job: Job, arguments: Sequence[str], device: str, terminal: Progress
) -> Iterator[Tracker]:
    """Do the block as this job. `arguments` is the command that would resume it."""
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = job.lock().acquire(timeout=1)  # whoever looks at the job holds it for a moment
    except Timeout:
        raise TweetspanError(f"{job.name} is already running in another process.") from None
    me, reserve = psutil.Process(), job.folder / "reserve"
    state = State(
        status="queued",
        arguments=list(arguments),
        directory=str(Path.cwd()),
        device=device,
        queued=time.time(),
        process=(me.pid, me.create_time()),
    )
    tracker = Tracker(job, state, terminal)
    with lock:
        try:
            reserve.write_bytes(bytes(_RESERVE))
            tracker.update()
            if DETACHED in os.environ:
                me.nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
                _wait_for_turn(tracker)
            tracker.update(status="running", message="Starting.")
            yield tracker
            tracker.update(status="done", message="", seconds_left=None)
        except Exception as error:
            reserve.unlink(missing_ok=True)
            known = _cause(error)
            tracker.update(
                status="failed",
                message=known or f"Unexpected error: {first_line(error)}",
                seconds_left=None,
            )
            if known:
                raise TweetspanError(known) from None
            raise
        finally:
            reserve.unlink(missing_ok=True)


def _wait_for_turn(tracker: Tracker) -> None:
    """First come, first served, on each device. "auto" may turn out to be any of them."""
    mine = tracker.state
    while True:
        with FileLock(home.home() / "queue-lock"):
            ahead = [
                job.name
                for job, state in listing().items()
                if job.name != tracker.job.name
                and state.status in ACTIVE
                and (state.status == "running" or state.queued < mine.queued)
                and (state.device == mine.device or "auto" in (state.device, mine.device))
            ]
            if not ahead:
                return tracker.update(status="running")
        if tracker.state.message != (message := f"Waiting for {ahead[0]}."):
            tracker.update(message=message)
        time.sleep(_EVERY)


def _cause(error: Exception) -> str | None:
    """In plain words. torch and safetensors tell these faults apart only in their text."""
    text = str(error).lower()
    if any(sign in text for sign in ("no space left", "not enough space", "quota exceeded")):
        return "The disk is full. Free some space, then resume: earlier checkpoints are whole."
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return "It ran out of memory. Close other programs and resume, or lower fit.batch_size."
    if "terminated abruptly" in text:
        return "A worker was killed, most likely for memory. Use fewer --workers."
    return (
        first_line(error)
        if isinstance(error, OSError)
        else str(error)
        if isinstance(error, TweetspanError)
        else None
    )
