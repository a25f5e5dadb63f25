"""A sentence embedding for each row of a table, as int8.

They always come from the shipped `fast`, whichever model found the spans. Rows and the names of
themes must lie in one space, and a run may be deleted or have another embedder.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tweetspan import pipeline
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.store import home, stored, weights
from tweetspan.store.atomic import replacing

Quantised = NDArray[np.int8]

DIMENSION = 384
_FORMAT = 1
_CHUNK = 4096  # rows between reports of progress


@dataclass(frozen=True, slots=True)
class Embeddings:
    vectors: Quantised  # (row, dimension); zeros where a row has none yet

    @classmethod
    def waiting(cls, rows: int) -> Self:
        return cls(np.zeros((rows, DIMENSION), np.int8))

    @classmethod
    def load(cls, path: Path, rows: int) -> Self:
        """Those of another version of `fast` are of no use, and are left to be made again."""
        if not path.exists():
            return cls.waiting(rows)
        arrays = weights.load(path)
        if int(arrays["format"]) > _FORMAT:
            raise stored.too_new(path)
        current = arrays["model"].tobytes().decode() == embedder_hash()
        return cls(arrays["vectors"]) if current else cls.waiting(rows)

    def save(self, path: Path) -> None:
        model = np.frombuffer(embedder_hash().encode(), np.uint8)
        with replacing(path) as scratch:
            weights.save(
                scratch, {"format": np.array(_FORMAT), "model": model, "vectors": self.vectors}
            )

    def missing(self, rows: Ints) -> Ints:
        return rows[~self.vectors[rows].any(1)]

    def complete(
        self, texts: Sequence[str], rows: Ints, advance: Callable[[int], None] = lambda done: None
    ) -> None:
        """Embed those of these rows that have no embedding. `advance` gets the rows so far."""
        missing = self.missing(rows)
        for at in range(0, len(missing), _CHUNK):
            some = missing[at : at + _CHUNK]
            self.vectors[some] = _embed([texts[row] for row in some.tolist()])
            advance(int(some[-1]) + 1)

    def of(self, rows: Ints) -> Floats:
        return unit(self.vectors[rows].astype(np.float32))


def embedder_hash() -> str:
    return stored.manifest(home.model("fast")).hash


def of_trace(trace: Trace) -> Quantised:
    found = trace.reading.detection.embedding()
    return np.zeros(DIMENSION, np.int8) if found is None else weights.to_int8(found[None])[0][0]


def of_texts(texts: Sequence[str]) -> Floats:
    """(text, dimension), of unit length."""
    return unit(_embed(texts).astype(np.float32))


def unit(vectors: Floats) -> Floats:
    """A vector of zeros stays one."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _embed(texts: Sequence[str]) -> Quantised:
    distinct = list(dict.fromkeys(texts))
    vectors = _embedder().run([(text, None) for text in distinct], of_trace)
    found = dict(zip(distinct, vectors, strict=True))
    return np.array([found[text] for text in texts], np.int8).reshape(-1, DIMENSION)


@cache
def _embedder() -> pipeline.Model:
    return pipeline.load("fast", "cpu")
