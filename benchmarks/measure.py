"""Timing and tables, for every benchmark."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tweetspan.tables import labelled
from tweetspan.types import Tweet

TWEET = "my day was awful, sorry"


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def process(*arguments: object) -> tuple[float, float, str]:
    """A fresh Python's seconds, peak memory in MB, and output. Linux only."""
    start, line = time.perf_counter(), [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def charged(file: Path) -> list[Tweet]:
    """Neutral tweets are answered whole, with no model, and would flatter a ratio."""
    return [tweet for tweet in labelled.read(file).tweets if tweet.sentiment != "neutral"]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---", *["--:"] * (len(header) - 1)], *rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in lines) + "\n"
