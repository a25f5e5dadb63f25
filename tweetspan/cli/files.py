"""`tweetspan extract` and `tweetspan phrases`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tweetspan.cli import analysing, reading
from tweetspan.cli.analysing import By, DayFirst
from tweetspan.cli.output import DeviceOption, JsonOption, ModelOption, inert, note
from tweetspan.cli.reading import Column, Detect, Encoding, Files, Header, Labels, Quotes, Sheet
from tweetspan.errors import advising, unknown
from tweetspan.types import SENTIMENTS, Sentiment, parse_sentiment

if TYPE_CHECKING:
    from tweetspan.insights.groups import Mask
    from tweetspan.insights.phrases import Sorting
    from tweetspan.insights.results import Results


@advising(reading.UNLABELLED)
def extract(
    files: Files,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx, .parquet or .jsonl file to write.")],
    themes: Annotated[
        str | None, typer.Option(help="Add each row's theme: auto, or a themes file.")
    ] = None,
    per_opinion: Annotated[
        bool, typer.Option("--per-opinion", help="Write a row for each opinion.")
    ] = False,
    text_column: Column = None,
    sentiment_column: Column = None,
    id_column: Column = None,
    labels: Labels = None,
    detect: Detect = False,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
) -> None:
    """Write a file out again, with each row's span, sentiment, opinions and status."""
    from tweetspan import tables
    from tweetspan.insights.output import Output
    from tweetspan.insights.results import Columns
    from tweetspan.insights.themes import assigning
    from tweetspan.tables import exports

    kind = exports.format_of(out)
    exports.check(out, *files, *analysing.themes_file(themes))
    given = analysing.given(themes)
    names = {"text": text_column, "sentiment": sentiment_column, "id": id_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    output = Output(table, per_opinion, with_themes=themes is not None)
    exports.check_fits(kind, output.header(), table.grid.rows)
    results = analysing.results(Columns(table), model, device, embed=output.with_themes)
    of_row = assigning.assign(results, given).names() if output.with_themes else []
    exports.write(out, output.header(), output.rows(results.spans, of_row))
    count = sum(len(own or [own]) for own in results.spans.opinions) if per_opinion else len(table)
    note(f"Wrote {count:,} rows to {out}.")


@advising(reading.UNLABELLED)
def phrases(
    files: Files,
    sentiment: Annotated[str | None, typer.Option(help="Default: negative and positive.")] = None,
    by: By = None,
    top: Annotated[int, typer.Option(min=1, help="How many of each to list.")] = 20,
    order: Annotated[str, typer.Option(help="count, lean, or both.")] = "both",
    text_column: Column = None,
    sentiment_column: Column = None,
    date_column: Column = None,
    day_first: DayFirst = None,
    labels: Labels = None,
    detect: Detect = False,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """List what a file's texts feel, in their words, and what about."""
    from tweetspan import tables
    from tweetspan.insights.phrases import ORDERS
    from tweetspan.insights.results import Columns, Filter

    if order not in ORDERS:
        raise unknown("order", order, ORDERS)
    wanted = [parse_sentiment(sentiment)] if sentiment else [SENTIMENTS[0], SENTIMENTS[2]]
    names = {"text": text_column, "sentiment": sentiment_column, "date": date_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    columns = Columns(table)
    every = columns.select(Filter())
    splits = {column: columns.split(column, every, day_first) for column in by or ()}
    results = analysing.results(columns, model, device, embed=False)

    report = _summary(results, every, wanted, order, top)
    for column, split in splits.items():
        for index, name in enumerate(split.names):
            title, rows = f"{column}: {name}" if len(splits) > 1 else name, split.of_row == index
            report.setdefault("groups", {})[title] = _summary(results, rows, wanted, order, top)
    if as_json:
        print(json.dumps(report))
        return
    for title, summary in {"All rows": report, **report.get("groups", {})}.items():
        counts = ", ".join(f"{count:,} {name}" for name, count in summary["tweets"].items())
        print(f"\n{inert(title)}: {counts}")
        for name in wanted:
            for kind, found in summary[name].items():
                print(f"\n  tweets  lean  {name} {kind}")
                for one in found:
                    print(
                        f"  {one['tweets']:>6,}  {one['lean']:>4.0%}  {inert(one['phrase'])[:70]}"
                    )


def _summary(
    results: "Results",
    rows: "Mask",
    sentiments: list[Sentiment],
    order: "Sorting",
    top: int,
) -> dict[str, Any]:
    return {"tweets": results.totals(rows)} | {
        sentiment: {
            kind: [
                asdict(phrase) for phrase in results.phrases.top(kind, sentiment, rows, order, top)
            ]
            for kind in ("topics", "spans")
        }
        for sentiment in sentiments
    }
