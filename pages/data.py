"""Data: from nothing to the competition's train.csv."""

import streamlit as st

from tweetspan import tables
from tweetspan.tables import datasets, kept, labelled
from tweetspan.ui import reading, shell, text, widgets


def own_set(content: bytes, name: str, key: str) -> None:
    if not (table := reading.choose(content, name, key, reading.LABELLED)):
        return
    rows = labelled.of(table)
    text.notes(note for note in rows.notes() if note not in table.grid.notes)
    if st.button(f"Keep these {len(rows.tweets):,} labelled rows", type="primary"):
        datasets.keep(content, name, table.choices)
        st.session_state.sets_kept += 1  # which empties the uploader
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
    if upload.button("Keep this upload", disabled=not file) and file:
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
        rows = labelled.read(datasets.competition())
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
        "Any table of texts with their spans and sentiments. It is kept on this machine, for the "
        "analysis pages.",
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
    for name, path in datasets.labelled_sets().items():
        if path != datasets.SAMPLE:
            with st.container(horizontal=True, vertical_alignment="center"):
                shell.link("errors", f"Analyse {name}", set=name)
                with st.popover("Remove", type="tertiary", key=f"ask-{name}"):
                    st.button(
                        "Remove the app's copy",
                        key=f"remove-{name}",
                        on_click=kept.remove,
                        args=[path],
                    )
