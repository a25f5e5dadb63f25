"""`tweetspan predict`, `submit` and `evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import tweetspan
from tweetspan.cli import reading
from tweetspan.cli.output import (
    AnswerOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    SentimentOption,
    TextArgument,
    ThoroughOption,
    counting,
    inert,
    note,
    read_text,
)
from tweetspan.cli.reading import Column, Detect, Encoding, Files, Header, Labels, Quotes, Sheet
from tweetspan.errors import advising
from tweetspan.types import NOT_ENGLISH, SENTIMENTS, Answer

if TYPE_CHECKING:
    from tweetspan.evaluation import Evaluation

_ROWS = 1024  # between updates of the progress bar


def predict(
    text: TextArgument,
    sentiment: SentimentOption = None,
    answer: AnswerOption = "words",
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
    thorough: ThoroughOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find the words that carry one tweet's sentiment."""
    [prediction] = tweetspan.load(model, device, thorough=thorough).predict(
        [read_text(text)], [sentiment], answer=cast(Answer, answer)
    )
    if as_json:
        print(json.dumps(prediction.to_dict()))
    elif prediction.status == "empty":
        note("The text is empty, so it has no span.")
    elif prediction.status == "not English":
        note(NOT_ENGLISH)
    else:
        chance = prediction.sentiment_probabilities.get(prediction.sentiment)
        print(f"span        {inert(prediction.selected_text)}")
        print(
            f"sentiment   {prediction.sentiment}" + (f" (detected, {chance:.0%})" if chance else "")
        )
        print(f"confidence  {prediction.confidence:.2f}")
        print(f"characters  {prediction.start} to {prediction.end}")
        for index, candidate in enumerate(prediction.candidates[1:]):
            print(f"{'' if index else 'or else':<12}{inert(candidate.selected_text)}")


@advising(reading.UNLABELLED)
def submit(
    files: Files,
    out: Annotated[Path, typer.Option(help="The CSV to write.")],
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
    thorough: ThoroughOption = False,
) -> None:
    """Write a Kaggle submission: one row for every id, with the competition's shifted spans."""
    from tweetspan import tables
    from tweetspan.tables import exports, submissions

    exports.check(out, *files)
    names = {"text": text_column, "sentiment": sentiment_column, "id": id_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, detect, **names)
    table = tables.read(files, choices)
    ids, asked = submissions.ids(table), table.questions()
    reading.show(table, ("text", "id", "sentiment"))
    loaded, spans = tweetspan.load(model, device, thorough=thorough), []
    if unlabelled := sum(sentiment is None and bool(text.strip()) for text, sentiment in asked):
        note(f"Detecting the sentiment of {unlabelled:,} row(s) that have none.")
    with counting(len(asked)) as advance:
        for at in range(0, len(asked), _ROWS):
            texts, sentiments = zip(*asked[at : at + _ROWS], strict=True)
            found = loaded.predict(texts, sentiments, answer="kaggle", any_language=True)
            spans += [p.selected_text for p in found]
            advance(len(spans))
    submissions.write(out, ids, spans)
    note(f"Wrote {len(ids):,} rows to {out}.")


@advising(reading.LABELLED)
def evaluate(
    files: Files,
    text_column: Column = None,
    span_column: Column = None,
    sentiment_column: Column = None,
    id_column: Column = None,
    labels: Labels = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
    thorough: ThoroughOption = False,
    as_json: JsonOption = False,
) -> None:
    """Score a model on labelled tweets. Rows that it trained on stay out of the headline."""
    from tweetspan import evaluation, tables
    from tweetspan.tables import labelled

    names = {"text": text_column, "span": span_column, "sentiment": sentiment_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, False, id=id_column, **names)
    rows = labelled.of(tables.read(files, choices))
    reading.show(rows.table, ("text", "span", "sentiment", "id"), rows.notes())
    loaded = tweetspan.load(model, device, thorough=thorough)
    with counting(len(rows.tweets)) as advance:
        result = evaluation.evaluate(loaded, rows.tweets, advance)
    print(json.dumps(asdict(result)) if as_json else _report(result))


def _report(result: "Evaluation") -> str:
    lines = [f"{result.model}: no score, because the model trained on every row."]
    if result.jaccard is not None:
        lines = [
            f"{result.model}: Jaccard {result.jaccard:.4f} on {result.rows:,} unseen rows "
            f"({result.answer} answer)",
            "",
        ]
        lines.append(f"{'':<9}{'rows':>7}  {'kaggle answer':<25}{'words answer':<25}whole tweet")
        for group in filter(result.words.__contains__, ("all", *SENTIMENTS)):
            kaggle, words, whole = (
                result.kaggle[group],
                result.words[group],
                result.whole_tweet[group],
            )
            lines.append(f"{group:<9}{words.rows:>7,}  {kaggle!s:<25}{words!s:<25}{whole.mean:.4f}")
        lines += ["", "In brackets: 95% bootstrap intervals."]
        if result.labels == "shifted":
            lines.append(
                "These labels have the competition's shift. It is undone to score the words answer."
            )
        else:
            lines.append("These labels are clean. They are shifted to score the kaggle answer.")
    if result.sentiment_accuracy:
        lines.append(
            f"Detected sentiment is right for {result.sentiment_accuracy.mean:.1%} of these rows."
        )
    if result.seen_jaccard is not None:
        lines.append(
            f"Left out: {result.seen_rows:,} rows that the model trained on, "
            f"which score {result.seen_jaccard:.4f}."
        )
    return "\n".join(lines)
