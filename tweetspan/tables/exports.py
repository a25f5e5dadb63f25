"""Write a table as CSV, xlsx, Parquet or JSON Lines. In none can a cell run as a formula."""

import codecs
import csv
import datetime
import io
import json
import math
import re
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from tweetspan.errors import TweetspanError, unknown
from tweetspan.store.atomic import replacing
from tweetspan.tables.columns import as_text, distinct

Rows = Iterable[Sequence[Any]]

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_WIDE = re.compile("(?i)text|opinions|theme|targets|quote|note")  # columns, by name
_SHEET = {"rows": 1_048_575, "columns": 16_384, "UTF-16 units in a cell": 32_767}
_XLSX = {"constant_memory": True, "use_zip64": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}


class Offset(int):
    """A place in another cell's text. In a CSV, that cell's guard may move it."""

    in_csv: int


class Share(float):
    """A workbook shows it as a percentage."""


def offsets(text: str, start: int, end: int, own_cell: bool = True) -> tuple[Offset, Offset]:
    """A span's ends, which hold for the text as each format writes it.

    Words that have a cell of their own may get a guard there, and those in a list never do.
    """
    first, last = Offset(start), Offset(end)
    shift = int(_is_guarded(text))
    shares_guard = own_cell and start == 0 and _is_guarded(text[:end])
    first.in_csv, last.in_csv = 0 if shares_guard else start + shift, end + shift
    return first, last


def storable(text: str) -> str:
    """UTF-8 cannot hold half an emoji. One mark stands in for it, so offsets still hold."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)


def check(out: Path, *sources: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise TweetspanError(f"{out} must name a file in a folder that exists.")
    for source in filter(Path.exists, sources):
        if out.exists() and out.samefile(source):
            raise TweetspanError(f"{out} is the input file. Choose another name for the output.")
        if out.parent.samefile(source):
            raise TweetspanError(f"{out} would become part of the input. Choose another folder.")


def format_of(out: Path) -> str:
    if (kind := out.suffix.lower().removeprefix(".")) not in WRITERS:
        raise unknown("output format", out.suffix, [f".{kind}" for kind in WRITERS])
    return kind


def check_fits(kind: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if kind != "xlsx":
        return
    _check_sheet("rows", len(rows))
    _check_sheet("columns", len(header))
    cells = chain(header, chain.from_iterable(rows))
    _check_sheet("UTF-16 units in a cell", max(_utf16_length(as_text(cell)) for cell in cells))


def _check_sheet(what: str, size: int) -> None:
    if size > _SHEET[what]:
        raise TweetspanError(
            f"xlsx holds {_SHEET[what]:,} {what}, and this table has {size:,}. Use CSV or Parquet."
        )


def _utf16_length(text: str) -> int:
    """As Excel counts: most emoji are two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def write(out: Path, header: Sequence[str], rows: Rows) -> None:
    with writing(out) as file:
        WRITERS[format_of(out)](file, header, rows)


@contextmanager
def writing(out: Path) -> Iterator[IO[bytes]]:
    try:
        with replacing(out) as scratch, scratch.open("wb") as file:
            yield file
    except OSError as error:
        raise TweetspanError(f"Could not write {out}: {error.strerror or error}.") from None


def to_bytes(kind: str, header: Sequence[str], rows: Rows) -> bytes:
    WRITERS[kind](buffer := io.BytesIO(), header, rows)
    return buffer.getvalue()


def _is_guarded(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _as_in_csv(cell: Any) -> Any:
    if isinstance(cell, list):
        return [_as_in_csv(item) for item in cell]
    if isinstance(cell, dict):
        return {key: _as_in_csv(value) for key, value in cell.items()}
    return cell.in_csv if isinstance(cell, Offset) else cell


def _csv(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    def guarded(cell: Any) -> str:
        text = storable(as_text(_as_in_csv(cell)))
        return f"'{text}" if _is_guarded(text) else text

    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))  # Excel needs the mark
    writer.writerow(map(guarded, header))
    writer.writerows(map(guarded, row) for row in rows)


def _xlsx(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    file.write(workbook({"Sheet1": (header, rows)}))


def workbook(sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> bytes:
    """From each sheet's name, header and rows."""
    import xlsxwriter

    # After a failure, xlsxwriter leaves its scratch files open, and they and its zip complain
    # when they are collected. So the zip is built in memory, and the files are closed here.
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(packed, _XLSX | {"tmpdir": scratch})
        styles = book.add_format({"bold": True}), book.add_format({"num_format": "0.0%"})
        try:
            for name, (header, rows) in sheets.items():
                _fill_sheet(book.add_worksheet(name), *styles, header, rows)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            cause: OSError = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # which hold the unfinished zip
            raise cause from None
        finally:
            for sheet in book.worksheets():
                for handle in sheet.row_data_fh, sheet.fh:
                    with suppress(OSError):
                        handle.close()
    return packed.getvalue()


def _fill_sheet(sheet: Any, bold: Any, percent: Any, header: Sequence[str], rows: Rows) -> None:
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(header):
        sheet.set_column(place, place, 45 if _WIDE.search(name) else 16)
    for number, row in enumerate(chain([header], rows)):
        _check_sheet("rows", number)  # which xlsxwriter would drop in silence
        style = [] if number else [bold]
        for place, cell in enumerate(row):
            if isinstance(cell, Share):
                sheet.write_number(number, place, cell, percent)
            elif _is_exact_in_excel(cell):
                sheet.write(number, place, cell)
            elif text := storable(as_text(cell)):
                _check_sheet("UTF-16 units in a cell", _utf16_length(text))
                if text.startswith("<r>") and text.endswith("</r>"):  # else taken for markup
                    sheet.write_rich_string(number, place, *text.partition("r"), *style)
                else:
                    sheet.write_string(number, place, text, *style)


def _is_exact_in_excel(cell: Any) -> bool:
    if isinstance(cell, int | float):
        return abs(cell) < 1e15  # beyond 15 digits, Excel would round an id
    return isinstance(cell, datetime.date) and not getattr(cell, "tzinfo", None)


def _parquet(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    import pyarrow.parquet

    def column(cells: Sequence[Any]) -> Any:
        kinds = set(map(type, cells)) - {type(None)}
        if (len(kinds) == 1 and dict not in kinds) or kinds == {int, float}:
            with suppress(OverflowError, ValueError, TypeError):  # what Arrow cannot hold is text
                return pyarrow.array(cells)
        return pyarrow.array([c if c is None else storable(as_text(c)) for c in cells], "string")

    arrays = [column(cells) for cells in zip(*rows, strict=True)]
    names = distinct([storable(name) for name in header])
    pyarrow.parquet.write_table(pyarrow.table(arrays, names), file)


def _json_lines(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    names, encode = distinct(header), json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    for row in rows:
        cells = (None if isinstance(c, float) and not math.isfinite(c) else c for c in row)
        line = encode(dict(zip(names, cells, strict=True))).translate(_LINE_BREAKS)
        file.write(line.encode("utf-8", "backslashreplace") + b"\n")  # which is JSON's escape too


_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to `splitlines`
WRITERS: dict[str, Callable[[IO[bytes], Sequence[str], Rows], None]] = {
    "xlsx": _xlsx,
    "csv": _csv,
    "parquet": _parquet,
    "jsonl": _json_lines,
}
