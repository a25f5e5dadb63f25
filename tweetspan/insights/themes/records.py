"""Themes, the rows that each one has, and their stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.insights.groups import Groups
from tweetspan.spans.pieces import Ints
from tweetspan.store import atomic
from tweetspan.store.stored import Record
from tweetspan.types import Sentiment

Side = Literal["complaints", "praise"]
Origin = Literal["found", "given"]

SIDES: tuple[Side, ...] = ("complaints", "praise")
# Neutral rows are mostly questions and middling reviews, about the things that people complain of.
SIDE_OF: dict[Sentiment, Side] = {
    "negative": "complaints",
    "neutral": "complaints",
    "positive": "praise",
}
OTHER = "Other"


class Theme(NamedTuple):
    side: Side
    name: str
    description: str = ""  # or example words

    @property
    def is_other(self) -> bool:
        """Each side has one, for the rows that fit no other."""
        return self.name.casefold() == OTHER.casefold()


class _Stored(Record):
    themes: list[Theme]
    of_row: list[int]
    origin: Origin
    edited: bool
    moved: list[int]


@dataclass(frozen=True, slots=True)
class Themes:
    themes: Sequence[Theme]
    of_row: Ints  # into `themes`; -1 for a row that has no answer
    origin: Origin
    edited: bool = False
    moved: frozenset[int] = frozenset()  # rows that the user placed, which later edits leave

    def groups(self, side: Side) -> Groups:
        own = [at for at, theme in enumerate(self.themes) if theme.side == side]
        places = np.full(len(self.themes) + 1, -1)
        places[own] = np.arange(len(own))
        return Groups([self.themes[at].name for at in own], places[self.of_row])

    def index(self, side: Side, name: str) -> int:
        for at, theme in enumerate(self.themes):
            if (theme.side, theme.name) == (side, name):
                return at
        raise TweetspanError(f"There is no theme {name!r:.60} now. Choose another.")

    def names(self) -> list[str | None]:
        """By row."""
        names = [*(theme.name for theme in self.themes), None]
        return [names[at] for at in self.of_row.tolist()]

    def save(self, path: Path) -> None:
        stored = _Stored(
            themes=list(self.themes),
            of_row=self.of_row.tolist(),
            origin=self.origin,
            edited=self.edited,
            moved=sorted(self.moved),
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(path, stored.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        own = _Stored.read(path)
        return cls(own.themes, np.array(own.of_row), own.origin, own.edited, frozenset(own.moved))
