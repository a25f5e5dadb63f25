"""The chosen labelled set beside a model's stored predictions, and the job that fills the gaps."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from tweetspan.analysis.study import Study
from tweetspan.jobs.tasks import Evaluate
from tweetspan.spans.pieces import Ints
from tweetspan.store import hashes, home, notes, predictions, stored
from tweetspan.store.predictions import NO_FOLD, Predictions
from tweetspan.tables import datasets
from tweetspan.tables.labelled import Labelled
from tweetspan.types import Answer, Post
from tweetspan.ui import text, widgets

SAMPLE_NOTE = "The sample is model-written and model-labelled, so its scores are no benchmark."
Stamp = tuple[Path, int]  # a file, and when it was written


@dataclass(frozen=True)
class Source:
    name: str
    posts: list[Post]  # each has a sentiment
    spans: Labelled | None  # the same rows, unless the set has only sentiments
    content: str  # its hash
    stamp: Stamp

    @property
    def rows(self) -> Labelled:
        assert self.spans, "only for a set that has spans"
        return self.spans


@dataclass(frozen=True)
class Answered:
    """What a model has stored for a set. A row is scored only once a view includes it."""

    source: Source
    stored: Predictions
    found: Ints  # for each of the set's rows, its place in `stored`, or -1
    keeps_folds: bool  # whether the readers that answered out of fold are parts of the model
    _studies: dict[tuple[Answer, bool, bool], tuple[Study, int, Study]] = field(
        default_factory=dict
    )

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        return self._of_rows(self.stored.seen)

    @cached_property
    def by_others(self) -> NDArray[np.bool_]:
        """Rows answered out of fold by readers that were not kept, and so cannot be run again."""
        return self._of_rows((self.stored.fold != NO_FOLD) & (not self.keeps_folds)) & ~self.seen

    @cached_property
    def own(self) -> NDArray[np.bool_]:
        """Rows that the model itself answered, without having trained on them."""
        return (self.found >= 0) & ~self.seen & ~self.by_others

    def study(self, answer: Answer, others: bool = False, seen: bool = False) -> Study:
        """Of its own rows and any that are asked for, with the user's corrections as labels."""
        key, written = (answer, others or not self.own.any(), seen), notes.version()
        if key not in self._studies:
            wanted = self.own | (self.by_others & key[1]) | (self.seen & seen)
            with st.spinner("Scoring the stored predictions…"):
                places = np.flatnonzero(wanted)
                plain = Study.at(
                    self.source.rows, places, self.stored.take(self.found[places]), answer
                )
            self._studies[key] = plain, 0, plain
        plain, applied, corrected = self._studies[key]
        if applied != written:
            corrected = plain.corrected(notes.of(self.source.rows.tweets))
            self._studies[key] = plain, written, corrected
        return corrected

    def _of_rows(self, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.append(flags, False)[self.found]


def source(name: str) -> Source:
    return _source(name, _stamp(datasets.path_of(name)))


def answered(rows: Source, model: str) -> Answered:
    task, folder = _task(rows, model), home.model(model)
    stamps = [_stamp(folder / predictions.FILE)]
    if task.job.state().status == "done":
        stamps.append(_stamp(task.job.folder / predictions.FILE))
    return _answered(rows.name, rows.stamp, folder, tuple(stamps))


def offer_evaluation(found: Answered, model: str) -> None:
    """Only a click starts the job."""
    if not (missing := int((found.found < 0).sum())):
        return
    task = _task(found.source, model)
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
            type="secondary" if missing < len(found.found) else "primary",
        ):
            task.model_copy(update={"device": st.session_state.device}).start()
            st.rerun()


def _task(rows: Source, model: str) -> Evaluate:
    weights = stored.manifest(home.model(model)).hash
    return Evaluate(set=rows.name, content=rows.content, model=model, weights=weights)


def _stamp(path: Path) -> Stamp:
    return path, path.stat().st_mtime_ns


@st.cache_resource(max_entries=4, show_spinner="Reading the set…")
def _source(name: str, stamp: Stamp) -> Source:
    rows = datasets.read(stamp[0])
    spans = rows if isinstance(rows, Labelled) else None
    return Source(name, datasets.posts_of(rows), spans, hashes.of_files([stamp[0]]), stamp)


@st.cache_resource(max_entries=6, show_spinner="Reading the stored predictions…")
def _answered(name: str, stamp: Stamp, model: Path, files: tuple[Stamp, ...]) -> Answered:
    rows, kept = _source(name, stamp), Predictions.join([_predictions(file) for file in files])
    found = kept.find(hashes.of_questions((t.text, t.sentiment) for t in rows.rows.tweets))
    keeps_folds = any(entry.fold is not None for entry in stored.manifest(model).parts)
    return Answered(rows, kept, found, keeps_folds)


@st.cache_resource(max_entries=4, show_spinner=False)
def _predictions(file: Stamp) -> Predictions:
    return Predictions.load(file[0])
