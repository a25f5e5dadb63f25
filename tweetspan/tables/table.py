"""A file's rows, and the columns that hold its texts, labels, ids and dates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tweetspan.errors import TweetspanError, Unclear
from tweetspan.tables import columns
from tweetspan.tables.columns import NAMES, Choices, Role, as_text, listed, plain
from tweetspan.tables.formats.grid import Grid
from tweetspan.types import Sentiment, check_text

Label = Sentiment | Literal["unknown"] | None  # None: the cell is blank
_SAMPLE = 500  # rows from which a column's kind is judged
_USUAL = {name for names in NAMES.values() for name in names}


@dataclass(frozen=True, slots=True)
class Table:
    grid: Grid
    choices: Choices

    def __len__(self) -> int:
        return len(self.grid.rows)

    @property
    def name(self) -> str:
        return self.grid.name

    def place(self, row: int) -> str:
        file = self.grid.files[row] if self.grid.files else self.name
        return f"{file}, {self.grid.unit} {self.grid.lines[row]}"

    def index(self, name: str) -> int:
        """Of the column with this name, in any case and spacing, or with this end to its path."""
        header = self.grid.header
        found = [i for i, own in enumerate(header) if own == name]
        found = found or [i for i, own in enumerate(header) if plain(own) == plain(name) != ""]
        found = found or self._outermost(i for i, h in enumerate(header) if h.endswith(f".{name}"))
        if not found:
            raise TweetspanError(
                f"{self.name} has no column {name!r:.40}. It has: {listed(header)}."
            )
        if len(found) > 1:
            raise TweetspanError(
                f"In {self.name}, {name!r:.40} could be {self._listed(found)}. Give it exactly."
            )
        return found[0]

    def cells(self, index: int, rows: int | None = None) -> list[str]:
        return [as_text(row[index]) for row in self.grid.rows[:rows]]

    def role(self, role: Role) -> int | None:
        """The column that plays it: the chosen one, one with a usual name, or one that fits.

        A column that was chosen or is named for one role is never found for another.
        """
        if (chosen := self.choices.columns.get(role)) is not None:
            return self.index(chosen) if chosen else None
        taken = {self.index(name) for name in self.choices.columns.values() if name}
        free = {i: name for i, name in enumerate(self.grid.header) if i not in taken}
        if role == "text":
            found = self._texts(free)
            if len(found) > 1:
                raise Unclear(f"{self.name} has text in {self._listed(found)}.", "text")
        else:
            found = _named(free, NAMES[role])[:1] or self._beside_text(free, role)[:1]
            if not found and role == "sentiment":
                found = [i for i in _unnamed(free) if self._holds_sentiments(i)]
        return found[0] if len(found) == 1 else None

    def find(self, role: Role) -> list[str] | None:
        return None if (index := self.role(role)) is None else self.cells(index)

    def column(self, role: Role) -> list[str]:
        if (cells := self.find(role)) is not None:
            return cells
        wanted = {"span": "selected_text", "id": "textID"}.get(role, role)
        cause = f"{self.name} needs a column named {wanted!r}. It has: {listed(self.grid.header)}."
        if role == "span" and "span_text" in self.grid.header:
            cause = (
                f"{self.name} has no labelled spans. Its 'span_text' holds a model's own answers, "
                "which are labels only once you have corrected them."
            )
        if role == "text" or role == "span":
            raise Unclear(cause, role)
        raise TweetspanError(cause)

    def check_choices(self) -> None:
        chosen: dict[int, Role] = {}
        for role, name in self.choices.columns.items():
            if name and (first := chosen.setdefault(self.index(name), role)) != role:
                raise TweetspanError(
                    f"The column {name!r:.40} cannot be both the {first} and the {role}. "
                    "Choose another for one of them."
                )

    def roles(self, wanted: Iterable[Role]) -> str:
        """The encoding and the choice of columns, for the user to check."""
        self.check_choices()
        found = {role: self.role(role) for role in wanted}
        said = (f"{r} from {self.grid.header[i]!r:.40}" for r, i in found.items() if i is not None)
        encoding = f" in {self.grid.encoding}" if self.grid.encoding else ""
        return f"{self.name}: {len(self):,} rows{encoding}; {', '.join(said)}."

    def labels(self) -> list[Label]:
        cells = self.find("sentiment") or [""] * len(self)
        known: dict[str, Label] = {"": None, **columns.WORDS, **self.grid.labels}
        known |= self.choices.labels
        meaning = {
            cell: known.get(columns.label_key(cell), columns.spelled(cell) or "unknown")
            for cell in set(cells)
        }
        return [meaning[cell] for cell in cells]

    def check_labels(self, labels: Sequence[Label]) -> None:
        """A column that holds only other labels, such as stars, must be explained first."""
        if set(labels) - {None} == {"unknown"}:
            values = sorted(set(self.column("sentiment")) - {""})
            raise Unclear(f"The sentiment column of {self.name} holds {listed(values)}.", "labels")

    def questions(self) -> list[tuple[str, Sentiment | None]]:
        """Each row's text and sentiment, for uses in which every row must be answered."""
        asked = []
        for row, (text, label) in enumerate(zip(self.column("text"), self.labels(), strict=True)):
            if label == "unknown":
                cell = self.column("sentiment")[row]
                raise Unclear(f"{self.place(row)}: Unknown sentiment {cell!r:.40}.", "labels")
            try:
                asked.append((check_text(text), label))
            except TweetspanError as error:
                raise TweetspanError(f"{self.place(row)}: {error}") from None
        return asked

    def _texts(self, free: dict[int, str]) -> list[int]:
        """The columns that could be the text, by the best evidence that any of them has."""
        sample = self.grid.rows[:_SAMPLE]
        free = {
            i: name
            for i, name in free.items()
            if not any(isinstance(row[i], dict | list) for row in sample)
        }
        if named := _named_texts(free):
            return named
        if len(self.grid.header) == 1:
            return _unnamed(free)
        prose = [i for i in _unnamed(free) if columns.is_prose(self.cells(i, _SAMPLE))]
        leaves = {i: name.rpartition(".")[2] for i, name in free.items() if "." in name}
        nested = self._outermost(_named(leaves, NAMES["text"] + columns.OTHER_TEXT))
        if nested := _named_texts({i: leaves[i] for i in nested}):
            return nested + [i for i in prose if self._depth(i) < self._depth(nested[0])]
        return prose

    def _beside_text(self, free: dict[int, str], role: Role) -> list[int]:
        """A nested text's own id or date, as against that of its author."""
        if not any("." in name for name in free.values()):
            return []
        chosen = self.choices.columns.get("text")
        texts = [self.index(chosen)] if chosen else self._texts(free)
        parent = self.grid.header[texts[0]].rpartition(".")[0] if texts else ""
        return _named({i: name.removeprefix(f"{parent}.") for i, name in free.items()}, NAMES[role])

    def _holds_sentiments(self, index: int) -> bool:
        keys = set(map(columns.label_key, self.cells(index, _SAMPLE))) - {""}
        return bool(keys) and keys <= columns.WORDS.keys()

    def _depth(self, index: int) -> int:
        return self.grid.header[index].count(".")

    def _outermost(self, indices: Iterable[int]) -> list[int]:
        depths = {i: self._depth(i) for i in indices}
        least = min(depths.values(), default=0)
        return [i for i, depth in depths.items() if depth == least]

    def _listed(self, indices: Sequence[int]) -> str:
        return listed([self.grid.header[i] for i in indices])


def _named(header: dict[int, str], names: Sequence[str]) -> list[int]:
    """The columns that have one of these names, best first."""
    own = {i: plain(name) for i, name in header.items()}
    return sorted((i for i in own if own[i] in names), key=lambda i: names.index(own[i]))


def _named_texts(header: dict[int, str]) -> list[int]:
    ranks = *([name] for name in columns.SURE_TEXT), NAMES["text"], columns.OTHER_TEXT
    return next(filter(None, (_named(header, names) for names in ranks)), [])


def _unnamed(header: dict[int, str]) -> list[int]:
    """The span_ columns of an earlier output are a model's answers, and get no role unasked."""
    return [i for i, h in header.items() if plain(h) not in _USUAL and not h.startswith("span_")]
