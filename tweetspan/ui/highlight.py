"""Predictions as HTML. Users' text is escaped here and shown with `st.html`, never as Markdown."""

import html
import re
from collections.abc import Mapping, Sequence

from tweetspan.types import Candidate, Prediction, Sentiment, Span, Tweet

SYMBOLS: dict[Sentiment, str] = {"negative": "▼", "neutral": "●", "positive": "▲"}
_UNSHOWABLE = re.compile("[\ud800-\udfff\0]")


def escape(text: str) -> str:
    """Line ends become entities, because Streamlit would dedent the lines."""
    return html.escape(_UNSHOWABLE.sub("\ufffd", text)).replace("\n", "&#10;")


def marked(text: str, start: int, end: int, context: int) -> str:
    """The text with its span highlighted. An ellipsis stands for what is over `context` away."""
    before, span, after = text[:start], text[start:end], text[end:]
    if len(before) > context:
        before = "… " + before[-context:].split(" ", 1)[-1]
    if len(after) > context:
        after = after[:context].rsplit(" ", 1)[0] + " …"
    mark = f"<mark>{escape(_shorten(span, 4 * context))}</mark>"
    return f'<div class="ts-text">{escape(before)}{mark}{escape(after)}</div>'


def answer(prediction: Prediction) -> str:
    p = prediction
    how = (
        f"detected, {p.sentiment_probabilities[p.sentiment]:.0%} sure"
        if p.detected
        else "as you chose"
    )
    return (
        f'<div class="ts-card ts-{p.sentiment}" data-testid="answer">'
        f'<div class="ts-line">{_chip(p.sentiment)}<span class="ts-quiet">{how}</span></div>'
        f"{marked(p.text, p.start, p.end, context=280)}"
        f'<div class="ts-line"><span>Confidence</span>{_meter(p.confidence, f"{p.confidence:.2f}")}'
        '<span class="ts-quiet">the expected overlap with the words that a person would pick</span>'
        "</div></div>"
    )


def alternatives(candidates: Sequence[Candidate], sentiment: Sentiment) -> str:
    rows = (
        '<div class="ts-row ts-split">'
        f'<span class="ts-text">{escape(_shorten(c.selected_text, 200))}</span>'
        f"{_meter(c.confidence, format(c.confidence, '.2f'))}</div>"
        for c in candidates
    )
    return f'<div class="ts-{sentiment}" data-testid="alternatives">{"".join(rows)}</div>'


def other_sentiments(predictions: Sequence[Prediction], chances: Mapping[Sentiment, float]) -> str:
    rows = (
        f'<div class="ts-row ts-{p.sentiment}"><div class="ts-split">{_chip(p.sentiment)}'
        f"{_meter(chances[p.sentiment], format(chances[p.sentiment], '.0%'))}</div>"
        f"{marked(p.text, p.start, p.end, context=70)}</div>"
        for p in predictions
    )
    return f'<div data-testid="others">{"".join(rows)}</div>'


def against_label(tweet: Tweet, span: Span, jaccard: float) -> str:
    lines = (
        f'<div class="ts-pair"><span class="ts-quiet">{name}</span>'
        f"{marked(tweet.text, *where, context=140)}</div>"
        for name, where in (("Label", tweet.span), ("Model", span))
    )
    return (
        f'<div class="ts-row ts-{tweet.sentiment}"><div class="ts-split">{_chip(tweet.sentiment)}'
        f"{_meter(jaccard, f'Jaccard {jaccard:.2f}')}</div>{''.join(lines)}</div>"
    )


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def _chip(sentiment: Sentiment) -> str:
    return f'<span class="ts-chip">{SYMBOLS[sentiment]} {sentiment.capitalize()}</span>'


def _meter(share: float, label: str) -> str:
    bar = f'<span class="ts-track"><span style="width:{share:.0%}"></span></span>'
    return f'<span class="ts-meter">{label}{bar}</span>'
