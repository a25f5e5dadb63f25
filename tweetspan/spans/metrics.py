"""The competition's metric, and how sure a mean of it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tweetspan.spans.pieces import Floats, Ints
from tweetspan.spans.shift import spaces


def jaccard(a: str, b: str) -> float:
    """Overlap of the lower-cased, whitespace-split word sets. Two blanks agree."""
    left, right = set(a.lower().split()), set(b.lower().split())
    return len(left & right) / len(left | right) if left or right else 1.0


def overlaps(text: str, starts: Ints, ends: Ints) -> Floats:
    """`jaccard` between every two spans of a text, but a repeated word counts each time.

    (..., span) in, and (..., span, span) out.
    """
    space = np.concatenate(([True], spaces(text), [True]))  # space[i + 1] is character i's
    word = (space[:-1] & ~space[1:]).cumsum()
    # A word cut short is another word, so two spans share it only if they cut it alike.
    cuts = starts * ~space[starts], ends * ~space[ends + 1]
    edges = np.array([word[starts], word[ends - 1], *cuts], np.int32)
    first, last, cut_start, cut_end = edges[..., None, :]
    low, high = np.maximum(first.mT, first), np.minimum(last.mT, last)
    at_low, at_high = cut_start * (first == low), cut_end * (last == high)
    shared = np.maximum(high - low + 1 - (at_low != at_low.mT) - (at_high != at_high.mT), 0)
    size = last - first + 1
    return np.asarray(shared / (size.mT + size - shared))


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean and its 95% bootstrap interval."""

    mean: float
    low: float
    high: float
    rows: int

    def __str__(self) -> str:
        return f"{self.mean:.4f} ({self.low:.3f} to {self.high:.3f})"


def bootstrap(values: Sequence[float] | Floats, resamples: int = 2000) -> Estimate:
    # Scores take few distinct values, so drawing counts costs the same for any number of rows.
    distinct, counts = np.unique(values, return_counts=True)
    rows = len(values)
    draws = np.random.default_rng(0).multinomial(rows, counts / rows, resamples)
    low, high = np.quantile(draws @ distinct / rows, [0.025, 0.975])
    return Estimate(float(np.mean(values)), float(low), float(high), rows)
