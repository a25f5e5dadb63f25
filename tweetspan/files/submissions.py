"""Kaggle's submission format. Spans are written exactly, with no guard against spreadsheets."""

import csv
from collections.abc import Sequence
from pathlib import Path

from tweetspan.errors import TweetspanError
from tweetspan.files.atomic import replacing
from tweetspan.files.tables import Table


def ids(table: Table) -> list[str]:
    found: dict[str, int] = {}
    for line, row_id in zip(table.lines, table.column("id"), strict=True):
        if not row_id.strip():
            raise TweetspanError(f"{table.name}, line {line}: the id is blank.")
        if found.setdefault(row_id, line) != line:
            raise TweetspanError(
                f"{table.name}: lines {found[row_id]} and {line} share the id {row_id!r:.40}."
            )
    return list(found)


def check_destination(out: Path, source: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise TweetspanError(f"{out} must name a file in a folder that exists.")
    if out.exists() and out.samefile(source):
        raise TweetspanError(f"{out} is the input file. Choose another name for the output.")


def write(out: Path, row_ids: Sequence[str], spans: Sequence[str]) -> None:
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [("textID", "selected_text"), *zip(row_ids, spans, strict=True)]
        )
