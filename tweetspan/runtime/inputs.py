"""Each network's inputs as padded arrays, built the same way for training and for prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tweetspan.recipes import schema
from tweetspan.runtime.batching import pad, present
from tweetspan.spans.pieces import SHAPES, Floats, Ints, Pieces
from tweetspan.spans.shift import code_points, spaces
from tweetspan.spans.tokens import CHARACTERS, Aligner, Tokens
from tweetspan.types import SENTIMENTS, Sentiment

Arrays = dict[str, NDArray[Any]]  # a module's keyword arguments

_HIDDEN = "sentiment"  # the prompt that stands in when the sentiment is to be detected


class Question(NamedTuple):
    pieces: Pieces
    sentiment: Sentiment | None  # None: hidden from the reader

    def key(self) -> tuple[str, str | None]:
        return self.pieces.text, self.sentiment


@dataclass(frozen=True, slots=True)
class ReaderInput:
    pieces: Pieces
    tokens: Tokens
    sentiment: Sentiment | None

    @property
    def size(self) -> int:
        """In tokens. Few tokens can stand for many characters, which character heads pad to."""
        return max(len(self.tokens.ids), len(self.pieces.text) // 16)


@dataclass(frozen=True, slots=True)
class StackerInput:
    text: str
    sentiment: Sentiment
    probabilities: Floats  # (each member's character and edge probabilities, character)

    def key(self) -> tuple[str, str, int]:
        return self.text, self.sentiment, hash(self.probabilities.tobytes())


@dataclass(frozen=True, slots=True)
class RerankerInput:
    pieces: Pieces
    sentiment: Sentiment
    first: int
    last: int

    def key(self) -> tuple[str, str, int, int]:
        return self.pieces.text, self.sentiment, self.first, self.last


def reader_input(
    aligner: Aligner, settings: schema.Reader, pieces: Pieces, sentiment: Sentiment | None
) -> ReaderInput:
    prompt = (sentiment or _HIDDEN) if settings.sentiment_input else ""
    return ReaderInput(pieces, aligner.tokens(pieces, prompt), sentiment)


def token_arrays(tokens: Sequence[Tokens]) -> Arrays:
    ids = [item.ids for item in tokens]
    return {"ids": pad(ids), "shapes": pad([item.shapes for item in tokens]), "mask": present(ids)}


def reader_arrays(items: Sequence[ReaderInput], settings: schema.Reader) -> Arrays:
    tokens = [item.tokens for item in items]
    arrays = token_arrays(tokens)
    arrays |= {"first": pad([t.first for t in tokens]), "last": pad([t.last for t in tokens])}
    arrays["sentiment"] = sentiment_array([item.sentiment or "neutral" for item in items])
    if "characters" in settings.heads:
        arrays["characters"] = pad([_characters(item.pieces.text) for item in items])
        arrays["owners"] = pad([item.pieces.owners() for item in items])
    return arrays


def stacker_arrays(items: Sequence[StackerInput]) -> Arrays:
    return {
        "characters": pad([_characters(item.text) for item in items]),
        "sentiment": sentiment_array([item.sentiment for item in items]),
        "probabilities": pad([item.probabilities.T for item in items], np.float32),
    }


def marked_tokens(aligner: Aligner, item: RerankerInput) -> Tokens:
    """The candidate is marked where it stands, which costs no tokens and tells repeats apart."""
    tokens = aligner.tokens(item.pieces, item.sentiment)
    inside = range(tokens.first[item.first], tokens.last[item.last] + 1)
    shapes = [shape + SHAPES * (at in inside) for at, shape in enumerate(tokens.shapes)]
    return replace(tokens, shapes=shapes)


def sentiment_array(sentiments: Sequence[Sentiment]) -> Ints:
    return np.array([SENTIMENTS.index(sentiment) for sentiment in sentiments])


def _characters(text: str) -> Ints:
    codes = code_points(text).astype(np.int64)
    codes[np.isin(codes, [ord(quote) for quote in "`‘’"])] = ord("'")
    codes[spaces(text)] = ord(" ")
    return np.where((codes < ord(" ")) | (codes > ord("~")), CHARACTERS - 1, codes - ord(" ") + 1)
