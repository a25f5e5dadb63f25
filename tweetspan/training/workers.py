"""Spread readers' folds and seeds over processes, each with a GPU or a share of the cores."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from typing import Any

import torch

from tweetspan.runtime import devices, residency
from tweetspan.training.progress import Step
from tweetspan.training.readers import ReaderJob

type NamedReport = Callable[[str, Step], None]
_steps: Any = None  # in a worker, the queue back to the parent


def run(
    jobs: Mapping[str, ReaderJob], device: torch.device, workers: int | None, report: NamedReport
) -> None:
    """Under `accelerate launch` the processes share each fit instead."""
    count = min(workers or (torch.cuda.device_count() if device.type == "cuda" else 1), len(jobs))
    if count <= 1 or "WORLD_SIZE" in os.environ:
        for name, job in jobs.items():
            _run(name, job, device, report)
        return

    context = multiprocessing.get_context("spawn")
    steps, slots = context.Queue(), context.Queue()
    for slot in range(count):
        slots.put((slot, max(1, torch.get_num_threads() // count), torch.cuda.device_count()))
    with ProcessPoolExecutor(count, context, _start, (steps, slots)) as pool:
        pending = {pool.submit(_work, name, job, device.type) for name, job in jobs.items()}
        try:
            while pending:
                done, pending = wait(pending, timeout=0.2)
                while not steps.empty():
                    report(*steps.get())
                for future in done:
                    future.result()
        except BaseException:
            for child in multiprocessing.active_children():
                child.kill()
            raise


def _start(steps: Any, slots: Any) -> None:
    global _steps
    _steps = steps
    steps.cancel_join_thread()
    slot, threads, gpus = slots.get()
    torch.set_num_threads(threads)
    if gpus:  # CUDA has not started in this process, so the worker can still be given one GPU
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible[slot % gpus]
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _work(name: str, job: ReaderJob, device: str) -> None:
    _run(name, job, devices.choose(device), lambda *named: _steps.put(named))


def _run(name: str, job: ReaderJob, device: torch.device, report: NamedReport) -> None:
    job.run(device, partial(report, name), partial(report, f"{name}-soft-targets"))
    residency.collect(job.stage().part)
