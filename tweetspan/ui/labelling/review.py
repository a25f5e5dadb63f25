"""A file's labels so far: the count, the list, and the downloads."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st

from tweetspan.insights import labelling
from tweetspan.insights.labelling import LabellingFile
from tweetspan.store import hashes, labels
from tweetspan.tables import containers, exchange
from tweetspan.types import SENTIMENTS, Post
from tweetspan.ui import highlight, widgets
from tweetspan.ui.labelling import adapting

_PAGE = 5


def count(file: LabellingFile, posts: Mapping[str, Post]) -> None:
    labelled = sum(map(labels.is_labelled, posts.values()))
    each = Counter(post.sentiment for post in posts.values())
    parts = [f"<span><b>{labelled:,} labelled</b> of {len(file.texts):,}</span>"]
    parts += [
        f'<span class="ts-{name}">{highlight.chip(name)} {each[name]:,}</span>'
        for name in SENTIMENTS
    ]
    if skipped := len(posts) - labelled:
        parts.append(f'<span class="ts-quiet">{skipped:,} skipped</span>')
    st.html(f'<div class="ts-line" data-testid="count">{"".join(parts)}</div>')


def listing(posts: Sequence[Post], change: Callable[[Post], None]) -> None:
    widgets.heading("Your labels", "The latest first. They are saved on this machine as you go.")
    listed = st.container(gap=None)
    for post in posts[widgets.paged(len(posts), _PAGE, f"labels-{-(-len(posts) // _PAGE)}")]:
        with listed.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(_row(post))
            key = f"change-{hashes.of_values(post.text)}"
            st.button("Change", key=key, on_click=change, args=[post])


def downloads(file: LabellingFile) -> None:
    """Each is written when its button is pressed, so it has every tab's labels."""
    stem = f"{containers.stem(file.name)}-labels"

    def content(tool: str) -> bytes:
        return exchange.to_bytes(tool, file.labelled())

    with st.container(horizontal=True):
        with st.container(width="content"):
            widgets.downloads(
                stem, labelling.HEADER, lambda: labelling.rows(file.labelled()), ["jsonl", "xlsx"]
            )
        for name, tool in exchange.TOOLS.items():
            st.download_button(
                tool.TITLE,
                partial(content, name),
                f"{stem}-{name}{tool.SUFFIX}",
                on_click="ignore",
                icon=":material/download:",
            )


def removal(file: LabellingFile) -> None:
    with st.popover("Remove this file", type="tertiary", key=f"remove-{file.folder.name}"):
        st.caption("Its models stay, and its labels come back if you add the file again.")
        if training := adapting.is_training(file):
            st.caption("A model is being adapted to it. Wait for that, or cancel it.")
        if st.button("Remove the app's copy", disabled=training):
            file.remove()
            st.rerun()


def _row(post: Post) -> str:
    kind = "opinions only" if labels.is_labelled(post) else "skipped"
    label = highlight.chip(post.sentiment) if post.sentiment else f'<i class="ts-quiet">{kind}</i>'
    words = highlight.marked(post.text, *(post.span or (0, 0)), context=200)
    colour = post.sentiment or "neutral"
    return f'<div class="ts-row ts-{colour}" data-testid="label">{label}{words}</div>'
