"""Split rows by a column's values, or over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tweetspan.spans.pieces import Ints
from tweetspan.tables import Table, dates, exports

Mask = NDArray[np.bool_]

MOST = 12  # values of a column that get a group; the rest share one
NO_DATE = "(no date)"
_PERIODS = 45


@dataclass(frozen=True, slots=True)
class Groups:
    names: list[str]
    of_row: Ints  # -1 for a row that is in none
    period: str = ""  # "day", "week", "month" or "year", if the groups are times

    def rows(self, *names: str) -> Mask:
        wanted = set(names)
        return np.isin(self.of_row, [at for at, name in enumerate(self.names) if name in wanted])

    def counts(self, rows: Mask) -> Ints:
        return np.bincount(self.of_row[rows & (self.of_row >= 0)], minlength=len(self.names))


def by_column(table: Table, index: int) -> Groups:
    """All of a table's rows: over time if this is its column of dates."""
    cells = table.cells(index)
    if index == table.role("date") and not np.isnat(days := dates.days(cells)).all():
        return by_time(days, np.ones(len(cells), bool))
    return by_value(cells)


def by_value(cells: Sequence[str]) -> Groups:
    return commonest(every_value(cells), np.ones(len(cells), bool))


def every_value(cells: Sequence[str]) -> Groups:
    """The commonest first."""
    values = [exports.storable(cell.strip()) or "(blank)" for cell in cells]
    places = {name: place for place, (name, _) in enumerate(Counter(values).most_common())}
    return Groups(list(places), np.array([places[value] for value in values], np.int64))


def commonest(groups: Groups, rows: Mask) -> Groups:
    """Those that most of these rows are in, and one for the rest."""
    counts = groups.counts(rows)
    present = np.count_nonzero(counts)
    kept = np.argsort(-counts, kind="stable")[: min(present, MOST)].tolist()
    if all(groups.names[at].isdecimal() for at in kept):
        kept.sort(key=lambda at: (len(groups.names[at]), groups.names[at]))
    names, places = [groups.names[at] for at in kept], np.full(len(counts), MOST)
    places[kept] = np.arange(len(kept))
    if present > MOST:
        names.append(f"({present - MOST:,} others)")
    return Groups(names, np.where(rows, places[groups.of_row], -1))


def by_time(days: dates.Days, rows: Mask) -> Groups:
    """By the shortest period that gives these rows a readable number. Weeks start on Monday."""
    dated = rows & ~np.isnat(days)
    distinct, of_day = np.unique(days[dated], return_inverse=True)
    periods = {
        "day": distinct,
        "week": distinct - ((distinct.astype(np.int64) + 3) % 7).astype("timedelta64[D]"),
        "month": distinct.astype("datetime64[M]"),
        "year": distinct.astype("datetime64[Y]"),
    }
    period = next((n for n, each in periods.items() if len(np.unique(each)) <= _PERIODS), "year")
    starts = np.unique(periods[period])
    if len(starts):
        first, last = starts[[0, -1]].astype(np.int64)
        every = np.arange(first, last + 1, 7 if period == "week" else 1).astype(starts.dtype)
        starts = every if len(every) <= 2 * _PERIODS else starts  # a stray date makes a long gap
    of_row = np.where(rows, len(starts), -1)
    of_row[dated] = np.searchsorted(starts, periods[period])[of_day]
    names = [str(start) for start in starts]
    return Groups([*names, NO_DATE] if (rows & ~dated).any() else names, of_row, period)
