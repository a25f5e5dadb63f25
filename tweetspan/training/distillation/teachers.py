"""Distillation: what other readers make of each text, for a student to learn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors.numpy import save_file

from tweetspan.runtime import backends
from tweetspan.runtime.backends import Question
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.outputs import softmax, top_pairs
from tweetspan.spans.pieces import Pieces
from tweetspan.store import hashes, home, stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.training.progress import Step
from tweetspan.types import SENTIMENTS

_SPANS = 24  # kept for each sentiment
_CHUNK = 1000  # texts between saves


@dataclass(frozen=True, slots=True)
class Teacher:
    """One member's readers, of which one answers each text.

    It is the reader that left the text's fold out. So labelled rows get out-of-fold opinions, and
    over many texts the student learns the mean of all the readers at the cost of one.
    """

    readers: tuple[Path, ...]  # by fold, or a single one
    split_seed: int
    seen: Hashes
    rows: int  # of the unlabelled texts

    def identity(self) -> str:
        each = [hashes.of_files([reader / stored.WEIGHTS]) for reader in self.readers]
        return hashes.of_values(each, self.split_seed)

    def folder(self) -> Path:
        """Where its opinions are stored."""
        return home.stages() / f"teacher-{self.identity()}"

    def opinions(
        self,
        labelled: Sequence[Question],
        unlabelled: Sequence[Pieces],
        device: str,
        report: Callable[[Step], None],
    ) -> Arrays:
        """`sentiment` (text, sentiment), and `first`, `last`, `chance` (text, sentiment, span).

        They are 0 for a text that is past `rows`, or whose label the reader may know by heart.
        """
        passages = [*(question.pieces for question in labelled), *unlabelled]
        asked = np.arange(len(passages)) < len(labelled) + self.rows
        if len(self.readers) == 1:
            texts = hashes.of_texts(question.pieces.text for question in labelled)
            asked[: len(labelled)] = ~np.isin(texts, self.seen)
        rows, result = np.flatnonzero(asked).tolist(), _blank(len(passages))
        load = cache(lambda part: backends.load(part, device))
        self._fill(result, {row: Question(passages[row], None) for row in rows}, load, report)

        # Left to guess, a reader answers as if told, except where it guesses wrong.
        guesses = result["sentiment"].copy()
        misjudged = {
            row: question
            for row, question in enumerate(labelled)
            if asked[row] and question.sentiment != SENTIMENTS[guesses[row].argmax()]
        }
        self._fill(result, misjudged, load, lambda step: None)
        return result | {"sentiment": guesses}

    def _fill(
        self,
        result: Arrays,
        questions: dict[int, Question],
        load: Callable[[Path], backends.Read],
        report: Callable[[Step], None],
    ) -> None:
        rows, asked = list(questions), list(questions.values())
        keys = [q.key() if q.sentiment else q.pieces.text for q in asked]
        for chunk, answers in stored_answers(
            self.folder(), keys, lambda part: self._ask(asked[part], load), report
        ):
            for name, values in answers.items():
                result[name][rows[chunk]] = values

    def _ask(self, questions: Sequence[Question], load: Callable[[Path], backends.Read]) -> Arrays:
        texts = (question.pieces.text for question in questions)
        folds = hashes.of_texts(texts, self.split_seed) % len(self.readers)
        result = _blank(len(questions))
        for fold, reader in enumerate(self.readers):
            rows = np.flatnonzero(folds == fold).tolist()
            readings = load(reader)([questions[row] for row in rows])
            for row, reading in zip(rows, readings, strict=True):
                assert reading.sentiment is not None
                result["sentiment"][row] = softmax(reading.sentiment)
                for index, name in enumerate(SENTIMENTS):
                    _, first, last, chance = top_pairs(reading.spans(name)[None], _SPANS)
                    at = row, index, slice(len(chance))
                    result["first"][at], result["last"][at] = first, last
                    result["chance"][at] = chance / chance.sum()
        return result


def stored_answers(
    folder: Path,
    keys: Sequence[object],
    ask: Callable[[slice], Arrays],
    report: Callable[[Step], None],
) -> Iterator[tuple[slice, Arrays]]:
    """A chunk at a time. No run asks about a chunk that this or another has stored."""
    folder.mkdir(parents=True, exist_ok=True)
    for at in range(0, len(keys), _CHUNK):
        chunk = slice(at, min(at + _CHUNK, len(keys)))
        path = folder / f"{hashes.of_values(_SPANS, keys[chunk])}.safetensors"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with replacing(path) as scratch:
                    save_file(ask(chunk), scratch)
        yield chunk, weights.load(path)
        report(Step(chunk.stop, len(keys)))


def pooled(opinions: Sequence[Arrays]) -> Arrays:
    """Several teachers' opinions as one: for each text, the mean of those that have any."""
    voices = np.maximum(sum(one["sentiment"].any(1, keepdims=True) for one in opinions), 1)
    spans = {
        name: np.concatenate([one[name] for one in opinions], -1)
        for name in ("first", "last", "chance")
    }
    return spans | {
        "chance": (spans["chance"] / voices[..., None]).astype(np.float32),
        "sentiment": (sum(one["sentiment"] for one in opinions) / voices).astype(np.float32),
    }


def _blank(texts: int) -> Arrays:
    spans = texts, len(SENTIMENTS), _SPANS
    return {
        "sentiment": np.zeros(spans[:2], np.float32),
        "first": np.zeros(spans, np.uint8),
        "last": np.zeros(spans, np.uint8),
        "chance": np.zeros(spans, np.float16),
    }
