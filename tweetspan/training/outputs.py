"""Models put together from finished stages, for the stages that learn from their outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors.numpy import save_file

from tweetspan import pipeline
from tweetspan.pipeline import Model, Work
from tweetspan.recipes import schema
from tweetspan.runtime import backends
from tweetspan.runtime.backends import Memo
from tweetspan.spans.outputs import Reading
from tweetspan.store import hashes, stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.training.data import Split
from tweetspan.training.stages import Stage
from tweetspan.types import Answer, Prediction, Tweet

_OUTPUTS = "outputs.safetensors"


@dataclass
class Workbench:
    """Readers' and rerankers' outputs are kept with their stage, so no run computes one twice."""

    recipe: schema.Recipe
    split: Split
    device: str
    stages: dict[stored.Entry, Stage] = field(default_factory=dict)
    _memos: dict[Stage, Memo[Any, Any]] = field(default_factory=dict)
    _kept: dict[Stage, int] = field(default_factory=dict)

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

    def manifest(self, ladder: stored.Ladder) -> stored.Manifest:
        return stored.Manifest(
            name=self.recipe.name,
            recipe=self.recipe,
            parts=self.entries(),
            shifted=self.split.shifted,
            whole_neutral=self.split.whole_neutral,
            stages=ladder,
        )

    def model(self, way: stored.Tuned | schema.Decoder, fold: int | None = None) -> Model:
        tuned = way if isinstance(way, stored.Tuned) else stored.Tuned(decoder=way)
        return self.staged({"": tuned}, "", fold)

    def staged(self, ladder: stored.Ladder, stage: str, fold: int | None = None) -> Model:
        parts = {e: self._memo(e) for e in self.entries(fold) if ladder[stage].uses(e, self.recipe)}
        return pipeline.assemble(self.manifest(ladder), stage, parts, self.seen(fold), self.device)

    def predict(
        self, way: stored.Tuned | schema.Decoder, tweets: Sequence[Tweet], fold: int | None = None
    ) -> list[Prediction]:
        texts, sentiments = [t.text for t in tweets], [t.sentiment for t in tweets]
        result = self.model(way, fold).predict(texts, sentiments, answer=self.answer)
        self.keep()
        return result

    def second_level_rows(
        self, decoder: schema.Decoder
    ) -> Iterator[tuple[Model, list[Tweet], list[Work]]]:
        """Out-of-fold evidence, fold by fold. Fold 0 is spared, so that it tests every stage."""
        for fold, tweets in list(enumerate(self.split.folds))[1:]:
            model = self.model(decoder, fold)
            works = model.gather([(tweet.text, tweet.sentiment) for tweet in tweets])
            self.keep()
            yield model, tweets, works

    def keep(self) -> None:
        for entry, stage in self.stages.items():
            memo = self._memos.get(stage)
            grown = memo and len(memo.known) > self._kept[stage]
            if memo and grown and entry.role != "stacker":
                with FileLock(stage.folder / "outputs-lock"):
                    known = _stored_outputs(stage) | memo.known
                    arrays = {
                        f"{key}/{name}": v for key, out in known.items() for name, v in _arrays(out)
                    }
                    with replacing(stage.folder / _OUTPUTS) as scratch:
                        save_file(arrays, scratch)
                self._kept[stage] = len(memo.known)

    def _memo(self, entry: stored.Entry) -> Memo[Any, Any]:
        stage = self.stages[entry]
        if stage not in self._memos:
            loaded = cache(lambda: backends.load(stage.part, self.device))

            def run(items: Sequence[Any]) -> Any:
                return loaded()(items)

            memo = Memo(run, lambda item: hashes.of_values(item.key()), _stored_outputs(stage))
            self._memos[stage], self._kept[stage] = memo, len(memo.known)
        return self._memos[stage]


def _arrays(output: Reading | float) -> list[tuple[str, Any]]:
    if not isinstance(output, Reading):
        return [("score", np.array([output]))]
    named = ((f.name, getattr(output, f.name)) for f in fields(output))
    return [(name, np.ascontiguousarray(values)) for name, values in named if values is not None]


def _stored_outputs(stage: Stage) -> dict[Any, Any]:
    grouped: dict[str, dict[str, Any]] = {}
    if (stage.folder / _OUTPUTS).exists():
        for path, values in weights.load(stage.folder / _OUTPUTS).items():
            key, name = path.split("/")
            grouped.setdefault(key, {})[name] = values
    return {
        key: float(v["score"][0]) if "score" in v else Reading(**v) for key, v in grouped.items()
    }
