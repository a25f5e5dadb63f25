"""ULMFiT: a general language model, then a tweet one, then a sentiment classifier on its encoder.

Each finished stage is kept in the output folder, so running it again carries on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tweetspan.errors import TweetspanError
from tweetspan.lm import records, training, weights
from tweetspan.lm.awd import AwdLstm, Classifier
from tweetspan.lm.classifying import classify, encode, padded
from tweetspan.lm.streams import Stream
from tweetspan.runtime.inputs import Arrays, sentiment_array
from tweetspan.spans.pieces import Ints
from tweetspan.store import atomic, hashes
from tweetspan.training.loop import Examples, fit
from tweetspan.training.progress import Progress, Step
from tweetspan.types import Sentiment

Labelled = Sequence[tuple[str, Sentiment]]
LABELS = (100, 300, 1000, 3000)
_LEAST = 40  # labelled rows
_LENGTH = 32  # tokens in a sequence


class _Plan(NamedTuple):
    """How a classifier is trained. Each was the best of a few on training rows."""

    steps: list[tuple[int, int, float]]  # the layers that learn, the epochs and the peak rate
    dropout: float
    settings: dict[str, float]


_PLANS = {  # by the language model that it starts from
    None: _Plan([(3, 6, 1e-2)], 0.8, {}),  # random weights are not worth protecting
    "general": _Plan([(3, 6, 1e-2)], 0.8, {"batch_size": 16}),  # many words are new to it
    "tweets": _Plan(
        [(0, 1, 1e-2), (1, 1, 1e-2), (3, 5, 1e-2)], 1.6, {"batch_size": 16, "layer_decay": 0.8}
    ),
}


@dataclass(frozen=True)
class TransferRun:
    general: Sequence[str]  # paragraphs; with none, it starts from the shipped general model
    tweets: Sequence[str]  # besides the labelled ones
    labelled: Labelled
    valid: Labelled  # only reported on
    seeds: int
    folder: Path
    device: torch.device
    progress: Progress

    def run(self) -> records.Transfer:
        if len(self.labelled) < _LEAST or not self.valid:
            raise TweetspanError(
                f"Transfer needs at least {_LEAST} labelled rows, and some to score."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._claim()
        self.progress.plan({"general": 2 * bool(self.general), "tweets": 4, "classifiers": 4})
        general = records.SHIPPED / "general"
        if self.general:
            general = self._language_model("general", self.general, None, epochs=2)
        texts = [*self.tweets, *(text for text, _ in self.labelled)]
        scored = np.isin(hashes.of_texts(texts), hashes.of_texts(text for text, _ in self.valid))
        texts = [
            texts[row] for row in np.random.default_rng(0).permutation(np.flatnonzero(~scored))
        ]
        tweets = self._language_model("tweets", texts, general, epochs=3)
        if not (self.folder / records.TRANSFER).exists():
            results = self._classifiers(
                dict(zip(records.STARTS, (None, general, tweets), strict=True))
            )
            atomic.write_text(self.folder / records.TRANSFER, results.to_json())
        return records.Transfer.read(self.folder / records.TRANSFER)

    def _claim(self) -> None:
        """Stages may be reused only by a study of the same rows."""
        code = hashes.of_values(self.general, self.tweets, self.labelled, self.valid, self.seeds)
        if not (mark := self.folder / "data-hash.txt").exists():
            atomic.write_text(mark, code)
        if mark.read_text() != code:
            raise TweetspanError(
                f"{self.folder} holds a study of other data. Choose another folder."
            )

    def _language_model(
        self, name: str, texts: Sequence[str], start: Path | None, epochs: int
    ) -> Path:
        if not (folder := self.folder / name).exists():
            corpus, checkpoint = training.Corpus.of(texts), self.folder / f"{name}.safetensors"
            model = adopt(start, corpus.vocabulary, dropout=0.3)
            streams = Stream.of(corpus.ids, _LENGTH).split(0.98)
            report = partial(self.progress.step, name)
            history, seconds = training.train(
                model,
                streams,
                training.one_cycle(epochs, 1e-2, weight_decay=0.1),
                self.device,
                report,
                checkpoint,
            )
            card = records.Card(vocabulary=corpus.vocabulary, epochs=history, seconds=seconds)
            weights.save(folder, model, card)
            checkpoint.unlink()
        return folder

    def _classifiers(self, starts: dict[str, Path | None]) -> records.Transfer:
        known, every = records.Card.of(self.folder / "tweets").vocabulary, len(self.labelled)
        ids, checks = (
            encode([text for text, _ in rows], known) for rows in (self.labelled, self.valid)
        )
        labels, answers = (
            sentiment_array([s for _, s in rows]) for rows in (self.labelled, self.valid)
        )
        counts = label_counts(every)
        done, total = 0, every + self.seeds * len(starts) * sum(counts)

        def attempt(start: Path | None, count: int, seed: int) -> tuple[Classifier, float]:
            nonlocal done
            rows = np.random.default_rng(seed).permutation(every)[:count]
            model = self._classifier(start, known, [ids[row] for row in rows], labels[rows], seed)
            self.progress.step("classifiers", Step(done := done + count, total))
            return model, float(np.mean(classify(model, checks).argmax(1) == answers))

        accuracies = {
            name: [[attempt(start, n, seed)[1] for seed in range(self.seeds)] for n in counts]
            for name, start in starts.items()
        }
        model, accuracy = attempt(self.folder / "tweets", every, 0)
        if not (self.folder / "classifier").exists():
            weights.save(self.folder / "classifier", model, records.Card(vocabulary=known))
        return records.Transfer(
            labels=counts,
            accuracies=accuracies,
            rows=len(checks),
            all_labels=every,
            accuracy=accuracy,
        )

    def _classifier(
        self, start: Path | None, known: list[str], ids: list[Ints], labels: Ints, seed: int
    ) -> Classifier:
        torch.manual_seed(seed)
        plan = _PLANS[start.name if start else None]
        model = Classifier(len(known), plan.dropout)
        model.encoder.load_state_dict(adopt(start, known, 0, seed).encoder.state_dict())

        def batch(rows: Ints) -> Arrays:
            rows = np.resize(rows, max(len(rows), 2))  # batch normalisation needs two
            return padded([ids[row] for row in rows]) | {"sentiment": labels[rows]}

        # Batches of only roughly like length, or batch normalisation would learn the lengths.
        examples = Examples([len(text) // 6 for text in ids], batch)
        layers = [model.encoder.embed, *model.encoder.layers]
        for thawed, epochs, rate in plan.steps:
            for depth, layer in enumerate(reversed(layers)):
                layer.requires_grad_(depth < thawed)
            settings = training.one_cycle(
                epochs, rate, seed=seed, precision="fp32", **plan.settings
            )
            fit(model, examples, settings, None, self.device, lambda step: None)
        return model


def label_counts(rows: int) -> list[int]:
    """The numbers of labels to try: always enough of them for a curve."""
    usual = [count for count in LABELS if count <= rows]
    return usual if len(usual) > 1 else [rows // 4, rows // 2, rows]


def hold_out(rows: Labelled) -> tuple[Labelled, Labelled]:
    """A fifth, by the hash of each text, so that copies stay together."""
    held = hashes.of_texts(text for text, _ in rows) % 5 == 0
    return list(compress(rows, ~held)), list(compress(rows, held))


def adopt(start: Path | None, known: list[str], dropout: float, seed: int = 0) -> AwdLstm:
    """A model for a new vocabulary. Known words keep their rows, and new ones get the mean."""
    torch.manual_seed(seed)
    model = AwdLstm(len(known), dropout)
    if start:
        old, card = weights.language_model(start)
        state, places = old.state_dict(), {word: row for row, word in enumerate(card.vocabulary)}
        rows = [places.get(word, -1) for word in known]
        for name in "encoder.embed.weight", "bias":
            state[name] = torch.cat([state[name], state[name].mean(0, keepdim=True)])[rows]
        model.load_state_dict(state)
    return model
