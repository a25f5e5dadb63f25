"""Which column plays which role, and what the user may say about that."""

import datetime
import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tweetspan.errors import TweetspanError
from tweetspan.types import SENTIMENTS, Sentiment, parse_sentiment

Role = Literal["text", "id", "sentiment", "date", "span"]

# The usual names, best first, without case, spaces or underscores.
NAMES: dict[Role, list[str]] = {
    "text": [
        *("fulltext", "text", "tweet", "tweettext", "hitsentence", "content", "rawcontent"),
        *("message", "body", "review", "reviewtext", "reviewbody", "comment", "feedback"),
    ],
    "id": ["textid", "idstr", "id", "tweetid", "resourceid", "reviewid"],
    "sentiment": ["sentiment", "airlinesentiment", "label", "polarity"],
    "date": ["date", "createdat", "tweetcreated", "datetime", "timestamp", "created", "time"],
    "span": ["selectedtext", "span"],  # never `extract`'s span_text, which is a prediction
}
SURE_TEXT = NAMES["text"][:2]  # between two of the other names, the user must choose
OTHER_TEXT = ["post", "caption", "selftext", "posttext", "commenttext"]  # failing those
WORDS: dict[str, Sentiment] = {spelling: s for s in SENTIMENTS for spelling in (s, s[:3])}
SCALES = {
    "stars": "1=negative,2=negative,3=neutral,4=positive,5=positive",
    "sentiment140": "0=negative,2=neutral,4=positive",
    "sign": "-1=negative,0=neutral,1=positive",
}
_FIGURES = re.compile(r"[-+]?[\d\s.,:/+TZE-]*\d[\sZ]*")
_POINT_ZERO = re.compile(r"(?<=\d)[.,]0+$")


class Choices(BaseModel):
    """What the user said about a file. None leaves it to be found, and "" means no such column."""

    model_config = ConfigDict(frozen=True)
    columns: dict[Role, str | None] = {}
    header: bool | None = None
    sheet: str | None = None  # or a zip's file, or a JSON file's list
    encoding: str | None = None
    quotes: bool | None = None  # whether quotation marks enclose cells, or are part of them
    labels: dict[str, Sentiment] = {}  # by `label_key`

    def options(self) -> list[str]:
        """As a command takes them."""
        values = {f"{role}-column": name for role, name in self.columns.items()}
        values |= {"sheet": self.sheet, "encoding": self.encoding}
        values["labels"] = ",".join(f"{key}={s}" for key, s in self.labels.items()) or None
        flags = {"header": self.header, "quotes": self.quotes}
        return [
            *(f"--{name}={value}" for name, value in values.items() if value is not None),
            *(
                f"--{name}" if on else f"--no-{name}"
                for name, on in flags.items()
                if on is not None
            ),
        ]

    def names(self, role: Role) -> set[str]:
        """Those by which a column of this role is known, in their `plain` form."""
        return {*NAMES[role], plain(self.columns.get(role) or "")} - {""}


def plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def as_text(cell: Any) -> str:
    """Typed formats hold numbers, dates and lists too."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=as_text)
    return cell.decode("utf-8", "replace") if isinstance(cell, bytes) else str(cell)


def label_key(label: str) -> str:
    return _POINT_ZERO.sub("", label.strip().lower())


def spelled(label: str) -> Sentiment | None:
    """The sentiment that a label spells, in letters of any width and with any full stop."""
    return WORDS.get(unicodedata.normalize("NFKC", label).strip().lower().removesuffix("."))


def parse_labels(mapping: str) -> dict[str, Sentiment]:
    """A scale's name, or pairs such as `1=negative,5=positive`."""
    pairs = [pair.rpartition("=") for pair in SCALES.get(mapping, mapping).split(",")]
    if not all(label.strip() for label, _, _ in pairs):
        raise TweetspanError(
            f"Write labels as 0=negative,1=positive, or name a scale: {', '.join(SCALES)}."
        )
    return {label_key(label): parse_sentiment(sentiment) for label, _, sentiment in pairs}


def settled_labels(values: Collection[str]) -> dict[str, Sentiment]:
    """The scale that holds all these labels, if they reach both of its ends. Otherwise none.

    Part of a scale may be the whole of another: 0 and 1, or 1, 2 and 3.
    """
    for scale in map(parse_labels, SCALES):
        lowest, *_, highest = scale
        if {lowest, highest} <= set(values) <= scale.keys():
            return scale
    return {}


def is_value(cell: str) -> bool:
    """A number, a date in figures or a sentiment: what no column is named."""
    return bool(_FIGURES.fullmatch(cell.strip())) or cell.strip().lower() in WORDS


def is_prose(cells: Sequence[str]) -> bool:
    """Several words a cell, and seldom the same ones."""
    filled = [cell for cell in cells if cell.strip()]
    words = sum(word.isalpha() for cell in filled for word in cell.split())
    figures = sum(bool(re.search(r"\d:\d\d", cell)) for cell in filled)
    return words > 2 * len(filled) and len(set(filled)) > len(filled) / 2 > figures


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"{name!r:.40}" for name in names[:12])
    return f"{shown}, ..." if len(names) > 12 else shown


def distinct(header: Sequence[str]) -> list[str]:
    """A repeated name gets a number."""
    names: dict[str, None] = {}
    numbers: dict[str, int] = {}
    for name in header:
        option = name
        while option in names:
            numbers[name] = numbers.get(name, 1) + 1
            option = f"{name} ({numbers[name]})"
        names[option] = None
    return list(names)
