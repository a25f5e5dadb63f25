"""CSV with any usual separator, and plain lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice

from tweetspan.errors import TweetspanError, Unclear
from tweetspan.tables.columns import Choices, is_value, plain
from tweetspan.tables.formats import headers, x
from tweetspan.tables.formats.grid import MAX_BYTES, Grid
from tweetspan.tables.formats.headers import TOP, Header, Rows
from tweetspan.tables.formats.layout import Record, arrange

_SEPARATORS = "\t;|,"  # the rarer in prose, the sooner believed
_ONE_COLUMN = "\udfff"  # a separator that no decoded text holds
_DECLARED = re.compile(r'(?i)"?sep=([^"\r\n])')  # Excel's hint
_ESCAPED = re.compile(r'"[^"]*(""[^"]*)+"')  # a quoted cell with quotation marks in it
_INNER_QUOTE = re.compile(r'[^"]+"[^"]')  # which no writer that quotes would leave bare


@dataclass(frozen=True)
class _Source:
    file: io.TextIOWrapper
    name: str
    separator: str
    padded: bool  # "id, text" pads its cells too. Otherwise a leading space is part of the text.
    declared: bool

    def records(self, quotes: bool) -> Iterator[Record]:
        self.file.seek(0)
        reader = csv.reader(
            self.file,
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, [] if self.declared and line == 1 else cells
                line = reader.line_num + 1
        except csv.Error:
            fault = "a quotation mark is out of place, or the file is cut off."
            raise Unclear(f"{self.name}, line {line}: {fault}", "quotes") from None

    def holds(self, text: str) -> bool:
        self.file.seek(0)
        return any(text in line for line in self.file)


def read(file: io.TextIOWrapper, name: str, choices: Choices, maybe_lines: bool) -> Grid:
    csv.field_size_limit(MAX_BYTES)
    head = list(islice(file, 4 * TOP))
    if declared := _DECLARED.match(head[0]) if head else None:
        head[0] = "\n"
    tops = {
        separator: list(islice(csv.reader(head, delimiter=separator), TOP))
        for separator in (declared[1] if declared else _SEPARATORS)
    }
    even = {s: top for s, top in tops.items() if _is_even(top, head, s)}
    separator, header = _separator(even or tops, choices)
    top = tops.get(separator, [])
    names = top[header.row] if header and top else []
    if maybe_lines and not declared and not _is_table(top, separator, header):
        titled = separator == _ONE_COLUMN and header and header.roles and not header.row
        return _lines(file, name, bool(titled) if choices.header is None else choices.header)

    padded = len(names) > 1 and all(cell.startswith(" ") for cell in names[1:])
    source = _Source(file, name, separator, padded, bool(declared))
    if choices.quotes is None:
        grid = _either_way(source, choices)
    else:
        grid = arrange(source.records(choices.quotes), name, "line", choices)
    _check_spills(source, grid, choices)
    x.restore_twarc_csv(grid)
    return grid


def _is_even(top: Rows, lines: list[str], separator: str) -> bool:
    """Whether it splits every row into as many cells, with quoting or without."""
    counts = {line.count(separator) for line in lines if line.strip()}
    return _regularity(top)[0] == 1 or (len(counts) == 1 and 0 not in counts)


def _separator(tops: dict[str, list[list[str]]], choices: Choices) -> tuple[str, Header | None]:
    """The one that gives the plainest header, or else the most regular rows."""
    regularity = {s: _regularity(top) for s, top in tops.items()}
    found = {s: header for s, top in tops.items() if (header := headers.evident(top, choices))}
    widths = {s: len(tops[s][header.row]) for s, header in found.items()}
    # Under a wrong separator, rows look like titles until one happens to hold it.
    found = {s: h for s, h in found.items() if not h.row or _fits_body(tops[s], h.row)}
    if any(header.roles or header.width > 1 for header in found.values()):
        best = max(found, key=lambda s: (found[s].evidence, widths[s], regularity[s], s == ","))
        return best if widths[best] > 1 else _ONE_COLUMN, found[best]
    best = max(tops, key=lambda s: (regularity[s][0], s != ",", regularity[s][1]))
    return best if regularity[best][0] and not _is_punctuation(tops[best]) else _ONE_COLUMN, None


def _is_punctuation(top: Rows) -> bool:
    """Whether the separator only happens to be in the texts of a file with one column."""
    rows = list(dropwhile(lambda row: len(row) < 2, top))
    if any(top[: len(top) - len(rows)]) and (len(rows) < 2 or _regularity(rows)[0] < 1):
        return True
    return all(row[1].startswith(" ") and not is_value(row[0]) for row in rows if len(row) > 1)


def _fits_body(top: Rows, header: int) -> bool:
    return len(top[header]) == 1 or _regularity(top[header + 1 :])[0] > 0


def _regularity(top: Rows) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number, if it is over 1."""
    widths = Counter(len(record) for record in top if record)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return (count / widths.total(), width) if width > 1 else (0, 0)


def _is_table(top: Rows, separator: str, header: Header | None) -> bool:
    """For a file that may be plain lines, in which a comma is only a comma."""
    if separator == _ONE_COLUMN:
        return False
    if header and header.roles + header.contrast > 1:
        return True
    regular = _regularity(top[header.row :] if header else top)[0] == 1
    if header and header.roles:
        return separator == "\t" or (regular and not top[header.row][1].startswith(" "))
    return separator == "\t" and regular


def _either_way(source: _Source, choices: Choices) -> Grid:
    """Some writers enclose cells in quotation marks. Others write every text as it is."""
    try:
        grid = arrange(source.records(quotes=True), source.name, "line", choices)
    except Unclear:
        bare = _bare(source, choices)
        if bare is None or _may_be_cut_off(bare):
            raise
    else:
        bare = _bare(source, choices) if source.holds('"') else None
        if bare is None or bare.rows == grid.rows or not _keeps_kinds(grid, bare):
            return grid
        if not any(_INNER_QUOTE.match(cell) for row in bare.rows for cell in row):
            _check_merged(grid, bare)
            return grid
    bare.note("its cells are not quoted, so quotation marks are part of the texts.")
    return bare


def _bare(source: _Source, choices: Choices) -> Grid | None:
    """The table with a row on every line and no quoting, if it can be read so."""
    widths = (len(cells) for _, cells in source.records(quotes=False) if len(cells) > 1)
    if len(set(islice(widths, 20 * TOP))) > 1:  # as most files that quote soon show
        return None
    try:
        grid = arrange(source.records(quotes=False), source.name, "line", choices)
    except TweetspanError:
        return None
    first = grid.lines[0] if grid.lines else 0
    last = grid.lines[-1] if grid.lines else 0
    rows = (cells for line, cells in source.records(quotes=False) if first <= line <= last)
    ragged = len({len(cells) for cells in rows if cells}) > 1
    escaped = any(_ESCAPED.fullmatch(cell) for row in grid.rows for cell in row)
    return None if ragged or escaped or any('"' in name for name in grid.header) else grid


def _may_be_cut_off(bare: Grid) -> bool:
    """Whether it ends in a cell whose quotation mark opens and never closes."""
    last = bare.rows[-1][-1] if bare.rows else '"'
    return last.startswith('"') and last.count('"') == 1


def _keeps_kinds(quoted: Grid, bare: Grid) -> bool:
    """Whether the columns of numbers, dates or sentiments are still that."""
    for index in range(min(len(quoted.header), len(bare.header))):
        before, after = (headers.column(grid.rows, index) for grid in (quoted, bare))
        if before and all(map(is_value, before)) and not all(map(is_value, after)):
            return False
    return True


def _check_merged(quoted: Grid, bare: Grid) -> None:
    """Lines between two quotation marks may be one text, or rows of their own."""
    if inside := sorted(set(bare.lines) - set(quoted.lines)):
        if len(quoted.header) > 1:
            raise Unclear(
                f"{quoted.name}, line {inside[0] - 1}: a quotation mark either opens a text of "
                "several lines, or is part of a text and those lines are rows.",
                "quotes",
            )
        quoted.note_lines("quotation marks join {} line(s) to the text before", inside)


def _check_spills(source: _Source, grid: Grid, choices: Choices) -> None:
    """A bare comma in a short row's text pushes the rest of it under the next column's name."""
    text = headers.text_column(grid.header, grid.rows[:TOP], choices)
    if text + 1 >= len(grid.header) or plain(grid.header[text + 1]) in choices.names("span"):
        return
    words = [
        at
        for at, row in enumerate(grid.rows)
        if row[text + 1].startswith(" ") and row[text + 1].strip() and not is_value(row[text + 1])
    ]
    others = [row[text + 1] for row in grid.rows[: 10 * TOP] if not row[text + 1].startswith(" ")]
    if not words or not others:
        return
    values = all(is_value(cell) for cell in others if cell)
    if not values and any(" " in cell for cell in others):
        return
    for at in words[:TOP]:
        start, rest = grid.rows[at][text : text + 2]
        if (values or " " in rest.strip()) and source.holds(start + source.separator + rest):
            raise TweetspanError(
                f"{grid.name}, line {grid.lines[at]}: {rest!r:.40} looks like the rest of the "
                f"text, but falls under {grid.header[text + 1]!r:.30}. Put quotation marks "
                "around any text that holds the separator."
            )


def _lines(file: io.TextIOWrapper, name: str, titled: bool) -> Grid:
    """Blank lines between texts are rows, so that output lines up with input."""
    file.seek(0)
    grid = Grid(name, ["text"])
    if titled:
        grid.note(f"took line 1 as the column's name: {next(file, '').strip()!r:.40}.")
    for number, line in enumerate(file, 1 + titled):
        grid.add(number, [line.rstrip("\r\n")])
    while grid.rows and not grid.rows[-1][0].strip():
        del grid.rows[-1], grid.lines[-1]
    return grid
