"""Rows of a user's file, as HTML for `st.html`."""

from collections.abc import Iterable, Sequence

import regex
import streamlit as st

from tweetspan.insights import markup, output
from tweetspan.insights.extraction import STATUSES, Spans
from tweetspan.types import SENTIMENTS
from tweetspan.ui.highlight import SYMBOLS

KEY = "Opinions are highlighted, and what they are about is bold."
_LONGEST = 560  # characters of a text that are shown


def listed(texts: Sequence[str], spans: Spans, rows: Iterable[int]) -> str:
    shown = (one(texts[row], spans, row) for row in rows)
    return f'<div data-testid="tweets">{"".join(shown)}</div>'


def one(
    text: str,
    spans: Spans,
    row: int,
    facts: Iterable[str] = (),
    sought: regex.Pattern[str] | None = None,
) -> str:
    """With `facts` over it, and with what is `sought` underlined."""
    sentiment = SENTIMENTS[spans.sentiment[row]]
    lead = f'<span class="ts-chip ts-{sentiment}">{SYMBOLS[sentiment]} {sentiment.title()}</span>'
    if status := spans.status[row]:
        lead = f"<b>{STATUSES[status]}</b>"
    about = markup.escape(" · ".join([f"row {row + 1:,}", *facts]))
    pairs = markup.escape(markup.unescaped(output.summary(spans.opinions_in(row, text))))
    words = [found.span() for found in sought.finditer(text)] if sought else []
    return (
        f'<div class="ts-row" title="{pairs}"><div class="ts-quiet">{lead} {about}</div>'
        f"{markup.quoted(text, spans, row, _LONGEST, words)}</div>"
    )


def note_if_no_opinions(spans: Spans) -> None:
    if len(spans.done()) and not spans.has_opinions():
        st.caption(
            "The model that read this file does not find opinions, so only each row's span is "
            "marked. Read the file with **fast** to get them."
        )
