"""Texts to predictions: readers, then stackers, the decoder and rerankers."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from tweetspan.errors import TweetspanError, unknown
from tweetspan.runtime import backends
from tweetspan.runtime.backends import Question, remembering
from tweetspan.runtime.batching import in_batches, thread_pool
from tweetspan.runtime.inputs import RerankerInput, StackerInput
from tweetspan.spans.decode import Case, Proposal, propose, rank
from tweetspan.spans.language import is_foreign
from tweetspan.spans.outputs import Evidence, Reading, pool_sentiments, softmax, weigh_passages
from tweetspan.spans.pieces import Floats, Passage, split, whole
from tweetspan.spans.tokens import estimate
from tweetspan.store import home, stored
from tweetspan.store.hashes import Hashes
from tweetspan.types import (
    ANSWERS,
    SENTIMENTS,
    Answer,
    Candidate,
    Prediction,
    Sentiment,
    Span,
    check_text,
    parse_sentiment,
)

_CHUNK = 1024  # texts in memory at once
_HANDFUL = 380  # tokens: within one batch of a small reader
_DECODED = 64  # tweets at once. The work grows with the square of a text's passages.
_PASSAGES = 6  # of a long text, those with most of the sentiment are searched for the span


@dataclass(slots=True)
class Work:
    """One text on its way through the pipeline."""

    text: str
    sentiment: Sentiment
    detected: bool
    passages: list[Passage]
    probabilities: Floats | None = None  # (passage, sentiment)
    evidence: list[Evidence] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    missed: list[Span] = field(default_factory=list)  # those that came next, if asked for


@dataclass(frozen=True)
class Model:
    """A trained model. Threads may share one."""

    manifest: stored.Manifest
    stage: str  # the last one that it runs
    parts: Mapping[stored.Entry, Any] = field(repr=False)  # back ends
    seen: Hashes = field(repr=False)  # the texts that it was trained on
    detector: "Model | None" = None  # stands in if no reader has a sentiment head
    folder: Path | None = field(default=None, repr=False)  # where it was loaded from
    # For parts that keep to one core. One thread then decodes while the others' networks run.
    pool: Executor | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"<tweetspan model {self.name!r}>"

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def tuned(self) -> stored.Tuned:
        return self.manifest.stages[self.stage]

    def at(self, stage: str, fold: int | None = None) -> "Model":
        """As it stood after an earlier stage. With a fold, only the readers that left it out."""
        tuned, recipe = self.manifest.stages[stage], self.manifest.recipe
        parts = {
            entry: part
            for entry, part in self.parts.items()
            if tuned.uses(entry, recipe) and (fold is None or entry.fold in (fold, None))
        }
        return replace(self, stage=stage, parts=parts)

    def remembering(self) -> "Model":
        """The same, but no network is asked twice about one thing. Not for sharing."""
        parts = {entry: remembering(entry.role, part) for entry, part in self.parts.items()}
        return replace(self, parts=parts)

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
        if answer not in ANSWERS:
            raise unknown("answer", answer, ANSWERS)
        checked = [check_text(text) for text in _several(texts)]
        given = [None] * len(checked) if sentiments is None else _several(sentiments)
        if len(given) != len(checked):
            raise TweetspanError(f"There are {len(checked)} texts but {len(given)} sentiments.")
        asked = [
            (t, None if s is None else parse_sentiment(s))
            for t, s in zip(checked, given, strict=True)
        ]
        found = {
            (text, given): replace(
                Prediction.of(text, given or "neutral", (), answer, not given), status="not English"
            )
            for text, given in set(asked)
            if not any_language and is_foreign(text)
        }
        distinct = [question for question in dict.fromkeys(asked) if question not in found]
        decoding = Lock()  # two threads in small NumPy calls spend their time passing the GIL

        def answers(chunk: list[tuple[str, Sentiment | None]]) -> list[Prediction]:
            works = self.gather(chunk)
            with decoding:
                return [self.conclude(work, answer) for work in self.propose(works, answer)]

        sizes = [estimate(text) for text, _ in distinct]
        budget, pool = (_HANDFUL, self.pool) if self.pool else (_CHUNK * 25, None)
        found |= dict(
            zip(distinct, in_batches(distinct, sizes, budget, answers, pool), strict=True)
        )
        return [found[question] for question in asked]

    def detect(self, texts: Iterable[str]) -> Floats:
        """(text, sentiment) probabilities, ordered as `SENTIMENTS`. A blank text is neutral."""
        checked = [check_text(text) for text in _several(texts)]
        result = np.tile([float(name == "neutral") for name in SENTIMENTS], (len(checked), 1))
        for at in range(0, len(checked), _CHUNK):
            works = [
                Work(text, "neutral", True, split(text).passages())
                for text in checked[at : at + _CHUNK]
            ]
            self._detect([work for work in works if work.passages], self._having("reader"))
            for row, work in enumerate(works, at):
                if work.probabilities is not None:
                    result[row] = pool_sentiments(work.probabilities)
        return result

    def gather(self, asked: Sequence[tuple[str, Sentiment | None]]) -> list[Work]:
        """Settle each text's sentiment, and run the readers and stackers."""
        works = [
            Work(text, given or "neutral", not given, split(text).passages())
            for text, given in asked
        ]
        readers = {
            entry: remembering("reader", read) for entry, read in self._having("reader").items()
        }
        self._detect(
            [w for w in works if w.passages and (w.detected or len(w.passages) > 1)], readers
        )
        for work in works:
            if work.passages and not (work.sentiment == "neutral" and self.manifest.whole_neutral):
                weights = (
                    np.ones(1)
                    if work.probabilities is None
                    else weigh_passages(work.probabilities, work.sentiment)
                )
                best = np.argsort(-weights, kind="stable")[:_PASSAGES]
                work.evidence = [Evidence(work.passages[at], weights[at], {}) for at in best]

        todo = [(evidence, work.sentiment) for work in works for evidence in work.evidence]
        for entry, read in readers.items():
            told = self.manifest.recipe.members[entry.name].reader.sentiment_input
            questions = [
                Question(e.passage.pieces, sentiment if told else None) for e, sentiment in todo
            ]
            for (evidence, _), reading in zip(todo, read(questions), strict=True):
                evidence.readings[entry.folder] = reading
        stackers = self._having("stacker")
        stacker_inputs = self.stacker_inputs(todo) if stackers else []
        for entry, stack in stackers.items():
            by_fold = [stack(items) for items in stacker_inputs]
            for (evidence, _), *tracks in zip(todo, *by_fold, strict=True):
                evidence.stacked[entry.name] = np.mean(tracks, 0)
        return works

    def stacker_inputs(
        self, todo: Sequence[tuple[Evidence, Sentiment]]
    ) -> list[list[StackerInput]]:
        """A list for each fold: a stacker is served one fold's tracks at a time, as it learnt.

        Members without folds have no track of their own, and are averaged into the others'.
        """
        readers, folded = self._having("reader"), self.manifest.recipe.folded()
        unfolded = [entry.folder for entry in readers if entry.name not in folded]
        folds: dict[int | None, dict[str, list[str]]] = defaultdict(dict)
        for entry in readers:
            if entry.name in folded:
                folds[entry.fold].setdefault(entry.name, [*unfolded]).append(entry.folder)

        def item(
            evidence: Evidence, sentiment: Sentiment, members: dict[str, list[str]]
        ) -> StackerInput:
            pieces = evidence.passage.pieces

            def both(reading: Reading) -> Floats:
                landings = reading.landings(pieces, sentiment, self.manifest.shifted)
                return np.concatenate([reading.tracks(pieces, sentiment), landings])

            tracks = [
                np.mean([both(evidence.readings[seed]) for seed in seeds], 0)
                for seeds in members.values()
            ]
            return StackerInput(pieces.text, sentiment, np.concatenate(tracks))

        return [[item(*one, members) for one in todo] for members in folds.values()]

    def propose(self, works: list[Work], answer: Answer, depth: int = 0) -> list[Work]:
        """Decode each text's candidates, and have the rerankers score them."""
        count = self.tuned.decoder.candidates
        decoder = self.tuned.decoder
        if depth > count:
            decoder = decoder.model_copy(update={"candidates": depth})
        read = [work for work in works if work.evidence]
        cases = [Case(work.text, work.evidence, work.sentiment) for work in read]
        decode = partial(propose, answer=answer, settings=decoder, shifted=self.manifest.shifted)
        sizes = [len(case.evidence) ** 2 for case in cases]
        for work, found in zip(read, in_batches(cases, sizes, _DECODED, decode), strict=True):
            work.proposals = found[:count]
            work.missed = [(proposal.start, proposal.end) for proposal in found[count:]]
        todo = [(proposal, work.sentiment) for work in works for proposal in work.proposals]
        for entry, rerank in self._having("reranker").items():
            name = self.manifest.recipe.rerankers[entry.name].score_name
            items = [RerankerInput(p.pieces, sentiment, p.first, p.last) for p, sentiment in todo]
            scores = remembering("reranker", rerank)(items)
            for (proposal, _), score in zip(todo, scores, strict=True):
                proposal.scores[name] = score
        return works

    def conclude(self, work: Work, answer: Answer) -> Prediction:
        manifest, text = self.manifest, work.text
        candidates: tuple[Candidate, ...] = ()
        if work.proposals:
            candidates = rank(
                text, work.proposals, self.tuned.decoder.scores, self.tuned.calibration.confidence
            )
        elif work.passages and manifest.whole_neutral:
            scores = dict.fromkeys(
                ("score", "probability", "expected_jaccard"), manifest.whole_neutral
            )
            candidates = (Candidate(text.strip(), *whole(text), manifest.whole_neutral, scores),)
        probabilities = {}
        if work.detected and work.probabilities is not None:
            probabilities = dict(
                zip(SENTIMENTS, pool_sentiments(work.probabilities).tolist(), strict=True)
            )
            right = probabilities[work.sentiment]
            candidates = tuple(replace(c, confidence=c.confidence * right) for c in candidates)
        return Prediction.of(text, work.sentiment, candidates, answer, work.detected, probabilities)

    def _detect(self, works: list[Work], readers: Mapping[stored.Entry, backends.Read]) -> None:
        if self.detector:
            return self.detector._detect(works, self.detector._having("reader"))
        questions = [Question(passage.pieces, None) for work in works for passage in work.passages]
        if not questions:
            return None
        members = self.manifest.recipe.members
        able: list[list[Reading]] = [
            read(questions)
            for entry, read in readers.items()
            if members[entry.name].reader.sentiment_weight
        ]
        logits = np.array([[reading.sentiment for reading in readings] for readings in able]).mean(
            0
        )
        fitted = self.tuned.calibration
        probabilities = softmax(logits / fitted.sentiment_temperature + fitted.sentiment_bias)
        at = 0
        for work in works:
            work.probabilities = probabilities[at : (at := at + len(work.passages))]
            if work.detected:
                work.sentiment = SENTIMENTS[pool_sentiments(work.probabilities).argmax()]
        return None

    def _having(self, role: str) -> dict[stored.Entry, Any]:
        return {entry: part for entry, part in self.parts.items() if entry.role == role}


def _several(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TweetspanError('Pass lists, as in model.predict(["a text"], ["negative"]).')
    return list(values)


def load(
    model: str | os.PathLike[str] = "fast", device: str = "auto", *, thorough: bool = False
) -> Model:
    """A shipped model, a run or a folder, on "auto", "cpu", "cuda" or "mps".

    `thorough` also runs the stages that a model keeps on demand: `fast`'s stacker and ranker.
    """
    folder = home.model(model)
    manifest = stored.verified(folder)
    stage = manifest.thorough if thorough else manifest.usual
    used = [e for e in manifest.parts if manifest.stages[stage].uses(e, manifest.recipe)]
    parts = {entry: backends.load(stored.part(folder, entry), device) for entry in used}
    loaded = replace(assemble(manifest, stage, parts, stored.seen(folder), device), folder=folder)
    light = all(getattr(part, "one_core", False) for part in parts.values())
    return replace(loaded, pool=thread_pool(spare=1) if light else None)


def assemble(
    manifest: stored.Manifest,
    stage: str,
    parts: Mapping[stored.Entry, Any],
    seen: Hashes,
    device: str,
) -> Model:
    detector = None if manifest.recipe.detecting() else load("fast", device)
    return Model(manifest, stage, parts, seen, detector)
