"""Text in to span out, on the same distinct tweets. Each way has a process, for its peak memory."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from statistics import median

from measure import charged, process, seconds, table

import tweetspan
from tweetspan.files import home

TWEETS, ALONE = {"cpu": 256, "cuda": 1280}, 21
WAYS = {
    "plain": "(a) RoBERTa-base, stock fp32",
    "tuned": "(b) The same in int8 on ONNX Runtime, sorted",
    "fast": "(c) `fast`",
    "cuda": "The same with `--device cuda`",
    "ensemble": "(d) `ensemble`",
    "float32": "(e) Its members as separate stock models",
    "bf16": "(e) in bf16",
    "int8": "(e) in int8 on ONNX Runtime",
}


def one(data: Path, way: str, count: int) -> None:
    if way in home.shipped():
        predict = tweetspan.load(way).predict
    elif way == "cuda":
        predict = tweetspan.load("fast", way).predict
    else:
        import stock
        import torch

        if way == "export":
            stock.export(home.home())
            return print(stock.DEVICE)
        predict = {
            "plain": stock.plain,
            "tuned": lambda: stock.tuned(home.home()),
            "float32": lambda: stock.separate(stock.in_torch),
            "bf16": lambda: stock.separate(partial(stock.in_torch, dtype=torch.bfloat16)),
            "int8": lambda: stock.separate(partial(stock.in_int8, folder=home.home())),
        }[way]()
    texts, sentiments = map(
        list, zip(*((t.text, t.sentiment) for t in charged(data / "valid.csv")), strict=True)
    )
    predict(texts[-8:], sentiments[-8:])
    bulk = seconds(predict, texts[:count], sentiments[:count])
    alone = [
        seconds(predict, [texts[row]], [sentiments[row]]) for row in range(count, count + ALONE)
    ]
    print(json.dumps([count / bulk, 1000 * median(alone)]))


def main(data: Path) -> None:
    device = process(__file__, data, "export", 0)[2].split()[-1]
    ways = [way for way in WAYS if way != "cuda" or device == "cuda"]
    os.sync()  # or writing the export would slow what comes next
    # The quick ways take turns, three times, so that a slow spell of the machine hits them alike.
    tries: dict[str, list[tuple[float, ...]]] = {way: [] for way in ways}
    for way in [*ways, *2 * ["plain", "tuned", "fast"]]:
        _, memory, output = process(__file__, data, way, TWEETS[device])
        tries[way].append((*json.loads(output), memory))
    found = {way: [median(x) for x in zip(*runs, strict=True)] for way, runs in tries.items()}
    rows = (
        [WAYS[w], f"{r:,.1f}", f"{ms:,.1f} ms", f"{mb:,.0f} MB"] for w, (r, ms, mb) in found.items()
    )
    print(table(["", "Tweets a second", "One tweet", "Peak memory"], rows))
    pairs = [("fast", "plain", "(a)"), ("fast", "tuned", "(b)"), ("ensemble", "float32", "(e)")]
    pairs += [("ensemble", way, f"(e) in {way}") for way in ("bf16", "int8")]
    ratios = (
        [
            f"`{ours}` against {name}",
            f"{a[0] / b[0]:.1f}x",
            f"{b[1] / a[1]:.1f}x",
            f"{a[2] / b[2]:.2f}",
        ]
        for ours, theirs, name in pairs
        for a, b in [(found[ours], found[theirs])]
    )
    print(table(["", "Throughput", "One tweet, sooner by", "Share of the memory"], ratios))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        one(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    else:
        main(Path(sys.argv[1]))
