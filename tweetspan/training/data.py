"""Split labelled tweets into folds and held-out rows, and learn their labelling habits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.recipes import schema
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.shift import looks_shifted
from tweetspan.store import hashes
from tweetspan.store.hashes import Hashes
from tweetspan.tables.posts import to_cell
from tweetspan.types import Post, Tweet

OWN = "own"  # the source of the rows that a model is adapted to. Their class balance is learnt.
_LEAST = 4  # positive or negative rows in each fold
_WHOLE = 0.9  # the Jaccard above which no model beats answering neutral tweets whole


@dataclass(frozen=True, slots=True)
class Split:
    rows: list[Tweet]  # those of every fold, in the file's order
    folds: list[list[Tweet]]
    holdout: list[Tweet]  # no part trains on these
    shifted: bool
    whole_neutral: float | None
    extra: Sequence[Post] = ()  # rows from other sources. Every fold trains on them.
    extra_holdout: Sequence[Post] = ()

    def training_rows(self, fold: int | None) -> list[Tweet]:
        if fold is None:
            return self.rows
        return [tweet for index, rows in enumerate(self.folds) if index != fold for tweet in rows]


def split(
    tweets: Sequence[Tweet], settings: schema.Data, known: Hashes, extra: Sequence[Post] = ()
) -> Split:
    """A text's hash decides its place, so copies stay together and any machine agrees.

    `max_rows` prefers rows outside `known`, the texts that the backbones were trained on.
    """
    shifted = (
        looks_shifted(tweets) if settings.label_shift == "auto" else settings.label_shift == "on"
    )
    neutral = [jaccard(t.text, t.text[slice(*t.span)]) for t in tweets if t.sentiment == "neutral"]
    whole = float(np.mean(neutral)) if neutral else 1.0

    texts = [tweet.text for tweet in tweets]
    codes = hashes.of_texts(texts, settings.split_seed)
    familiar = np.isin(hashes.of_texts(texts), known)
    chosen = np.sort(np.lexsort((codes % 65521, familiar))[: settings.max_rows or None])
    folds: list[list[Tweet]] = [[] for _ in range(settings.folds)]
    kept, holdout = [], []
    for row, code in zip(chosen, codes[chosen].tolist(), strict=True):
        if code / 2**64 < settings.holdout:
            holdout.append(tweets[row])
        else:
            kept.append(tweets[row])
            folds[code % settings.folds].append(tweets[row])

    smallest = min(sum(tweet.sentiment != "neutral" for tweet in rows) for rows in folds)
    if smallest < _LEAST:
        raise TweetspanError(
            f"Too few rows: each of the {settings.folds} fold(s) needs {_LEAST} positive or "
            f"negative tweets, and one has {smallest}. Add rows or lower data.folds."
        )
    held = hashes.of_texts((p.text for p in extra), settings.split_seed) / 2**64 < settings.holdout
    others = list(compress(extra, ~held)), list(compress(extra, held))
    return Split(kept, folds, holdout, shifted, whole if whole > _WHOLE else None, *others)


def digest(tweets: Sequence[Tweet]) -> str:
    return hashes.of_values([(tweet.text, tweet.sentiment, tweet.span) for tweet in tweets])


def digest_posts(posts: Sequence[Post]) -> str:
    rows = [
        (p.text, p.sentiment, p.span, p.opinions and to_cell(p.opinions), p.source) for p in posts
    ]
    return hashes.of_values(rows)
