"""What all formats produce, and the limits on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tweetspan.errors import TweetspanError
from tweetspan.tables.columns import distinct, listed
from tweetspan.types import Sentiment

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 1 << 30, 2_000_000, 16_384
_SPARSEST, _SMALL = 50, 2_000_000  # cells for each one that the file has; cells that always pass


@dataclass(slots=True)
class Grid:
    name: str
    header: list[str]
    unit: str = "line"  # what the numbers in `lines` count
    rows: list[list[Any]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # where each row starts in the file
    labels: dict[str, Sentiment] = field(default_factory=dict)  # those that the format implies
    notes: list[str] = field(default_factory=list)  # what was skipped or changed
    files: list[str] = field(default_factory=list)  # each row's, if there were several
    encoding: str = ""
    sheet: str | None = None  # the one that was read, among `sheets`
    sheets: list[str] = field(default_factory=list)

    def add(self, line: int, row: list[Any]) -> None:
        self.rows.append(row)
        self.lines.append(line)
        check_rows(len(self.rows), self.name)

    def note(self, message: str) -> None:
        self.notes.append(f"{self.name}: {message}")

    def note_lines(self, message: str, lines: Sequence[int]) -> None:
        """If there are any. The message has {} where their number goes."""
        if lines:
            self.note(f"{message.format(f'{len(lines):,}')} ({numbered(self.unit, lines)}).")

    def check_shape(self, rows: int, cells: int) -> None:
        """Rows that each bring their own columns would fill the square of the file's size."""
        check_columns(width := len(self.header), self.name)
        if rows * width > max(_SMALL, _SPARSEST * cells):
            raise TweetspanError(
                f"{self.name} would be {rows:,} rows of {width:,} columns, nearly all blank. "
                "Keep only the columns that you need."
            )

    def square(self, blank: Any) -> None:
        """Give every row every column, and every named column a name of its own."""
        self.check_shape(len(self.rows), sum(map(len, self.rows)))
        for row in self.rows:
            row += [blank] * (len(self.header) - len(row))
        names = zip(self.header, distinct(self.header), strict=True)
        header = [new if old else old for old, new in names]
        if renamed := [new for old, new in zip(self.header, header, strict=True) if new != old]:
            self.note(f"numbered the repeated column names: {listed(renamed)}.")
        self.header = header


def numbered(unit: str, lines: Sequence[int]) -> str:
    shown = f"{unit} {', '.join(map(str, lines[:3]))}"
    return f"{shown}, ..." if len(lines) > 3 else shown


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise TweetspanError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split it.")


def check_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise TweetspanError(
            f"{name} is over the limit of {MAX_COLUMNS:,} columns. Keep only those that you need."
        )


def check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        shown = f"{limit >> 30} GB" if limit >= 1 << 30 else f"{limit >> 20} MB"
        raise TweetspanError(f"{name} is over the limit of {shown}, unpacked. Split it.")
