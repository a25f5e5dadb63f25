"""Predictions as HTML. Users' text is escaped here and shown with `st.html`, never as Markdown."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from tweetspan.types import Candidate, Prediction, Sentiment, Span
from tweetspan.ui.names import JACCARD

SYMBOLS: dict[Sentiment, str] = {"negative": "▼", "neutral": "●", "positive": "▲"}
TRAINED = "<b>the model trained on this text</b>"
CORRECTED = "<b>label corrected</b>"
_KEY = '<span class="ts-key">model</span> <u class="ts-key">label</u>'
_UNSHOWABLE = re.compile("[\ud800-\udfff\0]")


def escape(text: str) -> str:
    """Line ends become entities, because Streamlit would dedent the lines."""
    return html.escape(_UNSHOWABLE.sub("\ufffd", text)).replace("\n", "&#10;")


def marked(text: str, start: int, end: int, context: int, underlined: Sequence[Span] = ()) -> str:
    """The text with its span highlighted. An ellipsis stands for what is over `context` away."""
    cuts = sorted({0, start, end, len(text), *(edge for span in underlined for edge in span)})
    parts = ["", "", ""]  # before, in and after the span
    for low, high in pairwise(cuts):
        part, lined = text[low:high], any(a <= low < b for a, b in underlined)
        plain = not lined and not start <= low < end
        if plain and low == 0 and high < len(text) and len(part) > context:
            part = "… " + part[-context:].split(" ", 1)[-1]
        elif plain and high == len(text) and len(part) > context:
            part = part[:context].rsplit(" ", 1)[0] + " …"
        shown = escape(_shorten(part, 4 * context))
        parts[(low >= start) + (low >= end)] += f"<u>{shown}</u>" if lined else shown
    mark = f"<mark>{parts[1]}</mark>" if parts[1] else ""
    return f'<div class="ts-text">{parts[0]}{mark}{parts[2]}</div>'


def answer(prediction: Prediction) -> str:
    p = prediction
    how = (
        f"detected, {p.sentiment_probabilities[p.sentiment]:.0%} sure"
        if p.detected
        else "as you chose"
    )
    return (
        f'<div class="ts-card ts-{p.sentiment}" data-testid="answer">'
        f'<div class="ts-line">{chip(p.sentiment)}<span class="ts-quiet">{how}</span></div>'
        f"{marked(p.text, p.start, p.end, context=280)}"
        f'<div class="ts-line"><span>Confidence</span>{meter(p.confidence, f"{p.confidence:.2f}")}'
        '<span class="ts-quiet">the expected overlap with the words that a person would pick'
        f"{', allowing for a wrong sentiment' if p.detected else ''}</span>"
        "</div></div>"
    )


def alternatives(candidates: Sequence[Candidate], sentiment: Sentiment) -> str:
    rows = (
        '<div class="ts-row ts-split">'
        f'<span class="ts-text">{escape(_shorten(c.selected_text, 200))}</span>'
        f"{meter(c.confidence, format(c.confidence, '.2f'))}</div>"
        for c in candidates
    )
    return f'<div class="ts-{sentiment}" data-testid="alternatives">{"".join(rows)}</div>'


def other_sentiments(predictions: Sequence[Prediction], chances: Mapping[Sentiment, float]) -> str:
    rows = (
        f'<div class="ts-row ts-{p.sentiment}"><div class="ts-split">{chip(p.sentiment)}'
        f"{meter(chances[p.sentiment], format(chances[p.sentiment], '.0%'))}</div>"
        f"{marked(p.text, p.start, p.end, context=70)}</div>"
        for p in predictions
    )
    return f'<div data-testid="others">{"".join(rows)}</div>'


def judged(
    found: Prediction,
    label: Span | None,
    jaccard: float | None,
    origin: str,
    others: Iterable[str] = (),
) -> str:
    """An answer, over its label if it has one, and then any `other_answer`."""
    facts = [_KEY] if label else []
    facts += [f"{found.answer} answer", f"confidence {found.confidence:.2f}"]
    if found.detected:
        facts.append(
            f"sentiment detected, {found.sentiment_probabilities[found.sentiment]:.0%} sure"
        )
    if origin:
        facts.append(origin)
    return (
        f'<div class="ts-card ts-small ts-{found.sentiment}" data-testid="answer">'
        f'<div class="ts-split">{chip(found.sentiment)}{_jaccard(jaccard)}</div>'
        f"{marked(found.text, found.start, found.end, 280, [label] if label else [])}"
        f'<div class="ts-quiet">{" · ".join(facts)}</div></div>'
        f'<div class="ts-{found.sentiment}">{"".join(others)}</div>'
    )


def other_answer(who: str, text: str, span: Span, jaccard: float | None) -> str:
    return (
        f'<div class="ts-other" data-testid="other-answer"><div class="ts-split">'
        f'<span class="ts-quiet">{who}:</span>{_jaccard(jaccard)}</div>'
        f"{marked(text, *span, 100)}</div>"
    )


def legend(lead: str) -> str:
    return f'<div class="ts-quiet ts-neutral ts-split"><span>{lead}</span><span>{_KEY}</span></div>'


def listed(row: Mapping[Any, Any], name: str) -> str:
    """A row of a study's frame."""
    flags = {TRAINED: row["seen"], CORRECTED: row["corrected"], "has a note": row["noted"]}
    facts = [name, row["kind"], *(fact for fact, holds in flags.items() if holds)]
    if reason := row.get("reason"):
        facts.append(reason)
    other = "" if row["unlocated"] is None else _written("The answer", row["unlocated"])
    if "other_span" in row:
        words = row["other_unlocated"] or row["text"][slice(*row["other_span"])]
        other += _written(f"The other, {row['other_jaccard']:.2f}", words)
    return _row(
        row["sentiment"],
        " · ".join(facts),
        meter(row["jaccard"], f"{row['jaccard']:.2f}"),
        marked(row["text"], row["span"][0], row["span"][1], 140, [row["label"]]) + other,
    )


def mistaken(row: Mapping[Any, Any], name: str) -> str:
    """A row whose detected sentiment is not its label."""
    return _row(
        row["detected"],
        f"{name} · labelled <b>{row['sentiment']}</b>",
        meter(row["probability"], f"{row['probability']:.0%} sure"),
        marked(row["text"], 0, 0, 280),
    )


def candidates(found: Prediction, jaccards: Sequence[float | None]) -> str:
    rows = (
        f'<div class="ts-row ts-candidate"><b>{rank}</b>{marked(found.text, c.start, c.end, 100)}'
        f"{meter(c.confidence, f'confidence {c.confidence:.2f}')}"
        f"{_jaccard(jaccard)}</div>"
        for rank, (c, jaccard) in enumerate(zip(found.candidates, jaccards, strict=True), 1)
    )
    return f'<div class="ts-{found.sentiment}" data-testid="candidates">{"".join(rows)}</div>'


def shaded(text: str, shares: Sequence[tuple[int, int, float]]) -> str:
    """Each word on a colour as strong as its score."""
    peak, at, parts = max(abs(score) for *_, score in shares) or 1, shares[0][0], []
    for start, end, score in shares:
        colour = (
            f"rgba({'133,113,240' if score > 0 else '230,159,0'},{0.7 * abs(score) / peak:.2f})"
        )
        opening = f'<span style="background:{colour}" title="{score:+.3f}">'
        word = f"{opening}{escape(text[start:end])}</span>"
        parts.append(escape(text[at:start]) + word)
        at = end
    return f'<div class="ts-text ts-shaded" data-testid="shaded">{"".join(parts)}</div>'


def _written(lead: str, words: str) -> str:
    shown = escape(_shorten(words, 160)) if words.strip() else "(blank)"
    return f'<div class="ts-quiet">{lead}: <span class="ts-text">{shown}</span></div>'


def _row(sentiment: Sentiment, facts: str, score: str, body: str) -> str:
    return (
        f'<div class="ts-row ts-{sentiment}"><div class="ts-split"><span class="ts-quiet">'
        f"{chip(sentiment)} {facts}</span>{score}</div>{body}</div>"
    )


def _jaccard(value: float | None) -> str:
    if value is None:
        return ""
    return f'<span title="{JACCARD}">{meter(value, f"Jaccard {value:.2f}")}</span>'


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"


def chip(sentiment: Sentiment) -> str:
    return f'<span class="ts-chip">{SYMBOLS[sentiment]} {sentiment.capitalize()}</span>'


def meter(share: float, label: str) -> str:
    bar = f'<span class="ts-track"><span style="width:{share:.0%}"></span></span>'
    return f'<span class="ts-meter">{label}{bar}</span>'
