"""Before and after: a run against the shipped model, paired, on the user's held-out rows."""

from collections.abc import Sequence
from itertools import batched, compress

import numpy as np

from tweetspan.pipeline import load
from tweetspan.pipeline.steps import Asked, Pipeline
from tweetspan.spans.metrics import bootstrap, jaccard
from tweetspan.store import hashes, runs
from tweetspan.store.hashes import Hashes
from tweetspan.types import Answer, Post, Prediction

_MOST = 3000  # rows


def with_fast(
    pipeline: Pipeline, seen: Hashes, posts: Sequence[Post], answer: Answer
) -> dict[str, runs.Paired]:
    """By what is scored, over the rows that have its label and that neither model trained on."""
    shipped, texts = load("fast"), hashes.of_texts(post.text for post in posts)
    unseen = list(compress(posts, ~np.isin(texts, seen) & ~np.isin(texts, shipped.seen)))[:_MOST]
    judged, spanned = [p for p in unseen if p.sentiment], [p for p in unseen if p.span]

    def scores(one: Pipeline) -> dict[str, list[float]]:
        detected = _predictions(one, [(post.text, None) for post in judged], answer)
        told = _predictions(one, [(post.text, post.sentiment) for post in spanned], answer)
        labels = [post.text[slice(*post.span)] for post in spanned if post.span]
        return {
            "sentiment": [
                a.sentiment == b.sentiment for a, b in zip(detected, judged, strict=True)
            ],
            "spans": [jaccard(p.selected_text, x) for p, x in zip(told, labels, strict=True)],
        }

    before, after = scores(shipped.pipeline), scores(pipeline)
    return {
        name: runs.Paired(
            before=np.mean(before[name]),
            after=np.mean(after[name]),
            change=bootstrap(np.subtract(after[name], before[name], dtype=float).round(3)),
        )
        for name in before
        if before[name]
    }


def _predictions(pipeline: Pipeline, asked: Sequence[Asked], answer: Answer) -> list[Prediction]:
    return [
        trace.prediction for some in batched(asked, 512) for trace in pipeline.run(some, answer)
    ]
