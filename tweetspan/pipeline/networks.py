"""The trained networks that a pipeline runs, whichever back end holds them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tweetspan.runtime import backends, residency
from tweetspan.runtime.inputs import Question, RerankerInput, StackerInput
from tweetspan.runtime.protocols import Read, Rerank, Stack
from tweetspan.store.stored import Entry

LOADERS: dict[str, residency.Loader[Any, Any]] = {
    "reader": backends.reader,
    "stacker": backends.stacker,
    "reranker": backends.reranker,
}


@dataclass(frozen=True, slots=True)
class Networks:
    readers: Mapping[Entry, Read]
    stackers: Mapping[Entry, Stack]
    rerankers: Mapping[Entry, Rerank]

    @classmethod
    def load(cls, folders: Mapping[Entry, Path], device: str) -> "Networks":
        """Those that do not fit in memory are streamed."""
        held = residency.fitting(folders.values(), device)
        return cls.of(
            {e: residency.opened(LOADERS[e.role], f, device, held) for e, f in folders.items()}
        )

    @classmethod
    def of(cls, networks: Mapping[Entry, Any]) -> "Networks":
        return cls(*({e: one for e, one in networks.items() if e.role == r} for r in LOADERS))

    @property
    def entries(self) -> list[Entry]:
        return [*self.readers, *self.stackers, *self.rerankers]

    def where(self, wanted: Callable[[Entry], bool]) -> "Networks":
        return Networks(
            {entry: read for entry, read in self.readers.items() if wanted(entry)},
            {entry: stack for entry, stack in self.stackers.items() if wanted(entry)},
            {entry: rerank for entry, rerank in self.rerankers.items() if wanted(entry)},
        )

    def cached(self) -> "Networks":
        """The same, but none is asked twice about one thing. Not for sharing between threads."""
        return Networks(
            {entry: Cached(read, Question.key) for entry, read in self.readers.items()},
            {entry: Cached(stack, StackerInput.key) for entry, stack in self.stackers.items()},
            {entry: Cached(rerank, RerankerInput.key) for entry, rerank in self.rerankers.items()},
        )


@dataclass(frozen=True, slots=True)
class Cached[Item, Result]:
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
