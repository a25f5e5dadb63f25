"""Data: from nothing to the competition's train.csv."""

import streamlit as st

from tweetspan import tables
from tweetspan.tables import datasets, labelled
from tweetspan.ui import shell, studies, text, widgets

with shell.page(
    "Data",
    "27,000 tweets from Kaggle's Tweet Sentiment Extraction, labelled by Figure Eight's "
    "contributors (CC BY 4.0). Get them once, to train on them and to browse the shipped "
    "models' errors.",
):
    summary = st.container()
    kept = None
    fetch, upload, point = (
        column.container(border=True, height="stretch") for column in st.columns(3)
    )
    fault = st.container()

    fetch.subheader("Download", anchor=False)
    fetch.caption("3.5 MB, from a public copy on huggingface.co.")
    if fetch.button("Download train.csv", type="primary", icon=":material/download:"):
        with fault, text.errors(), st.spinner("Downloading…"):
            kept = datasets.download()

    upload.subheader("Upload a copy", anchor=False)
    file = upload.file_uploader("train.csv", label_visibility="collapsed", key="copy")
    if upload.button("Keep this upload", disabled=not file) and file:
        with fault, text.errors():
            kept = datasets.remember(file.getvalue(), file.name)

    point.subheader("Point to a copy", anchor=False)
    typed = point.text_input(
        "Path to train.csv", placeholder="~/Downloads/train.csv", label_visibility="collapsed"
    )
    if point.button("Keep this file"):
        with fault, text.errors():
            kept = datasets.remember(tables.content(text.path(typed)), text.path(typed).name)

    if kept:
        st.rerun()  # so that the sidebar sees it
    if datasets.competition().exists():
        rows = labelled.read(datasets.competition())
        summary.success(
            f"{len(rows.tweets):,} labelled tweets are ready. Another copy would replace them."
        )
        summary.caption(text.plain(" ".join(rows.notes())))
    st.caption(
        "Kaggle's own copy needs a login: "
        "`kaggle competitions download -c tweet-sentiment-extraction`, "
        "then unzip it. From a terminal, this page is `tweetspan download data [--from FILE]`."
    )

    widgets.heading(
        "Your own labelled sets",
        "Any table with text, selected_text and sentiment. It is kept on this machine, for the "
        "analysis pages.",
    )
    if own := st.file_uploader("A labelled file", label_visibility="collapsed"):
        with text.errors():
            name = datasets.keep(own.getvalue(), own.name)
            st.caption(text.plain(" ".join(studies.source(name).rows.notes())))
    for name, path in datasets.labelled_sets().items():
        if path != datasets.SAMPLE:
            with st.container(horizontal=True, vertical_alignment="center"):
                shell.link("errors", f"Analyse {name}", set=name)
                with st.popover("Remove", type="tertiary", key=f"ask-{name}"):
                    st.button(
                        "Remove the app's copy",
                        key=f"remove-{name}",
                        on_click=path.unlink,
                        disabled=bool(own),
                    )
