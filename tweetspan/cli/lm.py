"""`tweetspan lm`."""

import json
from pathlib import Path
from statistics import mean, median
from typing import TYPE_CHECKING, Annotated

import typer

from tweetspan.cli.output import Bars, JsonOption, note
from tweetspan.cli.training import SetOption
from tweetspan.errors import TweetspanError

if TYPE_CHECKING:
    from tweetspan.lm.transfer import Labelled

commands = typer.Typer(
    help="The lesson's language models.", rich_markup_mode=None, no_args_is_help=True
)
# These networks are too small to gain from a GPU.
Device = Annotated[str, typer.Option("--device", help="cpu, cuda, mps or auto.")]
Out = Annotated[Path, typer.Option(help="A folder for the models and results.")]


@commands.command()
def train(
    model: Annotated[str, typer.Argument(help="1 to 7, as the book sets it, or tuned.")],
    seed: int = 0,
    text: Annotated[
        Path | None, typer.Option(help="Texts to train on. Default: Human Numbers.")
    ] = None,
    overrides: SetOption = None,
    device: Device = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Train one of the ladder's models. The lab in the app then lists it."""
    from tweetspan import tables
    from tweetspan.cli import runs
    from tweetspan.jobs.tasks import Lesson
    from tweetspan.lm import records, settings

    experiment = settings.load(model, [f"seed={seed}", *(overrides or ())])
    content = tables.content(text) if text else None
    task = Lesson.on(experiment, content, text.name if text else "", device)
    if task.job.state().status != "done":
        task.write(content)
        runs.work(task.job.folder)
    card = records.Card.of(task.job.folder / "model")
    result = {"model": model, **card.epochs[-1].model_dump()}
    result |= card.model_dump(exclude={"format", "vocabulary"})
    if as_json:
        print(json.dumps(result))
    else:
        print(f"{experiment.title()}: accuracy {result['accuracy']:.3f} in {card.seconds:.1f} s")
        print(f"Always answering with the commonest token scores {card.baseline:.3f}.")


@commands.command()
def ladder(
    out: Out, seeds: Annotated[int, typer.Option(min=1)] = 5, device: Device = "cpu"
) -> None:
    """Train every preset with several seeds, and keep each one's median model."""
    from tweetspan.lm import records, settings, training, weights
    from tweetspan.runtime import devices
    from tweetspan.store import atomic

    if taken := [name for name in settings.PRESETS if (out / name).exists()]:
        raise TweetspanError(f"{out / taken[0]} exists already. Choose another folder.")
    out.mkdir(parents=True, exist_ok=True)
    corpus, accuracies = training.Corpus.of(None), {}
    for name in settings.PRESETS:
        runs = [
            training.run(settings.load(name, [f"seed={seed}"]), corpus, devices.choose(device))
            for seed in range(seeds)
        ]
        accuracies[name] = scores = [card.epochs[-1].accuracy for _, card in runs]
        weights.save(out / name, *runs[scores.index(sorted(scores)[seeds // 2])])
        print(f"{name:<6}median {median(scores):.3f}, from {min(scores):.3f} to {max(scores):.3f}")
    atomic.write_text(out / records.LADDER, records.Ladder(accuracies=accuracies).to_json())


@commands.command()
def transfer(
    data: Annotated[Path, typer.Option(help="A table with text and sentiment.")],
    out: Out,
    valid: Annotated[
        Path | None, typer.Option(help="Rows to score. Default: a fifth of the data.")
    ] = None,
    general: Annotated[
        list[Path] | None,
        typer.Option(help="General text; may be repeated. Default: the shipped model."),
    ] = None,
    tweets: Annotated[Path | None, typer.Option(help="More tweets, with no labels.")] = None,
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    device: Device = "cpu",
) -> None:
    """ULMFiT, and its accuracy by number of labels. Run the same command again to resume."""
    from tweetspan import tables
    from tweetspan.lm import transfer
    from tweetspan.runtime import devices

    rows = _labelled(data)
    labelled, scored = (rows, _labelled(valid)) if valid else transfer.hold_out(rows)
    paragraphs = [text for path in general or () for text in tables.read(path).column("text")]
    more = tables.read(tweets).column("text") if tweets else []
    bars = Bars()
    with bars.live:
        result = transfer.TransferRun(
            paragraphs, more, labelled, scored, seeds, out, devices.choose(device), bars
        ).run()
    print(f"{'Labels':<25}" + "".join(f"{count:>8,}" for count in result.labels))
    for name, table in result.accuracies.items():
        print(f"{name:<25}" + "".join(f"{mean(each):>8.1%}" for each in table))
    print(f"With all {result.all_labels:,} labels: {result.accuracy:.1%}, on {result.rows:,} rows.")


def _labelled(path: Path) -> "Labelled":
    from tweetspan import tables

    asked = tables.read(path).questions()
    rows = [(text, sentiment) for text, sentiment in asked if sentiment and text.strip()]
    if len(rows) < len(asked):
        note(
            f"{path.name}: left out {len(asked) - len(rows):,} row(s) with no text or no sentiment."
        )
    return rows
