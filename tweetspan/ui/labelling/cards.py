"""The texts that wait in this tab, and the storing of what the user does to them."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import streamlit as st

from tweetspan.insights import picking
from tweetspan.insights.labelling import LabellingFile
from tweetspan.pipeline import Model
from tweetspan.spans.opinions import POLARITIES
from tweetspan.store import labels
from tweetspan.types import Post
from tweetspan.ui import editor
from tweetspan.ui.editor import Card

_AHEAD = 6  # cards in the browser, so that the next one shows without a round trip
# By text: its card, and the label that it had when it joined the queue.
type Queue = dict[str, tuple[Card, Post | None]]


def store_actions(file: LabellingFile, model: Model) -> None:
    for action in editor.actions(_key(file)):
        if isinstance(action, editor.Undo):
            if undone := labels.undo(action.saved):
                reopen(file, model, undone, "Undone. This was your label.")
        else:
            earlier = file.posts().get(action.post.text)
            post = action.post
            if earlier and post.sentiment:  # the editor does not show opinions, so they stay
                post = replace(post, opinions=earlier.opinions)
            labels.add([labels.Entry(action.id, "labelled", post)])
            _queue(file).pop(post.text, None)


def reopen(file: LabellingFile, model: Model, post: Post, remark: str) -> None:
    """Put a text first, with this label filled in."""
    card = _suggested(model, post.text)
    if post.sentiment:
        card = replace(card, post=post, remark=remark)
    others = {text: waiting for text, waiting in _queue(file).items() if text != post.text}
    _queue(file).clear()
    _queue(file).update({post.text: (card, file.posts().get(post.text))} | others)


def draw(file: LabellingFile, model: Model, posts: Mapping[str, Post], last: str | None) -> None:
    queue, place = _queue(file), st.container()  # a spinner would push the editor out of its own
    for text, (_, label) in list(queue.items()):
        if posts.get(text) != label:  # in another tab, or by an import
            del queue[text]
    order, taken = picker(file, model), dict.fromkeys([*posts, *queue])
    finding = nullcontext() if queue else st.spinner("Finding the texts most worth labelling…")
    with place, finding:
        while len(queue) < _AHEAD and (picked := order.pick(taken)):
            queue[picked], taken[picked] = (_suggested(model, picked), None), None
    empty = "Nothing is left to label."
    if others := len(file.texts) - len(posts):
        empty += f" The other {others:,} text(s) are not in English."
    if file.own_posts:
        empty += " To label the file's own rows afresh, add it again with Sentiment set to “None”."
    editor.queue(_key(file), [card for card, _ in queue.values()], last, empty)


def picker(file: LabellingFile, model: Model) -> picking.Picker:
    """One for all tabs, which reads each text once."""
    return _picker(file.folder, model.manifest.hash, file, model)


def _suggested(model: Model, text: str) -> Card:
    """A neutral text gets no words, as none carry its sentiment."""
    detected, *others = model.predict([text] * 3, [None, *POLARITIES], any_language=True)
    spans = {one.sentiment: (one.start, one.end) for one in others}
    sure = detected.sentiment_probabilities.get(detected.sentiment, 0)
    remark = f"{model.name} says {detected.sentiment}, {sure:.0%} sure"
    return Card(Post(text, detected.sentiment, spans.get(detected.sentiment)), remark, spans)


def _queue(file: LabellingFile) -> Queue:
    return st.session_state.setdefault(f"queue-{file.folder.name}", {})


def _key(file: LabellingFile) -> str:
    return f"editor-{file.folder.name}"


@st.cache_resource(max_entries=4, show_spinner=False)
def _picker(folder: Path, weights: str, _file: LabellingFile, _model: Model) -> picking.Picker:
    return picking.Picker(list(_file.texts), picking.Scores(_model))
