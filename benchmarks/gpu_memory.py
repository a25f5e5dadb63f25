"""Peak memory with two RoBERTa-base readers and with ten, and for the largest fit of `full`."""

import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import untrained
from measure import table

import tweetspan
from tweetspan.runtime import devices, residency
from tweetspan.store import stored
from tweetspan.training import data, readers

LARGEST = "third_large"


def train(device: str, seeds: int) -> Path:
    return untrained.train(untrained.recipe("standard", "cpu", f"seeds={seeds}"), device)


def predict(device: str, run: Path, room: int | None) -> None:
    """`room` is for so many readers. By default, it is half of the free memory."""
    if room:
        size = max(path.stat().st_size for path in run.glob(f"model/*/{stored.WEIGHTS}"))
        os.environ[residency.LIMIT] = str(1.01 * room * size / 1e9)
    tweets = untrained.tweets(256 if device == "cuda" else 32)
    texts, sentiments = [t.text for t in tweets], [t.sentiment for t in tweets]
    tweetspan.load(run, device).predict(texts, sentiments, any_language=True)


def fit_largest(device: str) -> None:
    recipe = untrained.recipe("third", "full", "seeds=1")
    recipe = recipe.model_copy(update={"members": {LARGEST: recipe.members[LARGEST]}})
    untrained.fill_hub_cache(recipe, device)
    split = data.split(untrained.tweets(160), recipe.data, np.array([], np.uint64))
    replace(next(iter(readers.jobs(recipe, split).values())), watched=[]).run(
        devices.choose(device), lambda step: None
    )


def _with_peak[T](action: Callable[..., T], device: str, *arguments: object) -> tuple[T, float]:
    result = action(device, *arguments)
    if device == "cuda":
        return result, torch.cuda.max_memory_allocated() / 1e9
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main(device: str) -> None:
    untrained.fill_hub_cache(untrained.recipe("standard", "cpu"), device)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(3 if device == "cuda" else 1, context, max_tasks_per_child=1) as pool:
        largest = pool.submit(_with_peak, fit_largest, device)
        trained = [pool.submit(_with_peak, train, device, seeds) for seeds in (2, 10)]
        pairs = {"Training and tuning": trained} | {
            name: [pool.submit(_with_peak, predict, device, t.result()[0], room) for t in trained]
            for name, room in (("Prediction, room for two", 2), ("Prediction, no limit set", None))
        }
        peaks = {name: [one.result()[1] for one in both] for name, both in pairs.items()}
    rows = ([name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}x"] for name, (a, b) in peaks.items())
    print(table([f"Peak GB, {device}", "2 readers", "10 readers", "Ratio"], rows))
    print(f"One fit of {LARGEST} peaks at {largest.result()[1]:.1f} GB.")
    if any(ten > 1.15 * two for two, ten in list(peaks.values())[:2]):
        sys.exit("Ten readers took over 15% more memory than two.")


if __name__ == "__main__":
    main(sys.argv[1])
