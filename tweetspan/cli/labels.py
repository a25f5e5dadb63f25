"""`tweetspan labels`."""

from pathlib import Path
from typing import Annotated

import typer

from tweetspan.cli import reading
from tweetspan.cli.output import note
from tweetspan.errors import TweetspanError, unknown

commands = typer.Typer(
    help="Exchange your labels with Label Studio and doccano.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@commands.command("import")
def import_labels(
    file: Annotated[Path, typer.Argument(help="Label Studio's JSON, or doccano's JSONL or zip.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace labels that are here and differ.")
    ] = False,
    labels: reading.Labels = None,
) -> None:
    """Add an annotation tool's labels to yours. Its texts then show on the page Label."""
    from tweetspan.insights import labelling
    from tweetspan.tables import columns, containers, exchange

    meanings = columns.parse_labels(labels) if labels else {}
    export = exchange.read(containers.content(file), containers.name_of(file), meanings)
    for message in [labelling.import_labels(export, overwrite).summary, *export.notes]:
        note(message)


@commands.command("export")
def export_labels(
    out: Annotated[Path, typer.Option(help="The file to write.")],
    to: Annotated[
        str, typer.Option(help="label-studio, doccano, or table for a file to train on.")
    ] = "table",
    file: Annotated[
        str | None,
        typer.Option(help="The name of a file on the page Label. Default: all your labels."),
    ] = None,
) -> None:
    """Write your labels for an annotation tool, or as .csv, .xlsx, .parquet or .jsonl."""
    from tweetspan.insights import labelling
    from tweetspan.store import atomic, labels
    from tweetspan.tables import exchange, exports

    if to != "table" and to not in exchange.TOOLS:
        raise unknown("format", to, ["table", *exchange.TOOLS])
    exports.check(out, labels.path())
    if file is None:
        posts = [e.post for e in labels.current().values() if labels.is_labelled(e.post)]
    else:
        files = {one.name: one for one in reversed(labelling.LabellingFile.every())}
        if file not in files:
            raise unknown("file", file, files or ["none yet"])
        posts = files[file].labelled()
    if not posts:
        raise TweetspanError("There are no labels yet. Label some in the app, or import them.")
    if to == "table":
        exports.write(out, labelling.HEADER, labelling.rows(posts))
    else:
        with atomic.replacing(out) as scratch:
            scratch.write_bytes(exchange.to_bytes(to, posts))
    note(f"Wrote {len(posts):,} label(s) to {out}.")
