"""CSV and plain lines, as the first reader took them."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from tweetspan.errors import TweetspanError
from tweetspan.tables.columns import Choices
from tweetspan.tables.formats.grid import MAX_BYTES, Grid
from tweetspan.tables.legacy.headers import TOP, arrange, named_header

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the rarer in prose, the sooner believed


def decode(raw: bytes, name: str) -> io.TextIOWrapper:
    # The first encoding that fits, not the prettiest: tweets in UTF-8 often hold mojibake.
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)
    head = raw[:100_000].decode(encoding, "ignore") if encoding else ""
    if encoding is None or head.count("\0") > max(1, len(head) / 500):  # texts have stray ones
        raise TweetspanError(f"{name} is not text, xlsx or Parquet. Save it as CSV in UTF-8.")
    return io.TextIOWrapper(io.BytesIO(raw), encoding.replace("utf_8", "utf-8-sig"))


def read(file: io.TextIOWrapper, name: str, choices: Choices, maybe_lines: bool) -> Grid:
    csv.field_size_limit(MAX_BYTES)
    head = list(islice(file, 4 * TOP))
    if declared := head and head[0].lower().startswith("sep=") and head[0][4:5].strip("\n"):
        head[0] = "\n"  # Excel's hint
    tops = {s: list(islice(csv.reader(head, delimiter=s), TOP)) for s in declared or _SEPARATORS}
    named = {s: found for s, top in tops.items() if (found := named_header(top, choices))}
    padded, titled = False, False
    if named:
        separator = max(
            named, key=lambda s: (named[s][0], -named[s][1], len(tops[s][named[s][1]]), s == ",")
        )
        header = tops[separator][named[separator][1]]
        # "id, text" pads its cells too. Otherwise a leading space is part of the text.
        padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        titled = named[separator] == (1, 0) and len(header) == 1
        tabular = named[separator][0] > 1 or (separator == "\t" and len(header) > 1)
    else:
        separator = max(tops, key=lambda s: (_regularity(tops[s]), s == ","))
        tabular = separator == "\t" and _regularity(tops[separator])[0] == 1
    file.seek(0)
    if maybe_lines and not tabular and (not named or titled or named[separator][1]):
        return _lines(file, name, titled)

    def records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=padded, strict=True)
        line = 1
        try:
            for record in reader:
                yield line, [] if declared and line == 1 else record
                line = reader.line_num + 1
        except csv.Error:
            raise TweetspanError(
                f"{name}, line {line}: a quotation mark is out of place, or the file is cut off."
            ) from None

    return arrange(records(), name, "line", choices)


def _regularity(top: list[list[str]]) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number, if it is over 1."""
    widths = Counter(len(record) for record in top if record)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return (count / widths.total(), width) if width > 1 else (0, 0)


def _lines(file: io.TextIOWrapper, name: str, titled: bool) -> Grid:
    """Blank lines between texts are rows, so that output lines up with input."""
    grid = Grid(name, ["text"])
    for number, line in islice(enumerate(file, 1), int(titled), None):
        grid.add(number, [line.removesuffix("\n")])
    while grid.rows and not grid.rows[-1][0].strip():
        del grid.rows[-1], grid.lines[-1]
    return grid
