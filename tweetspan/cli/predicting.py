"""`tweetspan predict` and `submit`."""

import json
from pathlib import Path
from typing import Annotated, cast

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
from tweetspan.types import NOT_ENGLISH, Answer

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
    """Find the words that carry one tweet's sentiment, and each opinion in it."""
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
        for index, one in enumerate(prediction.opinions):
            about = f", about {inert(one.target)}" if one.target else ""
            said = f"{inert(one.text)} ({one.sentiment}, {one.confidence:.0%}){about}"
            print(f"{'' if index else 'opinions':<12}{said}")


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
