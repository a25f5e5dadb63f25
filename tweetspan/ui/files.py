"""Users' unlabelled files in the app: the choice of columns, and finished results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import streamlit as st

from tweetspan import pipeline, tables
from tweetspan.errors import TweetspanError
from tweetspan.insights import extraction, groups
from tweetspan.insights.extraction import Spans
from tweetspan.insights.phrases import PhraseIndex
from tweetspan.jobs.job import Job
from tweetspan.jobs.tasks import Extract
from tweetspan.tables import columns, datasets, exports
from tweetspan.tables.columns import Choices, Role
from tweetspan.types import SENTIMENTS, Sentiment
from tweetspan.ui import text, widgets

SAMPLE = "sample"
_FIRST_ROW = {"Find out": None, "Column names": True, "Data": False}
_NONE: dict[Role, str] = {"text": "Choose…", "sentiment": "Detect it", "id": "None", "date": "None"}
_MAPPED = 12  # distinct labels that can be given a meaning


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
            exports.check_fits("xlsx", extraction.header(self.table), self.table.grid.rows)
        except TweetspanError:
            return [kind for kind in exports.WRITERS if kind != "xlsx"]
        return list(exports.WRITERS)

    def downloads(self) -> None:
        stem, header = f"{self.table.name.partition('.')[0]}-spans", extraction.header(self.table)
        widgets.downloads(
            stem, header, lambda: extraction.rows(self.table, self.spans), self.formats
        )


def result(folder: Path | None) -> Result:
    """A finished job's, or the sample's."""
    return _result(folder, (folder / Extract.SPANS).stat().st_mtime_ns if folder else 0)


def choose_columns(content: bytes, name: str, key: str) -> tables.Table | None:
    """Show what was found, and let the user change it. None until the file can be used."""
    with st.container(horizontal=True):
        sheets = _sheets(content, name, key)
        sheet = (
            st.selectbox("Sheet", sheets, key=f"sheet-{key}", width=150)
            if len(sheets) > 1
            else None
        )
        first_row = st.selectbox("The first row holds", _FIRST_ROW, key=f"first-{key}", width=150)
        grid = _parse(content, name, key, sheet, _FIRST_ROW[first_row]).grid
        found, picked = tables.Table(grid, Choices()), dict[Role, str | None]()
        options = list(dict.fromkeys(["", *grid.header]))
        for role, nothing in _NONE.items():
            try:
                guess = found.role(role)
            except TweetspanError:  # there are several, so the user is asked
                guess = None
            picked[role] = st.selectbox(
                role.capitalize(),
                options,
                0 if guess is None else options.index(grid.header[guess]),
                format_func=partial(_column_title, nothing),
                key=f"{role}-{key}-{sheet}-{first_row}",
            )
    if not picked["text"]:
        st.info("Which column holds the text? Choose it above.")
        return None
    choices = Choices(columns=picked, header=_FIRST_ROW[first_row], sheet=sheet)
    table = tables.Table(grid, choices)
    table.check_choices()
    table = tables.Table(grid, choices.model_copy(update={"labels": _meanings(table, key)}))
    if set(table.labels()) - {None} == {"unknown"}:
        st.info("No label has a meaning yet. To do without them, set Sentiment to “Detect it”.")
        return None
    return table


def _column_title(nothing: str, name: str) -> str:
    return exports.storable(name) or nothing


def _meanings(table: tables.Table, key: str) -> dict[str, Sentiment]:
    cells = zip(table.find("sentiment") or (), table.labels(), strict=False)
    values = sorted(map(columns.label_key, {cell for cell, label in cells if label == "unknown"}))
    values = list(dict.fromkeys(values))
    if not 0 < len(values) <= _MAPPED:
        return {}
    guess = columns.settled_labels(values)
    st.caption(
        f"{'Check' if guess else 'Say'} what these labels mean. Rows with one that you leave "
        "blank are marked, and get no span."
    )
    with st.container(horizontal=True):
        meanings = {
            value: st.selectbox(
                text.plain(value[:30]),
                SENTIMENTS,
                SENTIMENTS.index(guess[value]) if guess else None,
                key=f"label-{key}-{table.choices.columns['sentiment']}-{value}",
                placeholder="Choose…",
                width=140,
            )
            for value in values
        }
    return {value: meaning for value, meaning in meanings.items() if meaning}


@st.cache_resource(max_entries=2, show_spinner=False)
def _sheets(_content: bytes, name: str, key: str) -> list[str]:
    return tables.sheets(_content, name, tables.MAX_UPLOAD)


@st.cache_resource(max_entries=2, show_spinner="Reading the file…")
def _parse(
    _content: bytes, name: str, key: str, sheet: str | None, header: bool | None
) -> tables.Table:
    return tables.parse(_content, name, Choices(sheet=sheet, header=header), tables.MAX_UPLOAD)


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
