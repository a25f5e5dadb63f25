"""The pipeline, as pure steps over a batch of texts.

text -> passages -> reader outputs -> character probabilities -> candidates -> prediction
        `detect`    `read`                                       `propose`     `rank`
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tweetspan.pipeline.networks import Cached, Networks
from tweetspan.pipeline.trace import Detection, Reading, Trace
from tweetspan.recipes import schema
from tweetspan.runtime.batching import in_batches
from tweetspan.runtime.inputs import Question, RerankerInput, StackerInput
from tweetspan.spans import decode, opinions
from tweetspan.spans.decode import Proposal
from tweetspan.spans.outputs import (
    PassageOutputs,
    ReaderOutput,
    mean_head,
    mean_of_members,
    pool_sentiments,
    softmax,
    weigh_passages,
)
from tweetspan.spans.pieces import Floats, split, whole
from tweetspan.store.stored import Entry, Tuned
from tweetspan.types import SENTIMENTS, Answer, Candidate, Prediction, Sentiment

type Asked = tuple[str, Sentiment | None]  # a text, and its sentiment unless that is to be detected

_DECODED = 64  # tweets at once. The work grows with the square of a text's passages.
_PASSAGES = 6  # of a long text, those with most of the sentiment are searched for the span


@dataclass(frozen=True, slots=True)
class Pipeline:
    recipe: schema.Recipe
    tuned: Tuned
    networks: Networks
    shifted: bool  # whether the training labels had the competition's shift
    whole_neutral: float | None  # if neutral texts are answered whole, the Jaccard that scores
    detector: "Pipeline | None" = None  # stands in if no reader has a sentiment head

    def at(self, tuned: Tuned, fold: int | None = None) -> "Pipeline":
        """With another decoder, and its networks. With a fold, only readers that left it out."""
        networks = self.networks.where(
            lambda e: tuned.uses(e, self.recipe) and (fold is None or e.fold in (fold, None))
        )
        return replace(self, tuned=tuned, networks=networks)

    def cached(self) -> "Pipeline":
        return replace(self, networks=self.networks.cached())

    @property
    def finds_opinions(self) -> bool:
        return any("opinions" in self.recipe.members[e.name].reader.heads for e in self.detectors())

    def run(self, asked: Sequence[Asked], answer: Answer) -> list[Trace]:
        return self.decode(self.read(asked), answer)

    def sentiments(self, texts: Sequence[str]) -> Floats:
        """(text, sentiment) probabilities. A blank text is neutral."""
        blank = [float(name == "neutral") for name in SENTIMENTS]
        found = (one.probabilities for one in self.detect([(text, None) for text in texts]))
        rows = [blank if each is None else pool_sentiments(each) for each in found]
        return np.array(rows, float).reshape(-1, len(SENTIMENTS))

    def detect(self, asked: Sequence[Asked]) -> list[Detection]:
        """Cut each text into passages, and read them with the sentiment hidden if there is need."""
        if self.detector:
            return [replace(one, outputs=(), tagged=()) for one in self.detector.detect(asked)]
        cut = [Detection(text, tuple(split(text).passages())) for text, _ in asked]
        always = self.finds_opinions or self.recipe.decoder.early_exit
        needed = [
            one.passages if always or not given or len(one.passages) > 1 else ()
            for one, (_, given) in zip(cut, asked, strict=True)
        ]
        questions = [Question(passage.pieces, None) for own in needed for passage in own]
        if not questions:
            return cut
        readers = self.networks.readers
        outputs = _by_item({entry.folder: readers[entry](questions) for entry in self.detectors()})
        fitted, logits = self.tuned.calibration, [mean_head(one, "sentiment") for one in outputs]
        chances = softmax(np.array(logits) / fitted.sentiment_temperature + fitted.sentiment_bias)
        return [
            _detected(one, outputs[own], chances[own]) if outputs[own] else one
            for one, own in zip(cut, _slices(needed), strict=True)
        ]

    def detectors(self) -> list[Entry]:
        """The readers that the recipe names, or else all that can. A fold may lack the former."""
        able = [entry for entry in self.networks.readers if entry.name in self.recipe.detecting()]
        return [entry for entry in able if entry.name in self.recipe.decoder.detectors] or able

    def read(self, asked: Sequence[Asked]) -> list[Reading]:
        """Settle each text's sentiment, and run the readers and stackers under it."""
        pairs = zip(self.detect(asked), asked, strict=True)
        settled = self._exit([_settle(detection, given) for detection, (_, given) in pairs])
        searched = [[] if reading.exited else self._searched(reading) for reading in settled]
        outputs = self._stack(self._read([one for own in searched for one in own]))
        return [
            replace(one, passages=(*outputs[own],)) if outputs[own] else one
            for one, own in zip(settled, _slices(searched), strict=True)
        ]

    def decode(self, readings: Sequence[Reading], answer: Answer, depth: int = 0) -> list[Trace]:
        """With a `depth` above the decoder's candidates, the spans that come next are kept too."""
        count = self.tuned.decoder.candidates
        readings = self._exit(readings)  # they may have been read for a later stage
        proposed = self.propose(readings, answer, max(count, depth))
        reranked = self._rerank([own[:count] for own in proposed])
        return [
            self._rank(reading, own, every[count:], answer)
            for reading, own, every in zip(readings, reranked, proposed, strict=True)
        ]

    def propose(
        self, readings: Sequence[Reading], answer: Answer, count: int
    ) -> list[list[Proposal]]:
        settings = self.tuned.decoder.model_copy(update={"candidates": count})
        alone = settings.model_copy(update={"sources": {"span": 1.0}})
        early = iter(self._proposed([r for r in readings if r.exited], answer, alone))
        others = iter(self._proposed([r for r in readings if not r.exited], answer, settings))
        return [next(early if reading.exited else others) for reading in readings]

    def stacker_inputs(self, outputs: PassageOutputs) -> list[StackerInput]:
        """One for each fold: a stacker is served one fold's readers at a time, as it learnt.

        Members without folds have no rows of their own, and are averaged into the others'.
        """
        folded, pieces, sentiment = self.recipe.folded(), outputs.passage.pieces, outputs.sentiment
        unfolded = [entry.folder for entry in self.networks.readers if entry.name not in folded]
        folds: dict[int | None, dict[str, list[str]]] = defaultdict(dict)
        for entry in self.networks.readers:
            if entry.name in folded:
                folds[entry.fold].setdefault(entry.name, [*unfolded]).append(entry.folder)
        rows = {
            name: np.concatenate(
                [
                    output.character_probabilities(pieces, sentiment),
                    output.edge_probabilities(pieces, sentiment, self.shifted),
                ]
            )
            for name, output in outputs.readers.items()
        }
        means = (
            [mean_of_members({name: rows[name] for name in names}) for names in members.values()]
            for members in folds.values()
        )
        return [StackerInput(pieces.text, sentiment, np.concatenate(fold)) for fold in means]

    def _exit(self, readings: Sequence[Reading]) -> Sequence[Reading]:
        """Early exit: where the detectors are sure of the span, only their outputs are kept."""
        least = self.tuned.decoder.early_exit
        if not least or not 0 < len(self.detectors()) < len(self.networks.readers):
            return readings
        alone = [replace(one, passages=(*self._searched(one),), exited=True) for one in readings]
        best = self._proposed(alone, "words", schema.Decoder(propose="expected_jaccard"))
        return [
            early if own and own[0].scores["expected_jaccard"] >= least else one
            for one, early, own in zip(readings, alone, best, strict=True)
        ]

    def _proposed(
        self, readings: Sequence[Reading], answer: Answer, settings: schema.Decoder
    ) -> list[list[Proposal]]:
        def batch(some: list[Reading]) -> list[list[Proposal]]:
            texts, passages = [r.detection.text for r in some], [r.passages for r in some]
            return decode.propose(texts, passages, answer, settings, self.shifted)

        read = [reading for reading in readings if reading.passages]
        found = iter(in_batches(read, [len(r.passages) ** 2 for r in read], _DECODED, batch))
        return [next(found) if reading.passages else [] for reading in readings]

    def _searched(self, reading: Reading) -> list[PassageOutputs]:
        """The passages that may hold the span, with the outputs that serve any sentiment."""
        found, sentiment = reading.detection, reading.sentiment
        if not found.passages or (sentiment == "neutral" and self.whole_neutral):
            return []
        weights = [1.0]
        if found.probabilities is not None and len(found.passages) > 1:
            weights = weigh_passages(found.probabilities, sentiment).tolist()
        best = sorted(range(len(weights)), key=lambda at: -weights[at])[:_PASSAGES]
        known: Sequence[Mapping[str, ReaderOutput]] = found.outputs or [{}] * len(found.passages)
        return [
            PassageOutputs(found.passages[at], sentiment, weights[at], known[at]) for at in best
        ]

    def _read(self, passages: Sequence[PassageOutputs]) -> list[PassageOutputs]:
        """A reader that is never told the sentiment does not read a passage a second time."""
        outputs: dict[str, list[ReaderOutput]] = {}
        for entry, read in self.networks.readers.items():
            name, told = entry.folder, self.recipe.members[entry.name].reader.sentiment_input
            questions = [
                Question(p.passage.pieces, p.sentiment if told else None) for p in passages
            ]
            once = Cached(read, Question.key)
            for question, one in zip(questions, passages, strict=True):
                if not told and name in one.readers:
                    once.known[question.key()] = one.readers[name]
            outputs[name] = once(questions)
        return [
            PassageOutputs(one.passage, one.sentiment, one.weight, readers)
            for one, readers in zip(passages, _by_item(outputs), strict=True)
        ]

    def _stack(self, passages: list[PassageOutputs]) -> list[PassageOutputs]:
        if not self.networks.stackers:
            return passages
        folds = list(zip(*map(self.stacker_inputs, passages), strict=True))
        outputs = {
            entry.name: [np.mean(each, 0) for each in zip(*map(stack, folds), strict=True)]
            for entry, stack in self.networks.stackers.items()
        }
        pairs = zip(passages, _by_item(outputs), strict=True)
        return [replace(one, stackers=stackers) for one, stackers in pairs]

    def _rerank(self, proposals: list[list[Proposal]]) -> list[list[Proposal]]:
        if not self.networks.rerankers:
            return proposals
        flat = [p for own in proposals for p in own]
        items = [
            RerankerInput(p.outputs.passage.pieces, p.outputs.sentiment, p.first, p.last)
            for p in flat
        ]
        scores = {
            self.recipe.rerankers[entry.name].score_name: Cached(rerank, RerankerInput.key)(items)
            for entry, rerank in self.networks.rerankers.items()
        }
        pairs = zip(flat, _by_item(scores), strict=True)
        scored = (p._replace(scores={**p.scores, **more}) for p, more in pairs)
        return [list(islice(scored, len(own))) for own in proposals]

    def _rank(
        self, reading: Reading, proposals: list[Proposal], missed: list[Proposal], answer: Answer
    ) -> Trace:
        text, right = reading.detection.text, reading.probabilities.get(reading.sentiment, 1.0)
        weights, confidence = self.tuned.decoder.scores, self.tuned.calibration.confidence
        ranked = decode.rank(text, proposals, weights, confidence, right)
        candidates = tuple(candidate for candidate, _ in ranked)
        if not ranked and reading.detection.passages and (jaccard := self.whole_neutral):
            scores = dict.fromkeys(("score", "probability", "expected_jaccard"), jaccard)
            candidates = (Candidate(text.strip(), *whole(text), jaccard * right, scores),)
        found, chances = opinions.decode(text, reading.detection.tagged), {**reading.probabilities}
        prediction = Prediction.of(
            text, reading.sentiment, candidates, answer, reading.detected, chances, found
        )
        spans = tuple((p.start, p.end) for p in missed)
        return Trace(reading, tuple(proposal for _, proposal in ranked), spans, prediction)


def _detected(
    cut: Detection, outputs: Sequence[Mapping[str, ReaderOutput]], probabilities: Floats
) -> Detection:
    heads = ((mean_head(one, "opinion_tags"), mean_head(one, "opinion_targets")) for one in outputs)
    tagged = [
        opinions.Tagged(passage, tags, pointers)
        for passage, (tags, pointers) in zip(cut.passages, heads, strict=True)
        if tags is not None and pointers is not None
    ]
    return Detection(cut.text, cut.passages, tuple(outputs), probabilities, tuple(tagged))


def _settle(detection: Detection, given: Sentiment | None) -> Reading:
    if given or detection.probabilities is None:
        return Reading(detection, given or "neutral", {}, not given)
    pooled = pool_sentiments(detection.probabilities)
    probabilities = dict(zip(SENTIMENTS, pooled.tolist(), strict=True))
    return Reading(detection, SENTIMENTS[pooled.argmax()], probabilities, True)


def _by_item[T](by_name: Mapping[str, Sequence[T]]) -> list[dict[str, T]]:
    """Each network's list of outputs, turned into each item's outputs by network."""
    return [dict(zip(by_name, row, strict=True)) for row in zip(*by_name.values(), strict=True)]


def _slices(groups: Iterable[Sequence[object]]) -> Iterator[slice]:
    """Where each group lies once all are laid end to end."""
    end = 0
    for group in groups:
        yield slice(end, end := end + len(group))
