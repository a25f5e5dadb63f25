"""The editor of a text's label: pick its sentiment, and select words in the text itself.

The browser shows the next card at once, and sends each action again until it is acknowledged.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from tweetspan.spans import pieces
from tweetspan.types import Post, Sentiment, Span
from tweetspan.ui import highlight

_SOURCES = {
    kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}


@dataclass(frozen=True)
class Card:
    post: Post  # the label to start from
    remark: str  # where that came from
    spans: Mapping[Sentiment, Span] = field(default_factory=dict)  # to go with another sentiment


@dataclass(frozen=True)
class Save:
    id: str
    post: Post  # with no label if the text was skipped


@dataclass(frozen=True)
class Undo:
    saved: str  # the id of what to take back


def actions(key: str) -> Iterator[Save | Undo]:
    """What the user did, to be handled before the editor is drawn. Some may come twice.

    One is acknowledged only once the loop over these has got past it without an error.
    """
    for sent in st.session_state.get(key, {}).get("actions") or ():
        if "undo" in sent:
            yield Undo(sent["undo"])
        else:
            span = (sent["span"][0], sent["span"][1]) if sent["span"] else None
            yield Save(sent["id"], Post(sent["text"], sent["sentiment"], span))
        st.session_state[f"{key}-acknowledged"] = sent["id"]


def queue(key: str, cards: Sequence[Card], last: str | None, empty: str) -> None:
    """Cards one after another, with keys for the whole page. Undo takes back the id `last`."""
    _draw(key, cards, {"queue": True, "last": last, "empty": empty})


def correction(key: str, card: Card, on_actions: Callable[[], None]) -> None:
    """The span of one text, whose sentiment is settled."""
    _draw(key, [card], {"queue": False}, on_actions)


def _draw(
    key: str,
    cards: Sequence[Card],
    options: dict[str, Any],
    on_actions: Callable[[], None] = lambda: None,
) -> None:
    component = st.components.v2.component(
        "label_editor",
        html=_SOURCES["html"],
        css=_SOURCES["css"],
        js=_SOURCES["js"],
        isolate_styles=False,  # it shares the app's colours
    )
    data = {
        "key": key,
        "cards": [_sent(card) for card in cards],
        "acknowledged": st.session_state.get(f"{key}-acknowledged"),
        "symbols": highlight.SYMBOLS,
    }
    component(key=key, data=data | options, on_actions_change=on_actions)


def _sent(card: Card) -> dict[str, Any]:
    post, words = card.post, pieces.split(card.post.text)
    return {
        "text": post.text,
        "words": list(zip(words.starts.tolist(), words.ends.tolist(), strict=True)),
        "sentiment": post.sentiment,
        "span": post.span,
        "spans": dict(card.spans),
        "remark": card.remark,
    }
