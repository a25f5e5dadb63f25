"""The reader of tweetspan 0.5 and earlier, for the files that it stored. Never change what it does.

Stored spans are matched to rows by position, and notes by text, so those files must keep the rows
that they had, misreadings included.
"""

from pathlib import Path

from tweetspan.errors import TweetspanError
from tweetspan.tables.columns import Choices, plain
from tweetspan.tables.formats import binary
from tweetspan.tables.formats.grid import MAX_BYTES, Grid
from tweetspan.tables.legacy import delimited, headers, records


def read(raw: bytes, name: str, choices: Choices) -> Grid:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if raw.startswith(b"PK\x03\x04"):
        return _xlsx(raw, name, choices)
    if raw.startswith(b"PAR1"):
        return binary.parquet(raw, name, MAX_BYTES, flatten=False)
    file = delimited.decode(raw, name)
    is_json = records.START.match(file.read(1000)) or suffix in (".json", ".jsonl", ".js")
    file.seek(0)
    if is_json:
        return records.read(file.read(), name)
    return delimited.read(file, name, choices, maybe_lines=suffix in (".txt", ""))


def with_columns(choices: Choices, grid: Grid) -> Choices:
    """The choices, and the columns that were found by their names."""
    own = {plain(name): name for name in grid.header if name not in choices.columns.values()}
    named = {
        role: next((own[name] for name in names if name in own), None)
        for role, names in headers.NAMES.items()
    }
    return choices.model_copy(update={"columns": named | choices.columns})


def _xlsx(raw: bytes, name: str, choices: Choices) -> Grid:
    with binary.workbook(raw, name, MAX_BYTES) as sheets:
        tops = binary.tops(sheets, headers.TOP)
        likely = [title for title, top in tops.items() if headers.named_header(top, choices)]
        title = choices.sheet or next(iter(likely or tops), "")
        if title not in sheets:
            raise TweetspanError(f"{name} is empty.")
        return headers.arrange(binary.rows(sheets[title]), name, "row", choices)
