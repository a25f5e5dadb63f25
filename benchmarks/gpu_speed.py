"""Tweets a second against stock transformers. Both sides run RoBERTa-base in bf16."""

import sys
import time
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import stock
import torch
import training
import untrained
from measure import seconds, table

import tweetspan
from tweetspan.runtime import devices
from tweetspan.training import data, readers
from tweetspan.training.progress import Step
from tweetspan.types import Tweet

_LARGE_BATCH = 512  # for stock prediction, so that it too keeps a GPU busy


class _Timed(Exception):
    """Ends a fit before its last step, which would write it to disk."""


def training_rate(name: str, tweets: list[Tweet], device: torch.device) -> float:
    """Of the second epoch, when every kernel has been loaded."""
    recipe = untrained.recipe(name, "cpu", "fit.epochs=2", f"fit.batch_size={stock.BATCH}")
    split = data.split(tweets, recipe.data, np.array([], np.uint64))
    job = replace(next(iter(readers.jobs(recipe, split).values())), tweets=tweets, watched=[])
    stamps: list[float] = []

    def stamp(step: Step) -> None:
        stamps.append(time.perf_counter())
        if step.done == step.total - 1:
            raise _Timed

    try:
        job.run(device, stamp)
    except _Timed:
        return training.rate(stamps[len(stamps) // 2 :])
    raise AssertionError("The fit had already been done.")


def prediction_rate(predict: stock.Predict, tweets: list[Tweet]) -> float:
    """The better of two passes."""
    asked = [t.text for t in tweets], [t.sentiment for t in tweets]
    return len(tweets) / min(seconds(predict, *asked) for _ in range(2))


def main(name: str) -> None:
    device, recipe = devices.choose(name), untrained.recipe("standard", "cpu")
    untrained.fill_hub_cache(recipe, name)
    steps, rows = (24, 2048) if name == "cuda" else (6, 128)
    tweets = untrained.tweets(steps * stock.BATCH)
    training.stock_rate(tweets[: len(tweets) // 2], True, device)  # to load the kernels
    theirs = training.stock_rate(tweets, True, device)
    rates = {
        f"Training {label}": (theirs, training_rate(ours, tweets, device))
        for label, ours in (("every weight", "standard"), ("adapters and all heads", "ensemble"))
    }

    tweets, model = untrained.tweets(rows), tweetspan.load(untrained.train(recipe, name), name)
    ours = prediction_rate(partial(model.predict, any_language=True), tweets)
    with patch.object(stock, "DEVICE", name):
        plain = partial(stock.predict, stock.tokenizer(), stock.in_torch("reader", torch.bfloat16))
        rates[f"Prediction; stock in batches of {stock.BATCH}"] = (
            prediction_rate(plain, tweets),
            ours,
        )
        with patch.object(stock, "BATCH", _LARGE_BATCH):
            rates[f"Prediction; stock sorted, in batches of {_LARGE_BATCH}"] = (
                prediction_rate(stock.by_length(plain), tweets),
                ours,
            )
    lines = ([label, f"{a:,.0f}", f"{b:,.0f}", f"{b / a:.2f}x"] for label, (a, b) in rates.items())
    print(table([f"Tweets a second, {name}", "Stock", "tweetspan", "Ratio"], lines))


if __name__ == "__main__":
    main(sys.argv[1])
