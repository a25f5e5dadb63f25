"""The one reader of users' files. A text stays the text that was written: "NA" is a word."""

import gzip
import io
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tweetspan.errors import TweetspanError
from tweetspan.tables import columns
from tweetspan.tables.columns import NAMES, Choices, Role, as_text, listed, plain
from tweetspan.tables.formats import binary, delimited, records
from tweetspan.tables.formats.grid import MAX_BYTES, Grid, check_size
from tweetspan.types import Sentiment, check_text

MAX_UPLOAD = 200 << 20
Label = Sentiment | Literal["unknown"] | None  # None: the cell is blank
_SAMPLE = 500  # rows from which a column's kind is judged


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
        return f"{self.name}, {self.grid.unit} {self.grid.lines[row]}"

    def index(self, name: str) -> int:
        """Of the column with this name, in any case and spacing."""
        header = self.grid.header
        found = [i for i, own in enumerate(header) if own == name]
        found = found or [i for i, own in enumerate(header) if plain(own) == plain(name) != ""]
        if not found:
            raise TweetspanError(
                f"{self.name} has no column {name!r:.40}. It has: {listed(header)}."
            )
        if len(found) > 1:
            raise TweetspanError(f"{self.name} has two columns named {name!r:.40}. Rename one.")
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
        own = ["" if i in taken else plain(name) for i, name in enumerate(self.grid.header)]
        named = [name for name in NAMES[role] if name in own]
        if named and own.count(named[0]) > 1:
            raise TweetspanError(f"{self.name} has two columns named {named[0]!r}. Rename one.")
        if named and (role != "text" or len(named) == 1 or named[0] in columns.SURE_TEXT):
            return own.index(named[0])
        taken |= {i for i, name in enumerate(own) if any(name in usual for usual in NAMES.values())}
        found = [own.index(name) for name in named]
        found = found or [i for i in self._fitting(role) if i not in taken]
        if len(found) > 1 and role == "text":
            raise TweetspanError(
                f"{self.name} has text in {listed([self.grid.header[i] for i in found])}. "
                "Choose one (--text-column), or name it 'text'."
            )
        return found[0] if len(found) == 1 else None

    def find(self, role: Role) -> list[str] | None:
        return None if (index := self.role(role)) is None else self.cells(index)

    def column(self, role: Role) -> list[str]:
        if (cells := self.find(role)) is None:
            wanted = {"span": "selected_text", "id": "textID"}.get(role, role)
            raise TweetspanError(
                f"{self.name} needs a column named {wanted!r}. It has: {listed(self.grid.header)}."
            )
        return cells

    def check_choices(self) -> None:
        chosen: dict[int, Role] = {}
        for role, name in self.choices.columns.items():
            if name and (first := chosen.setdefault(self.index(name), role)) != role:
                raise TweetspanError(
                    f"The column {name!r:.40} cannot be both the {first} and the {role}. "
                    "Choose another for one of them."
                )

    def roles(self, wanted: Iterable[Role]) -> str:
        """The choice of columns, for the user to check."""
        self.check_choices()
        found = {role: self.role(role) for role in wanted}
        said = (f"{r} from {self.grid.header[i]!r:.40}" for r, i in found.items() if i is not None)
        return f"{self.name}: {len(self):,} rows; {', '.join(said)}."

    def labels(self) -> list[Label]:
        cells = self.find("sentiment") or [""] * len(self)
        known: dict[str, Label] = {"": None, **columns.WORDS, **self.grid.labels}
        known |= self.choices.labels
        meaning = {cell: known.get(columns.label_key(cell), "unknown") for cell in set(cells)}
        return [meaning[cell] for cell in cells]

    def questions(self) -> list[tuple[str, Sentiment | None]]:
        """Each row's text and sentiment, for uses in which every row must be answered."""
        asked = []
        for row, (text, label) in enumerate(zip(self.column("text"), self.labels(), strict=True)):
            try:
                if label == "unknown":
                    raise TweetspanError(
                        f"Unknown sentiment {self.column('sentiment')[row]!r:.40}. "
                        "Choose from: negative, neutral, positive."
                    )
                asked.append((check_text(text), label))
            except TweetspanError as error:
                raise TweetspanError(f"{self.place(row)}: {error}") from None
        return asked

    def _fitting(self, role: Role) -> list[int]:
        if role not in ("text", "sentiment"):
            return []
        if len(self.grid.header) == 1:
            return [0] * (role == "text")
        samples = {i: self.cells(i, _SAMPLE) for i in range(len(self.grid.header))}
        if role == "text":
            return [i for i, cells in samples.items() if columns.is_prose(cells)]
        keys = {i: set(map(columns.label_key, cells)) - {""} for i, cells in samples.items()}
        # The span_sentiment of an earlier output is a model's guess, not a label.
        theirs = [i for i in keys if not self.grid.header[i].startswith("span_")]
        return [i for i in theirs if keys[i] and keys[i] <= columns.WORDS.keys()]


def read(path: Path, choices: Choices | None = None) -> Table:
    return parse(content(path), path.name, choices)


def content(path: Path) -> bytes:
    if not path.is_file():
        raise TweetspanError(f"There is no file {path}.")
    check_size(path.stat().st_size, MAX_BYTES, path.name)
    return path.read_bytes()


def parse(raw: bytes, name: str, choices: Choices | None = None, limit: int = MAX_BYTES) -> Table:
    """The content decides the format. Only plain lines need their name, .txt, to be told apart."""
    choices, raw = choices or Choices(), _unpacked(raw, name, limit)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if not raw:
        raise TweetspanError(f"{name} is empty.")
    if raw.startswith(b"PK\x03\x04"):
        grid = binary.xlsx(raw, name, choices, limit)
    elif raw.startswith(b"PAR1"):
        grid = binary.parquet(raw, name, limit)
    else:
        file = delimited.decode(raw, name)
        is_json = records.START.match(file.read(1000)) or suffix in (".json", ".jsonl", ".js")
        file.seek(0)
        if is_json:
            grid = records.read(file.read(), name)
        else:
            grid = delimited.read(file, name, choices, maybe_lines=suffix in (".txt", ""))
    if not grid.rows:
        raise TweetspanError(f"{name} has no rows.")
    return Table(grid, choices)


def sheets(raw: bytes, name: str, limit: int = MAX_BYTES) -> list[str]:
    raw = _unpacked(raw, name, limit)
    return binary.sheet_names(raw, name, limit) if raw.startswith(b"PK\x03\x04") else []


def _unpacked(raw: bytes, name: str, limit: int) -> bytes:
    if raw.startswith(b"\x1f\x8b"):
        try:
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(limit + 1)
        except (OSError, EOFError, zlib.error):
            raise TweetspanError(f"{name} is a damaged or cut-off gzip file.") from None
    check_size(len(raw), limit, name)
    return raw
