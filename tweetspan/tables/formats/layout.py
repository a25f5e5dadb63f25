"""Rows of cells to a table: titles above it, blank and ragged rows in it, and a footer below."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from tweetspan.errors import TweetspanError
from tweetspan.tables import columns
from tweetspan.tables.columns import Choices, as_text, is_value, plain
from tweetspan.tables.formats import headers
from tweetspan.tables.formats.grid import Grid, check_columns, check_rows
from tweetspan.tables.formats.headers import TOP, Rows, extent

Record = tuple[int, list[Any]]  # where it starts in the file, and its cells
_SENTIMENT140 = ["sentiment", "id", "date", "query", "user", "text"]
_FOOTER = 5  # rows at most


def arrange(records: Iterable[Record], name: str, unit: str, choices: Choices) -> Grid:
    """In a text file, whose `unit` is "line", a row of the wrong width has lost its place."""
    rest = iter(records)
    top = list(islice(rest, TOP))
    check_columns(max((extent(cells) for _, cells in top), default=0), name)
    texts = [[as_text(cell) for cell in cells[: extent(cells)]] for _, cells in top]
    grid = Grid(name, [], unit)
    at = headers.locate(texts, name, choices)
    if at is None:
        _name_columns(grid, texts)
        if choices.header is None:
            grid.note("found no header, so the first row is data.")
        start, room = 0, len(next(cells for _, cells in top if extent(cells)))
    else:
        grid.header = [cell.strip() for cell in texts[at]]
        start, room = at + 1, len(top[at][1])
        _note_skipped(grid, top[:at], "above the header")
        if choices.header is None and choices.names("text").isdisjoint(map(plain, grid.header)):
            grid.note(f"took {unit} {top[at][0]} as column names: {columns.listed(grid.header)}.")
    text = headers.text_column(grid.header, texts[start:], choices)

    blank = []
    for line, cells in chain(top[start:], rest):
        if extent(cells) or len(cells) == len(grid.header) == 1:
            grid.add(line, cells)
        else:
            blank.append(line)
            check_rows(len(blank) // 2, name)  # some writers put one after every row
    _cut_footer(grid, text)
    inside = [line for line in blank if grid.lines and line < grid.lines[-1]]
    grid.note_lines("skipped {} blank row(s)", inside)
    if unit == "line":
        _check_widths(grid, text, room)
    for cells in grid.rows:
        del cells[max(len(grid.header), extent(cells)) :]
    grid.header += [""] * (max(map(len, grid.rows), default=0) - len(grid.header))
    grid.square("")
    return grid


def _name_columns(grid: Grid, top: Rows) -> None:
    first = next(filter(None, top))
    if len(first) == 6 and first[0] in ("0", "2", "4") and ":" in first[2]:
        grid.header, grid.labels = [*_SENTIMENT140], columns.parse_labels("sentiment140")
    else:
        grid.header = [f"column {number + 1}" for number in range(max(map(len, top)))]


def _cut_footer(grid: Grid, text: int) -> None:
    """Last rows that stop before the text, and do not begin as the table's rows do."""
    end = len(grid.rows)
    while end and extent(grid.rows[end - 1]) <= text:
        end -= 1
    numbered = all(is_value(as_text(cells[0])) for cells in grid.rows[: min(end, TOP)])
    start = len(grid.rows)
    while end and start > max(end, len(grid.rows) - _FOOTER):
        cells = grid.rows[start - 1]
        first, short = as_text(cells[0]).strip(), grid.unit == "line" and len(cells) <= text
        if not first or is_value(first) or not (short or numbered):
            break
        start -= 1
    footer = list(zip(grid.lines[start:], grid.rows[start:], strict=True))
    _note_skipped(grid, footer, "below the table")
    del grid.rows[start:], grid.lines[start:]


def _note_skipped(grid: Grid, records: Sequence[Record], where: str) -> None:
    if filled := [(line, cells) for line, cells in records if extent(cells)]:
        first = " ".join(map(as_text, filled[0][1])).strip()
        grid.note_lines(f"skipped {{}} row(s) {where}", [line for line, _ in filled])
        grid.notes[-1] += f" The first is {first!r:.60}."


def _check_widths(grid: Grid, text: int, room: int) -> None:
    short = []
    for line, cells in zip(grid.lines, grid.rows, strict=True):
        if len(cells) <= text or (len(cells) > room and extent(cells) > room):
            raise TweetspanError(
                f"{grid.name}, line {line}: {len(cells)} cells under {room} column names. Put "
                "quotation marks around any text that holds the separator or a line break, "
                "and check that the file is not cut off."
            )
        if len(cells) < len(grid.header):
            short.append(line)
    grid.note_lines("filled {} short row(s) with blank cells", short)
