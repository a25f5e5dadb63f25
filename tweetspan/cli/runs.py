"""`tweetspan runs` and `tweetspan download`."""

import json
import math
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from tweetspan.cli.output import Bars, JsonOption, inert, note, print_table
from tweetspan.errors import unknown

commands = typer.Typer(
    help="List, show, compare, cancel, resume or delete runs.", rich_markup_mode=None
)
NameArgument = Annotated[str, typer.Argument(help="A name from `tweetspan runs list`.")]
_FIFTHS = "20%", "40%", "60%", "80%", "100%"
_CURVES = {  # each one's title and format
    "loss": ("Loss", ".3f"),
    "jaccard": ("Jaccard", ".3f"),
    "learning_rate": ("Learning rate", ".1e"),
}


@commands.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_runs()


@commands.command("list")
def list_runs(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """The queue and the history, newest first."""
    from tweetspan.jobs import describe, job

    jobs = job.listing()
    if as_json:
        print(
            json.dumps(
                [
                    {"name": one.name, "status": s.status, "progress": s.share}
                    for one, s in jobs.items()
                ]
            )
        )
    elif not jobs:
        note("No runs yet. Try: tweetspan train fast --size smoke")
    else:
        rows = [describe.row(one, state) for one, state in jobs.items()]
        print_table([rows[0].keys(), *(row.values() for row in rows)])


@commands.command()
def show(name: NameArgument, as_json: JsonOption = False) -> None:
    """A run's state, stages, scores and latest log lines."""
    from dataclasses import asdict

    from tweetspan.jobs import describe, job

    one = job.named(name)
    state, scores = one.state(), describe.scores(one)
    if as_json:
        jaccard = {rows: asdict(estimate) for rows, estimate in scores.items()}
        print(
            json.dumps(
                {"name": name, **state.model_dump(), "progress": state.share, "jaccard": jaccard}
            )
        )
        return
    print(inert(f"{name}: {describe.status(state)}. {state.message}"))
    for stage, progress in state.stages.items():
        print(f"  {progress.share:>4.0%}  {stage}" + " (reused)" * (not progress.cost))
    for rows, estimate in scores.items():
        print(f"{rows}: Jaccard {estimate} on {estimate.rows:,} rows")
    for line in describe.comparison(one):
        print(line)
    print(f"Its recipe, curves and log are in {one.folder}. The log ends:")
    for line in one.log_tail().splitlines()[-8:]:
        print(f"  {inert(line)}")


@commands.command()
def compare(first: NameArgument, second: NameArgument, as_json: JsonOption = False) -> None:
    """Two runs' curves, and the scores, data and settings in which they differ."""
    from tweetspan.jobs import comparing, job

    both = job.named(first), job.named(second)
    differences = comparing.differences(*both)
    curves = {one.name: _by_fifths(comparing.first_stage(one)) for one in both}
    if as_json:
        print(json.dumps({"runs": [first, second], "differences": differences, "curves": curves}))
        return
    if differences:
        print_table([["", first, second], *([key, *pair] for key, pair in differences.items())])
    else:
        print(comparing.SAME)
    if not any(curves.values()):
        return
    print("\nThe first stage that each run trained, as means over each fifth of its steps:")
    rows = [["", "", *_FIFTHS]]
    for key, (title, form) in _CURVES.items():
        for name, curve in curves.items():
            values = curve.get(key, {})
            rows.append(
                [title, name, *(format(values[f], form) if f in values else "" for f in _FIFTHS)]
            )
    print_table(rows)


def _by_fifths(steps: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Each curve's mean in each fifth that has a point."""
    from tweetspan.store import runs

    curves = {}
    for key in _CURVES if steps else ():
        fifths: dict[str, list[float]] = {}
        for share, value in runs.curve(steps, key):
            fifths.setdefault(_FIFTHS[math.ceil(share * 5) - 1], []).append(value)
        curves[key] = {fifth: fmean(values) for fifth, values in fifths.items()}
    return curves


@commands.command()
def cancel(name: NameArgument) -> None:
    """Stop a queued or running run. It can be resumed."""
    from tweetspan.jobs import job

    job.named(name).cancel()
    note(f"Cancelled {name}.")


@commands.command()
def resume(
    name: NameArgument,
    wait: Annotated[
        bool, typer.Option(help="Stay until it ends. Leaving does not stop it.")
    ] = True,
) -> None:
    """Carry on from the last checkpoint, as a detached job."""
    import time

    from tweetspan.errors import TweetspanError
    from tweetspan.jobs import describe, job

    one = job.named(name)
    one.resume()
    note(f"Resumed {name}. It goes on if you leave; `tweetspan runs cancel {name}` stops it.")
    told = time.monotonic()
    while wait and (state := one.state()).status != "done":
        if state.status not in job.ACTIVE:
            raise TweetspanError(f"{name} is {state.status}. {state.message}".strip())
        if time.monotonic() - told > 10:
            note(f"{describe.status(state)}: {state.message}")
            told = time.monotonic()
        time.sleep(0.2)
    if wait:
        note(f"{name} is done.")


@commands.command()
def delete(
    name: NameArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a run, its model, and the stages that no other run uses."""
    from tweetspan.jobs import describe, job

    one = job.named(name)
    if not yes:
        typer.confirm(f"Delete {name}, {describe.belongings(one)}?", abort=True, err=True)
    note(one.delete())


def work(folder: Path) -> None:
    """The hidden command through which every task's job enters."""
    from tweetspan.jobs.work import carry_out

    carry_out(folder, Bars())


def download(
    what: Annotated[
        str, typer.Argument(help="data (the competition's train.csv), or ensemble (its backbone).")
    ],
    source: Annotated[
        Path | None, typer.Option("--from", help="For data: a copy that you already have.")
    ] = None,
) -> None:
    """Get the competition's data, or the backbone that a model needs."""
    from tweetspan import tables
    from tweetspan.store import backbones, home, stored
    from tweetspan.tables import datasets

    if what == "data":
        rows = (
            datasets.remember(tables.content(source), source.name)
            if source
            else datasets.download()
        )
        for message in rows.notes():
            note(message)
        note(f"Kept {len(rows.tweets):,} labelled tweets. `tweetspan train` now defaults to them.")
        print(datasets.competition())
    elif folder := home.models().get(what):
        for backbone in backbones.missing(stored.manifest(folder), folder):
            backbones.fetch(*backbone)
        note(f"{what} is ready, and now works offline.")
    else:
        raise unknown("download", what, ["data", *home.models()])
