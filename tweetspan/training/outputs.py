"""The out-of-fold cache: pipelines over finished stages, for what learns from their outputs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tweetspan.pipeline import load
from tweetspan.pipeline.networks import LOADERS, Cached, Networks
from tweetspan.pipeline.steps import Pipeline
from tweetspan.pipeline.trace import Reading
from tweetspan.recipes import schema
from tweetspan.runtime.residency import Streamed
from tweetspan.spans.outputs import ReaderOutput
from tweetspan.store import hashes, stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.training.data import Split
from tweetspan.training.stages import Stage
from tweetspan.types import Answer, Prediction, Tweet

_FILE = "outputs.safetensors"


@dataclass
class OutputCache:
    """Readers' and rerankers' outputs are kept with their stage, so no run computes one twice.

    Networks are streamed, which leaves the device's memory to whatever is being trained.
    """

    recipe: schema.Recipe
    split: Split
    device: str
    stages: dict[stored.Entry, Stage] = field(default_factory=dict)
    _networks: dict[Stage, Cached[Any, Any]] = field(default_factory=dict)
    _saved: dict[Stage, int] = field(default_factory=dict)

    @property
    def answer(self) -> Answer:
        """The answer that is compared with the labels as they stand."""
        return "kaggle" if self.split.shifted else "words"

    def seen(self, fold: int | None = None) -> Hashes:
        """The texts that any part trained on, or that one fold's readers did."""
        entries = [e for e in self.stages if fold in (None, e.fold)]
        return np.unique(np.concatenate([self.stages[entry].seen() for entry in entries]))

    def entries(self, fold: int | None = None) -> list[stored.Entry]:
        """The parts that ship. With a fold, the readers are those that did not train on it."""
        every_fold = fold is None and not self.recipe.data.refit
        return [e for e in self.stages if e.role != "reader" or every_fold or e.fold == fold]

    def pipeline(self, way: stored.Tuned | schema.Decoder, fold: int | None = None) -> Pipeline:
        tuned = way if isinstance(way, stored.Tuned) else stored.Tuned(decoder=way)
        used = [entry for entry in self.entries(fold) if tuned.uses(entry, self.recipe)]
        networks, split = Networks.of({entry: self._network(entry) for entry in used}), self.split
        detects = any(entry.name in self.recipe.detecting() for entry in networks.readers)
        detector = None if detects else self._fast
        return Pipeline(self.recipe, tuned, networks, split.shifted, split.whole_neutral, detector)

    def predict(
        self, way: stored.Tuned | schema.Decoder, tweets: Sequence[Tweet]
    ) -> list[Prediction]:
        traces = self.pipeline(way).run([(t.text, t.sentiment) for t in tweets], self.answer)
        self.save()
        return [trace.prediction for trace in traces]

    def out_of_fold(
        self, decoder: schema.Decoder
    ) -> Iterator[tuple[Pipeline, list[Tweet], list[Reading]]]:
        """Fold by fold. Fold 0 is spared, so that it tests every stage."""
        for fold, tweets in list(enumerate(self.split.folds))[1:]:
            pipeline = self.pipeline(decoder, fold)
            readings = pipeline.read([(tweet.text, tweet.sentiment) for tweet in tweets])
            self.save()
            yield pipeline, tweets, readings

    def save(self) -> None:
        for entry, stage in self.stages.items():
            network = self._networks.get(stage)
            if network and len(network.known) > self._saved[stage] and entry.role != "stacker":
                with FileLock(stage.folder / "outputs-lock"):
                    _write(stage.folder / _FILE, _read(stage.folder / _FILE) | network.known)
                self._saved[stage] = len(network.known)

    @cached_property
    def _fast(self) -> Pipeline:
        return load("fast", self.device).pipeline

    def _network(self, entry: stored.Entry) -> Cached[Any, Any]:
        """It is loaded only if it is asked something new."""
        stage = self.stages[entry]
        if stage not in self._networks:
            network = Streamed(LOADERS[entry.role], stage.part, self.device)
            known = _read(stage.folder / _FILE)
            self._networks[stage] = Cached(network, _key, known)
            self._saved[stage] = len(known)
        return self._networks[stage]


def _key(item: Any) -> str:
    return hashes.of_values(item.key())


def _write(path: Path, outputs: dict[Hashable, ReaderOutput | float]) -> None:
    arrays: weights.Weights = {}
    for key, output in outputs.items():
        named = output.heads if isinstance(output, ReaderOutput) else {"score": np.array([output])}
        arrays |= {f"{key}/{name}": values for name, values in named.items()}
    with replacing(path) as scratch:
        weights.save(scratch, arrays)


def _read(path: Path) -> dict[Hashable, ReaderOutput | float]:
    grouped: dict[str, weights.Weights] = {}
    for name, values in weights.load(path).items() if path.exists() else ():
        key, head = name.split("/")
        grouped.setdefault(key, {})[head] = values
    return {
        k: float(v["score"][0]) if "score" in v else ReaderOutput(v) for k, v in grouped.items()
    }
