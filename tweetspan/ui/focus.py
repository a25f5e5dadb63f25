"""The tweet that the analysis pages are about: a row of a labelled set, or a typed one.

The choice lives in widgets that every one of those pages draws, so it is in the URL and follows the
user from page to page.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tweetspan import pipeline
from tweetspan.analysis.study import Study
from tweetspan.evaluation import label_span
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.language import is_foreign
from tweetspan.spans.metrics import jaccard
from tweetspan.store import hashes, home, notes, stored
from tweetspan.store.predictions import NO_FOLD
from tweetspan.types import ANSWERS, NOT_ENGLISH, Answer, Prediction, Sentiment, Span
from tweetspan.ui import highlight, names, shell, studies, text, widgets

ROW, TYPED = "row", "typed"


@dataclass(frozen=True)
class Focus:
    source: studies.Source
    answer: Answer
    text: str
    asked: str | None  # the sentiment; None is to be detected
    number: int | None = None  # the row's, from 1
    label: Span | None = None
    corrected: bool = False  # whether that label is the user's
    thorough: bool = False  # whether the stages that a model keeps on demand run too
    whole: bool = False  # whether every reader answers a row, rather than its fold's

    @cached_property
    def manifest(self) -> stored.Manifest:
        return stored.manifest(home.model(st.session_state.model))

    @cached_property
    def answered(self) -> studies.Answered:
        return studies.answered(self.source, st.session_state.model)

    @cached_property
    def place(self) -> int | None:
        """Among the stored predictions, which were all told the sentiment."""
        place = int(self.answered.found[self.number - 1]) if self.number and self.asked else -1
        return place if place >= 0 else None

    @cached_property
    def fold(self) -> int | None:
        fold = NO_FOLD if self.place is None else int(self.answered.stored.fold[self.place])
        return None if fold == NO_FOLD else fold

    @cached_property
    def model(self) -> pipeline.Model:
        """For a row that was answered out of fold, the parts that answered it, if they are kept."""
        model = shell.model(self.thorough)
        if not self._by_fold:
            return model
        kept = self.answered.stored
        reached = kept.stages[self.place, 0, :, 1].nonzero()[0][-1]
        return model.at(kept.stage_names[reached], self.fold)

    @cached_property
    def stored(self) -> Prediction | None:
        if self.place is None or not self.labelled_as:
            return None
        return self.answered.stored.prediction(self.place, self.text, self.labelled_as, self.answer)

    @cached_property
    def trace(self) -> Trace:
        """From the networks, for pages that look inside them."""
        return self.model.trace(self.text, self.asked, self.answer)

    @property
    def labelled_as(self) -> Sentiment | None:
        return self.source.posts[self.number - 1].sentiment if self.number else None

    @property
    def _by_fold(self) -> bool:
        return self.fold is not None and self.answered.keeps_folds and not self.whole

    def afresh(self) -> Focus:
        """The same row, for the whole model."""
        return replace(self, whole=True)

    def detecting(self) -> Focus:
        """The same text, with its sentiment hidden from the model."""
        return replace(self, asked=None, label=None, corrected=False, thorough=False)

    def live(self) -> Prediction:
        if self.number is None and is_foreign(self.text):
            return Prediction.not_english(self.text, None, self.answer)
        return self.trace.prediction

    def jaccard(self, start: int, end: int) -> float | None:
        return self.label and jaccard(self.text[start:end], self.text[slice(*self.label)])

    def show(self, live: bool = False) -> Prediction:
        """Draw the tweet with its answer, and any other that a page gives. Stop if it is blank."""
        live = live or not self.stored
        found = self.stored if self.stored and not live else self.live()
        if not found.candidates:
            st.info(NOT_ENGLISH if found.status == "not English" else "Type a tweet above.")
            st.stop()
        span = found.start, found.end
        others = [
            highlight.other_answer(who, self.text, other, self.jaccard(*other))
            for who, other in self._other_answers(live).items()
            if other != span
        ]
        facts = " · ".join(self._facts(found, live))
        st.html(highlight.judged(found, self.label, self.jaccard(*span), facts, others))
        return found

    def _facts(self, found: Prediction, live: bool) -> list[str]:
        facts = [highlight.CORRECTED] if self.corrected else []
        if found.detected and self.labelled_as:
            facts.append(f"<b>labelled {self.labelled_as}</b>")
        if self._by_fold:
            return [*facts, f"out of fold: by the readers that left fold {self.fold} out"]
        if self.fold is not None and not live:
            return [*facts, "out of fold: by a reader that left this row out, and was not kept"]
        if live:
            seen = hashes.of_texts([self.text])[0] in self.model.seen
        else:
            seen = bool(self.answered.stored.seen[self.place])
        return [*facts, highlight.TRAINED] if seen else facts

    def _other_answers(self, live: bool) -> dict[str, Span]:
        """By who gives them, and why they may differ."""
        found, usual = {}, self.manifest.usual
        if live and self.stored:
            who = "Errors lists the stored answer, from a device that rounded a near tie otherwise"
            if self.fold is not None and not self._by_fold:
                who = "Errors lists the answer of a reader that left this row out"
            found[f"This page explains the answer above. {who}"] = (
                self.stored.start,
                self.stored.end,
            )
        if self.thorough and usual != self.manifest.thorough and self.fold is None:
            who = "Without the on-demand stages, as on Find a span"
            if self.place is None:
                first = shell.model().trace(self.text, self.asked, self.answer).prediction
                found[who] = first.start, first.end
            else:
                kept = self.answered.stored
                stages = kept.stages[self.place, ANSWERS.index(self.answer)]
                found[who] = tuple(stages[kept.stage_names.index(usual)].tolist())
        return found


def first_error(source: studies.Source, answer: Answer) -> int:
    """The worst row on which the model had a choice to make."""
    if not source.spans:
        return 1
    study = studies.answered(source, st.session_state.model).study(answer)
    chosen = study.frame[~np.isnan(study.ranked[:, 1])]
    worst = chosen.sort_values(["jaccard", "confidence"], ascending=[True, False], kind="stable")
    return int(worst.index[0]) if len(worst) else 1


def controls(opening: Callable[[studies.Source, Answer], int] = first_error) -> Focus:
    """`opening` picks the row until the user has chosen one."""
    with st.container(horizontal=True):
        mode = widgets.switch("Look at", [ROW, TYPED], "on", persist_state="session")
        source = studies.source(_set())
        beside = st.container(width=150)
        answer = widgets.answer_switch()
    number = _row(beside, source, lambda: opening(source, answer), disabled=mode == TYPED)
    if lost := st.session_state.pop("lost_set", None):
        st.warning(text.plain(f"The set {lost[:80]} is not on this machine. This is the sample."))
    if mode == TYPED:
        return _typed(source, answer)
    if not source.spans:
        return Focus(source, answer, source.posts[number - 1].text, None, number)
    tweet = source.spans.tweets[number - 1]
    if meant := notes.read(tweet).span:
        label = label_span(replace(tweet, span=meant), answer, shifted=False)
    else:
        label = label_span(tweet, answer, source.spans.shifted)
    return Focus(source, answer, tweet.text, tweet.sentiment, number, label, bool(meant), True)


def included(focus: Focus) -> Study:
    """The rows for a view of the whole set, and the switches that take in more."""
    found = focus.answered
    studies.offer_evaluation(found, st.session_state.model)
    others = seen = False
    with st.container(horizontal=True):
        if found.by_others.any() and found.own.any():
            widgets.address("folds", False, lambda _: "true")
            others = st.toggle(
                f"Include the {found.by_others.sum():,} rows answered out of fold",
                key="folds",
                bind="query-params",
                persist_state="session",
                help="The model trained on these, so their honest answers come from readers that "
                "left them out. Those were not kept, so Heatmaps and Attributions explain the "
                "model's own answer, and show the other beside it.",
            )
        if found.seen.any():
            seen = st.toggle(
                f"Include the {found.seen.sum():,} rows that the model trained on",
                key="seen",
                bind="query-params",
                persist_state="session",
            )
    return found.study(focus.answer, others, seen)


def rows(focus: Focus) -> Study:
    """The same, but the page stops if there are none."""
    if not focus.source.spans:
        st.info("This set has sentiments and no spans, so its candidates cannot be scored.")
        shell.link("errors", "See its sentiment errors")
        st.stop()
    if not len(study := included(focus)):
        st.stop()
    return study


def reopen() -> None:
    """A callback: have the opening row picked again, unless the user chose the one that is open."""
    if st.session_state.pop("opened_on", None) == st.session_state.get("row"):
        st.session_state.row = None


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


def _set() -> str:
    """A link may name a set by its title or by its id."""
    titles = names.sets()
    wanted = st.session_state.get("set") or st.query_params.get("set")
    if wanted in titles and "set" not in st.session_state:
        st.session_state.set = wanted
    elif wanted and wanted not in titles and wanted not in titles.values():
        st.session_state.update(lost_set=wanted, set="sample")
    widgets.address("set", "sample", lambda name: titles.get(name, name))
    name: str = st.selectbox(
        "Labelled set",
        titles,
        format_func=lambda name: titles.get(name, name),
        key="set",
        bind="query-params",
        persist_state="session",
        width=200,
        help=f"{studies.SAMPLE_NOTE} Add the competition's data or your own on the Data page.",
    )
    widgets.reset_on_change("set", name, row=None)
    return name


def _row(
    place: DeltaGenerator, source: studies.Source, opening: Callable[[], int], disabled: bool
) -> int:
    number = st.session_state.get("row", st.query_params.get("row"))
    if not (str(number).isdecimal() and 1 <= int(number) <= len(source.posts)):
        if disabled:
            place.number_input("Row", value=None, disabled=True)
            return 1
        st.session_state.row = st.session_state.opened_on = opening()
    elif "row" not in st.query_params:  # a value that is set as a page loads is not written there
        st.session_state.row = int(number)
    chosen = place.number_input(
        "Row",
        1,
        len(source.posts),
        None,
        key="row",
        bind="query-params",
        persist_state="session",
        disabled=disabled,
    )
    return chosen or opening()


def _typed(source: studies.Source, answer: Answer) -> Focus:
    with st.container(horizontal=True):
        typed = widgets.tweet_box()
        sentiment = widgets.sentiment_switch(label_visibility="collapsed")
    focus = Focus(source, answer, typed, None if sentiment == "detect" else sentiment)
    if focus.manifest.usual == focus.manifest.thorough:
        return focus
    thorough = st.toggle(
        "Also run the on-demand stages",
        key="thorough",
        bind="query-params",
        persist_state="session",
        help="Every reader, the stackers and the ranking, as with `--thorough`. Without them, the "
        "answer is that of Find a span.",
    )
    return replace(focus, thorough=thorough)
