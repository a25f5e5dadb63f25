"""Ways to turn an encoder's states into spans."""

import torch
from torch import Tensor, nn

from tweetspan.models.layers import Bidirectional, head, only, take
from tweetspan.recipes import schema
from tweetspan.spans.tokens import CHARACTERS
from tweetspan.types import SENTIMENTS


class PairHead(nn.Module):
    """Per sentiment: a start score, an end score, and a low-rank term for how the two suit."""

    def __init__(self, inputs: int, settings: schema.Reader) -> None:
        super().__init__()
        # A reader that is told the sentiment needs one head, unless it is sometimes hidden.
        shared = settings.sentiment_input and not settings.sentiment_weight
        self.copies = 1 if shared else len(SENTIMENTS)
        outputs = 2 * self.copies * (settings.pair_rank + 1)
        self.scores = head(inputs, settings.head_width, outputs, settings.multi_sample_dropout)

    def forward(self, states: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """(batch, sentiment, first piece, last piece) logits."""
        start, end = self.scores(states).float().chunk(2, -1)
        start, end = (
            take(side, at).unflatten(-1, (self.copies, -1)).transpose(1, 2)
            for side, at in ((start, first), (end, last))
        )
        with torch.autocast(states.device.type, enabled=False):
            pairs: Tensor = start[..., :1] + end[..., :1].mT + start[..., 1:] @ end[..., 1:].mT
        return pairs.expand(-1, len(SENTIMENTS), -1, -1)


class ConditionalEnd(nn.Module):
    """Predict the start, then the end given the start's state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = nn.Linear(width, 1)
        self.end = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.LayerNorm(width), nn.Linear(width, 1)
        )

    def starts(self, states: Tensor, first: Tensor) -> Tensor:
        return only(self.start(take(states, first))[..., 0], first > 0)

    def ends(self, states: Tensor, first: Tensor, last: Tensor, starts: Tensor) -> Tensor:
        """(batch, start, piece) logits for (batch, start) starting pieces."""
        given = take(states, first.gather(1, starts))[:, :, None]
        joined = torch.cat(torch.broadcast_tensors(given, take(states, last)[:, None]), -1)
        return only(
            self.end(joined)[..., 0],
            last[:, None] >= first.gather(1, starts)[..., None].clamp(min=1),
        )

    def beam(self, states: Tensor, first: Tensor, last: Tensor, k: int) -> Tensor:
        """(batch, first piece, last piece) probabilities of the top k starts' top k ends."""
        count, pieces = first.shape
        start, starts = self.starts(states, first).softmax(-1).topk(min(k, pieces))
        end = self.ends(states, first, last, starts).softmax(-1)
        top, ends = end.topk(min(k, pieces))
        rows = torch.zeros_like(end).scatter(2, ends, start[..., None] * top)
        return rows.new_zeros(count, pieces, pieces).scatter(
            1, starts[..., None].expand_as(rows), rows
        )


class CharacterGru(nn.Module):
    """Each character takes its piece's state, and a GRU finds the start and end characters."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(CHARACTERS, 16)
        self.layers = nn.ModuleList(
            [
                Bidirectional(nn.GRU, width + 16, width // 2),
                Bidirectional(nn.GRU, width, width // 2),
            ]
        )
        self.out = nn.Linear(width, 2)

    def forward(self, pieces: Tensor, characters: Tensor, owners: Tensor) -> Tensor:
        """(batch, start and end, character) logits."""
        spread = take(nn.functional.pad(pieces, (0, 0, 1, 0)), owners)
        states = torch.cat([spread.float(), self.characters(characters)], -1)
        for layer in self.layers:
            states = layer(states, characters > 0)
        return only(self.out(states).mT, characters[:, None] > 0)
