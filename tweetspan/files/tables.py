"""The one reader of users' files. Every cell stays the text that was written: "NA" is a word."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from tweetspan.errors import TweetspanError
from tweetspan.types import Sentiment, check_text, parse_sentiment

MAX_BYTES = 1_000_000_000
# The usual names of each column, best first, without case, spaces or underscores.
NAMES = {
    "text": ("text", "fulltext", "tweet", "tweettext", "content", "message", "body", "review"),
    "id": ("textid", "id", "tweetid", "idstr", "resourceid"),
    "sentiment": ("sentiment", "airlinesentiment", "label", "polarity"),
    "span": ("selectedtext", "span", "spantext"),
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file

    def find(self, role: str) -> list[str] | None:
        """The cells of the column that plays this role, if there is one."""
        plain = [_plain(name) for name in self.header]
        name = next((name for name in NAMES[role] if name in plain), None)
        if name is None:
            return None
        if plain.count(name) > 1:
            raise TweetspanError(
                f"{self.name} has two columns named {self.header[plain.index(name)]!r}. Rename one."
            )
        return [row[plain.index(name)] for row in self.rows]

    def column(self, role: str) -> list[str]:
        cells = self.find(role)
        if cells is None:
            wanted = "selected_text" if role == "span" else NAMES[role][0]
            raise TweetspanError(
                f"{self.name} needs a column named {wanted!r}. It has: {_listed(self.header)}."
            )
        return cells

    def questions(self) -> list[tuple[str, Sentiment | None]]:
        """Each row's text and sentiment, which is None where the file gives none."""
        asked = []
        labels = self.find("sentiment") or [""] * len(self.rows)
        for line, text, label in zip(self.lines, self.column("text"), labels, strict=True):
            try:
                asked.append((check_text(text), parse_sentiment(label) if label.strip() else None))
            except TweetspanError as error:
                raise TweetspanError(f"{self.name}, line {line}: {error}") from None
        return asked


def read(path: Path) -> Table:
    return parse(content(path), path.name)


def content(path: Path) -> bytes:
    if not path.is_file():
        raise TweetspanError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise TweetspanError(f"{path.name} is over the limit of {MAX_BYTES / 1e9:g} GB. Split it.")
    return path.read_bytes()


def parse(raw: bytes, name: str) -> Table:
    text = _decode(raw, name)
    csv.field_size_limit(MAX_BYTES)
    separator, title_rows, header = _layout(text, name)
    # "id, text" pads its cells too. Otherwise a leading space is part of the text.
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=padded, strict=True
    )
    table, line = Table(name, [], [], []), 1
    try:
        for index, record in enumerate(reader):
            if index == title_rows:
                table.header.extend(cell.strip() for cell in record)
            elif index > title_rows and any(cell.strip() for cell in record):
                table.rows.append(_fit(record, table, line, separator))
                table.lines.append(line)
            line = reader.line_num + 1
    except csv.Error:
        raise TweetspanError(
            f"{name}, line {line}: a quotation mark is out of place, or the file is cut off."
        ) from None
    if not table.rows:
        raise TweetspanError(f"{name} has column names but no rows.")
    return table


def _fit(record: list[str], table: Table, line: int, separator: str) -> list[str]:
    """One cell for each column. Spreadsheets add empty cells at the end of a row, or drop them."""
    width = len(table.header)
    lost_text = any(_plain(name) in NAMES["text"] for name in table.header[len(record) :])
    if lost_text or any(cell.strip() for cell in record[width:]):
        raise TweetspanError(
            f"{table.name}, line {line}: {len(record)} cells under {width} column names. "
            f"Put quotation marks around any text that holds {separator!r} or a line break."
        )
    return record + [""] * (width - len(record))


def _decode(raw: bytes, name: str) -> str:
    # The first encoding that fits, not the prettiest: tweets in UTF-8 often hold mojibake.
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise TweetspanError(f"{name} is not a text file. Save it as CSV in UTF-8.")
    if not text.strip():
        raise TweetspanError(f"{name} is empty.")
    return text


def _layout(text: str, name: str) -> tuple[str, int, list[str]]:
    """The separator, and the header's place and cells: the first row that names the most roles."""
    found = []
    for separator in _SEPARATORS:
        top = csv.reader(io.StringIO(text[:100_000], newline=None), delimiter=separator)
        for index, record in enumerate(islice(top, _TITLE_ROWS)):
            roles = [role for role, names in NAMES.items() if set(names) & set(map(_plain, record))]
            if "text" in roles:
                found.append(((len(roles), -index, len(record)), (separator, index, record)))
    if not found:
        first = text.strip().splitlines()[0]
        raise TweetspanError(
            f"{name} needs a header row with a column named 'text'. It starts: {first!r:.80}"
        )
    return max(found, key=lambda option: option[0])[1]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.30}" for name in names[:12])
