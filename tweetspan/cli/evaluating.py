"""`tweetspan evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tweetspan
from tweetspan.cli import reading
from tweetspan.cli.output import (
    DeviceOption,
    JsonOption,
    ModelOption,
    ThoroughOption,
    counting,
    inert,
    note,
    print_table,
)
from tweetspan.cli.reading import Column, Encoding, Files, Header, Labels, Quotes, Sheet
from tweetspan.errors import advising
from tweetspan.types import SENTIMENTS

if TYPE_CHECKING:
    from tweetspan.evaluation import Evaluation, OpinionScores, SentimentScores
    from tweetspan.tables import Table


@advising(reading.LABELLED)
def evaluate(
    files: Files,
    predictions: Annotated[
        Path | None, typer.Option(help="Score these spans, by textID, in place of a model's.")
    ] = None,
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
    """Score a model on a file's spans, sentiments or opinions, less the rows it trained on."""
    from tweetspan import evaluation, tables
    from tweetspan.tables import labelled, posts

    names = {"text": text_column, "span": span_column, "sentiment": sentiment_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, False, id=id_column, **names)
    table = tables.read(files, choices)
    if predictions:
        return _own_predictions(table, predictions, as_json)
    # A file with no other label is asked for its spans, which says how to choose that column.
    has_spans = table.role("span") is not None or not posts.has_labels(table)
    rows = labelled.of(table) if has_spans else None
    others = posts.of(table) if not rows or posts.has_opinions(table) else None
    notes = rows.notes() if rows else [*table.grid.notes, *(others.notes if others else ())]
    reading.show(table, ("text", "span", "sentiment", "id"), notes)

    loaded = tweetspan.load(model, device, thorough=thorough)
    figures: dict[str, Any] = {"model": loaded.name}
    lines = (
        []
        if rows
        else ["The file has no labelled spans, so there is no Jaccard. --span-column names them."]
    )
    if rows:
        with counting(len(rows.tweets)) as advance:
            result = evaluation.evaluate(loaded, rows.tweets, advance)
        figures, lines = asdict(result), [_report(result)]
    if others:
        with counting(len(others.posts)) as advance:
            sentiment, opinions = evaluation.evaluate_posts(loaded, others.posts, advance)
        figures |= {
            "sentiment": sentiment and asdict(sentiment),
            "opinions": opinions and asdict(opinions),
        }
        lines += _sentiment_report(sentiment) + _opinion_report(opinions)
        if posts.has_opinions(table) and not loaded.finds_opinions:
            lines.append(f"{loaded.name} has no opinion head, so it finds no opinions.")
        elif not (sentiment or opinions or rows):
            lines.append(f"{loaded.name}: no score, because the model trained on every row.")
    print(json.dumps(figures) if as_json else "\n".join(lines))


def _own_predictions(table: "Table", file: Path, as_json: bool) -> None:
    """As Kaggle scores them: against the labels as they stand."""
    from tweetspan import tables
    from tweetspan.analysis import submission
    from tweetspan.tables import labelled, submissions

    rows, predicted = labelled.of(table), submissions.parse(tables.content(file), file.name)
    reading.show(table, ("text", "span", "sentiment", "id"), rows.notes())
    study = submission.study(rows, predicted, file.name, submission.as_written(rows))
    if missing := len(rows.tweets) - len(study):
        note(f"Left out {missing:,} row(s) that {file.name} does not answer.")
    groups = {name: score for name, (score, _) in study.scores.items()}
    mean, kinds = groups["all"].mean, study.losses.to_dict("index")
    if as_json:
        figures = {"jaccard": mean, "rows": len(study), "kinds": kinds}
        print(json.dumps(figures | {"groups": {name: asdict(e) for name, e in groups.items()}}))
        return
    print(f"{inert(file.name)}: Jaccard {mean:.4f} on {len(study):,} rows\n")
    print_table([name, f"{score.rows:,} rows", str(score)] for name, score in groups.items())
    if kinds:
        print("\nJaccard lost to each kind of error:")
        print_table([str(n), f"{k['rows']:,} rows", f"{k['points']:.4f}"] for n, k in kinds.items())


def _sentiment_report(scores: "SentimentScores | None") -> list[str]:
    if not scores:
        return []
    return [
        f"\nSentiment, on {scores.rows:,} unseen rows: accuracy {scores.accuracy}, "
        f"macro recall {scores.macro_recall:.3f}\n",
        f"{'label':<10}" + "".join(f"{f'as {name}':>13}" for name in SENTIMENTS),
        *(
            f"{name:<10}" + "".join(f"{count:>13,}" for count in counts.values())
            for name, counts in scores.confusion.items()
        ),
    ]


def _opinion_report(scores: "OpinionScores | None") -> list[str]:
    if not scores:
        return []
    return [
        f"\nOpinions, on {scores.rows:,} unseen rows: F1 {scores.f1:.3f}, "
        f"and {scores.f1_with_targets:.3f} with their targets"
    ]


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
