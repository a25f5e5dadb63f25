"""Label: the texts most worth labelling, one key each, and then a model adapted to them."""

import streamlit as st

from tweetspan.insights.labelling import LabellingFile
from tweetspan.store import labels
from tweetspan.ui import shell, text
from tweetspan.ui.labelling import adapting, cards, choosing, review


@st.fragment  # so that a key redraws this alone
def label(file: LabellingFile) -> None:
    with text.errors():
        model = shell.named_model(adapting.latest_model(file), st.session_state.device)
        with st.container(), text.errors():  # the editor stays, and sends them again
            cards.store_actions(file, model)
        entries, posts = file.entries(), file.posts()
        own = [entry.id for entry in entries if entry.origin == "labelled"]
        review.count(file, posts)
        with st.container():
            cards.draw(file, model, posts, last=own[-1] if own else None)
        labelled = sum(map(labels.is_labelled, posts.values()))
        adapting.section(file, labelled)
        if posts:
            review.listing(
                list(reversed(posts.values())),
                change=lambda post: cards.reopen(file, model, post, "This is your label."),
            )
        if labelled:
            review.downloads(file)
    review.removal(file)


with shell.page(
    "Label",
    "Teach the model your own tweets. Its answer is filled in: accept it, or put it right.",
):
    with st.container():
        chosen = choosing.file()
    if chosen:
        label(chosen)
