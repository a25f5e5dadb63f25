"""The finished results of users' files, in the app."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import streamlit as st

from tweetspan import pipeline, tables
from tweetspan.errors import TweetspanError
from tweetspan.insights import extraction, groups
from tweetspan.insights.extraction import Spans
from tweetspan.insights.output import Output
from tweetspan.insights.phrases import PhraseIndex
from tweetspan.jobs.job import Job
from tweetspan.jobs.tasks import Extract
from tweetspan.tables import containers, datasets, exports
from tweetspan.ui import widgets

SAMPLE = "sample"


@dataclass(frozen=True)
class Result:
    table: tables.Table
    spans: Spans
    model: str

    @cached_property
    def texts(self) -> list[str]:
        return self.table.column("text")

    @cached_property
    def corpus(self) -> PhraseIndex:
        return PhraseIndex.of(self.texts, self.spans)

    @cached_property
    def split(self) -> Callable[[int, bool | None], groups.Groups]:
        """By a column's index, and whether its dates have the day first."""
        return cache(partial(groups.by_column, self.table))

    @cached_property
    def formats(self) -> list[str]:
        try:
            exports.check_fits("xlsx", Output(self.table).header(), self.table.grid.rows)
        except TweetspanError:
            return [kind for kind in exports.WRITERS if kind != "xlsx"]
        return list(exports.WRITERS)

    def downloads(self) -> None:
        each = self.spans.has_opinions() and st.toggle("A row for each opinion")
        stem = f"{containers.stem(self.table.name)}-{'opinions' if each else 'spans'}"
        output = Output(self.table, each)
        widgets.downloads(stem, output.header(), lambda: output.rows(self.spans), self.formats)


def result(folder: Path | None) -> Result:
    """A finished job's, or the sample's."""
    return _result(folder, (folder / Extract.SPANS).stat().st_mtime_ns if folder else 0)


@st.cache_resource(max_entries=3, show_spinner="Reading the result…")
def _result(folder: Path | None, written: int) -> Result:
    if folder is None:
        table = tables.read(datasets.SAMPLE)
        spans = extraction.fill(
            Spans.waiting(len(table)), pipeline.load(), *extraction.questions(table)
        )
        return Result(table, spans, "fast")
    task = Extract.of(Job(folder))
    return Result(task.table(), Spans.load(folder / Extract.SPANS), task.model)
