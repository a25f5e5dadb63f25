"""A column of dates, as days. The day is the one that was written, whatever its time zone."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from tweetspan.errors import Unclear

Days = NDArray[np.datetime64]

_TIME = re.compile(
    r"(?:(?<=\d)T|,? |^)(?:at )?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?"
    r"(?:\s*(?:[A-Z]{1,4}\b)?(?:[-+]\d\d:?\d\d|[-+]\d\d\b)?)"
)
_SWAPPABLE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d\d){1,2}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_EXCEL = datetime.date(1899, 12, 30)
_NO_YEAR = datetime.datetime(4, 1, 1)


class AmbiguousDates(Unclear):
    pass


def days(cells: Sequence[str], day_first: bool | None = None) -> Days:
    """What is no date becomes NaT. Where 01/02/2026 could be either, the user must say."""
    written = [_TIME.sub(" ", cell).strip() for cell in cells]
    distinct = dict.fromkeys(written)
    swappable = [found for text in distinct if (found := _SWAPPABLE.fullmatch(text))]
    if day_first is None:
        orders = {int(m[1]) > 12 for m in swappable if max(int(m[1]), int(m[3])) > 12}
        orders = orders or {True for m in swappable if m[2] == "."}  # nobody writes 2.13.2026
        unclear = next((m[0] for m in swappable if int(m[1]) != int(m[3])), None)
        if unclear and len(orders) != 1:
            raise AmbiguousDates(
                f"The date {unclear} could have its day or its month first.", "dates"
            )
        day_first = True in orders
    meaning = {
        text: _day(text, day_first and bool(_SWAPPABLE.fullmatch(text))) for text in distinct
    }
    return np.array([meaning[text] for text in written], "datetime64[D]")


def _day(text: str, day_first: bool) -> datetime.date | None:
    try:
        if not _NUMBER.fullmatch(text) or len(text) == 8 == len(text.partition(".")[0]):
            day = parser.parse(text, default=_NO_YEAR, ignoretz=True, dayfirst=day_first).date()
        elif float(text) < 100_000:
            day = _EXCEL + datetime.timedelta(float(text))
        else:  # seconds since 1970, or thousandths, millionths or billionths of one
            seconds = float(text) / 1000 ** max(0, (len(text.partition(".")[0]) - 9) // 3)
            day = datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()
    except (ValueError, OverflowError, OSError):
        return None
    return day if 1980 <= day.year <= 2100 else None
