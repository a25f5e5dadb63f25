"""The lesson's seven models. Each is written out, because the lab shows each one's source.

They take (batch, token) indexes. The first three return the next token's (batch, word) logits, and
the rest return (batch, token, word) logits, for the token after each.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from tweetspan.lm.settings import RUNGS, Experiment


class LanguageModel(nn.Module):
    state: Any = None  # what is carried from one batch to the next
    penalties: dict[str, Tensor] = {}  # noqa: RUF012 (replaced, never changed)


class Unrolled(LanguageModel):
    def __init__(self, words: int, s: Experiment) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, s.width)
        self.hidden = nn.Linear(s.width, s.width)
        self.out = nn.Linear(s.width, words)

    def forward(self, x: Tensor) -> Tensor:
        h = relu(self.hidden(self.embed(x[:, 0])))
        h = relu(self.hidden(h + self.embed(x[:, 1])))
        h = relu(self.hidden(h + self.embed(x[:, 2])))
        return self.out(h)


class Loop(Unrolled):  # the same three layers
    def forward(self, x: Tensor) -> Tensor:
        h = x.new_zeros(1)
        for word in self.embed(x).unbind(1):
            h = relu(self.hidden(h + word))
        return self.out(h)


class Stateful(Unrolled):
    def forward(self, x: Tensor) -> Tensor:
        h = x.new_zeros(1) if self.state is None else self.state
        for word in self.embed(x).unbind(1):
            h = relu(self.hidden(h + word))
        self.state = h.detach()  # keep the value, and forget its history
        return self.out(h)


class EveryStep(Unrolled):
    def forward(self, x: Tensor) -> Tensor:
        steps = [x.new_zeros(1) if self.state is None else self.state]
        for word in self.embed(x).unbind(1):
            steps.append(relu(self.hidden(steps[-1] + word)))
        self.state = steps[-1].detach()
        return self.out(torch.stack(steps[1:], 1))


class Stacked(LanguageModel):
    def __init__(self, words: int, s: Experiment) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, s.width)
        self.rnn = nn.RNN(s.width, s.width, s.depth, batch_first=True)
        self.out = nn.Linear(s.width, words)

    def forward(self, x: Tensor) -> Tensor:
        steps, h = self.rnn(self.embed(x), self.state)
        self.state = h.detach()
        return self.out(steps)


class Lstm(LanguageModel):
    def __init__(self, words: int, s: Experiment) -> None:
        super().__init__()
        self.embed = nn.Embedding(words, s.width)
        self.rnn = nn.LSTM(s.width, s.width, s.depth, batch_first=True)
        self.out = nn.Linear(s.width, words)

    def forward(self, x: Tensor) -> Tensor:
        steps, (h, cell) = self.rnn(self.embed(x), self.state)
        self.state = h.detach(), cell.detach()
        return self.out(steps)


class Regularised(Lstm):
    def __init__(self, words: int, s: Experiment) -> None:
        super().__init__(words, s)
        self.drop, self.ar, self.tar = nn.Dropout(s.dropout), s.ar, s.tar
        if s.tied:  # one matrix reads words and predicts them
            self.out.weight = self.embed.weight

    def forward(self, x: Tensor) -> Tensor:
        raw, (h, cell) = self.rnn(self.embed(x), self.state)
        self.state = h.detach(), cell.detach()
        dropped = self.drop(raw)
        self.penalties = {  # added to the loss
            "ar": self.ar * dropped.square().mean(),
            "tar": self.tar * raw.diff(dim=1).square().mean(),
        }
        return self.out(dropped)


def build(settings: Experiment, words: int) -> LanguageModel:
    model: LanguageModel = globals()[RUNGS[settings.model].network](words, settings)
    for name, weight in model.named_parameters():
        if settings.identity and (name == "hidden.weight" or "weight_hh" in name):
            for block in weight.data.split(settings.width):  # an LSTM has one for each gate
                nn.init.eye_(block)
    return model
