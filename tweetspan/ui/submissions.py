"""The user's own files of predictions, which Errors analyses in place of a model's."""

from pathlib import Path

import streamlit as st

from tweetspan import tables
from tweetspan.analysis import submission
from tweetspan.analysis.study import ABSENT, Study
from tweetspan.store import notes
from tweetspan.tables import exports, kept, submissions
from tweetspan.types import Answer
from tweetspan.ui import focus, names, studies, text, widgets

_KEY, _MODEL, _UPLOAD = "predictions", "The model", "Upload a file…"


def files() -> dict[str, Path]:
    """By title."""
    found = {path: exports.storable(name[:60]) for path, name in submissions.every().items()}
    return {title: path for path, title in names.distinct(found).items()}


def chosen() -> str | None:
    """The title of the file that is analysed, even before `picker` is drawn."""
    title = st.session_state.get(_KEY, st.query_params.get(_KEY))
    return title if title in files() else None


def picker(source: studies.Source) -> None:
    """For a horizontal container."""
    widgets.address(_KEY, _MODEL)
    title = st.selectbox(
        "Predictions of",
        [_MODEL, *files(), _UPLOAD],
        key=_KEY,
        bind="query-params",
        persist_state="session",
        on_change=focus.reopen,
        width=200,
        help="The sidebar's model, or a Kaggle submission from any model of your own.",
    )
    if title == _UPLOAD:
        uploader(source, _KEY)
    elif path := files().get(title):
        with st.container(width="content", height=68, border=False, vertical_alignment="bottom"):
            st.button("Remove this file", on_click=_remove, args=[path], type="tertiary")


def uploader(source: studies.Source, picker_key: str) -> None:
    """A file that answers some of the set's rows is kept, and chosen in that picker."""
    key = f"upload-{picker_key}"

    def keep() -> None:
        if upload := st.session_state[key]:
            with text.deferred_errors(key):
                content, answer = upload.getvalue(), submission.as_written(source.rows)
                predicted = submissions.parse(content, upload.name)
                submission.study(source.rows, predicted, upload.name, answer)
                path = submissions.keep(content, upload.name)
                title = next(title for title, one in files().items() if one == path)
                st.session_state.update({picker_key: title, "answer": answer})
                focus.reopen()

    with st.container(width=440):
        st.file_uploader(
            "A CSV with textID and selected_text, from any model",
            key=key,
            on_change=keep,
            max_upload_size=tables.MAX_UPLOAD >> 20,
        )
        text.show_deferred(key)


def study(source: studies.Source, title: str, answer: Answer) -> Study:
    """With the user's corrections as labels."""
    key = source.stamp, files()[title], answer
    return _corrected(_plain(source, *key), key, notes.version())


def explain(found: Study, title: str) -> None:
    """Whatever makes its score differ from Kaggle's for the whole set."""
    own, about = submission.as_written(found.labelled), []
    if missing := len(found.labelled.tweets) - len(found):
        about.append(f"{text.plain(title)} does not answer {missing:,} of this set's rows.")
    if found.answer != own:
        about.append(
            f"The **{found.answer}** answer rewrites both sides: the labels and the submitted "
            f"spans are {'moved back to whole words' if own == 'kaggle' else 'shifted'} alike. "
            f"Choose **{own}** to score the file as it stands, as Kaggle would."
        )
    if absent := (found.frame.kind == ABSENT).sum():
        about.append(f"{absent:,} of its spans are not in their tweets, and are scored as written.")
    if about:
        st.caption(" ".join(about))


def _remove(path: Path) -> None:
    kept.remove(path)
    st.session_state[_KEY] = _MODEL


@st.cache_resource(max_entries=4, show_spinner="Scoring the file…")
def _plain(_source: studies.Source, stamp: studies.Stamp, path: Path, answer: Answer) -> Study:
    name = submissions.every()[path]
    return submission.study(_source.rows, submissions.parse(path.read_bytes(), name), name, answer)


@st.cache_resource(max_entries=4, show_spinner=False)
def _corrected(_study: Study, key: tuple[studies.Stamp, Path, Answer], written: int) -> Study:
    return _study.corrected(notes.of(_study.labelled.tweets)) if written else _study
