"""Phrases: what people feel, in their words, and what about."""

import numpy as np
import streamlit as st

from tweetspan.insights import phrases
from tweetspan.jobs.tasks import Extract
from tweetspan.types import SENTIMENTS, Sentiment
from tweetspan.ui import files, highlight, overview, shell, text, widgets
from tweetspan.ui.charts import bars, style

KINDS: dict[phrases.Kind, tuple[str, str]] = {
    "topics": ("What it is about", "Phrases in and around the spans."),
    "spans": ("How they say it", "The spans, in any case or stretching."),
}
PAGE, TOP = 6, 18


def ranking(
    result: files.Result,
    kind: phrases.Kind,
    feeling: Sentiment,
    rows: phrases.Mask,
    order: phrases.Sorting,
) -> None:
    title, caption = KINDS[kind]
    widgets.heading(title, f"{caption}  \nTweets · how many of all its uses are {feeling}.")
    found = result.corpus.top(kind, feeling, rows, order, TOP)
    if not found:
        st.caption("Too few tweets here for any to repeat.")
        return
    names, notes = [p.phrase for p in found], [f"{p.tweets:,} · {p.lean:.0%}" for p in found]
    chosen = st.query_params.get(kind)
    figure = bars.ranked(
        names, [p.tweets for p in found], notes, style.SENTIMENT[feeling], chosen, step=25
    )
    widgets.chart(figure, kind, lambda _, at: overview.pick(kind, names[at]))


def tweets(result: files.Result, feeling: Sentiment, rows: phrases.Mask) -> None:
    corpus, topic = result.corpus, None
    alike = rows & (corpus.sentiment == SENTIMENTS.index(feeling))
    found, title = np.flatnonzero(corpus.distinct(alike)), ""
    for kind in KINDS:
        if phrase := st.query_params.get(kind):
            found, title = corpus.tweets(kind, phrase, alike), f" with “{text.plain(phrase[:60])}”"
            topic = phrases.pattern(phrase[:200]) if kind == "topics" else None
    how = (
        "The span is highlighted, and the topic underlined."
        if topic
        else "Click any bar to narrow these."
    )
    widgets.heading(f"{len(found):,} {feeling} tweets{title}", how)
    if title:
        st.button("Show all", on_click=overview.pick, type="tertiary", icon=":material/close:")
    listed = st.container()
    shown = found[widgets.paged(len(found), PAGE, f"page-{feeling}-{title}-{len(found)}")]
    listed.html(
        highlight.extracted(result.texts, result.spans, shown.tolist(), topic, corpus.copies)
    )


with shell.page("Phrases", "What people feel, in their words, and what about.", wide=True):
    done = {j.name: (j.folder, t) for j, t in Extract.every().items() if j.state().status == "done"}
    with st.container(horizontal=True):
        name = overview.file_picker({key: task for key, (_, task) in done.items()})
        result = files.result(done[name][0] if name in done else None)
        split = overview.split_picker(result)
        feeling = widgets.switch("Sentiment", SENTIMENTS, "feeling", on_change=overview.pick)
        order = widgets.switch(
            "Rank by",
            phrases.ORDERS,
            "ranking",
            help="**count** is how many tweets have the phrase, **lean** how much it "
            "belongs to this "
            "sentiment, and **both** how surely it is more common here than chance would have it.",
        )
    with st.spinner("Counting phrases…"):
        rows = overview.counts(result, split, feeling)
    *charts, listing = st.columns([3, 3, 4], gap="medium")
    for column, kind in zip(charts, KINDS, strict=True):
        with column:
            ranking(result, kind, feeling, rows, order)
    with listing:
        tweets(result, feeling, rows)
    widgets.heading(
        "Take it with you", f"Every row and column, with {text.plain(result.model)}'s spans."
    )
    result.downloads()
