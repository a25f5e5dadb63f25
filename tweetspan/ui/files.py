"""The finished results of users' files, in the app."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock

import streamlit as st

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.insights import extraction
from tweetspan.insights.embeddings import Embeddings
from tweetspan.insights.extraction import Spans
from tweetspan.insights.output import Output
from tweetspan.insights.results import Columns, Results
from tweetspan.insights.themes import assigning
from tweetspan.insights.themes.records import Themes
from tweetspan.jobs.job import Job
from tweetspan.jobs.tasks import Extract
from tweetspan.store import home
from tweetspan.tables import containers, datasets, exports
from tweetspan.ui import shell, widgets

SAMPLE = "sample"
_EDITING = Lock()  # so that no tab's edit undoes another's


@dataclass(frozen=True)
class Result:
    folder: Path | None  # its job's, unless it is the sample
    columns: Columns
    spans: Spans
    model: str
    embedded: Embeddings | None = None  # the sample's; a job's are in its folder

    @property
    def table(self) -> tables.Table:
        return self.columns.table

    @property
    def texts(self) -> list[str]:
        return self.columns.texts

    @property
    def stem(self) -> str:
        return containers.stem(self.table.name)

    @cached_property
    def results(self) -> Results:
        """A job from before there were themes, or from an earlier `fast`, is embedded now."""
        path, rows = self.folder and self.folder / Extract.EMBEDDINGS, len(self.table)
        embeddings = Embeddings.load(path, rows) if path else self.embedded
        assert embeddings
        if len(embeddings.missing(self.spans.done())):
            bar = st.progress(0.0, label := "Reading the texts for their meaning…")

            def advance(done: int) -> None:
                bar.progress(done / rows, label)

            embeddings.complete(self.texts, self.spans.done(), advance)
            if path:
                embeddings.save(path)
            bar.empty()
        return Results(self.columns, self.spans, embeddings, self.model)

    def themes(self) -> Themes:
        """As the user last left them."""
        if not self._themes_path.exists():
            return self._found
        written = self._themes_path.stat()
        return _themes(self._themes_path, (written.st_ino, written.st_mtime_ns))

    def edit(self, change: Callable[[Themes], Themes]) -> Themes:
        """Returns them as they were."""
        with _EDITING:
            change(before := self.themes()).save(self._themes_path)
        return before

    @property
    def _themes_path(self) -> Path:
        return (self.folder or home.home() / SAMPLE) / Extract.THEMES

    @cached_property
    def _found(self) -> Themes:
        results = self.results
        with st.spinner("Finding themes…"):
            return assigning.assign(results)

    @cached_property
    def formats(self) -> list[str]:
        try:
            exports.check_fits("xlsx", Output(self.table).header(), self.table.grid.rows)
        except TweetspanError:
            return [kind for kind in exports.WRITERS if kind != "xlsx"]
        return list(exports.WRITERS)

    def downloads(self, themes: Themes | None = None) -> None:
        each = self.spans.has_opinions() and st.toggle("A row for each opinion")
        output = Output(self.table, each, with_themes=themes is not None)
        widgets.downloads(
            f"{self.stem}-{'opinions' if each else 'spans'}",
            output.header(),
            lambda: output.rows(self.spans, themes.names() if themes else ()),
            self.formats,
        )


def result(folder: Path | None) -> Result:
    """A finished job's, or the sample's."""
    return _result(folder, _written(folder) if folder else 0)


def summary(folder: Path) -> str:
    return _summary(folder, _written(folder))


def _written(folder: Path) -> int:
    return (folder / Extract.SPANS).stat().st_mtime_ns


@st.cache_resource(max_entries=3, show_spinner="Reading the result…")
def _result(folder: Path | None, written: int) -> Result:
    if folder is None:
        table = tables.read(datasets.SAMPLE)
        spans, embedded = Spans.waiting(len(table)), Embeddings.waiting(len(table))
        model = shell.named_model("fast", "auto")
        extraction.fill(spans, model, *extraction.questions(table), embedded=embedded)
        return Result(None, Columns(table), spans, "fast", embedded)
    task = Extract.of(Job(folder))
    return Result(folder, Columns(task.table()), Spans.load(folder / Extract.SPANS), task.model)


@st.cache_data(max_entries=200, show_spinner=False)
def _summary(folder: Path, written: int) -> str:
    return Spans.load(folder / Extract.SPANS).summary()


@st.cache_resource(max_entries=6, show_spinner=False)
def _themes(path: Path, written: tuple[int, int]) -> Themes:
    return Themes.load(path)
