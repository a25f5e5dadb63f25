"""What the pipeline needs from a trained part, and the choice of back end to provide it."""

import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tweetspan.errors import unknown
from tweetspan.runtime.inputs import RerankerInput, StackerInput
from tweetspan.runtime.loading import loading
from tweetspan.spans.outputs import Reading
from tweetspan.spans.pieces import Floats, Pieces
from tweetspan.store import stored
from tweetspan.types import DEVICES, Sentiment


class Question(NamedTuple):
    pieces: Pieces
    sentiment: Sentiment | None  # None: hidden from the reader

    def key(self) -> tuple[str, str | None]:
        return self.pieces.text, self.sentiment


Read = Callable[[Sequence[Question]], list[Reading]]
Stack = Callable[[Sequence[StackerInput]], list[Floats]]
Rerank = Callable[[Sequence[RerankerInput]], list[float]]


@loading
def load(folder: Path, device: str) -> Any:
    """A `Read`, `Stack` or `Rerank`, by what the folder holds.

    A small BERT reader runs on ONNX Runtime unless a GPU is asked for by name: it has answered
    before torch would have been imported.
    """
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    part = stored.Part.read(folder / stored.PART)
    if device in ("auto", "cpu") and part.reader and part.encoder and has_onnx_runtime():
        from tweetspan.runtime import onnx_backend

        if onnx_backend.supports(part.reader, part.encoder):
            return onnx_backend.OnnxReader(folder, part.reader, part.encoder)
    from tweetspan.runtime import torch_backend

    return torch_backend.load(folder, device)


@cache
def has_onnx_runtime() -> bool:
    if not (found := find_spec("onnxruntime") is not None):
        print(
            "Answering with PyTorch. Python 3.14 is faster, as ONNX Runtime has a build for it.",
            file=sys.stderr,
        )
    return found


def remembering(role: str, part: Any) -> "Memo[Any, Any]":
    keys: dict[str, Callable[[Any], Hashable]] = {
        "reader": Question.key,
        "stacker": StackerInput.key,
        "reranker": RerankerInput.key,
    }
    return Memo(part, keys[role])


@dataclass
class Memo[Item, Result]:
    """A batched function that is asked about each distinct item once."""

    run: Callable[[Sequence[Item]], list[Result]]
    key: Callable[[Item], Hashable]
    known: dict[Hashable, Result] = field(default_factory=dict)

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        keys = [self.key(item) for item in items]
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in self.known}
        if new:
            self.known.update(zip(new, self.run(list(new.values())), strict=True))
        return [self.known[key] for key in keys]
