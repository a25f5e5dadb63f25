"""What the commands that analyse a user's file share: options, and the model's pass over it."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tweetspan.cli import reading
from tweetspan.cli.output import counting, note
from tweetspan.errors import TweetspanError

if TYPE_CHECKING:
    from tweetspan.insights.results import Columns, Results
    from tweetspan.insights.themes.records import Theme

By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column to split by; repeatable. Dates split in time."),
]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
]
ThemesOption = Annotated[str, typer.Option("--themes", help="auto to find them, or a themes file.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only such rows; repeatable."),
]
Day = Annotated[
    datetime.datetime | None,
    typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="That day included."),
]
Distinct = Annotated[bool, typer.Option("--distinct", help="Leave out retweets and repeats.")]


def themes_file(option: str | None) -> list[Path]:
    return [] if option is None or option == "auto" else [Path(option)]


def given(option: str | None) -> "list[Theme]":
    from tweetspan.insights.themes import file

    return [theme for path in themes_file(option) for theme in file.read(path)]


def kept_values(columns: "Columns", where: list[str] | None) -> dict[str, list[str]]:
    """By column. A value may be written in any case."""
    from tweetspan.tables.columns import listed

    kept: dict[str, list[str]] = {}
    for condition in where or ():
        name, equals, value = (part.strip() for part in condition.partition("="))
        if not equals:
            raise TweetspanError(f"Write --where as COLUMN=VALUE, not {condition!r:.60}.")
        column = columns.table.grid.header[columns.table.index(name)]
        values, sought = columns.values(column).names, (value or "(blank)").casefold()
        if not (found := [one for one in values if one.casefold() == sought]):
            raise TweetspanError(f"No row's {column} is {value!r:.40}. It has: {listed(values)}.")
        kept.setdefault(column, []).extend(found)
    return kept


def results(columns: "Columns", model: str, device: str, embed: bool) -> "Results":
    from tweetspan import pipeline
    from tweetspan.insights import extraction
    from tweetspan.insights.embeddings import Embeddings
    from tweetspan.insights.results import Results

    texts, labels = extraction.questions(columns.table)
    reading.show(columns.table, ("text", "id", "sentiment", "date"))
    if None in labels:
        note(f"Detecting the sentiment of {labels.count(None):,} row(s) that have none.")
    loaded, spans = pipeline.load(model, device), extraction.Spans.waiting(len(texts))
    if not loaded.finds_opinions:
        note(f"The model {loaded.name} does not find opinions, so each row gets only its span.")
    embeddings = Embeddings.waiting(len(texts) if embed else 0)
    with counting(len(texts)) as advance:
        extraction.fill(spans, loaded, texts, labels, advance, embeddings if embed else None)
    note(f"Rows: {spans.summary()}.")
    return Results(columns, spans, embeddings, loaded.name)
