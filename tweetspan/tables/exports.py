"""Write a table as CSV, xlsx, Parquet or JSON Lines. In none can a cell run as a formula."""

import csv
import datetime
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from tweetspan.errors import TweetspanError, unknown
from tweetspan.store.atomic import replacing
from tweetspan.tables.columns import as_text

Rows = Iterable[Sequence[Any]]

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_SHEET = 1_048_575, 16_384, 32_767  # Excel's rows under a header, columns, and characters a cell


def storable(text: str) -> str:
    """UTF-8 cannot hold half an emoji. One mark stands in for it, so offsets still hold."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)


def check(out: Path, source: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise TweetspanError(f"{out} must name a file in a folder that exists.")
    if out.exists() and out.samefile(source):
        raise TweetspanError(f"{out} is the input file. Choose another name for the output.")


def format_of(out: Path) -> str:
    if (kind := out.suffix.lower().removeprefix(".")) not in WRITERS:
        raise unknown("output format", out.suffix, [f".{kind}" for kind in WRITERS])
    return kind


def check_fits(kind: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if kind != "xlsx":
        return
    longest = max(len(as_text(cell)) for row in rows for cell in row)
    sizes = len(rows), len(header), longest
    names = "rows", "columns", "characters in a cell"
    for size, most, name in zip(sizes, _SHEET, names, strict=True):
        if size > most:
            raise TweetspanError(
                f"xlsx holds {most:,} {name}, and this table has {size:,}. Use CSV or Parquet."
            )


def write(out: Path, header: Sequence[str], rows: Rows) -> None:
    with replacing(out) as scratch, scratch.open("wb") as file:
        WRITERS[format_of(out)](file, header, rows)


def to_bytes(kind: str, header: Sequence[str], rows: Rows) -> bytes:
    WRITERS[kind](buffer := io.BytesIO(), header, rows)
    return buffer.getvalue()


def distinct(header: Sequence[str]) -> list[str]:
    """A repeated name gets a number."""
    names: dict[str, None] = {}
    for name in header:
        options = (f"{name} ({number})" if number > 1 else name for number in range(1, 20_000))
        names[next(option for option in options if option not in names)] = None
    return list(names)


def _csv(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    def guarded(cell: Any) -> str:
        text = storable(as_text(cell))
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the mark
    writer = csv.writer(text)
    writer.writerow(map(guarded, header))
    writer.writerows(map(guarded, row) for row in rows)
    text.detach()


def _xlsx(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(file, options | {"use_zip64": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(header):
            sheet.set_column(place, place, 45 if "text" in name.lower() else 16)
            sheet.write_string(0, place, storable(name), book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            for place, cell in enumerate(row):
                if _is_exact_in_excel(cell):
                    sheet.write(number, place, cell)
                elif text := storable(as_text(cell)):
                    if text.startswith("<r>") and text.endswith("</r>"):  # else taken for markup
                        sheet.write_rich_string(number, place, *text.partition("r"))
                    else:
                        sheet.write_string(number, place, text)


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
