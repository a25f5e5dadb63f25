"""`tweetspan extract` and `tweetspan phrases`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tweetspan.cli import reading
from tweetspan.cli.output import DeviceOption, JsonOption, ModelOption, counting, inert, note
from tweetspan.cli.reading import Column, Detect, Encoding, Files, Header, Labels, Quotes, Sheet
from tweetspan.errors import advising, unknown
from tweetspan.types import SENTIMENTS, Sentiment, parse_sentiment

if TYPE_CHECKING:
    from tweetspan.insights.extraction import Spans
    from tweetspan.insights.phrases import Mask, PhraseIndex, Sorting
    from tweetspan.tables import Table


@advising(reading.UNLABELLED)
def extract(
    files: Files,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx, .parquet or .jsonl file to write.")],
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
    from tweetspan.tables import exports

    kind = exports.format_of(out)
    exports.check(out, *files)
    names = {"text": text_column, "sentiment": sentiment_column, "id": id_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    output = Output(table, per_opinion)
    exports.check_fits(kind, output.header(), table.grid.rows)
    spans = _spans(table, model, device)
    exports.write(out, output.header(), output.rows(spans))
    note(f"Wrote {len(table):,} rows to {out}.")


@advising(reading.UNLABELLED)
def phrases(
    files: Files,
    sentiment: Annotated[str | None, typer.Option(help="Default: negative and positive.")] = None,
    by: Annotated[
        str | None, typer.Option(help="A column to split by. Dates split in time.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many of each to list.")] = 20,
    order: Annotated[str, typer.Option(help="count, lean, or both.")] = "both",
    text_column: Column = None,
    sentiment_column: Column = None,
    date_column: Column = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
    ] = None,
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
    from tweetspan.insights import groups
    from tweetspan.insights.phrases import ORDERS, PhraseIndex

    if order not in ORDERS:
        raise unknown("order", order, ORDERS)
    wanted = [parse_sentiment(sentiment)] if sentiment else [SENTIMENTS[0], SENTIMENTS[2]]
    names = {"text": text_column, "sentiment": sentiment_column, "date": date_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    split = groups.by_column(table, table.index(by), day_first) if by else None
    corpus = PhraseIndex.of(table.column("text"), _spans(table, model, device))

    report = _summary(corpus, None, wanted, order, top)
    if split:
        report["groups"] = {
            name: _summary(corpus, split.of_row == index, wanted, order, top)
            for index, name in enumerate(split.names)
        }
    if as_json:
        print(json.dumps(report))
        return
    for title, summary in {"All rows": report, **report.get("groups", {})}.items():
        counts = ", ".join(f"{count:,} {name}" for name, count in summary["tweets"].items())
        print(f"\n{inert(title)}: {counts} (copies count once)")
        for name in wanted:
            for kind, found in summary[name].items():
                print(f"\n  tweets  lean  {name} {kind}")
                for one in found:
                    print(
                        f"  {one['tweets']:>6,}  {one['lean']:>4.0%}  {inert(one['phrase'])[:70]}"
                    )


def _summary(
    corpus: "PhraseIndex",
    rows: "Mask | None",
    sentiments: list[Sentiment],
    order: "Sorting",
    top: int,
) -> dict[str, Any]:
    return {"tweets": corpus.totals(rows)} | {
        sentiment: {
            kind: [asdict(phrase) for phrase in corpus.top(kind, sentiment, rows, order, top)]
            for kind in ("topics", "spans")
        }
        for sentiment in sentiments
    }


def _spans(table: "Table", model: str, device: str) -> "Spans":
    from tweetspan import pipeline
    from tweetspan.insights import extraction

    texts, labels = extraction.questions(table)
    reading.show(table, ("text", "id", "sentiment", "date"))
    if None in labels:
        note(f"Detecting the sentiment of {labels.count(None):,} row(s) that have none.")
    loaded = pipeline.load(model, device)
    with counting(len(table)) as advance:
        spans = extraction.fill(
            extraction.Spans.waiting(len(table)), loaded, texts, labels, advance
        )
    note(f"Rows: {spans.summary()}.")
    return spans
