"""Data: from nothing to the competition's train.csv."""

from contextlib import suppress

import streamlit as st

from tweetspan import tables
from tweetspan.analysis import run_data
from tweetspan.errors import TweetspanError
from tweetspan.jobs import job
from tweetspan.tables import datasets, kept, labelled
from tweetspan.tables.columns import Role
from tweetspan.ui import names, reading, shell, studies, text, widgets

ROLES: dict[Role, str] = {**reading.LABELLED, "span": "None"}


def own_set(content: bytes, name: str, key: str) -> None:
    if not (table := reading.choose(content, name, key, ROLES)):
        return
    rows = datasets.rows_of(table)
    if isinstance(rows, labelled.Labelled):
        text.notes(note for note in rows.notes() if note not in table.grid.notes)
    else:
        text.notes([*rows.notes, "With no spans, it can test the sentiment, and train with adapt."])
    if st.button(f"Keep these {len(rows.rows):,} labelled rows", type="primary"):
        datasets.keep(content, name, table.choices)
        st.session_state.sets_kept += 1  # which empties the uploader
        st.rerun()


@st.dialog("Remove this set?")
def confirm_removal(name: str, title: str) -> None:
    st.markdown(f"The app's copy of **{text.plain(title)}** will be gone. Your notes stay.")
    needing = []
    with suppress(TweetspanError):  # a set that cannot be read can still be removed
        if rows := studies.source(name).spans:
            runs = (one for one in job.listing() if one.kind == "train")
            needing = [one.name for one in runs if run_data.needs(one.folder, rows)]
    if needing:
        st.warning(
            f"These runs need it: {text.plain(', '.join(needing))}. Their models keep working, "
            "but without the same rows they cannot be analysed or resumed."
        )
    if st.button("Remove the app's copy", type="primary"):
        with text.errors():
            kept.remove(datasets.path_of(name))
            st.rerun()


with shell.page(
    "Data",
    "27,000 tweets from Kaggle's Tweet Sentiment Extraction, labelled by Figure Eight's "
    "contributors (CC BY 4.0). Get them once, to train on them and to browse the shipped "
    "models' errors.",
):
    summary = st.container()
    fetched = None
    fetch, upload, point = (
        column.container(border=True, height="stretch") for column in st.columns(3)
    )
    fault = st.container()

    fetch.subheader("Download", anchor=False)
    fetch.caption("3.5 MB, from a public copy on huggingface.co.")
    if fetch.button("Download train.csv", type="primary", icon=":material/download:"):
        with fault, text.errors(), st.spinner("Downloading…"):
            fetched = datasets.download()

    upload.subheader("Upload a copy", anchor=False)
    file = upload.file_uploader("train.csv", label_visibility="collapsed", key="copy")
    if (
        upload.button(
            "Keep this upload", disabled=not file, help=None if file else "Choose a file first."
        )
        and file
    ):
        with fault, text.errors():
            fetched = datasets.remember(file.getvalue(), file.name)

    point.subheader("Point to a copy", anchor=False)
    typed = point.text_input(
        "Path to train.csv", placeholder="~/Downloads/train.csv", label_visibility="collapsed"
    )
    if point.button("Keep this file"):
        with fault, text.errors():
            fetched = datasets.remember(tables.content(text.path(typed)), text.path(typed).name)

    if fetched:
        st.rerun()  # so that the sidebar sees it
    if datasets.competition().exists():
        rows = studies.source("competition").rows
        summary.success(
            f"{len(rows.tweets):,} labelled tweets are ready. Another copy would replace them."
        )
        summary.caption(text.plain(" ".join(rows.notes())))
    st.caption(
        "Kaggle's own copy needs a login: "
        "`kaggle competitions download -c tweet-sentiment-extraction`. "
        "Its zip can be uploaded as it is. From a terminal, "
        "this page is `tweetspan download data [--from FILE]`."
    )

    widgets.heading(
        "Your own labelled sets",
        "Any table of texts with their sentiments, and their spans if it has them. It is kept on "
        "this machine, for the analysis pages.",
    )
    own = st.file_uploader(
        "A labelled file",
        key=f"set-upload-{st.session_state.setdefault('sets_kept', 0)}",
        max_upload_size=tables.MAX_UPLOAD >> 20,
        label_visibility="collapsed",
    )
    if own:
        with text.errors():
            own_set(own.getvalue(), own.name, own.file_id)
    for name, title in names.sets().items():
        if name != "sample":
            with st.container(horizontal=True, vertical_alignment="center"):
                shell.link("errors", f"Analyse {text.plain(title)}", set=name, on="row")
                if st.button(
                    "Remove…", type="tertiary", key=f"remove-{name}", icon=":material/delete:"
                ):
                    confirm_removal(name, title)
