"""Train a language model on a stream, with the project's one loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.lm import ladder, numbers, records, tokens
from tweetspan.lm.ladder import LanguageModel
from tweetspan.lm.settings import Experiment
from tweetspan.lm.streams import Stream
from tweetspan.recipes import schema
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.pieces import Ints
from tweetspan.training.loop import Examples, fit
from tweetspan.training.progress import Step

BATCH = 64
Report = Callable[[Step], None]


@dataclass(frozen=True, slots=True)
class Corpus:
    vocabulary: list[str]
    ids: Ints

    @classmethod
    def of(cls, texts: Sequence[str] | None) -> "Corpus":
        """Of these texts, or of Human Numbers."""
        if texts is None:
            stream = numbers.tokens()
            known = list(dict.fromkeys(stream))
        else:
            stream = [token for text in texts if text.strip() for token in tokens.words(text)]
            known = tokens.vocabulary(stream, least=3 if len(stream) > 20_000 else 2)
        return cls(known, tokens.numericalise([stream], known)[0])


class Learner(nn.Module):
    """A language model with its losses."""

    def __init__(self, model: LanguageModel) -> None:
        super().__init__()
        self.model = model

    def predict(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Flat logits and their targets, which are the inputs shifted by one."""
        logits = self.model(windows[:, :-1])
        targets = windows[:, -1] if logits.ndim == 2 else windows[:, 1:]
        return logits.flatten(0, -2), targets.flatten()

    def forward(self, windows: Tensor) -> dict[str, Tensor]:
        return {"next": F.cross_entropy(*self.predict(windows))} | self.model.penalties

    @torch.no_grad()
    def validate(self, stream: Stream, batches: list[Ints]) -> tuple[float, float]:
        """The loss and the accuracy. The state is reset before and after."""
        self.eval().model.state, totals = None, np.zeros(3)
        device = next(self.parameters()).device
        for rows in batches:
            logits, targets = self.predict(torch.from_numpy(stream.windows[rows]).to(device))
            loss = F.cross_entropy(logits, targets, reduction="sum")
            totals += float(loss), int((logits.argmax(1) == targets).sum()), len(targets)
        self.train().model.state = None
        return float(totals[0] / totals[2]), float(totals[1] / totals[2])


def one_cycle(epochs: int, rate: float, **more: object) -> schema.Fit:
    settings = {"epochs": epochs, "learning_rate": rate, "head_learning_rate": rate}
    return schema.Fit.model_validate(settings | {"schedule": "one_cycle", "warmup": 0.25} | more)


def train(
    model: LanguageModel,
    streams: tuple[Stream, Stream],
    settings: schema.Fit,
    device: torch.device,
    report: Report,
    checkpoint: Path | None = None,
    stateful: bool = True,
) -> tuple[list[records.Epoch], float]:
    """Each epoch's results, which `report` also gets as they come, and the seconds spent."""
    learner, epochs, losses = Learner(model), [], []
    batches, checks = (s.continuing(BATCH) if stateful else s.in_order(BATCH) for s in streams)

    def batch(rows: Ints) -> Arrays:
        return {"windows": streams[0].windows[rows]}

    def watch(step: Step) -> None:
        losses.append(step.losses["next"])
        if step.done % len(batches) == 0:
            loss, accuracy = learner.validate(streams[1], checks)
            epochs.append(
                records.Epoch(train_loss=np.mean(losses), valid_loss=loss, accuracy=accuracy)
            )
            losses.clear()
            step = replace(step, epoch=epochs[-1].model_dump())
        report(step)

    examples = Examples((), batch, order=batches)
    return epochs, fit(learner, examples, settings, checkpoint, device, watch)


def run(
    experiment: Experiment,
    corpus: Corpus,
    device: torch.device,
    report: Report = lambda step: None,
    share: float = 0.8,
) -> tuple[LanguageModel, records.Card]:
    """One of the ladder's models, on the first `share` of a corpus, validated on the rest."""
    torch.manual_seed(experiment.seed)
    model = ladder.build(experiment, len(corpus.vocabulary))
    streams = Stream.of(corpus.ids, experiment.reads).split(share)
    settings = one_cycle(
        experiment.epochs,
        experiment.rate,
        weight_decay=experiment.weight_decay,
        seed=experiment.seed,
        precision="fp32",
    )
    epochs, seconds = train(model, streams, settings, device, report, stateful=experiment.model > 2)
    right, total = streams[1].baseline(last_only=experiment.model <= 3)
    return model, records.Card(
        experiment=experiment,
        vocabulary=corpus.vocabulary,
        epochs=epochs,
        baseline=right / total,
        seconds=round(seconds, 2),
    )
