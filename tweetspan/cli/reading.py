"""The options of every command that reads a table, and what such a command says about it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from tweetspan.cli.output import note
from tweetspan.errors import Question

if TYPE_CHECKING:
    from tweetspan.tables import Table
    from tweetspan.tables.columns import Choices, Role

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, xlsx, JSON, Parquet or lines; a zip or a folder; or - for standard input.",
    ),
]
Column = Annotated[str | None, typer.Option(help="Default: found by its name or content.")]
Labels = Annotated[
    str | None,
    typer.Option(
        help="What labels mean: stars, sentiment140, sign, or as in 0=negative,1=positive."
    ),
]
Detect = Annotated[bool, typer.Option("--detect", help="Ignore the file's own sentiment.")]
Header = Annotated[bool | None, typer.Option(help="Whether the first row holds column names.")]
Sheet = Annotated[
    str | None, typer.Option(help="An xlsx's sheet, a zip's file or a JSON file's list.")
]
Encoding = Annotated[
    str | None, typer.Option(help="Such as cp1251. Default: UTF-8, UTF-16 or Windows-1252.")
]
Quotes = Annotated[
    bool | None, typer.Option(help="Whether quotation marks enclose cells, or are part of texts.")
]

_LABELS = "Say what they mean (--labels 0=negative,1=positive, or stars or sentiment140 or sign)"
# For `errors.advising`: in a command that needs labels, and in one that can detect them.
LABELLED: dict[Question, str] = {
    "encoding": "Name it with --encoding, such as cp1251; --encoding utf-8 replaces bad bytes.",
    "sheet": "Pick one with --sheet.",
    "header": "Say so with --header or --no-header.",
    "quotes": "Pass --no-quotes if quotation marks are part of the texts, or else --quotes.",
    "text": "Choose one with --text-column.",
    "span": "Choose the labelled spans with --span-column.",
    "labels": f"{_LABELS}.",
    "dates": "Say which with --day-first or --month-first.",
}
UNLABELLED: dict[Question, str] = {
    **LABELLED,
    "labels": f"{_LABELS}, or have the sentiment detected (--detect).",
}


def choices(
    header: bool | None,
    sheet: str | None,
    encoding: str | None,
    quotes: bool | None,
    labels: str | None,
    detect: bool = False,
    **names: str | None,
) -> "Choices":
    """`names` are the column options, by role: `text=text_column` and so on."""
    from tweetspan.tables import columns

    chosen = {cast("Role", role): name for role, name in names.items() if name is not None}
    if detect:
        chosen["sentiment"] = ""
    return columns.Choices(
        columns=dict(chosen),
        header=header,
        sheet=sheet,
        encoding=encoding,
        quotes=quotes,
        labels=columns.parse_labels(labels) if labels else {},
    )


def show(table: "Table", roles: Iterable["Role"], notes: Iterable[str] | None = None) -> None:
    """The encoding and the columns, and then what was skipped or changed."""
    note(table.roles(roles))
    for message in table.grid.notes if notes is None else notes:
        note(message)
