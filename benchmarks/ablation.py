"""The ensemble with one thing taken out at a time. Nothing is refitted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

import tweetspan
from tweetspan.pipeline import Model
from tweetspan.spans.metrics import jaccard
from tweetspan.types import Answer, Tweet


def scores(model: Model, tweets: Sequence[Tweet], answer: Answer = "kaggle") -> pd.Series:
    found = model.run([(t.text, t.sentiment) for t in tweets], lambda t: t.prediction, answer)
    pairs = zip(found, tweets, strict=True)
    return pd.Series([jaccard(p.selected_text, t.text[slice(*t.span)]) for p, t in pairs])


def without(model: Model, *names: str, **changes: object) -> Model:
    """Less these readers, sources and scores, and with other settings for the decoder."""
    pipeline = model.pipeline
    decoder = pipeline.tuned.decoder
    kept = {
        field: {name: w for name, w in getattr(decoder, field).items() if name not in names}
        for field in ("sources", "scores")
    }
    tuned = pipeline.tuned.model_copy(update={"decoder": decoder.model_copy(update=kept | changes)})
    networks = pipeline.networks.where(lambda entry: entry.name not in names)
    return replace(model, pipeline=replace(pipeline, networks=networks).at(tuned))


def changes(tweets: Sequence[Tweet]) -> Iterator[tuple[str, pd.Series]]:
    """What each part adds, row by row."""
    model = tweetspan.load("ensemble", thorough=True).cached()
    whole, stackers = scores(model, tweets), ("rnn", "cnn", "wavenet")
    rerankers = "predicted_jaccard", "external_score"
    cases = {
        "Both further readers": without(model, "twin", "small"),
        "The reader `twin`": without(model, "twin"),
        "The three stackers (1st place)": without(model, *stackers),
        "The regressor (2nd place)": without(model, "predicted_jaccard"),
        "The conditional and character heads (3rd place)": without(
            model, "conditional", "characters"
        ),
        "The judge and per-token scores (4th place)": without(
            model, "external_score", "score_per_token", "sentiment_per_token"
        ),
        "All four of those": without(
            model,
            *stackers,
            *rerankers,
            "conditional",
            "characters",
            scores={"expected_jaccard": 1},
        ),
        "Ranking, against the likeliest span": without(
            model, propose="probability", scores={"probability": 1}
        ),
    }
    yield "Re-applying the label shift", whole - scores(model, tweets, "words")
    for name, less in cases.items():
        yield name, whole - scores(less, tweets)
