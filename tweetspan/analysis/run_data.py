"""Find the rows that a run trained on among the labelled sets. Its predictions hold no text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.store import runs
from tweetspan.tables import datasets, exports, labelled, posts
from tweetspan.tables.columns import Choices, Role, parse_labels
from tweetspan.training.data import digest


def kept_set(run: Path, arguments: Sequence[str]) -> str:
    """The name of the set that has exactly its rows. Its data file is copied if none has."""
    record = runs.Run.read(run / runs.RUN)
    if record.recipe.adapt:
        return _adapted_set(run, arguments)
    wanted, sets = record.hashes["data"], datasets.span_sets()
    file = _options(arguments).get("data", "")
    for name in sorted(sets, key=lambda name: sets[name].resolve() != Path(file)):
        with suppress(TweetspanError, OSError):
            if digest(labelled.read(sets[name]).tweets) == wanted:
                return name
    if not file or not Path(file).exists():
        fate = f"{file} has been moved or removed" if file else "its data is not on this machine"
    elif digest((rows := labelled.read(Path(file), choices(arguments))).tweets) != wanted:
        fate = f"{file} has changed since it was trained"
    else:
        return _keep(Path(file), rows.table)
    raise TweetspanError(
        f"{run.name} cannot be analysed: {fate}. Add the file that it trained on to your sets, "
        "on the Data page, and try again."
    )


def needs(run: Path, rows: labelled.Labelled) -> bool:
    """Whether a run trained on these rows, or reports on them."""
    with suppress(TweetspanError):
        return digest(rows.tweets) in runs.Run.read(run / runs.RUN).hashes.values()
    return False


def choices(arguments: Sequence[str]) -> Choices:
    """The inverse of `Choices.options`."""
    given = _options(arguments)

    def flag(name: str) -> bool | None:
        return name in given if {name, f"no-{name}"} & given.keys() else None

    return Choices(
        columns={r: given[f"{r}-column"] for r in get_args(Role) if f"{r}-column" in given},
        header=flag("header"),
        sheet=given.get("sheet"),
        encoding=given.get("encoding"),
        quotes=flag("quotes"),
        labels=parse_labels(given["labels"]) if "labels" in given else {},
    )


def _options(arguments: Sequence[str]) -> dict[str, str]:
    pairs = (one[2:].partition("=") for one in arguments if one.startswith("--"))
    return {name: value for name, _, value in pairs}


def _adapted_set(run: Path, arguments: Sequence[str]) -> str:
    """Its validation file, or else its data. It is a set of sentiments unless every row has a span.

    The file need not be as it was: the pages leave out whichever rows the model trained on.
    """
    options = _options(arguments)
    if not (file := Path(options.get("valid") or options.get("data") or datasets.SAMPLE)).exists():
        raise TweetspanError(f"{run.name} cannot be analysed: {file} has been moved or removed.")
    table = tables.read(file, choices(arguments))
    if not all(post.span for post in posts.of(table).posts):
        columns = table.choices.columns | {"span": ""}
        table = replace(table, choices=table.choices.model_copy(update={"columns": columns}))
    return _keep(file, table)


def _keep(path: Path, table: tables.Table) -> str:
    if path.is_dir():  # its files, as the one table that they were read as
        joined = exports.to_bytes("jsonl", table.grid.header, table.grid.rows)
        choices = Choices(columns=table.choices.columns, labels=table.choices.labels)
        return datasets.keep(joined, f"{path.name}.jsonl", choices)
    return datasets.keep(tables.content(path), path.name, table.choices)
