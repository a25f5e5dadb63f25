"""Split rows by a column, or over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.spans.pieces import Ints
from tweetspan.tables import Table, dates

MOST = 12  # values of a column that get a group; the rest share one
_PERIODS = 45


@dataclass(frozen=True, slots=True)
class Groups:
    names: list[str]
    of_row: Ints
    period: str = ""  # "day", "week", "month" or "year", if the groups are times


def by_column(table: Table, index: int, day_first: bool | None = None) -> Groups:
    if index != table.role("date"):
        return by_value(table.cells(index))
    days = dates.days(table.cells(index), day_first)
    if np.isnat(days).all():
        raise TweetspanError(f"The column {table.grid.header[index]!r:.40} holds no dates.")
    return by_time(days)


def by_value(cells: Sequence[str]) -> Groups:
    values = [cell.strip() or "(blank)" for cell in cells]
    counts = Counter(values)
    names = [name for name, _ in counts.most_common(MOST)]
    if all(name.isdecimal() for name in names):
        names.sort(key=lambda name: (len(name), name))
    places = {name: place for place, name in enumerate(names)}
    of_row = np.array([places.get(value, MOST) for value in values])
    return Groups(names + [f"({len(counts) - MOST:,} others)"] * (len(counts) > MOST), of_row)


def by_time(days: dates.Days) -> Groups:
    """By the shortest period that gives a readable number of them. Weeks start on Monday."""
    dated = ~np.isnat(days)
    periods = {
        "day": days,
        "week": days - ((days.astype(np.int64) + 3) % 7).astype("timedelta64[D]"),
        "month": days.astype("datetime64[M]"),
        "year": days.astype("datetime64[Y]"),
    }
    few = (name for name, each in periods.items() if len(np.unique(each[dated])) <= _PERIODS)
    period = next(few, "year")
    starts, of_row = np.unique(periods[period], return_inverse=True)
    return Groups([str(start).replace("NaT", "(no date)") for start in starts], of_row, period)
