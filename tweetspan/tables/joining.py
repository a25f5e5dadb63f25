"""Several files as one table."""

from collections.abc import Sequence

from tweetspan.errors import TweetspanError
from tweetspan.tables.columns import NAMES, distinct, plain
from tweetspan.tables.formats.grid import Grid
from tweetspan.tables.table import Table

SOURCE = "source_file"


def join(tables: Sequence[Table], name: str) -> Table:
    """Columns are matched by their role, or else by name. A last column names each row's file."""
    keys = [_keys(table) for table in tables]
    names: dict[str, str] = {}
    for table, own in zip(tables, keys, strict=True):
        for key, column in zip(own, table.grid.header, strict=True):
            names.setdefault(key, column)
    places = {key: place for place, key in enumerate(names)}
    first = tables[0]
    grid = Grid(name, distinct([*names.values(), SOURCE]), first.grid.unit)
    grid.check_shape(sum(map(len, tables)), sum(len(t) * len(t.grid.header) for t in tables))
    for table, own in zip(tables, keys, strict=True):
        if table.grid.labels != first.grid.labels:
            raise TweetspanError(
                f"{first.name} and {table.name} have different kinds of labels. Read them apart."
            )
        for line, cells in zip(table.grid.lines, table.grid.rows, strict=True):
            row = [*[None] * len(names), table.name]
            for key, cell in zip(own, cells, strict=True):
                row[places[key]] = cell
            grid.add(line, row)
        grid.files += [table.name] * len(table)
        grid.notes += table.grid.notes
    grid.labels = first.grid.labels
    grid.encoding = " and ".join(sorted({table.grid.encoding for table in tables} - {""}))
    grid.note(f"joined {len(tables):,} files, which the column {grid.header[-1]!r} names.")
    roles = {role: grid.header[places[role]] if role in places else "" for role in NAMES}
    return Table(grid, first.choices.model_copy(update={"columns": roles}))


def _keys(table: Table) -> list[str]:
    table.column("text")  # a file that has none must not pass as empty rows
    keys = distinct([f"name {plain(name)}" for name in table.grid.header])
    for role in NAMES:
        if (index := table.role(role)) is not None:
            keys[index] = role
    return keys
