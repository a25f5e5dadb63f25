"""The one reader of users' files. A text stays the text that was written: "NA" is a word.

No row is dropped, merged or altered without a line in `Table.grid.notes`.
"""

from collections.abc import Sequence
from pathlib import Path

from tweetspan.errors import TweetspanError, Unclear, unknown
from tweetspan.tables import containers, joining, kept, legacy
from tweetspan.tables.columns import Choices, listed
from tweetspan.tables.containers import Member, content
from tweetspan.tables.formats import binary, decoding, delimited, records
from tweetspan.tables.formats.grid import MAX_BYTES, Grid, check_rows, check_size
from tweetspan.tables.table import Label, Table

__all__ = ["ALL", "MAX_UPLOAD", "Label", "Table", "content", "parse", "parse_legacy", "read"]

MAX_UPLOAD = 200 << 20
ALL = "all"  # as a zip's sheet: every table in it
_JSON = (".json", ".jsonl", ".ndjson", ".js")


def read(source: Path | Sequence[Path], choices: Choices | None = None) -> Table:
    """A file, a folder, - for standard input, or several of those as one table."""
    paths = [source] if isinstance(source, Path) else list(dict.fromkeys(source))
    choices = choices or Choices()
    if len(paths) == 1 and not paths[0].is_dir():
        return _file(paths[0], choices)
    members, notes = [], []
    for path in paths:
        if path.is_dir():
            found = containers.visible(containers.in_folder(path))
            members += (tables := containers.tables_among(found, str(path)))
            notes += _passed_over(found, tables, str(path))
        else:
            members.append(containers.on_disk(path, str(path)))
    name = containers.name_of(paths[0])
    if len(paths) > 1:
        name += f" and {len(paths) - 1:,} more"
    table = _together(members, name, choices, MAX_BYTES)
    table.grid.notes += notes
    return table


def parse(raw: bytes, name: str, choices: Choices | None = None, limit: int = MAX_BYTES) -> Table:
    """The content decides the format. Only plain lines need their name, .txt, to be told apart."""
    choices, raw = choices or Choices(), containers.gunzipped(raw, name, limit)
    if found := containers.visible(containers.members(raw, name)):
        return _zipped(found, name, choices, limit)
    return Table(_grid(raw, name, choices, limit), choices)


def parse_legacy(raw: bytes, name: str, choices: Choices) -> Table:
    """A file that tweetspan 0.5 or earlier stored, in the rows that it had then."""
    grid = legacy.read(containers.gunzipped(raw, name, MAX_BYTES), name, choices)
    return Table(grid, legacy.with_columns(choices, grid))


def _file(path: Path, choices: Choices) -> Table:
    """A kept file is read as it was when it was kept, unless the user now says otherwise."""
    raw, name = content(path), containers.name_of(path)
    if not choices.model_dump(exclude_defaults=True):
        if reading := kept.reading(path):
            return parse(raw, reading.name, reading.choices)
        if kept.is_legacy(path):
            return parse_legacy(raw, name, choices)
    return parse(raw, name, choices)


def _zipped(found: list[Member], name: str, choices: Choices, limit: int) -> Table:
    tables = containers.tables_among(found, name)
    answers = []
    if len(tables) > 1 and not containers.is_archived(tables[0]):
        names = [member.name for member in tables]
        answers = [*names, ALL]
        if not choices.sheet:
            cause = f"{name} holds several tables: {listed(names)}, or {ALL!r} as one."
            raise Unclear(cause, "sheet", answers)
        if choices.sheet not in answers:
            raise unknown("table", choices.sheet, answers)
        tables = [member for member in tables if choices.sheet in (member.name, ALL)]
    inner = choices
    if choices.sheet in (ALL, tables[0].name):
        inner = choices.model_copy(update={"sheet": None})
    table = _together(tables, name, inner, limit)
    table.grid.notes += _passed_over(found, tables, name)
    if answers:
        table.grid.sheet, table.grid.sheets = choices.sheet, answers
    return table


def _together(members: list[Member], name: str, choices: Choices, limit: int) -> Table:
    """The limits hold for all of them together, unpacked."""
    check_size(sum(member.size for member in members), limit, name)
    tables, archived, size, rows = [], [], 0, 0
    for member in members:
        raw = containers.gunzipped(member.read(), member.name, limit)
        check_size(size := size + binary.unpacked_size(raw, member.name), limit, name)
        if containers.is_archived(member):  # one of these files completes the posts of another
            archived.append(decoding.decode(raw, member.name, choices.encoding).read())
            continue
        if containers.members(raw, member.name):
            raise TweetspanError(f"{member.name} is a zip among other files. Unzip it first.")
        tables.append(Table(_grid(raw, member.name, choices, limit), choices))
        check_rows(rows := rows + len(tables[-1]), name)
    if archived:
        tables.append(Table(records.read("\n".join(archived), name, choices), choices))
    return tables[0] if len(tables) == 1 else joining.join(tables, name)


def _passed_over(found: Sequence[Member], tables: Sequence[Member], name: str) -> list[str]:
    used = {member.name for member in tables}
    others = [member.name for member in found if member.name not in used]
    return [f"{name}: passed over {listed(others[:3])} ({len(others):,} in all)."] if others else []


def _grid(raw: bytes, name: str, choices: Choices, limit: int) -> Grid:
    if not raw:
        raise TweetspanError(f"{name} is empty.")
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise TweetspanError(
            f"{name} is an old Excel file, or has a password. Save it as plain xlsx or CSV."
        )
    if raw.startswith(b"PK\x03\x04"):
        grid = binary.xlsx(raw, name, choices, limit)
    elif raw.startswith(b"PAR1"):
        grid = binary.parquet(raw, name, limit)
    else:
        file, suffix = decoding.decode(raw, name, choices.encoding), containers.suffix(name)
        is_json = records.START.match(file.read(1000)) or suffix in _JSON
        file.seek(0)
        if is_json:
            grid = records.read(file.read(), name, choices)
        else:
            grid = delimited.read(file, name, choices, maybe_lines=suffix in (".txt", ""))
        grid.encoding = decoding.title(file.encoding)
        if choices.encoding and (line := decoding.first_fault(raw, file.encoding)):
            grid.note(f"bytes that are not {grid.encoding} became \ufffd, first on line {line}.")
    if not grid.rows:
        raise TweetspanError(f"{name} has no rows.")
    return grid
