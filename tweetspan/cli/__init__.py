"""The `tweetspan` command. Commands import what they need as they run, so `--help` is instant."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import tweetspan
from tweetspan.cli import (
    app,
    evaluating,
    explaining,
    files,
    labels,
    lm,
    predicting,
    runs,
    themes,
    training,
)
from tweetspan.cli.output import note
from tweetspan.errors import OUT_OF_MEMORY, TweetspanError

commands = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    app.app,
    predicting.predict,
    explaining.explain,
    files.extract,
    themes.themes,
    themes.report,
    files.phrases,
    predicting.submit,
    evaluating.evaluate,
    training.train,
    runs.download,
):
    commands.command()(command)
commands.command(hidden=True)(runs.work)
commands.add_typer(training.recipe_commands, name="recipes")
commands.add_typer(runs.commands, name="runs")
commands.add_typer(labels.commands, name="labels")
commands.add_typer(lm.commands, name="lm")


@commands.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Find the words that carry a tweet's sentiment."""
    if version:
        print(f"tweetspan {tweetspan.__version__}")
        raise typer.Exit


def main() -> None:
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        # For PyTorch's large tensors. Page faults took a third of a language model's training.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a character must not crash
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="tweetspan")
    except (TweetspanError, OSError) as error:
        message = str(error)
    except MemoryError:  # reported below, once the traceback has let go of what was read
        message = OUT_OF_MEMORY
    note(f"Error: {message}")
    sys.exit(1)
