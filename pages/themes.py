"""Themes: what a file's complaints and praise are about, by group and over time."""

import streamlit as st

from tweetspan.ui import rows, shell, text
from tweetspan.ui.themes import editor, listing, scope, takeaway, views

with shell.page("Themes", "What people complain of and praise, by group and over time.", wide=True):
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        result = scope.file_picker()
    if result:
        with st.container():  # for progress, if the themes are still to be found
            results, themes = result.results, result.themes()
        with bar:
            chosen = scope.choose(result, results, themes)
            takeaway.report(chosen)
        scope.headline(chosen)
        rows.note_if_no_opinions(result.spans)
        left, right = st.columns([3, 2], gap="large")
        with left, text.errors():
            views.draw(chosen)
            editor.draw(chosen)
        with right:
            listing.draw(chosen)
        takeaway.table(chosen)
