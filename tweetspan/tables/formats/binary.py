"""xlsx and Parquet. Cells keep their types."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tweetspan.errors import TweetspanError, Unclear, first_line, unknown
from tweetspan.tables.columns import Choices, as_text, is_prose, listed, plain
from tweetspan.tables.formats import grid, headers, layout
from tweetspan.tables.formats.grid import Grid


def xlsx(raw: bytes, name: str, choices: Choices, limit: int) -> Grid:
    with workbook(raw, name, limit) as sheets:
        if choices.sheet and choices.sheet not in sheets:
            raise unknown("sheet", choices.sheet, sheets)
        used = tops(sheets, headers.TOP)
        if not used:
            raise TweetspanError(f"{name} is empty.")
        title = choices.sheet or _sheet_with_texts(used, name, choices)
        try:
            table = layout.arrange(rows(sheets[title]), name, "row", choices)
        except Unclear as error:  # another sheet may be the answer
            raise Unclear(error.cause, error.question, list(used)) from None
    table.sheet, table.sheets = title, list(used)
    if len(used) > 1:
        table.note(f"read the sheet {title!r}, of {listed(table.sheets)}.")
    return table


def parquet(raw: bytes, name: str, limit: int, flatten: bool = True) -> Grid:
    """With `flatten`, the fields of a struct become dotted columns."""
    import pyarrow.parquet

    def flat(part: Any) -> Any:
        while flatten and any(pyarrow.types.is_struct(kind) for kind in part.schema.types):
            part = part.flatten()
        return part

    with _damage(name, "Parquet"):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(raw))
        grid.check_rows(file.metadata.num_rows, name)
        table, size = Grid(name, flat(file.schema_arrow.empty_table()).column_names, "row"), 0
        for batch in file.iter_batches(1024):
            grid.check_size(size := size + batch.nbytes, limit, name)
            columns = flat(pyarrow.Table.from_batches([batch])).columns
            for row in zip(*(column.to_pylist() for column in columns), strict=True):
                table.add(len(table.rows) + 1, list(row))
    if flatten:
        table.square(None)
    return table


def unpacked_size(raw: bytes, name: str) -> int:
    """As the file itself states it."""
    if raw.startswith(b"PK\x03\x04"):
        with _damage(name, "xlsx"):
            return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(raw)).infolist())
    if raw.startswith(b"PAR1"):
        import pyarrow.parquet

        with _damage(name, "Parquet"):
            about = pyarrow.parquet.read_metadata(io.BytesIO(raw))
            return sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    return len(raw)


@contextmanager
def workbook(raw: bytes, name: str, limit: int) -> Iterator[dict[str, Any]]:
    import openpyxl

    grid.check_size(unpacked_size(raw, name), limit, name)
    with _damage(name, "xlsx"), warnings.catch_warnings(action="ignore"):  # about lost styles
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state them wrongly
        yield {sheet.title: sheet for sheet in book.worksheets}


def tops(sheets: dict[str, Any], count: int) -> dict[str, list[list[str]]]:
    """The first rows of each sheet that has anything in them."""
    found = {
        title: [list(map(as_text, row)) for row in sheet.iter_rows(1, count, values_only=True)]
        for title, sheet in sheets.items()
    }
    return {title: top for title, top in found.items() if any(map(any, top))}


def rows(sheet: Any) -> Iterator[layout.Record]:
    from openpyxl.utils.escape import unescape

    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [unescape(c) if isinstance(c, str) and "_x" in c else c for c in row]


def _sheet_with_texts(used: dict[str, list[list[str]]], name: str, choices: Choices) -> str:
    """A cover sheet may have prose, or a header, but has no header over a column of texts."""

    def evidence(top: list[list[str]]) -> int:
        if not (header := headers.evident(top, choices)):
            return 0
        names, body = top[header.row], top[header.row + 1 :]
        named = not choices.names("text").isdisjoint(map(plain, names))
        texts = headers.column(body, headers.text_column(names, body, choices))
        if named and texts:
            return 3 if header.width > 1 else 2
        return 2 if is_prose(texts) else 1

    scores = {title: evidence(top) for title, top in used.items()}
    likely = [title for title, score in scores.items() if score == max(scores.values())]
    if len(likely) > 1:
        raise Unclear(f"{name} has several sheets: {listed(likely)}.", "sheet", list(used))
    return likely[0]


@contextmanager
def _damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (TweetspanError, MemoryError):
        raise
    except Exception as error:  # each library has a dozen kinds for a damaged file
        raise TweetspanError(
            f"{name} is a damaged or cut-off {kind} file: {first_line(error)}"
        ) from None
