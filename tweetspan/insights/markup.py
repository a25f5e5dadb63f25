"""A row's text as HTML, with its opinions marked. Pages and the report share it."""

import html
from collections.abc import Sequence
from itertools import pairwise

from tweetspan.insights.extraction import Spans
from tweetspan.tables.exports import storable
from tweetspan.types import SENTIMENTS, Sentiment, Span


def escape(text: str) -> str:
    """Line ends become entities, because Streamlit would dedent the lines."""
    return html.escape(storable(text).replace("\0", "\ufffd")).replace("\n", "&#10;")


def unescaped(text: str) -> str:
    """Exports of X's posts have these three as entities."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def quoted(text: str, spans: Spans, row: int, limit: int, words: Sequence[Span] = ()) -> str:
    """Opinions are highlighted, or else the span. Targets are bold, and `words` underlined.

    A text of over `limit` characters is cut to the part around the first of these.
    """
    opinions, sentiment = spans.opinions_in(row, text), SENTIMENTS[spans.sentiment[row]]
    marks: dict[Span, Sentiment] = {(one.start, one.end): one.sentiment for one in opinions}
    if not marks and not spans.status[row] and sentiment != "neutral":
        marks = {(int(spans.start[row]), int(spans.end[row])): sentiment}
    targets = [one.target_span for one in opinions if one.target_span]
    leading = [*words, *(span for span, own in marks.items() if own == sentiment), *marks, (0, 0)]
    low, high = _window(text, leading[0][0], limit)
    edges = {edge for span in (*marks, *targets, *words) for edge in span if low < edge < high}
    parts = []
    for start, end in pairwise(sorted({low, high, *edges})):
        part = escape(unescaped(text[start:end]))
        for tag, tagged in ("b", targets), ("u", words):
            if any(a <= start < b for a, b in tagged):
                part = f"<{tag}>{part}</{tag}>"
        if own := next((own for (a, b), own in marks.items() if a <= start < b), None):
            part = f'<mark class="ts-{own}" title="{own}">{part}</mark>'
        parts.append(part)
    before, after = "… " if low else "", " …" if high < len(text) else ""
    return f'<div class="ts-text">{before}{"".join(parts)}{after}</div>'


def _window(text: str, around: int, limit: int) -> Span:
    """Cut at spaces, if there are any near."""
    low = max(0, min(around - limit // 3, len(text) - limit))
    high = min(len(text), low + limit)
    if low and (space := text.find(" ", low, min(around, low + 30))) >= 0:
        low = space + 1
    if high < len(text) and (space := text.rfind(" ", high - 30, high)) > around:
        high = space
    return low, high
