"""Data: from nothing to the competition's train.csv."""

import streamlit as st

from tweetspan.files import datasets, labelled, tables
from tweetspan.ui import shell, text

with shell.page(
    "The competition's data",
    "27,000 tweets from Kaggle's Tweet Sentiment Extraction, labelled by Figure Eight's "
    "contributors (CC BY 4.0). Get them once, and the sidebar can train on them.",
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
