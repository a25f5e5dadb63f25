"""A file of someone's own predictions, as a study."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tweetspan.analysis.study import Study
from tweetspan.errors import TweetspanError
from tweetspan.evaluation import label_span
from tweetspan.spans.metrics import jaccard
from tweetspan.store.predictions import Predictions
from tweetspan.tables.labelled import Labelled, locate
from tweetspan.types import Answer, Span, Tweet


def as_written(labelled: Labelled) -> Answer:
    """The answer that rewrites neither the labels nor the predictions, and so is Kaggle's score."""
    return "kaggle" if labelled.shifted else "words"


def study(labelled: Labelled, predicted: Mapping[str, str], name: str, answer: Answer) -> Study:
    """Of the rows whose id is in `predicted`.

    Its spans are taken to be of the labels' own kind, and are rewritten for the answer as the
    labels are. Words that the text lacks are scored as they are written.
    """
    ids = labelled.table.column("id")
    answered = {at: predicted[ids[r]] for at, r in enumerate(labelled.rows) if ids[r] in predicted}
    if not answered:
        raise TweetspanError(f"{name} has none of the ids in {labelled.table.name}.")
    tweets, spans, unlocated = [labelled.tweets[at] for at in answered], [], {}
    for tweet, (at, words) in zip(tweets, answered.items(), strict=True):
        if span := _located(tweet, words):
            spans.append(label_span(replace(tweet, span=span), answer, labelled.shifted))
        else:
            spans.append((0, 0))
            unlocated[at] = words
    stored = Predictions.of_spans(name, tweets, spans)
    return Study.at(labelled, np.array(list(answered)), stored, answer, unlocated)


def _located(tweet: Tweet, words: str) -> Span | None:
    """Where the words stand, in any case and spacing, as the metric ignores both."""
    if not words.strip():
        return None
    if jaccard(words, tweet.text[slice(*tweet.span)]) == 1:
        return tweet.span
    if span := locate(tweet.text, words.strip()):
        return span
    pattern = r"\s+".join(map(re.escape, words.split()))
    for bounded in rf"(?<!\w){pattern}(?!\w)", pattern:
        if match := re.search(bounded, tweet.text, re.IGNORECASE):
            return match.span()
    return None
