"""Counts of one grouping against another, and the cells that chance does not explain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tweetspan.insights.groups import NO_DATE, Groups, Mask
from tweetspan.spans.pieces import Floats, Ints

LEVEL = 0.05  # the chance of any false mark in a table


@dataclass(frozen=True, slots=True)
class Crosstab:
    names: list[str]  # themes or sentiments
    groups: list[str]
    period: str
    counts: Ints  # (name, group)
    marks: Ints  # 1 above the other groups, -1 below them, or 0. Over time, only spikes.

    @classmethod
    def of(cls, kinds: Groups, groups: Groups, rows: Mask, tables: int = 1) -> Self:
        """`tables` is how many such tables are searched at once for something to mark."""
        rows = rows & (kinds.of_row >= 0) & (groups.of_row >= 0)
        shape = len(kinds.names), len(groups.names)
        cells = kinds.of_row[rows] * shape[1] + groups.of_row[rows]
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        if groups.period:
            dated = [name != NO_DATE for name in groups.names]
            marks = np.where(dated, _marks(counts, LEVEL / tables).clip(0), 0)
        else:
            marks = _marks(counts, LEVEL / tables / 2)
        return cls(kinds.names, groups.names, groups.period, counts, marks)

    @property
    def totals(self) -> Ints:
        return self.counts.sum(0)

    @property
    def shares(self) -> Floats:
        """Of each group's rows."""
        return self.counts / np.maximum(self.totals, 1)

    @property
    def elsewhere(self) -> Floats:
        """Each cell's share in all the other groups."""
        others = self.counts.sum(1, keepdims=True) - self.counts
        return others / np.maximum(self.totals.sum() - self.totals, 1)

    def marked(self) -> list[tuple[int, int]]:
        """The largest surplus of rows first."""
        surplus = (self.shares - self.elsewhere) * self.totals
        cells = [(int(name), int(group)) for name, group in np.argwhere(self.marks)]
        return sorted(cells, key=lambda cell: -surplus[cell])


def _marks(counts: Ints, level: float) -> Ints:
    """Fisher's exact test of each cell against the other groups, with Bonferroni's correction.

    `level` is for each direction.
    """
    from scipy.stats import hypergeom  # type: ignore[import-untyped]

    names, groups = counts.sum(1, keepdims=True), counts.sum(0, keepdims=True)
    if not (tests := np.count_nonzero(names) * np.count_nonzero(groups)):
        return np.zeros_like(counts)
    tail, margins = level / tests, (counts.sum(), names, groups)
    above = hypergeom.sf(counts - 1, *margins) < tail
    below = hypergeom.sf(groups - counts - 1, counts.sum(), counts.sum() - names, groups) < tail
    return above.astype(np.int64) - below
