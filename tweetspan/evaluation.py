"""Score a model on labelled tweets, keeping the rows that it trained on out of the headline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from tweetspan.pipeline import Model
from tweetspan.spans import opinions
from tweetspan.spans.metrics import Estimate, bootstrap, jaccard
from tweetspan.spans.pieces import Ints
from tweetspan.spans.shift import looks_shifted, meant, shift
from tweetspan.store import hashes
from tweetspan.types import ANSWERS, SENTIMENTS, Answer, Post, Span, Tweet

_CHUNK = 512
type Breakdown = dict[str, Estimate]  # "all", and each sentiment that occurs


@dataclass(frozen=True, slots=True)
class Evaluation:
    model: str
    labels: Literal["shifted", "clean"]
    answer: Answer  # the one that is scored against the labels as they stand
    jaccard: float | None  # the headline: that answer on unseen rows
    rows: int  # unseen; every figure below but the last two is over these
    kaggle: Breakdown
    words: Breakdown
    whole_tweet: Breakdown
    sentiment_accuracy: Estimate | None
    seen_rows: int
    seen_jaccard: float | None


@dataclass(frozen=True, slots=True)
class SentimentScores:
    rows: int
    accuracy: Estimate
    macro_recall: float  # over the sentiments that occur
    confusion: dict[str, dict[str, int]]  # rows by label, then by detected sentiment


@dataclass(frozen=True, slots=True)
class OpinionScores:
    rows: int
    f1: float
    f1_with_targets: float


def label(tweet: Tweet, answer: Answer, shifted: bool) -> str:
    return tweet.text[slice(*label_span(tweet, answer, shifted))]


def label_span(tweet: Tweet, answer: Answer, shifted: bool) -> Span:
    """The right span for an answer: shifted for `kaggle`, and not for `words`."""
    start, end = tweet.span
    if answer == "words" and shifted:
        start, end = meant(tweet)
    elif answer == "kaggle" and not shifted:
        [start], [end] = shift(tweet.text, np.array([start]), np.array([end]))
    return int(start), int(end)


def evaluate(
    model: Model, tweets: Sequence[Tweet], advance: Callable[[int], None] = lambda rows: None
) -> Evaluation:
    shifted = looks_shifted(tweets)
    scores: dict[str, list[float]] = {name: [] for name in (*ANSWERS, "whole", "detected")}
    for at in range(0, len(tweets), _CHUNK):
        chunk = tweets[at : at + _CHUNK]
        texts, sentiments = [t.text for t in chunk], [t.sentiment for t in chunk]
        once = model.cached()
        for answer in ANSWERS:
            pairs = zip(
                once.predict(texts, sentiments, answer=answer, any_language=True),
                chunk,
                strict=True,
            )
            scores[answer] += [
                jaccard(p.selected_text, label(t, answer, shifted)) for p, t in pairs
            ]
        scores["whole"] += [jaccard(t.text, t.text[slice(*t.span)]) for t in chunk]
        scores["detected"] += [
            SENTIMENTS[i] == s
            for i, s in zip(once.detect(texts).argmax(1), sentiments, strict=True)
        ]
        advance(at + len(chunk))

    seen = np.isin(hashes.of_texts(tweet.text for tweet in tweets), model.seen)
    unseen = list(compress(tweets, ~seen))
    tables = {name: breakdown(unseen, list(compress(v, ~seen))) for name, v in scores.items()}
    headline: Answer = "kaggle" if shifted else "words"
    return Evaluation(
        model=model.name,
        labels="shifted" if shifted else "clean",
        answer=headline,
        jaccard=None if seen.all() else tables[headline]["all"].mean,
        rows=int((~seen).sum()),
        kaggle=tables["kaggle"],
        words=tables["words"],
        whole_tweet=tables["whole"],
        sentiment_accuracy=None if model.detector else tables["detected"].get("all"),
        seen_rows=int(seen.sum()),
        seen_jaccard=float(np.mean(scores[headline], where=seen)) if seen.any() else None,
    )


def breakdown(tweets: Sequence[Tweet], scores: Sequence[float]) -> Breakdown:
    groups = {"all": list(map(float, scores))} | {
        name: [float(x) for x, t in zip(scores, tweets, strict=True) if t.sentiment == name]
        for name in SENTIMENTS
    }
    return {name: bootstrap(values) for name, values in groups.items() if values}


def evaluate_posts(
    model: Model, posts: Sequence[Post], advance: Callable[[int], None] = lambda rows: None
) -> tuple[SentimentScores | None, OpinionScores | None]:
    """Each over the unseen rows that have its label, and None if there are none."""
    unseen = list(compress(posts, ~np.isin(hashes.of_texts(p.text for p in posts), model.seen)))
    confusion = np.zeros((len(SENTIMENTS),) * 2, int)
    labelled, found = [], []
    for at in range(0, len(unseen), _CHUNK):
        chunk = unseen[at : at + _CHUNK]
        answers = model.predict([post.text for post in chunk], any_language=True)
        for post, answer in zip(chunk, answers, strict=True):
            if post.sentiment:
                confusion[SENTIMENTS.index(post.sentiment), SENTIMENTS.index(answer.sentiment)] += 1
            if post.opinions is not None and model.finds_opinions:
                labelled.append(post.opinions)
                found.append(answer.opinions)
        advance(at + len(chunk))
    both = [opinions.f1(labelled, found, targets) for targets in (False, True)]
    return _sentiment_scores(confusion), OpinionScores(len(found), *both) if found else None


def _sentiment_scores(confusion: Ints) -> SentimentScores | None:
    if not (rows := int(confusion.sum())):
        return None
    totals = confusion.sum(1)
    return SentimentScores(
        rows,
        bootstrap(1.0 * (np.arange(rows) < confusion.trace())),
        float(np.mean(confusion.diagonal()[totals > 0] / totals[totals > 0])),
        {
            name: dict(zip(SENTIMENTS, counts, strict=True))
            for name, counts in zip(SENTIMENTS, confusion.tolist(), strict=True)
        },
    )
