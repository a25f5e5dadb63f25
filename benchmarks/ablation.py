"""The ensemble with one thing taken out at a time. Nothing is refitted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from unittest.mock import patch

import pandas as pd

import tweetspan
from tweetspan.pipeline import Model
from tweetspan.runtime import devices, onnx_adapted, torch_backend
from tweetspan.spans.metrics import jaccard
from tweetspan.store import stored
from tweetspan.types import Answer, Tweet


def scores(model: Model, tweets: Sequence[Tweet], answer: Answer = "kaggle") -> pd.Series:
    found = model.predict([t.text for t in tweets], [t.sentiment for t in tweets], answer=answer)
    pairs = zip(found, tweets, strict=True)
    return pd.Series([jaccard(p.selected_text, t.text[slice(*t.span)]) for p, t in pairs])


def quantising(name: str, tweets: Sequence[Tweet]) -> pd.Series:
    """What int8 on ONNX Runtime changes, row by row, against PyTorch in fp32."""
    model = tweetspan.load(name, "cpu")
    with (
        patch.object(onnx_adapted, "supports", return_value=False),
        patch.object(devices, "has_bf16", return_value=False),
    ):
        floats = {e: torch_backend.load(stored.part(model.folder, e), "cpu") for e in model.parts}
    return scores(model, tweets) - scores(replace(model, parts=floats, pool=None), tweets)


def without(model: Model, *names: str, **changes: object) -> Model:
    """Less these readers, sources and scores, and with other settings for the decoder."""
    decoder = model.tuned.decoder
    kept = {
        field: {name: w for name, w in getattr(decoder, field).items() if name not in names}
        for field in ("sources", "scores")
    }
    tuned = model.tuned.model_copy(update={"decoder": decoder.model_copy(update=kept | changes)})
    manifest = model.manifest.model_copy(update={"stages": {model.stage: tuned}})
    parts = {entry: part for entry, part in model.parts.items() if entry.name not in names}
    return replace(model, manifest=manifest, parts=parts).at(model.stage)


def changes(tweets: Sequence[Tweet]) -> Iterator[tuple[str, pd.Series]]:
    """What each part adds, row by row."""
    model = tweetspan.load("ensemble").remembering()
    whole, stackers = scores(model, tweets), ("rnn", "cnn", "wavenet")
    rerankers = "predicted_jaccard", "external_score"
    cases = {
        "Both further readers": without(model, "twin", "small"),
        "The reader `twin`": without(model, "twin"),
        "The reader `small`": without(model, "small"),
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
