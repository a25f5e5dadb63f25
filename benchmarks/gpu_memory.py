"""Peak memory with two RoBERTa-base readers and with ten, and for the largest fit of `full`."""

import multiprocessing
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
from tweetspan.runtime import devices
from tweetspan.training import data, readers

LARGEST = "third_large"


def train(device: str, seeds: int) -> Path:
    return untrained.train(untrained.recipe("standard", "cpu", f"seeds={seeds}"), device)


def predict(device: str, run: Path) -> None:
    tweets = untrained.tweets(256)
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
        served = [pool.submit(_with_peak, predict, device, one.result()[0]) for one in trained]
        peaks = {
            name: [one.result()[1] for one in both]
            for name, both in (("Training and tuning", trained), ("Prediction", served))
        }
    rows = ([name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}x"] for name, (a, b) in peaks.items())
    print(table([f"Peak GB, {device}", "2 readers", "10 readers", "Ratio"], rows))
    print(f"One fit of {LARGEST} peaks at {largest.result()[1]:.1f} GB.")


if __name__ == "__main__":
    main(sys.argv[1])
