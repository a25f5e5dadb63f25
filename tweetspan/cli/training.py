"""`tweetspan train` and `tweetspan recipes`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from tweetspan.cli import reading
from tweetspan.cli.output import Bars, DeviceOption, note
from tweetspan.cli.reading import Column, Encoding, Header, Labels, Quotes, Sheet
from tweetspan.errors import TweetspanError, advising

RecipeArgument = Annotated[
    str, typer.Argument(help="A name from `tweetspan recipes list`, or a .toml file.")
]
SizeOption = Annotated[str, typer.Option(help="smoke (a minute, offline), cpu, gpu or full.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting.")
]

recipe_commands = typer.Typer(help="List the training recipes, or show one.", rich_markup_mode=None)


@advising(reading.LABELLED)
def train(
    recipe: RecipeArgument,
    size: SizeOption = "cpu",
    data: Annotated[
        Path | None,
        typer.Option(
            help="A table with text, selected_text and sentiment; for adapt, with any labels. "
            "Default: the sample at smoke size, and otherwise the downloaded competition data."
        ),
    ] = None,
    valid: Annotated[
        Path | None, typer.Option(help="Labelled rows to report on. Nothing is fitted to them.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(help="More tweets, for the teacher or for pseudo-labels.")
    ] = None,
    extra: Annotated[
        list[Path] | None,
        typer.Option(help="More rows, with sentiments, spans or opinions. May be repeated."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call the run and its model.")] = None,
    text_column: Column = None,
    span_column: Column = None,
    sentiment_column: Column = None,
    labels: Labels = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    quotes: Quotes = None,
    overrides: SetOption = None,
    device: DeviceOption = "auto",
    workers: Annotated[
        int | None, typer.Option(min=1, help="Readers to train at once. Default: one for each GPU.")
    ] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    from tweetspan import recipes
    from tweetspan.jobs import describe, job, worker
    from tweetspan.store import home, runs
    from tweetspan.tables import datasets
    from tweetspan.training.config import RunConfig

    chosen = (None if overrides else runs.frozen(Path(recipe), size)) or recipes.load(
        recipe, size, overrides or ()
    )
    if name is not None:
        home.run(name)
    if data is None:
        data = datasets.SAMPLE if size == "smoke" else datasets.competition()
        if not data.exists():
            raise TweetspanError(
                "Name the data with --data, or get the competition's: tweetspan download data"
            )
        note("Training on the built-in sample." if size == "smoke" else f"Training on {data}.")
    names = {"text": text_column, "span": span_column, "sentiment": sentiment_column}
    choices = reading.choices(header, sheet, encoding, quotes, labels, False, **names)
    config = RunConfig.read(
        chosen, data, valid, unlabelled, name, device, workers, extra or (), choices
    )
    for message in (*config.columns, *config.notes):
        note(message)
    config.check()

    bars, folder = Bars(), config.folder
    tracked = (
        worker.working(job.Job(folder), config.arguments(), device, bars)
        if config.leads
        else nullcontext(bars)
    )
    if (folder / "model").exists() and job.Job(folder).state().status == "done":
        note(f"The run {folder.name} has already finished.")
    else:
        with bars.live, tracked as progress:
            if config.leads:
                config.freeze()  # before the slow import, so that it can be resumed from any moment
            from tweetspan.training import run

            run.train(config, progress)
    for rows, estimate in describe.scores(job.Job(folder)).items():
        print(f"{rows}: Jaccard {estimate} on {estimate.rows:,} rows")
    for line in describe.comparison(job.Job(folder)):
        print(line)
    print(f"Saved in {folder / 'model'}")
    print(f'Try it: tweetspan predict "what a lovely day" --model {folder.name}')


@recipe_commands.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_recipes()


@recipe_commands.command("list")
def list_recipes() -> None:
    """Name and describe each recipe."""
    from tweetspan import recipes

    for name in recipes.names():
        print(f"{name:<20}{recipes.load(name).description}")


@recipe_commands.command()
def show(recipe: RecipeArgument, size: SizeOption = "cpu", overrides: SetOption = None) -> None:
    """Print every setting of a recipe, as TOML that `train` accepts."""
    from tweetspan import recipes

    print(recipes.to_toml(recipes.load(recipe, size, overrides or ())), end="")
