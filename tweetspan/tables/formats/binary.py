"""xlsx and Parquet. Cells keep their types."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tweetspan.errors import TweetspanError, first_line, unknown
from tweetspan.tables.columns import Choices, as_text, listed
from tweetspan.tables.formats import grid
from tweetspan.tables.formats.grid import Grid


def xlsx(raw: bytes, name: str, choices: Choices, limit: int) -> Grid:
    from openpyxl.utils.escape import unescape

    with _workbook(raw, name, limit) as sheets:
        if choices.sheet and choices.sheet not in sheets:
            raise unknown("sheet", choices.sheet, sheets)
        tops = {
            title: [
                list(map(as_text, row)) for row in sheet.iter_rows(1, grid.TOP, values_only=True)
            ]
            for title, sheet in sheets.items()
        }
        used = [title for title, top in tops.items() if any(map(any, top))]
        likely = [title for title in used if grid.named_header(tops[title], choices)] or used
        if len(likely) > 1 and not choices.sheet:
            raise TweetspanError(
                f"{name} has several sheets: {listed(likely)}. Pick one (--sheet)."
            )
        title = choices.sheet or next(iter(likely), None)
        rows = sheets[title].iter_rows(values_only=True) if title else ()
        records = (
            [unescape(c) if isinstance(c, str) and "_x" in c else c for c in row] for row in rows
        )
        return grid.arrange(enumerate(records, 1), name, "row", choices)


def sheet_names(raw: bytes, name: str, limit: int) -> list[str]:
    with _workbook(raw, name, limit) as sheets:
        return list(sheets)


def parquet(raw: bytes, name: str, limit: int) -> Grid:
    import pyarrow.parquet

    with _damage(name, "Parquet"):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(raw))
        if file.metadata.num_rows > grid.MAX_ROWS:
            raise grid.too_many_rows(name)
        table, size = Grid(name, file.schema_arrow.names, "row"), 0
        for batch in file.iter_batches(1024):
            grid.check_size(size := size + batch.nbytes, limit, name)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                table.add(len(table.rows) + 1, list(row))
    return table


@contextmanager
def _workbook(raw: bytes, name: str, limit: int) -> Iterator[dict[str, Any]]:
    import openpyxl

    with _damage(name, "xlsx"), warnings.catch_warnings(action="ignore"):  # about lost styles
        members = zipfile.ZipFile(io.BytesIO(raw)).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise TweetspanError(f"{name} is a zip, but no xlsx. Unzip it, or save it as xlsx.")
        grid.check_size(sum(member.file_size for member in members), limit, name)
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state them wrongly
        yield {sheet.title: sheet for sheet in book.worksheets}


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
