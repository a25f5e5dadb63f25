"""Text in to span out, on the same distinct tweets. Each way has a process, for its peak memory."""

import json
import os
import resource
import sys
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen

from measure import charged, process, seconds, table

import tweetspan
from tweetspan.store import home

TWEETS, ALONE = {"cpu": 128, "cuda": 1024}, 11
ROUNDS, _WARM = 5, 8
WAYS = {
    "plain": "(a) RoBERTa-base, stock fp32",
    "tuned": "(b) The same in int8 on ONNX Runtime, sorted",
    "small": "(b) with MiniLM-L6, which finds spans alone",
    "fast": "(c) `fast`",
    "cuda": "The same with `--device cuda`",
    "ensemble": "(d) `ensemble`",
    "float32": "(e) Its members as separate stock models, sorted",
    "bf16": "(e) in bf16",
    "int8": "(e) Its members as separate stock models, sorted, in int8",
    "readers": "(f) Its three readers alone, likewise",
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
            "small": lambda: stock.tuned(home.home(), "small"),
            "float32": lambda: stock.separate(stock.in_torch),
            "bf16": lambda: stock.separate(partial(stock.in_torch, dtype=torch.bfloat16)),
            "int8": lambda: stock.separate(partial(stock.in_int8, folder=home.home())),
            "readers": lambda: stock.separate(partial(stock.in_int8, folder=home.home()), False),
        }[way]()
    tweets = charged(data / "train.csv")

    def timed(rows: range) -> float:
        asked = [tweets[row].text for row in rows], [tweets[row].sentiment for row in rows]
        return seconds(predict, *asked)

    print("ready", flush=True)
    for turn in map(int, sys.stdin):
        rows = range(turn * (_WARM + count + ALONE), len(tweets))
        timed(rows[:_WARM])
        bulk = timed(rows[_WARM:][:count])
        alone = [timed(range(row, row + 1)) for row in rows[_WARM + count :][:ALONE]]
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps([count / bulk, 1000 * median(alone), memory]), flush=True)


def in_turns(data: Path, ways: list[str], count: int, rounds: int) -> dict[str, list[float]]:
    """Each way's medians. Taking turns, they meet a slow spell of the machine alike."""
    with ExitStack() as stack:
        workers, tries = {}, {way: [] for way in ways}
        for way in ways:
            line = [sys.executable, __file__, data, way, str(count)]
            workers[way] = stack.enter_context(Popen(line, stdin=PIPE, stdout=PIPE, text=True))
            assert workers[way].stdout.readline() == "ready\n", way
        for turn, (way, worker) in product(range(rounds), workers.items()):
            print(turn, file=worker.stdin, flush=True)
            tries[way].append(json.loads(worker.stdout.readline()))
    return {way: [median(x) for x in zip(*runs, strict=True)] for way, runs in tries.items()}


def main(data: Path) -> None:
    device = process(__file__, data, "export", 0)[2].split()[-1]
    os.sync()  # or writing the export would slow what comes next
    quick = ["plain", "tuned", "small", "fast", *(["cuda"] if device == "cuda" else [])]
    found = in_turns(data, quick, TWEETS[device], ROUNDS)
    slow = ["ensemble", "int8", "readers"] if device == "cpu" else ["ensemble", "float32", "bf16"]
    found |= in_turns(data, slow, TWEETS[device] // 2, 3)
    rows = (
        [WAYS[w], f"{r:,.1f}", f"{ms:,.1f} ms", f"{mb:,.0f} MB"] for w, (r, ms, mb) in found.items()
    )
    print(table(["", "Tweets a second", "One tweet", "Peak memory"], rows))
    pairs = [("fast", "plain", "(a)"), ("fast", "tuned", "(b)"), ("fast", "small", "MiniLM")]
    pairs += [("ensemble", way, WAYS[way][:3]) for way in slow[1:]]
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
