"""The Errors page's view of the detected sentiment: its confusion matrix and its mistakes."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
import streamlit as st

from tweetspan import pipeline
from tweetspan.analysis import confusion
from tweetspan.spans.metrics import bootstrap
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.store import hashes
from tweetspan.types import SENTIMENTS
from tweetspan.ui import browser, highlight, shell, studies, text, widgets
from tweetspan.ui.focus import Focus

_UNASKED = 300  # rows that are read before anything is pressed
_BATCH = 150
_MISTAKES = {
    f"{label} taken for {found}": (label, found) for label, found in permutations(SENTIMENTS, 2)
}


@dataclass(frozen=True)
class _Detected:
    """Filled in as far as anyone has asked. It is shuffled, so any start is a fair sample."""

    places: Ints  # of the rows that the model never trained on
    probabilities: Floats  # (row, sentiment), NaN until it is read

    @property
    def done(self) -> int:
        return int((~np.isnan(self.probabilities[:, 0])).sum())

    def frame(self, source: studies.Source) -> pd.DataFrame:
        done = self.done
        return confusion.frame(source.posts, self.places[:done], self.probabilities[:done])


def first_mistake(source: studies.Source) -> int:
    mistakes = confusion.mistakes(begun(source, shell.model()).frame(source))
    return int(mistakes.index[0]) if len(mistakes) else 1


def draw(focus: Focus) -> None:
    source, model = focus.source, shell.model()
    found = begun(source, model)
    if not len(found.places):
        st.info("The model trained on every row of this set, so none of them can test it.")
        return
    if (done := found.done) < len(found.places):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"These are {done:,} rows, chosen at random.", width="content")
            wanted = st.button(f"Read all {len(found.places):,} rows")
        if wanted:
            _read(found, source, model, len(found.places))
            st.rerun()
    rows = found.frame(source)
    _summary(rows, source, model, len(source.posts) - len(found.places))

    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.heading("Mistakes", "The surest first. Some may be faults of the label.")
        _listed(confusion.mistakes(rows), focus)
    with right:
        browser.detection_panel(focus)


def _summary(rows: pd.DataFrame, source: studies.Source, model: pipeline.Model, seen: int) -> None:
    counts = confusion.matrix(rows)
    accuracy = bootstrap(np.asarray(rows.sentiment == rows.detected, float))
    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.heading(
            "Confusion matrix", "Each row is a label, split by what the model took its texts for."
        )
        st.html(_matrix(counts))
    with right:
        with st.container(horizontal=True):
            st.metric(f"Accuracy: {len(rows):,} rows", f"{accuracy.mean:.1%}", border=True)
            st.metric(
                "Macro recall",
                f"{confusion.macro_recall(counts):.3f}",
                border=True,
                help="The mean of the diagonal's shares, so that each sentiment counts alike.",
            )
        about = [
            f"The accuracy's 95% interval is {accuracy.low:.1%} to {accuracy.high:.1%}. Always "
            f"giving the commonest label scores {counts.sum(1).max() / len(rows):.1%}."
        ]
        if seen:
            about.append(f"{seen:,} rows that the model trained on are left out.")
        if model.detector:
            about.append(f"{model.name} detects no sentiment, so {model.detector.name} stands in.")
        if source.name == "sample":
            about.append(studies.SAMPLE_NOTE)
        st.caption(text.plain(" ".join(about)))


def _matrix(counts: Ints) -> str:
    lines = []
    for at, (label, row) in enumerate(zip(SENTIMENTS, counts.tolist(), strict=True)):
        cells = ""
        for column, count in enumerate(row):
            share, colour = count / max(sum(row), 1), "133,113,240" if column == at else "230,159,0"
            cells += (
                f'<td style="background:rgba({colour},{0.05 + 0.45 * share:.2f})">'
                f"<b>{count:,}</b> <small>{share:.0%}</small></td>"
            )
        lines.append(f'<tr><th scope="row"><small>labelled</small> {label}</th>{cells}</tr>')
    top = "".join(f'<th scope="col"><small>detected</small> {name}</th>' for name in SENTIMENTS)
    body = f"<tr><th></th>{top}</tr>{''.join(lines)}"
    return f'<table class="ts-matrix" data-testid="confusion">{body}</table>'


def _listed(mistakes: pd.DataFrame, focus: Focus) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        search = browser.search_box()
        kind = st.selectbox(
            "Mistake",
            _MISTAKES,
            None,
            key="mistake",
            bind="query-params",
            placeholder="Any mistake",
            label_visibility="collapsed",
            width=260,
        )
    rows = mistakes
    if search:
        rows = rows.loc[[search.casefold() in one.casefold() for one in rows.text]]
    if kind:
        rows = rows[(rows.sentiment == _MISTAKES[kind][0]) & (rows.detected == _MISTAKES[kind][1])]
    st.caption(browser.counted(len(rows), len(mistakes)))
    browser.paged(rows, focus, f"{search}-{kind}", highlight.mistaken)


def begun(source: studies.Source, model: pipeline.Model) -> _Detected:
    found = _detected(source, model, source.stamp, (model.detector or model).manifest.hash)
    _read(found, source, model, _UNASKED)
    return found


def _read(found: _Detected, source: studies.Source, model: pipeline.Model, rows: int) -> None:
    if (rows := min(rows, len(found.places))) <= found.done:
        return
    bar = st.empty()
    for at in range(found.done, rows, _BATCH):
        bar.progress(at / rows, f"Detecting sentiments: {at:,} of {rows:,} rows")
        batch = slice(at, min(at + _BATCH, rows))
        found.probabilities[batch] = model.detect(source.posts[n].text for n in found.places[batch])
    bar.empty()


@st.cache_resource(max_entries=16, show_spinner=False)
def _detected(
    _source: studies.Source, _model: pipeline.Model, stamp: studies.Stamp, weights: str
) -> _Detected:
    keys = hashes.of_texts(post.text for post in _source.posts)
    unseen = np.flatnonzero(~np.isin(keys, (_model.detector or _model).seen))
    places = np.random.default_rng(0).permutation(unseen)
    return _Detected(places, np.full((len(places), len(SENTIMENTS)), np.nan))
