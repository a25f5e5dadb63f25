"""The ensemble's reader against a stock full fine-tune, in tweets a second."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import stock
import torch
from measure import charged, table

from tweetspan import recipes
from tweetspan.runtime import devices
from tweetspan.training import data, readers
from tweetspan.types import Tweet

STEPS, WARM_UP = 20, 2


def rate(stamps: Sequence[float]) -> float:
    """Tweets a second, from the moment at which each step ended."""
    return stock.BATCH / np.diff(stamps[WARM_UP - 1 :]).mean()


def stock_rate(tweets: Sequence[Tweet], bf16: bool, device: torch.device) -> float:
    model, tokenizer = stock.load(), stock.tokenizer()
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), 3e-5, fused=True)
    stamps = []
    for at in range(0, len(tweets), stock.BATCH):
        some = tweets[at : at + stock.BATCH]
        batch = tokenizer(
            [t.sentiment for t in some], [t.text for t in some], padding=True, return_tensors="pt"
        )
        edges = [
            [batch.char_to_token(row, c, 1) or 0 for c in (t.span[0], t.span[1] - 1)]
            for row, t in enumerate(some)
        ]
        starts, ends = torch.tensor(edges, device=device).T
        with torch.autocast(device.type, torch.bfloat16, bf16):
            loss = model(**batch.to(device), start_positions=starts, end_positions=ends).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        stamps.append(time.perf_counter())
    return rate(stamps)


def our_rate(tweets: list[Tweet], precision: str, device: torch.device) -> float:
    recipe = recipes.load("ensemble", "cpu", ["fit.epochs=1", f"fit.precision={precision}"])
    split = data.split(tweets, recipe.data, np.array([], np.uint64))
    job = replace(next(iter(readers.jobs(recipe, split).values())), tweets=tweets)
    stamps: list[float] = []
    job.run(device, lambda step: stamps.append(time.perf_counter()))
    return rate(stamps[:-1])  # the last step also writes a checkpoint


def main(folder: Path) -> None:
    device, tweets = devices.choose("auto"), charged(folder / "train.csv")[: STEPS * stock.BATCH]
    few = tweets[: 8 * stock.BATCH]  # unsorted batches are all alike, so fewer will do
    plain = stock_rate(few, False, device)
    rates = {"fp32": (plain, our_rate(tweets, "fp32", device))}
    if devices.has_bf16(device):
        rates["bf16"] = stock_rate(few, True, device), our_rate(tweets, "auto", device)
    rows = (
        [name, f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.1f}x", f"{ours / plain:.1f}x"]
        for name, (theirs, ours) in rates.items()
    )
    print(
        table([device.type, "Stock", "tweetspan", "At equal precision", "Against stock fp32"], rows)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
