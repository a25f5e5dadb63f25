"""Ask trained readers for soft targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from tweetspan.runtime import backends, residency
from tweetspan.runtime.inputs import Arrays, Question
from tweetspan.runtime.protocols import Read
from tweetspan.spans.opinions import TAGS
from tweetspan.spans.outputs import ReaderOutput, softmax, span_probabilities, top_pairs
from tweetspan.spans.pieces import PASSAGE, Floats, Pieces
from tweetspan.store import hashes, home, stored
from tweetspan.store.hashes import Hashes
from tweetspan.training.distillation.cache import answers
from tweetspan.training.progress import Report
from tweetspan.types import SENTIMENTS

_SPANS = 24  # kept for each sentiment
_POINTED = 4  # pieces kept for each piece's pointer


@dataclass(frozen=True)
class TeacherReaders:
    """One member's readers, of which one answers each text.

    It is the reader that left the text's fold out. So labelled rows get out-of-fold targets, and
    over many texts the student learns the mean of all the readers at the cost of one.
    """

    readers: tuple[Path, ...]  # by fold, or a single one
    split_seed: int
    seen: Hashes
    rows: int  # of the unlabelled texts
    spans_only: bool = False

    @cached_property
    def identity(self) -> str:
        each = [hashes.of_files([reader / stored.WEIGHTS]) for reader in self.readers]
        return hashes.of_values(each, self.split_seed)

    def folder(self) -> Path:
        """Where its answers are stored."""
        return home.stages() / f"teacher-{self.identity}"

    def soft_targets(
        self,
        labelled: Sequence[Question],
        texts: Sequence[str],  # each labelled passage's whole text, which decided its fold
        extra: Sequence[Pieces],
        unlabelled: Sequence[Pieces],
        device: str,
        report: Report,
    ) -> Arrays:
        """The fields of `SoftTargets` for the three kinds of row, one after another.

        A reader without folds gives no span for a labelled row that it may know by heart.
        """
        passages = [*(question.pieces for question in labelled), *extra, *unlabelled[: self.rows]]
        wholes = [*texts, *(passage.text for passage in passages[len(texts) :])]
        hidden = {row: Question(one, None) for row, one in enumerate(passages)}
        result = _blank(len(labelled) + len(extra) + len(unlabelled))
        held = residency.fitting(self.readers, device)
        load = cache(lambda part: residency.opened(backends.reader, part, device, held))
        self._fill(result, list(result), hidden, wholes, load, report)

        known = np.isin(hashes.of_texts(texts), self.seen) & (len(self.readers) == 1)
        result["chance"][: len(labelled)][known] = 0
        # Left to guess, a reader answers as if told, except where it guesses wrong.
        misjudged = {
            row: question
            for row, question in enumerate(labelled)
            if not known[row]
            and question.sentiment != SENTIMENTS[result["sentiment"][row].argmax()]
        }
        self._fill(result, ["first", "last", "chance"], misjudged, wholes, load, lambda step: None)
        if self.spans_only:
            result["sentiment"][:] = result["tags"][:] = result["pointing"][:] = 0
        return result

    def _fill(
        self,
        result: Arrays,
        names: Sequence[str],
        questions: dict[int, Question],
        wholes: Sequence[str],
        load: Callable[[Path], Read],
        report: Report,
    ) -> None:
        rows, asked = list(questions), list(questions.values())
        texts = [wholes[row] for row in rows]
        keys = [
            question.key() if text == question.pieces.text else (*question.key(), text)
            for question, text in zip(asked, texts, strict=True)
        ]
        for chunk, found in answers(
            self.folder(), keys, lambda c: self._ask(asked[c], texts[c], load), report
        ):
            for name in found.keys() & names:
                result[name][rows[chunk]] = found[name]

    def _ask(
        self, questions: Sequence[Question], texts: Sequence[str], load: Callable[[Path], Read]
    ) -> Arrays:
        folds = hashes.of_texts(texts, self.split_seed) % len(self.readers)
        result = _blank(len(questions))
        for fold, reader in enumerate(self.readers):
            rows = np.flatnonzero(folds == fold).tolist()
            outputs = load(reader)([questions[row] for row in rows])
            for row, output in zip(rows, outputs, strict=True):
                _keep(output, {name: values[row] for name, values in result.items()})
        return {name: values for name, values in result.items() if values.any()}


def _keep(output: ReaderOutput, row: Arrays) -> None:
    """Write the likeliest of a reader's outputs into one row's arrays."""
    row["sentiment"][:] = softmax(output.heads["sentiment"])
    side, first, last, chance = top_pairs(span_probabilities(output.heads["pairs"]), _SPANS)
    places = side, np.arange(len(side)) - np.searchsorted(side, side)
    row["first"][places], row["last"][places] = first, last
    row["chance"][places] = chance / np.bincount(side, chance)[side]
    if (tags := output.heads.get("opinion_tags")) is not None:
        pointers = output.heads["opinion_targets"]
        pointed = np.argsort(-pointers)[:, :_POINTED]
        top = np.take_along_axis(pointers, pointed, 1)
        own = np.s_[: len(tags), : pointed.shape[1]]
        row["tags"][: len(tags)], row["pointed"][own] = tags, pointed
        row["pointing"][own] = top / top.sum(1, keepdims=True) * (1 - tags[:, :1])


def pooled(teachers: Sequence[Arrays]) -> Arrays:
    """Several teachers' soft targets as one: for each text, the mean of those that answered."""

    def shares(name: str) -> list[Floats]:
        answered = [one[name].reshape(len(one[name]), -1).any(1) for one in teachers]
        count = np.maximum(np.sum(answered, 0), 1).astype(np.float16)
        return [(one[name].T / count).T for one in teachers]

    tagging = next((one for one in teachers if one["tags"].any()), teachers[0])
    return {
        "sentiment": np.sum(shares("sentiment"), 0),
        "first": np.concatenate([one["first"] for one in teachers], -1),
        "last": np.concatenate([one["last"] for one in teachers], -1),
        "chance": np.concatenate(shares("chance"), -1),
    } | {name: tagging[name] for name in ("tags", "pointed", "pointing")}


def _blank(texts: int) -> Arrays:
    spans, pointers = (texts, len(SENTIMENTS), _SPANS), (texts, PASSAGE, _POINTED)
    return {
        "sentiment": np.zeros(spans[:2], np.float32),
        "first": np.zeros(spans, np.uint8),
        "last": np.zeros(spans, np.uint8),
        "chance": np.zeros(spans, np.float16),
        "tags": np.zeros((texts, PASSAGE, len(TAGS)), np.float16),
        "pointed": np.zeros(pointers, np.uint8),
        "pointing": np.zeros(pointers, np.float16),
    }
