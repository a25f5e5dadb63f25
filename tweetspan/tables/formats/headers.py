"""Which row holds the column names, judged against the rows above and below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from tweetspan.errors import TweetspanError, Unclear
from tweetspan.tables import columns
from tweetspan.tables.columns import NAMES, Choices, as_text, is_value, plain

TOP = 50  # rows in which the header is sought
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class Header:
    row: int
    width: int
    roles: int  # how many it names
    contrast: bool  # whether it has a word over a column of numbers, dates or sentiments
    captioned: bool  # whether it begins as "Report:" does

    @property
    def evidence(self) -> tuple[int, bool, int, int]:
        return self.roles + self.contrast, not self.captioned, self.width, -self.row


def extent(row: Sequence[Any]) -> int:
    """A row's width without the blank cells that spreadsheets add at its end."""
    width = len(row)
    while width and not as_text(row[width - 1]).strip():
        width -= 1
    return width


def evident(top: Rows, choices: Choices) -> Header | None:
    """The row that is most plainly a header, among those with only titles above them."""
    widths = [extent(row) for row in top]
    found = []
    for index, width in enumerate(widths):
        above = [i for i in range(index) if widths[i]]
        usual = median_high([each for each in widths[index + 1 :] if each] or [width])
        titles = [i for i in above if widths[i] < min(width, max(usual, 2))]
        if choices.header and len(titles) < len(above):
            break
        others = [top[i] for i in above if i not in titles and not _is_captioned(top[i])]
        if not width or (others and widths[index - 1]):  # wide titles are set off by a blank row
            continue
        header = _judge(top, index, choices, under_titles=bool(above))
        if header and (not others or header.roles > 1):
            found.append(header)
    return max(found, key=lambda header: header.evidence, default=None)


def locate(top: Rows, name: str, choices: Choices) -> int | None:
    """The header's row, or None if the table has none."""
    widths = [extent(row) for row in top]
    if not any(widths):
        raise TweetspanError(f"{name} is empty.")
    if choices.header is False:
        return None
    if header := evident(top, choices):
        return header.row
    wide = min(2, median_high(filter(None, widths)))  # a title is one cell
    start = next(i for i, width in enumerate(widths) if width >= wide)
    first, body = top[start][: widths[start]], top[start + 1 :]
    if choices.header:
        return start
    below = [column(body, i) for i in range(len(first))]
    like_names = max(len(cell.split()) for cell in first) <= min(len(first), 3)
    of_a_kind, repeats = any(map(_of_a_kind, first, below)), any(map(_recurs, first, below))
    if like_names and not of_a_kind and not repeats:
        return start
    if (of_a_kind or (repeats and not like_names)) and not _names_the_texts(first, body, choices):
        return None
    raise Unclear(
        f"It is unclear whether the first row of {name} holds column names: "
        f"{columns.listed(first)}.",
        "header",
    )


def text_column(header: Sequence[str], body: Rows, choices: Choices) -> int:
    """The one that is named as the text, or else the one with the most words."""
    own = [plain(name) for name in header]
    for name in plain(choices.columns.get("text") or ""), *NAMES["text"]:
        if name and name in own:
            return own.index(name)
    return _wordiest(body, len(header))


def column(rows: Rows, index: int) -> list[str]:
    return [row[index].strip() for row in rows if index < len(row) and row[index].strip()]


def _judge(top: Rows, index: int, choices: Choices, under_titles: bool) -> Header | None:
    cells = top[index][: extent(top[index])]
    body = [row for row in top[index + 1 :] if row != top[index]]
    below = [column(body, i) for i in range(len(cells))]
    names = [plain(cell) for cell in cells]
    roles = sum(not choices.names(role).isdisjoint(names) for role in NAMES)
    contrast = any(
        name and not is_value(cell) and len(rest) > under_titles and all(map(is_value, rest))
        for name, cell, rest in zip(names, cells, below, strict=True)
    )
    header = Header(index, len(cells), roles, contrast, _is_captioned(cells))
    if roles > 1 and not (under_titles and any(map(is_value, cells))):
        return header
    if any(map(_of_a_kind, cells, below)) and (under_titles or not contrast):
        return None
    if under_titles and any(map(_recurs, cells, below)):
        return None
    short = not columns.is_prose([cells[_wordiest(body, len(cells))]])
    return (
        header
        if _names_the_texts(cells, body, choices) or (contrast and (roles or short))
        else None
    )


def _names_the_texts(cells: Sequence[str], body: Rows, choices: Choices) -> bool:
    """Whether a word such as "tweet" stands over the texts, and not in some other column."""
    names, wordiest = choices.names("text"), _wordiest(body, len(cells))
    named = (i for i, cell in enumerate(cells) if plain(cell) in names)
    return any(i == wordiest or columns.is_prose(column(body, i)) for i in named)


def _is_captioned(cells: Sequence[str]) -> bool:
    return cells[0].strip().endswith(":")


def _of_a_kind(cell: str, below: Sequence[str]) -> bool:
    """Whether it is a sentiment over sentiments, figures over figures, or a code such as k12."""
    if (cell := cell.strip()).lower() in columns.WORDS:
        return all(each.lower() in columns.WORDS for each in below)
    if is_value(cell):
        return all(map(is_value, below))
    shape = re.sub(r"\d+", "0", cell)
    return shape != cell and {re.sub(r"\d+", "0", each) for each in below} == {shape}


def _recurs(cell: str, below: Sequence[str]) -> bool:
    return cell.strip() in below


def _wordiest(rows: Rows, width: int) -> int:
    def words(index: int) -> int:
        return sum(word.isalpha() for cell in column(rows, index) for word in cell[:300].split())

    return max(range(width), key=words, default=0)
