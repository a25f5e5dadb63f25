"""Cut a text into the pieces that a span may start and end on, and say how a model reads each.

Normalising changes a piece's `form` and never its place, so offsets cannot drift.
"""

import html
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np
import regex
from numpy.typing import NDArray

from tweetspan.types import Span

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]

PASSAGE = 64  # pieces: a 280-character tweet, and twice as many as 99% of the training tweets
LINK = "http"
SHAPES = 6  # (lower, Capitalised, UPPER) x (after a space, joined to the piece before)

_APOSTROPHES = "'`´‘’ʼ"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # scripts in which each character is a piece
_LETTERS = rf"(?:(?=[\p{{L}}\p{{N}}_])(?![{_UNSPACED}\p{{Extended_Pictographic}}])\X|\*\*+)+"
_MARK = r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]"
_PIECE = regex.compile(
    rf"""
      (?: [A-Za-z]+ (?=[ ]|\Z)                           # most pieces: spare them the rest
        | (?i:https?://|www\.)\S+                        # link
        | (?<!\w)@{_LETTERS}                             # handle
        | (?:<|&lt;)/?3+(?!\d) | [:;=]['’`]?-?(?:[()/|\]]|[DPpOoS](?!\w))  # emoticon
        | &(?:amp|lt|gt|quot|apos|nbsp|\#\d{{2,6}});     # HTML entity, as X's exports have
        | \#?{_LETTERS}(?:(?:[-{_APOSTROPHES}]|(?<=\d)[.,:](?=\d)){_LETTERS})*  # word
        | \p{{Regional_Indicator}}{{2}}(?!{_MARK})         # flag: \X would recount all before it
        | (?=\S)\X                                       # emoji or punctuation mark
      ){_MARK}*
    """,
    regex.VERBOSE,
)
_IS_LINK = regex.compile(r"(?i)https?://.|www\..")
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_STRETCH = regex.compile(r"(\p{L})\1{2,}")
_SILENT = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{M}\p{Emoji_Modifier}]")
_EMOJI = regex.compile(r"(?!\p{ASCII})[\p{Emoji}\p{Extended_Pictographic}\u20e3]")
_QUOTES = str.maketrans(dict.fromkeys(_APOSTROPHES + '"“”', "'"))
# Emoji read as their names, except where the name ("red heart") misses what people mean by it.
_MEANINGS = {
    "love": "❤♥💕💖💗💘💙💚💛💜💞💓🧡🤍🩷🫶",
    "good": "👍",
    "bad": "👎",
    "perfect": "👌💯",
    "yay": "🎉🎊🥳🙌",
    "bravo": "👏",
    "annoyed": "🙄😒😤",
    "furious": "🤬🖕",
    "crap": "💩",
    "ugh": "🤦",
}
_MEANING = {symbol: word for word, symbols in _MEANINGS.items() for symbol in symbols}
_EMOJI_LOCK = Lock()  # the library fills its search tree on first use, and reads a half-filled one


@dataclass(frozen=True, slots=True)
class Pieces:
    """Words, emoji, emoticons, links and punctuation marks, in order. Handles are left out."""

    text: str
    forms: list[str]
    starts: Ints
    ends: Ints
    shapes: list[int]  # what lower-casing and splitting would otherwise hide from the model

    def __len__(self) -> int:
        return len(self.forms)

    def excerpt(self, first: int, last: int) -> str:
        return self.text[self.starts[first] : self.ends[last]]

    def covering(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The first and last piece that each span touches, or the nearest if it touches none."""
        first = np.minimum(np.searchsorted(self.ends, starts, side="right"), len(self) - 1)
        return first, np.maximum(first, np.searchsorted(self.starts, ends) - 1)

    def owners(self) -> Ints:
        """For each character, its piece's index plus one; 0 for a character of no piece."""
        steps = np.zeros(len(self.text) + 1, np.int64)
        numbers = np.arange(1, len(self) + 1)
        steps[self.starts] += numbers
        steps[self.ends] -= numbers
        return steps.cumsum()[:-1]

    def passages(self) -> list["Passage"]:
        """Windows that overlap by half and together hold every piece."""
        if len(self) <= PASSAGE:
            return [Passage(0, self)] if self else []
        final = len(self) - PASSAGE
        return [self._passage(low) for low in (*range(0, final, PASSAGE // 2), final)]

    def _passage(self, low: int) -> "Passage":
        part = slice(low, low + PASSAGE)
        starts, ends = self.starts[part], self.ends[part]
        offset = int(starts[0])
        text = self.text[offset : ends[-1]]
        inner = Pieces(text, self.forms[part], starts - offset, ends - offset, self.shapes[part])
        return Passage(offset, inner)


@dataclass(frozen=True, slots=True)
class Passage:
    """As much of a text as a model reads at once. Its pieces count from `offset`."""

    offset: int
    pieces: Pieces


def split(text: str) -> Pieces:
    """Only a blank text has no pieces."""
    forms, starts, ends, shapes = [], [], [], []
    previous_end = -1
    for match in _PIECE.finditer(text, concurrent=False):  # or each match gives up the GIL
        form, case = _read(match[0])
        if form:
            start, end = match.span()
            forms.append(form)
            starts.append(start)
            ends.append(end)
            shapes.append(case + 3 * (start == previous_end))
            previous_end = end
    if not forms and text.strip():  # nothing but handles or invisible characters
        start, end = whole(text)
        forms, starts, ends, shapes = ["@"], [start], [end], [0]
    return Pieces(text, forms, np.array(starts, np.int64), np.array(ends, np.int64), shapes)


def whole(text: str) -> Span:
    end = len(text.rstrip())
    return end - len(text.strip()), end


@lru_cache(maxsize=1 << 16)
def _read(piece: str) -> tuple[str, int]:
    """A piece's form and letter case. The form is empty for what the model should not see."""
    if piece[0] == "@" and len(piece) > 1:
        return "", 0  # the competition's tweets had their handles taken out
    if _IS_LINK.match(piece):
        return LINK, 0
    form = html.unescape(piece)
    case = 2 if len(form) > 1 and form.isupper() else int(form[:1].isupper())
    if form.startswith("#"):
        form = _HUMP.sub(" ", form)
    form = form.translate(_QUOTES)
    if not form.isascii():
        form = unicodedata.normalize("NFKC", _name_emoji(form))
    return _STRETCH.sub(r"\1\1", _SILENT.sub("", form.lower())).strip(), case


def _name_emoji(form: str) -> str:
    if form[0] in _MEANING:
        return _MEANING[form[0]]
    if not _EMOJI.search(form):
        return form
    import emoji  # 50 ms that other text need not wait for

    def name(_: str, entry: dict[str, str]) -> str:
        words = regex.sub(r"_?(?:medium-)?(?:light|medium|dark)_skin_tone", "", entry["en"])
        return f" {words.strip(':').replace('_', ' ')} "

    with _EMOJI_LOCK:
        return emoji.replace_emoji(form, name)
