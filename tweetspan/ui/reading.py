"""The controls that say how an upload is read: its sheet, header, encoding, columns and labels."""

from functools import partial

import streamlit as st

from tweetspan import tables
from tweetspan.errors import Question, Unclear, advising
from tweetspan.tables import columns, exports
from tweetspan.tables.columns import Choices, Role
from tweetspan.tables.formats import decoding
from tweetspan.tables.formats.grid import Grid
from tweetspan.types import SENTIMENTS, Sentiment
from tweetspan.ui import text

# The roles that a page asks about, and what it means to choose no column for each.
UNLABELLED: dict[Role, str] = {
    "text": "Choose…",
    "sentiment": "Detect it",
    "id": "None",
    "date": "None",
}
LABELLED: dict[Role, str] = {
    "text": "Choose…",
    "span": "Choose…",
    "sentiment": "Choose…",
    "id": "None",
}
_REMEDIES: dict[Question, str] = {
    "encoding": "Choose its “Encoding” above. UTF-8 replaces the bad bytes.",
    "sheet": "Choose a “Sheet” above.",
    "header": "Say so under “The first row holds”.",
    "quotes": "Say what “Quotation marks” do, above.",
}
_FIRST_ROW = {"Find out": None, "Column names": True, "Data": False}
_QUOTES = {"Find out": None, "Enclose cells": True, "Are text": False}
_ENCODINGS = {"Find out": None} | {name: name for name in decoding.USUAL}
_MAPPED = 12  # distinct labels that can be given a meaning


def choose(content: bytes, name: str, key: str, roles: dict[Role, str]) -> tables.Table | None:
    """Show what was found, and let the user change it. None until the file can be used."""
    with advising(_REMEDIES):
        grid, layout = _layout(content, name, key)
    picked = _columns(grid, roles, f"{key}-{layout.model_dump_json()}")
    encoding = f", read as {grid.encoding}" if grid.encoding else ""
    text.notes([f"{len(grid.rows):,} rows{encoding}.", *grid.notes])
    for role, nothing in roles.items():
        if nothing == "Choose…" and not picked[role]:
            st.info(f"Which column holds the {role}? Choose it above.")
            return None
    choices = layout.model_copy(update={"columns": picked})
    table = tables.Table(grid, choices)
    table.check_choices()
    table = tables.Table(grid, choices.model_copy(update={"labels": _meanings(table, key)}))
    if set(table.labels()) - {None} == {"unknown"}:
        advice = "Choose another column for Sentiment, or say what they mean."
        if roles is UNLABELLED:
            advice = "To do without them, set Sentiment to “Detect it”."
        st.info(f"No label has a meaning yet. {advice}")
        return None
    return table


def _layout(content: bytes, name: str, key: str) -> tuple[Grid, Choices]:
    """The controls are drawn before any fault is raised, as they are its remedy."""
    with st.container(horizontal=True):
        place = st.container(width="content")
        header = st.selectbox("The first row holds", _FIRST_ROW, key=f"first-{key}", width=160)
        encoding = st.selectbox("Encoding", _ENCODINGS, key=f"encoding-{key}", width=160)
        quotes = st.selectbox("Quotation marks", _QUOTES, key=f"quotes-{key}", width=160)
    layout = Choices(
        header=_FIRST_ROW[header], encoding=_ENCODINGS[encoding], quotes=_QUOTES[quotes]
    )
    found, sheets = _parse(content, name, key, layout.model_dump_json())
    if len(sheets) > 1:
        own = found.sheet if isinstance(found, Grid) else None
        sheet = place.selectbox(
            "Sheet",
            sheets,
            sheets.index(own) if own in sheets else None,
            key=f"sheet-{key}",
            placeholder="Choose…",
            width=200,
        )
        layout = layout.model_copy(update={"sheet": sheet or own})
        if layout.sheet != own:
            found, _ = _parse(content, name, key, layout.model_dump_json())
    if isinstance(found, Unclear):
        raise found.with_traceback(None)
    return found, layout


def _columns(grid: Grid, roles: dict[Role, str], key: str) -> dict[Role, str | None]:
    found, picked = tables.Table(grid, Choices()), dict[Role, str | None]()
    options = list(dict.fromkeys(["", *grid.header]))
    with st.container(horizontal=True):
        for role, nothing in roles.items():
            try:
                guess = found.role(role)
            except Unclear:  # there are several, so the user is asked
                guess = None
            picked[role] = st.selectbox(
                role.capitalize(),
                options,
                0 if guess is None else options.index(grid.header[guess]),
                format_func=partial(_column_title, nothing),
                key=f"{role}-{key}",
            )
    return picked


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


@st.cache_resource(max_entries=3, show_spinner="Reading the file…")
def _parse(_content: bytes, name: str, key: str, layout: str) -> tuple[Grid | Unclear, list[str]]:
    """The rows, or why there are none, and the sheets that could be read instead."""
    try:
        grid = tables.parse(
            _content, name, Choices.model_validate_json(layout), tables.MAX_UPLOAD
        ).grid
    except Unclear as error:
        return error, list(error.answers)
    return grid, grid.sheets
