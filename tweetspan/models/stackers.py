"""Character models that turn readers' probabilities into a start and an end character."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.models.layers import Bidirectional, mlp, only
from tweetspan.models.losses import boundary_loss, boundary_targets
from tweetspan.recipes import schema
from tweetspan.spans.tokens import CHARACTERS
from tweetspan.types import SENTIMENTS


class Conv(nn.Module):
    """A convolution over (batch, character, channel) for which padding reads as zeros."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, 3, padding=dilation, dilation=dilation)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # As one product: a CPU's convolution compiles, and keeps, a kernel for each new shape.
        [gap], length = self.conv.dilation, mask.shape[1]
        padded = F.pad(states * mask[..., None], (0, 0, gap, gap))
        taps = torch.cat([padded[:, at : at + length] for at in (0, gap, 2 * gap)], -1)
        return F.linear(taps, self.conv.weight.mT.flatten(1), self.conv.bias)


class Norm(nn.Module):
    """Batch normalisation whose statistics leave padding out."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.zeros_like(states).index_put((mask,), self.norm(states[mask]).to(states.dtype))


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv, self.norm = Conv(inputs, outputs), Norm(outputs)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.relu(self.norm(self.conv(states, mask), mask))


class WaveBlock(nn.Module):
    def __init__(self, inputs: int, width: int, dilations: int) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, width)  # a 1x1 convolution
        self.gates = nn.ModuleList(Conv(width, 2 * width, 2**level) for level in range(dilations))
        self.mixes = nn.ModuleList(nn.Linear(width, width) for _ in range(dilations))
        self.norm = Norm(width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        total = states = self.enter(states)
        for gated, mix in zip(self.gates, self.mixes, strict=True):
            signal, gate = gated(states, mask).chunk(2, -1)
            states = mix(signal.tanh() * gate.sigmoid())
            total = total + states
        return self.norm(total, mask)


class Stacker(nn.Module):
    """Three architectures over one plan: read the inputs, join the embeddings, run the body."""

    def __init__(self, settings: schema.Stacker, members: int) -> None:
        super().__init__()
        self.settings = settings
        width, probabilities = settings.width, 4 * members
        body: list[nn.Module]
        if settings.kind == "rnn":
            letter, feeling, top = 8, 16, 4 * width
            # Stored weights know the layer that reads the probabilities by this name.
            self.tracks: nn.Module = Bidirectional(nn.LSTM, probabilities, 16)
            body = [
                Bidirectional(nn.LSTM, inputs, width)
                for inputs in (32 + letter + feeling, 2 * width)
            ]
        elif settings.kind == "cnn":
            letter, feeling, top = width // 2, width // 2, 8 * width
            self.tracks = ConvBlock(probabilities, letter)
            body = [
                ConvBlock(*sizes)
                for sizes in pairwise([3 * letter, width, 2 * width, 4 * width, top])
            ]
        else:
            letter, feeling, top = 16, 16, 2 * width
            self.tracks = ConvBlock(probabilities, letter)
            sizes = pairwise([3 * letter, width // 2, width, top])
            body = [
                WaveBlock(*size, dilations)
                for size, dilations in zip(sizes, (6, 4, 2), strict=True)
            ]
        self.body = nn.ModuleList(body)
        self.characters = nn.Embedding(CHARACTERS, letter)
        self.sentiments = nn.Embedding(len(SENTIMENTS), feeling)
        self.head = mlp(top, width // 2 if settings.kind == "wavenet" else width, 2, True)

    def logits(
        self,
        characters: Tensor,
        sentiment: Tensor,
        probabilities: Tensor,
        embedded: Tensor | None = None,
    ) -> Tensor:
        """(batch, start and end, character). `embedded` replaces their embeddings."""
        embedded = self.characters(characters) if embedded is None else embedded
        mask = characters > 0
        feeling = self.sentiments(sentiment)[:, None].expand(-1, mask.shape[1], -1)
        # Roots spread out the small probabilities, on which most boundary decisions turn.
        states = [torch.cat([self.tracks(probabilities.sqrt(), mask), embedded, feeling], -1)]
        for layer in self.body:
            states.append(layer(states[-1], mask))
        top = torch.cat(states[1:], -1) if self.settings.kind == "rnn" else states[-1]
        # It starts from where the readers and the shift rule put the label, and learns the rest.
        edges = probabilities.unflatten(-1, (-1, 4))[..., 2:].mean(2)
        return only((self.head(top) + (edges + 3e-3).log()).mT, mask[:, None])

    def forward(self, label: Tensor, **arrays: Tensor) -> dict[str, Tensor]:
        allowed = (arrays["characters"] > 0)[:, None].expand(-1, 2, -1)
        targets = boundary_targets(label, allowed, "uniform", self.settings.smoothing_share)
        return {"span": boundary_loss(self.logits(**arrays), targets)}
