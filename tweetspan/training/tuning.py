"""Fit what depends on the whole model, on held-out rows: blend weights, ranking and confidence."""

from collections.abc import Sequence

import numpy as np

from tweetspan.recipes import schema
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.outputs import softmax
from tweetspan.spans.pieces import Floats
from tweetspan.spans.sources import TOP
from tweetspan.store.stored import Calibration, Tuned
from tweetspan.training import examples
from tweetspan.training.outputs import OutputCache
from tweetspan.types import SENTIMENTS, Post, Prediction, Tweet

_LEAST = 200  # held-out rows; with fewer, the recipe's own numbers are the safer bet
_RIDGE = 0.02


def tune(cache: OutputCache, decoder: schema.Decoder) -> Tuned:
    if len(cache.split.holdout) < _LEAST or not _asked(cache):
        return Tuned(decoder=decoder)
    if decoder.fit_sources and len(decoder.sources) > 1:
        decoder = decoder.model_copy(update={"sources": _source_weights(cache, decoder)})
    if decoder.fit_scores and len(decoder.scores) > 1:
        decoder = decoder.model_copy(update={"scores": _score_weights(cache, decoder)})
    return Tuned(decoder=decoder, calibration=_calibrate(cache, decoder))


def _calibrate(cache: OutputCache, decoder: schema.Decoder) -> Calibration:
    tweets, answered = cache.split.holdout, _answered(cache, decoder)
    names = ["expected_jaccard", "score", "constant"]
    features = [[p.candidates[0].scores.get(name, 1.0) for name in names] for p, _ in answered]
    weights = np.linalg.lstsq(features, [jaccards[0] for _, jaccards in answered])[0]
    confidence = dict(zip(names, weights.round(4).tolist(), strict=True))

    pipeline, extra = cache.pipeline(decoder), cache.split.extra
    if pipeline.detector:
        return Calibration(confidence=confidence)
    own = examples.prior([tweet.sentiment for tweet in cache.split.rows])
    priors = {"": own if extra else (0, 0, 0)} | examples.priors(extra)
    rows = [Post(t.text, t.sentiment) for t in tweets] + list(cache.split.extra_holdout)
    rows = [row for row in rows if row.sentiment and row.source in priors]
    logits = np.log(pipeline.sentiments([row.text for row in rows]) + 1e-12)
    offsets = [priors[row.source] for row in rows]
    right = range(len(rows)), [SENTIMENTS.index(row.sentiment) for row in rows if row.sentiment]
    temperature = max(
        np.arange(0.5, 3, 0.05), key=lambda t: np.log(softmax(logits / t + offsets)[right]).sum()
    )
    # A user's tweets need not share the training rows' mix, so no sentiment starts ahead. With
    # several sources, training has taken each one's prior off already.
    return Calibration(
        sentiment_temperature=round(temperature, 2),
        sentiment_bias=(0, 0, 0) if extra else np.round(np.negative(own), 4).tolist(),
        confidence=confidence,
    )


def candidate_jaccards(prediction: Prediction, tweet: Tweet) -> list[float]:
    return [jaccard(c.selected_text, tweet.text[slice(*tweet.span)]) for c in prediction.candidates]


def _asked(cache: OutputCache) -> list[Tweet]:
    """The held-out rows that the networks answer."""
    return [
        t for t in cache.split.holdout if t.sentiment != "neutral" or not cache.split.whole_neutral
    ]


def _answered(cache: OutputCache, decoder: schema.Decoder) -> list[tuple[Prediction, list[float]]]:
    tweets = _asked(cache)
    return [
        (p, candidate_jaccards(p, t))
        for p, t in zip(cache.predict(decoder, tweets), tweets, strict=True)
    ]


def _table(prediction: Prediction, names: Sequence[str]) -> Floats:
    return np.array(
        [[candidate.scores[name] for name in names] for candidate in prediction.candidates]
    )


def _source_weights(cache: OutputCache, decoder: schema.Decoder) -> dict[str, float]:
    """The mixture under which the labels are likeliest, by expectation-maximisation."""
    wide = schema.Decoder(sources=decoder.sources, candidates=TOP, temperature=decoder.temperature)
    names = [f"{source}_prob" for source in decoder.sources]
    likelihoods = np.array(
        [(np.array(j) == 1) @ _table(p, names) + 1e-4 for p, j in _answered(cache, wide)]
    )
    weights = np.full(len(names), 1 / len(names))
    for _ in range(30):  # stopping early keeps alike sources near an even split
        shares = likelihoods * weights
        weights = (shares / shares.sum(1, keepdims=True)).mean(0)
    return dict(zip(decoder.sources, weights.round(4).tolist(), strict=True))


def _score_weights(cache: OutputCache, decoder: schema.Decoder) -> dict[str, float]:
    """Ridge regression of Jaccard on the scores, both centred within each tweet's candidates."""
    answered = _answered(cache, decoder)
    tables = [_table(prediction, list(decoder.scores)) for prediction, _ in answered]
    features = np.concatenate([table - table.mean(0) for table in tables])
    targets = np.concatenate([np.array(jaccards) - np.mean(jaccards) for _, jaccards in answered])
    covariance = features.T @ features
    weights = np.linalg.solve(
        covariance + np.diag(_RIDGE * covariance.diagonal() + 1e-9), features.T @ targets
    )
    return dict(zip(decoder.scores, weights.round(4).tolist(), strict=True))
