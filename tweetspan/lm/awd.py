"""A small AWD-LSTM, as a language model and under a pooling classifier."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from tweetspan.lm.ladder import LanguageModel
from tweetspan.lm.tokens import PAD
from tweetspan.models.layers import masked_mean, only, take
from tweetspan.types import SENTIMENTS

WIDTHS = (128, 256, 128)  # the embedding and two layers; the last is tied to the first
_WORDS, _INPUT, _WEIGHT, _HIDDEN, _OUTPUT = 0.02, 0.25, 0.2, 0.15, 0.1  # dropouts, before scaling


class Encoder(nn.Module):
    def __init__(self, words: int, dropout: float) -> None:
        super().__init__()
        self.scale = dropout
        self.embed = nn.Embedding(words, WIDTHS[0], PAD)
        nn.init.uniform_(self.embed.weight, -0.1, 0.1)
        sizes = pairwise(WIDTHS)
        self.layers = nn.ModuleList(nn.LSTM(*size, batch_first=True) for size in sizes)

    def forward(
        self, x: Tensor, state: list[Tensor] | None = None
    ) -> tuple[Tensor, list[tuple[Tensor, ...]]]:
        kept = self._drop(torch.ones_like(self.embed.weight[:, :1]), _WORDS)  # whole words go
        steps, after = self.embed(x) * kept[x], []
        for depth, layer in enumerate(self.layers):
            steps = self.locked(steps, _HIDDEN if depth else _INPUT)
            inputs = steps.float(), state[depth] if state else None
            with torch.autocast(x.device.type, enabled=False):
                if self.training:  # swapping weights is not safe among threads, but nor is training
                    thinned = {
                        "weight_hh_l0": self._drop(layer.get_parameter("weight_hh_l0"), _WEIGHT)
                    }
                    steps, last = functional_call(layer, thinned, inputs)
                else:
                    steps, last = layer(*inputs)
            after.append(tuple(part.detach() for part in last))
        return steps, after

    def locked(self, steps: Tensor, p: float) -> Tensor:
        """The same units are dropped at every step of a row."""
        return steps * self._drop(torch.ones_like(steps[:, :1]), p)

    def _drop(self, values: Tensor, p: float) -> Tensor:
        return F.dropout(values, p * self.scale, self.training)


class AwdLstm(LanguageModel):
    def __init__(self, words: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = Encoder(words, dropout)
        self.bias = nn.Parameter(torch.zeros(words))

    def forward(self, x: Tensor) -> Tensor:
        raw, self.state = self.encoder(x, self.state)
        dropped = self.encoder.locked(raw, _OUTPUT)
        self.penalties = {"ar": 2 * dropped.square().mean(), "tar": raw.diff(dim=1).square().mean()}
        return F.linear(dropped, self.encoder.embed.weight, self.bias)


class Classifier(nn.Module):
    """Reads the encoder's last state, its mean and its maximum. Padding is left out."""

    def __init__(self, words: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = Encoder(words, dropout)
        self.head = nn.Sequential(
            nn.BatchNorm1d(3 * WIDTHS[-1]),
            nn.Dropout(0.3),
            nn.Linear(3 * WIDTHS[-1], 50),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(50, len(SENTIMENTS)),
        )

    def logits(self, x: Tensor, mask: Tensor) -> Tensor:
        steps, _ = self.encoder(x)
        last = take(steps, mask.sum(1, keepdim=True) - 1)[:, 0]
        peak = only(steps, mask[..., None]).amax(1)
        return self.head(torch.cat([last, masked_mean(steps, mask), peak], -1))

    def forward(self, x: Tensor, mask: Tensor, sentiment: Tensor) -> dict[str, Tensor]:
        return {"sentiment": F.cross_entropy(self.logits(x, mask), sentiment)}
