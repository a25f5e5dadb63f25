"""The chosen labelled set beside a model's stored predictions, and the job that fills the gaps."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from tweetspan.analysis.study import Study
from tweetspan.jobs.tasks import Evaluate
from tweetspan.store import hashes, home, predictions, stored
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, labelled
from tweetspan.types import Answer
from tweetspan.ui import text, widgets

SAMPLE_NOTE = "The sample is model-written and model-labelled, so its scores are no benchmark."
Stamp = tuple[Path, int]  # a file, and when it was written


@dataclass(frozen=True)
class Source:
    name: str
    rows: labelled.Labelled
    content: str  # its hash
    stamp: Stamp


def source(name: str) -> Source:
    return _source(name, _stamp(datasets.path_of(name)))


def study(rows: Source, model: str, answer: Answer) -> Study:
    """With the rows that the model trained on. `Study.unseen` is without them."""
    task = _task(rows, model)
    paths = home.model(model) / predictions.FILE, task.job.folder / predictions.FILE
    stamps = _stamp(paths[0]), *([_stamp(paths[1])] if task.job.state().status == "done" else [])
    return _study(rows.name, rows.stamp, stamps, answer)


def offer_evaluation(rows: Source, model: str, found: Study) -> None:
    """Only a click starts the job."""
    if not (missing := len(rows.rows.tweets) - len(found)):
        return
    task = _task(rows, model)
    if task.job.folder.exists():
        widgets.job_progress(task.job)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"{text.plain(model)} has no stored prediction for {missing:,} of these rows.",
            width="content",
        )
        if st.button(
            f"Evaluate {missing:,} rows",
            key=f"evaluate-{model}",
            type="secondary" if len(found) else "primary",
        ):
            task.start()
            st.rerun()


def _task(rows: Source, model: str) -> Evaluate:
    weights = stored.manifest(home.model(model)).hash
    device = st.session_state.device
    return Evaluate(
        set=rows.name, content=rows.content, model=model, weights=weights, device=device
    )


def _stamp(path: Path) -> Stamp:
    return path, path.stat().st_mtime_ns


@st.cache_resource(max_entries=4, show_spinner="Reading the set…")
def _source(name: str, stamp: Stamp) -> Source:
    return Source(name, labelled.read(stamp[0]), hashes.of_files([stamp[0]]), stamp)


@st.cache_resource(max_entries=8, show_spinner="Scoring the stored predictions…")
def _study(name: str, stamp: Stamp, files: tuple[Stamp, ...], answer: Answer) -> Study:
    found = Predictions.join([Predictions.load(path) for path, _ in files])
    return Study.of(_source(name, stamp).rows, found, answer)
