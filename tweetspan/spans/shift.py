"""The competition's label shift, its inverse, and a test for whether a set of labels has it.

Spans were marked on text whose runs of spaces had been collapsed, and the offsets were then applied
to the original. So a label's start slides left by the number of extra spaces before it, and its end
by two fewer.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tweetspan.spans.pieces import Floats, Ints, Pieces, split, whole
from tweetspan.types import Span, Tweet

# In the competition's data, 39% of the labels with two or more extra spaces before their end start
# mid-word. People's own slips give 0.2%.
_SHIFTED_SHARE = 0.1


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def spaces(text: str) -> NDArray[np.bool_]:
    """Which characters `str.split` would split on."""
    return np.strings.isspace(code_points(text).view("<U1"))


def slide(text: str, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Where each start and each end lands, taken alone."""
    space = spaces(text)
    extra = space.copy()
    extra[1:] &= space[:-1]
    before = extra.cumsum()
    solid = np.flatnonzero(~space)
    first = np.searchsorted(solid, starts - before[starts])
    last = np.searchsorted(solid, ends - np.maximum(before[ends - 1] - 2, 0)) - 1
    return solid[first], np.where(last < 0, 0, solid[last] + 1)


def shift(text: str, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The labels that the competition would have recorded for these meant spans."""
    slid_starts, slid_ends = slide(text, starts, ends)
    left, right = whole(text)
    stays = (slid_starts >= slid_ends) | ((starts == left) & (ends == right))
    return np.where(stays, starts, slid_starts), np.where(stays, ends, slid_ends)


def unshift(pieces: Pieces, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The first and last piece of the meant span that best explains each shifted label."""
    slid_starts, slid_ends = slide(pieces.text, pieces.starts, pieces.ends)
    closing = np.array([form in ".,!?)" for form in pieces.forms])  # rarely meant as a start
    first = (_miss(slid_starts - starts[:, None], 2) + 0.6 * closing).argmin(1)
    last = np.maximum(first, _miss(ends[:, None] - slid_ends, 3).argmin(1))
    left, right = whole(pieces.text)
    everything = (starts == left) & (ends == right)
    return np.where(everything, 0, first), np.where(everything, len(pieces) - 1, last)


def _miss(overhang: Ints, usual: int) -> Floats:
    """Labels often spill a little onto the next piece ("y adorable", "is sad th"): forgive that."""
    return np.where((overhang > 0) & (overhang <= usual), 0.5, np.abs(overhang))


def meant(tweet: Tweet) -> Span:
    """The span that a shifted label stands for."""
    if tweet.span == whole(tweet.text):
        return tweet.span
    pieces = split(tweet.text)
    [first], [last] = unshift(pieces, *np.array([tweet.span]).T)
    return int(pieces.starts[first]), int(pieces.ends[last])


def extra_spaces(text: str) -> int:
    """Those that collapsing removes before the text's last character."""
    return len(text.rstrip()) - len(" ".join(text.split()))


def cuts_a_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()


def looks_shifted(tweets: Sequence[Tweet]) -> bool:
    """Whether labels that follow extra spaces cut words, as only shifted labels do."""
    exposed = cut = 0
    for tweet in tweets:
        text, (start, end) = tweet.text, tweet.span
        if tweet.span != whole(text) and extra_spaces(text[:end]) >= 2:
            exposed += 1
            cut += cuts_a_word(text, start)
    return cut > _SHIFTED_SHARE * exposed
