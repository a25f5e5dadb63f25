"""The tweet that the analysis pages are about: a row of a labelled set, or a typed one.

The choice lives in widgets that every one of those pages draws, so it is in the URL and follows the
user from page to page.
"""

from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from tweetspan import pipeline
from tweetspan.analysis.study import Study
from tweetspan.evaluation import label_span
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.language import is_foreign
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.shift import cuts_a_word
from tweetspan.store import hashes, home, stored
from tweetspan.store.predictions import NO_FOLD
from tweetspan.tables import datasets
from tweetspan.types import NOT_ENGLISH, Answer, Prediction, Span
from tweetspan.ui import highlight, shell, studies, text, widgets

ROW, TYPED = "row", "typed"


@dataclass(frozen=True)
class Focus:
    source: studies.Source
    answer: Answer
    text: str
    asked: str | None  # the sentiment; None is to be detected
    number: int | None = None  # the row's, from 1
    label: Span | None = None

    @cached_property
    def manifest(self) -> stored.Manifest:
        return stored.manifest(home.model(st.session_state.model))

    @cached_property
    def study(self) -> Study:
        return studies.study(self.source, st.session_state.model, self.answer)

    @cached_property
    def place(self) -> int | None:
        return self.study.place(self.number) if self.number else None

    @cached_property
    def fold(self) -> int | None:
        fold = NO_FOLD if self.place is None else int(self.study.stored.fold[self.place])
        return None if fold == NO_FOLD else fold

    @cached_property
    def model(self) -> pipeline.Model:
        """For a row that was answered out of fold, only the parts that answered it."""
        model = shell.model(thorough=True)
        if self.place is None or all(e.fold is None or self.fold is None for e in model.parts):
            return model
        reached = self.study.stored.stages[self.place, 0, :, 1].nonzero()[0][-1]
        return model.at(self.study.stored.stage_names[reached], self.fold)

    @cached_property
    def prediction(self) -> Prediction:
        if self.place is not None:
            return self.study.prediction(self.place)
        return self.live()

    @cached_property
    def trace(self) -> Trace:
        """From the networks, for pages that look inside them."""
        return self.model.trace(self.text, self.asked, self.answer)

    def live(self) -> Prediction:
        if self.number is None and is_foreign(self.text):
            return Prediction.not_english(self.text, None, self.answer)
        return self.trace.prediction

    def jaccard(self, start: int, end: int) -> float | None:
        return self.label and jaccard(self.text[start:end], self.text[slice(*self.label)])

    def show(self, live: bool = False) -> Prediction:
        """Draw the tweet with its answer, and stop the page if it is blank."""
        found = self.live() if live else self.prediction
        if not found.candidates:
            st.info(NOT_ENGLISH if found.status == "not English" else "Type a tweet above.")
            st.stop()
        sibling = live and all(entry.fold is None for entry in self.model.parts)
        if self.fold is not None and not sibling:
            origin = f"out of fold: by the readers that left fold {self.fold} out"
        elif self.place is not None and not live:
            origin = highlight.TRAINED if self.study.stored.seen[self.place] else ""
        else:
            origin = highlight.TRAINED if hashes.of_texts([self.text])[0] in self.model.seen else ""
        st.html(highlight.judged(found, self.label, self.jaccard(found.start, found.end), origin))
        return found


def controls() -> Focus:
    with st.container(horizontal=True):
        mode = widgets.switch("Look at", [ROW, TYPED], "on", persist_state="session")
        name = st.selectbox(
            "Labelled set",
            datasets.labelled_sets(),
            key="set",
            bind="query-params",
            persist_state="session",
            on_change=lambda: st.session_state.pop("row", None),
            width=200,
            help=f"{studies.SAMPLE_NOTE} Add the competition's data or your own on the Data page.",
        )
        source = studies.source(name)
        tweets = source.rows.tweets
        if st.session_state.get("row", 1) > len(tweets):
            st.session_state.row = 1
        number = st.number_input(
            "Row",
            1,
            len(tweets),
            _showpiece(source),
            key="row",
            bind="query-params",
            persist_state="session",
            width=130,
            disabled=mode == TYPED,
        )
        answer = widgets.answer_switch()
    if mode == TYPED:
        with st.container(horizontal=True):
            typed = widgets.tweet_box()
            sentiment = widgets.sentiment_switch(label_visibility="collapsed")
        return Focus(source, answer, typed, None if sentiment == "detect" else sentiment)
    tweet = tweets[number - 1]
    label = label_span(tweet, answer, source.rows.shifted)
    return Focus(source, answer, tweet.text, tweet.sentiment, number, label)


def rows(focus: Focus) -> Study:
    """The set's unseen rows, for a view of the whole set. The page stops if there are none."""
    studies.offer_evaluation(focus.source, st.session_state.model, focus.study)
    if not len(focus.study.unseen):
        if len(focus.study):
            st.info("The model trained on every row of this set that it has answered.")
        st.stop()
    return focus.study.unseen


def lacking(stage: str) -> None:
    """A sentence, and a way to the model that has every stage."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{text.plain(st.session_state.model)} has no {stage}.", width="content")
        if st.session_state.model != "ensemble" and "ensemble" in home.shipped():
            st.button(
                "Switch to the ensemble",
                key=f"lacking-{stage}",
                on_click=widgets.choose(model="ensemble"),
                type="tertiary",
                icon=":material/swap_horiz:",
            )


def _showpiece(source: studies.Source) -> int:
    """The sample opens on a row whose label slid into a word, which has the most to show."""
    tweets = source.rows.tweets if source.name == "sample" else []
    slid = (n for n, t in enumerate(tweets, 1) if cuts_a_word(t.text, t.span[0]))
    return next(slid, 1)
