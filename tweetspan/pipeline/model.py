"""A stored model, loaded: the public API over the pipeline."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from tweetspan.errors import TweetspanError, unknown
from tweetspan.pipeline.networks import Networks
from tweetspan.pipeline.steps import Asked, Pipeline
from tweetspan.pipeline.trace import Trace
from tweetspan.runtime import backends
from tweetspan.runtime.batching import in_batches, thread_pool
from tweetspan.spans.language import is_foreign
from tweetspan.spans.pieces import Floats
from tweetspan.spans.tokens import estimate
from tweetspan.store import hub, stored
from tweetspan.store.hashes import Hashes
from tweetspan.types import ANSWERS, SENTIMENTS, Answer, Prediction, check_text, parse_sentiment

_TOKENS = 25_600  # in memory at once: about a thousand tweets
_POOLED_TOKENS = 380  # for each of the pool's tasks: within one batch of a small reader


@dataclass(frozen=True, repr=False)
class Model:
    """A trained model. Threads may share one."""

    folder: Path
    device: str
    manifest: stored.Manifest
    stage: str  # the last one that it runs
    pipeline: Pipeline
    seen: Hashes  # the texts that it was trained on
    detector: "Model | None"  # stands in if no reader has a sentiment head
    # For networks that keep to one core. One thread then decodes while the others' networks run.
    pool: Executor | None

    def __repr__(self) -> str:
        return f"<tweetspan model {self.name!r}>"

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def parts(self) -> list[stored.Entry]:
        return self.pipeline.networks.entries

    def at(self, stage: str, fold: int | None = None) -> "Model":
        """As it stood after an earlier stage. With a fold, only the readers that left it out."""
        pipeline = self.pipeline.at(self.manifest.stages[stage], fold)
        return replace(self, stage=stage, pipeline=pipeline)

    def cached(self) -> "Model":
        """The same, but no network is asked twice about one thing. Not for sharing."""
        return replace(self, pipeline=self.pipeline.cached())

    def predict(
        self,
        texts: Iterable[str],
        sentiments: Iterable[str | None] | None = None,
        *,
        answer: Answer = "words",
        any_language: bool = False,
    ) -> list[Prediction]:
        """One prediction a text, in order. A sentiment that is None is detected.

        A text that is not English gets that status and no span, unless `any_language` is set.
        """
        asked = _checked(texts, sentiments, answer)
        english = [one for one in dict.fromkeys(asked) if any_language or not is_foreign(one[0])]
        found = dict(zip(english, self.run(english, lambda t: t.prediction, answer), strict=True))
        return [found.get(one) or Prediction.not_english(*one, answer) for one in asked]

    def run[T](
        self, asked: Sequence[Asked], keep: Callable[[Trace], T], answer: Answer = "words"
    ) -> list[T]:
        """What `keep` takes from each text's trace. The traces are too large to hold for many."""
        decoding = Lock()  # two threads in small NumPy calls spend their time passing the GIL

        def batch(some: list[Asked]) -> list[T]:
            readings = self.pipeline.read(some)
            with decoding:
                return list(map(keep, self.pipeline.decode(readings, answer)))

        return self._in_batches(asked, batch)

    def _in_batches[T](
        self, asked: Sequence[Asked], run: Callable[[list[Asked]], list[T]]
    ) -> list[T]:
        budget = _POOLED_TOKENS if self.pool else _TOKENS
        return in_batches(asked, [estimate(text) for text, _ in asked], budget, run, self.pool)

    def trace(self, text: str, sentiment: str | None = None, answer: Answer = "words") -> Trace:
        """A prediction with every record that led to it, whatever the text's language."""
        return self.pipeline.run(_checked([text], [sentiment], answer), answer)[0]

    def detect(self, texts: Iterable[str]) -> Floats:
        """(text, sentiment) probabilities, ordered as `SENTIMENTS`. A blank text is neutral."""
        rows = self._in_batches(
            _checked(texts), lambda some: list(self.pipeline.sentiments([t for t, _ in some]))
        )
        return np.reshape(rows, (-1, len(SENTIMENTS)))

    @property
    def finds_opinions(self) -> bool:
        return self.pipeline.finds_opinions

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the folder's path, and the model is loaded again, once a process."""
        return _unpickled, (self.folder.resolve(), self.manifest.hash, self.device, self.stage)


@lru_cache(maxsize=4)
def _unpickled(folder: Path, weights: str, device: str, stage: str) -> Model:
    manifest = stored.manifest(folder)
    if manifest.hash != weights:
        raise TweetspanError(f"The model in {folder} has changed since it was pickled.")
    return load(folder, device, thorough=stage != manifest.usual).at(stage)


def _checked(
    texts: Iterable[str], sentiments: Iterable[str | None] | None = None, answer: Answer = "words"
) -> list[Asked]:
    if answer not in ANSWERS:
        raise unknown("answer", answer, ANSWERS)
    checked = _several(texts)
    given = [None] * len(checked) if sentiments is None else _several(sentiments)
    if len(given) != len(checked):
        raise TweetspanError(f"There are {len(checked)} texts but {len(given)} sentiments.")
    asked: list[Asked] = []
    for row, (text, label) in enumerate(zip(checked, given, strict=True)):
        try:
            sentiment = None if _missing(label) else parse_sentiment(label)
            asked.append(("" if _missing(text) else check_text(text), sentiment))
        except TweetspanError as error:
            raise TweetspanError(f"At index {row}: {error}" if checked[1:] else error) from None
    return asked


def _missing(value: object) -> bool:
    """None, or one of pandas' and NumPy's missing values, which print like this."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _several(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TweetspanError('Pass lists, as in model.predict(["a text"], ["negative"]).')
    return list(values)


def load(
    model: str | os.PathLike[str] = "fast", device: str = "auto", *, thorough: bool = False
) -> Model:
    """A shipped model, a run, a folder or a hub repository, on "auto", "cpu", "cuda" or "mps".

    `thorough` also runs the stages that a model keeps on demand: its stackers and ranking.
    """
    folder = hub.model(model)
    manifest = stored.verified(folder)
    stage = manifest.thorough if thorough else manifest.usual
    recipe, tuned = manifest.recipe, manifest.stages[stage]
    folders = {e: stored.part(folder, e) for e in manifest.parts if tuned.uses(e, recipe)}
    detector = None if recipe.detecting() else load("fast", device)
    pipeline = Pipeline(
        recipe,
        tuned,
        Networks.load(folders, device),
        manifest.shifted,
        manifest.whole_neutral,
        detector.pipeline if detector else None,
    )
    light = all(backends.runs_on_one_core(part, device) for part in folders.values())
    pool = thread_pool(spare=1) if light else None
    return Model(folder, device, manifest, stage, pipeline, stored.seen(folder), detector, pool)
