"""A labelled set beside one model's stored predictions, under one answer."""

import string
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from tweetspan.evaluation import label_span
from tweetspan.spans.metrics import Estimate, bootstrap, jaccard
from tweetspan.spans.pieces import Floats, Ints, whole
from tweetspan.spans.shift import meant
from tweetspan.store import hashes
from tweetspan.store.notes import Note
from tweetspan.store.predictions import NO_FOLD, Predictions
from tweetspan.tables.labelled import Labelled
from tweetspan.types import ANSWERS, SENTIMENTS, Answer, Span, Tweet

Derived = TypeVar("Derived")

EXACT, ABSENT = "exact", "not in the tweet"
KINDS = {
    "too long": "The answer holds the label, and more.",
    "too short": "The answer is a part of the label.",
    "whole tweet missed": "The label is the whole tweet, and the answer is not.",
    "disjoint": "The answer and the label share no word.",
    "overlapping": "They share some words, and each has others.",
    "punctuation only": "The same words, with other punctuation.",
    "label shift": "The same words are meant, but one span slid into a neighbour.",
    ABSENT: "A file's answer is blank, or is no stretch of its tweet.",
}
_PUNCTUATION = str.maketrans(string.punctuation + "’“”…", " " * (len(string.punctuation) + 4))


@dataclass(frozen=True)
class Study:
    """All but `labelled` hold the same rows: those that have a prediction."""

    labelled: Labelled
    answer: Answer
    stored: Predictions
    frame: pd.DataFrame  # by tweet number, from 1
    ranked: Floats  # (row, rank) Jaccard of each span, NaN where there is none
    staged: Floats  # (row, stage) Jaccard, NaN where the stage had trained on the row
    unlocated: Mapping[int, str]  # by place in the set: a file's answers that are not in the text
    _derived: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, labelled: Labelled, predictions: Predictions, answer: Answer) -> Self:
        found = predictions.find(
            hashes.of_questions((t.text, t.sentiment) for t in labelled.tweets)
        )
        places = np.flatnonzero(found >= 0)
        return cls.at(labelled, places, predictions.take(found[places]), answer)

    @classmethod
    def at(
        cls,
        labelled: Labelled,
        places: Ints,
        stored: Predictions,
        answer: Answer,
        unlocated: Mapping[int, str] | None = None,
    ) -> Self:
        """Of the tweets at these places, in order. `stored` has a row for each."""
        labels = [label_span(labelled.tweets[at], answer, labelled.shifted) for at in places]
        return cls._scored(labelled, places, stored, answer, labels, unlocated or {})

    @classmethod
    def _scored(
        cls,
        labelled: Labelled,
        places: Ints,
        stored: Predictions,
        answer: Answer,
        labels: list[Span],
        unlocated: Mapping[int, str],
    ) -> Self:
        tweets, side = [labelled.tweets[at] for at in places], ANSWERS.index(answer)
        spans = [tuple(span) for span in stored.spans[:, side, 0].tolist()]
        ranked, staged = (
            _jaccards(tweets, labels, s[:, side]) for s in (stored.spans, stored.stages)
        )
        words = [unlocated.get(at) for at in places.tolist()]
        for row, written in enumerate(words):
            if written is not None:
                ranked[row, 0] = jaccard(written, tweets[row].text[slice(*labels[row])])
        columns: dict[str, Any] = {
            "text": [tweet.text for tweet in tweets],
            "folded": [tweet.text.casefold() for tweet in tweets],
            "label": labels,
            "span": spans,
            "unlocated": words,
        }
        # As objects, since an Arrow column cannot hold half an emoji.
        frame = pd.DataFrame(columns, index=places + 1, dtype=object).assign(
            sentiment=[tweet.sentiment for tweet in tweets],
            jaccard=ranked[:, 0],
            whole=[jaccard(t.text, t.text[slice(*s)]) for t, s in zip(tweets, labels, strict=True)],
            confidence=stored.scores[:, side, 0, 0].astype(float),
            kind=[
                kind(replace(tweet, span=label), span, answer)
                for tweet, label, span in zip(tweets, labels, spans, strict=True)
            ],
            seen=stored.seen,
            out_of_fold=stored.fold != NO_FOLD,
            uncorrected=ranked[:, 0],  # the Jaccard against the file's own label
            corrected=False,
            noted=False,
        )
        return cls(labelled, answer, stored, frame, ranked, staged, unlocated)

    def corrected(self, notes: Mapping[int, Note]) -> "Study":
        """With the user's corrections as labels. `notes` are by the tweet's place in the set."""
        meant_spans = {at: note.span for at, note in sorted(notes.items()) if note.span}
        changed = np.isin(self.frame.index - 1, list(meant_spans))
        places = self.frame.index[changed].to_numpy() - 1
        frame, ranked, staged = self.frame, self.ranked.copy(), self.staged.copy()
        if changed.any():
            tweets = (replace(self.labelled.tweets[at], span=meant_spans[at]) for at in places)
            labels = [label_span(tweet, self.answer, shifted=False) for tweet in tweets]
            stored = self.stored.take(changed)
            new = self._scored(self.labelled, places, stored, self.answer, labels, self.unlocated)
            frame = pd.concat([frame[~changed], new.frame]).sort_index()
            ranked[changed], staged[changed] = new.ranked, new.staged
        frame = frame.assign(
            uncorrected=self.frame.uncorrected,
            corrected=changed,
            noted=np.isin(frame.index - 1, [at for at, note in notes.items() if note.note]),
        )
        return Study(self.labelled, self.answer, self.stored, frame, ranked, staged, self.unlocated)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def of_a_model(self) -> bool:
        """A file of predictions has no stages, runners-up or confidences."""
        return bool(self.stored.stage_names)

    def derive(self, function: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """`function(self, *arguments)`, computed once."""
        if (key := (function, *arguments)) not in self._derived:
            self._derived[key] = function(self, *arguments)
        return self._derived[key]

    def where(self, rows: Any) -> "Study":
        kept = np.asarray(rows, bool)
        parts = self.stored.take(kept), self.frame[kept], self.ranked[kept], self.staged[kept]
        return Study(self.labelled, self.answer, *parts, self.unlocated)

    @cached_property
    def unseen(self) -> "Study":
        return self.where(~self.stored.seen) if self.stored.seen.any() else self

    @cached_property
    def scores(self) -> dict[str, tuple[Estimate, float]]:
        """The model's Jaccard and the whole tweet's, over all rows and for each sentiment."""
        groups = {"all": self.frame} | {
            s: self.frame[self.frame.sentiment == s] for s in SENTIMENTS
        }
        return {
            name: (bootstrap(rows.jaccard.to_numpy()), float(rows.whole.mean()))
            for name, rows in groups.items()
            if len(rows)
        }

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """Each stage's paired gain on the one before, and the first's on the whole tweet."""
        ladder = np.column_stack([self.frame.whole, self.staged])
        steps = zip(self.stored.stage_names, np.diff(ladder).T, strict=True)
        return {n: bootstrap(d[~np.isnan(d)]) for n, d in steps if not np.isnan(d).all()}

    @cached_property
    def losses(self) -> pd.DataFrame:
        """By kind of error, worst first: its rows, and the points of the mean that it costs."""
        wrong = self.frame[self.frame.kind != EXACT]
        lost = (1 - wrong.jaccard).groupby(wrong.kind)
        table = pd.DataFrame({"rows": lost.size(), "points": lost.sum() / len(self)})
        return table.sort_values("points", ascending=False)

    def calibration(self, bins: int = 5) -> pd.DataFrame:
        """Mean confidence and Jaccard by quantile, where a network chose the span."""
        rows = self.frame[~np.isnan(self.ranked[:, 1])]
        quantile = rows.confidence.rank(method="first").sub(1) * bins // max(len(rows), 1)
        return rows.groupby(quantile).agg(
            confidence=("confidence", "mean"), jaccard=("jaccard", "mean"), error=("jaccard", "sem")
        )


def kind(tweet: Tweet, span: Span, answer: Answer) -> str:
    """How an answer differs from the tweet's label."""
    if span == (0, 0):
        return ABSENT
    label, given = tweet.text[slice(*tweet.span)], tweet.text[slice(*span)]
    if jaccard(label, given) == 1:
        return EXACT
    right, found = (set(text.translate(_PUNCTUATION).lower().split()) for text in (label, given))
    if right == found:
        return "punctuation only"
    if answer == "kaggle" and meant(tweet) == meant(replace(tweet, span=span)):
        return "label shift"
    if tweet.span == whole(tweet.text):
        return "whole tweet missed"
    if span[0] <= tweet.span[0] and tweet.span[1] <= span[1]:
        return "too long"
    if tweet.span[0] <= span[0] and span[1] <= tweet.span[1]:
        return "too short"
    return "overlapping" if right & found else "disjoint"


def _jaccards(tweets: Sequence[Tweet], labels: Sequence[Span], spans: Any) -> Floats:
    rows = []
    for tweet, label, each in zip(tweets, labels, spans.tolist(), strict=True):
        right = tweet.text[slice(*label)]
        rows.append([jaccard(tweet.text[a:b], right) if b else np.nan for a, b in each])
    return np.array(rows, float).reshape(spans.shape[:2])
