"""Distillation: what a bigger model's readers make of each text, for a student to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors.numpy import save_file

from tweetspan.errors import TweetspanError
from tweetspan.files import hashes, home, stored, weights
from tweetspan.files.atomic import replacing
from tweetspan.files.hashes import Hashes
from tweetspan.models import backends
from tweetspan.models.backends import Question
from tweetspan.models.inputs import Arrays
from tweetspan.recipes import schema
from tweetspan.spans.evidence import softmax, top_pairs
from tweetspan.spans.pieces import Pieces
from tweetspan.training.progress import Step
from tweetspan.types import SENTIMENTS

_SPANS = 24  # kept for each sentiment
_CHUNK = 1000  # texts between saves


@dataclass(frozen=True, slots=True)
class Teacher:
    """One reader answers each text, in one pass with the sentiment hidden.

    It is the reader that left the text's fold out. So labelled rows get out-of-fold opinions, and
    over many texts the student learns the mean of all the readers at the cost of one.
    """

    settings: schema.Teacher
    folder: Path

    @classmethod
    def find(cls, settings: schema.Teacher) -> "Teacher":
        teacher = cls(settings, home.model(settings.model))
        members = stored.manifest(teacher.folder).recipe.members.values()
        if not next(iter(members)).reader.sentiment_weight:
            raise TweetspanError(f"{settings.model} detects no sentiment, so it cannot teach.")
        return teacher

    def identity(self) -> str:
        return hashes.of_files(reader / stored.WEIGHTS for reader in self._readers())

    def seen(self) -> Hashes:
        return stored.seen(self.folder)

    def opinions(
        self, passages: Sequence[Pieces], device: str, report: Callable[[Step], None]
    ) -> Arrays:
        """`sentiment` (text, sentiment), and `first`, `last`, `chance` (text, sentiment, span)."""
        load, identity, chunks = cache(backends.load), self.identity(), []
        for at in range(0, len(passages), _CHUNK):
            some = passages[at : at + _CHUNK]
            name = hashes.of_values(_SPANS, [pieces.text for pieces in some])
            path = home.stages() / f"teacher-{identity}" / f"{name}.safetensors"
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing(path) as scratch:
                        save_file(self._ask(some, lambda part: load(part, device)), scratch)
            chunks.append(weights.load(path))
            report(Step(at + len(some), len(passages)))
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def _readers(self) -> list[Path]:
        first, *rest = stored.manifest(self.folder).parts
        alike = [e for e in rest if (e.role, e.name, e.seed) == (first.role, first.name, 0)]
        return [self.folder / entry.folder for entry in (first, *alike)]

    def _ask(self, passages: Sequence[Pieces], load: Callable[[Path], backends.Read]) -> Arrays:
        readers, seed = self._readers(), stored.manifest(self.folder).recipe.data.split_seed
        folds = hashes.of_texts((pieces.text for pieces in passages), seed) % len(readers)
        sentiment = np.zeros((len(passages), len(SENTIMENTS)), np.float32)
        spans = np.zeros((3, *sentiment.shape, _SPANS), np.float32)
        for fold, reader in enumerate(readers):
            rows = np.flatnonzero(folds == fold).tolist()
            readings = load(reader)([Question(passages[row], None) for row in rows])
            for row, reading in zip(rows, readings, strict=True):
                assert reading.sentiment is not None
                sentiment[row] = softmax(reading.sentiment)
                for index, name in enumerate(SENTIMENTS):
                    top = np.array(top_pairs(reading.spans(name), _SPANS))
                    spans[:, row, index, : top.shape[1]] = top
        first, last = spans[:2].astype(np.uint8)
        chance = (spans[2] / spans[2].sum(-1, keepdims=True)).astype(np.float16)
        return {"sentiment": sentiment, "first": first, "last": last, "chance": chance}
