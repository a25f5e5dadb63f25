"""Detected sentiments against labelled ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tweetspan.spans.pieces import Floats, Ints
from tweetspan.types import SENTIMENTS, Post


def frame(posts: Sequence[Post], places: Ints, probabilities: Floats) -> pd.DataFrame:
    """By row number, from 1. `probabilities` are (row, sentiment), for the posts at `places`."""
    texts = {"text": [posts[at].text for at in places]}
    return pd.DataFrame(texts, index=places + 1, dtype=object).assign(
        sentiment=[posts[at].sentiment for at in places],
        detected=np.array(SENTIMENTS)[probabilities.argmax(1)],
        probability=probabilities.max(1),
    )


def matrix(rows: pd.DataFrame) -> Ints:
    """(labelled, detected) counts, ordered as `SENTIMENTS`."""
    counts = rows.groupby(["sentiment", "detected"]).size()
    return np.array(
        [[counts.get((label, found), 0) for found in SENTIMENTS] for label in SENTIMENTS]
    )


def macro_recall(counts: Ints) -> float:
    """Over the sentiments that the labels have."""
    totals = counts.sum(1)
    return float(np.mean(counts.diagonal()[totals > 0] / totals[totals > 0]))


def mistakes(rows: pd.DataFrame) -> pd.DataFrame:
    """The surest first."""
    wrong = rows[rows.sentiment != rows.detected].sort_index()
    return wrong.sort_values("probability", ascending=False, kind="stable")
