"""A reader's heads. Each turns the encoder's states into named outputs, and has a loss.

To add one, write a `Head`, list it in `EXTRA`, and add its name to `schema.Head`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.models.layers import Bidirectional, masked_mean, mlp, only, take
from tweetspan.models.losses import boundary_loss, pair_targets, weighted_mean
from tweetspan.recipes import schema
from tweetspan.spans.opinions import TAGS
from tweetspan.spans.tokens import CHARACTERS
from tweetspan.types import SENTIMENTS

type Outputs = dict[str, Tensor]  # `ReaderOutput`'s arrays, batched and padded


@dataclass(frozen=True, slots=True)
class States:
    """What every head reads."""

    pooled: Tensor  # (batch, token, width): the recipe's layers, pooled
    top: Tensor  # (batch, token, width): the last layer
    mask: Tensor  # (batch, token)
    first: Tensor  # (batch, piece) token positions; 0 where no span can start
    last: Tensor  # the same, for where a span can end
    sentiment: Tensor | None = None  # (batch,)
    narrow: Tensor | None = None  # (batch, token, inner width), if a head needs it
    characters: Tensor | None = None  # (batch, character)
    owners: Tensor | None = None  # (batch, character): each one's piece, plus one

    def by_piece(self, states: Tensor) -> Tensor:
        """(batch, piece, width). A mark inside a run of punctuation takes the state of the run."""
        return take(states, self.first.cummax(1).values)


@dataclass(frozen=True, slots=True)
class Targets:
    span: Tensor  # (batch, 2): first and last piece
    label: Tensor  # (batch, 2): first and last character, as labelled
    hidden: Tensor  # (batch,): whether the input withholds the sentiment
    label_weight: Tensor  # (batch,): of the span; soft targets fill the rest
    sentiment_weight: Tensor  # (batch,): likewise, of the sentiment
    prior: Tensor  # (batch, sentiment): how common each is in the row's source, as a logit
    soft_sentiment: Tensor | None = None  # (batch, sentiment)
    soft_pairs: Tensor | None = None  # (batch, sentiment, first piece, last piece)
    tags: Tensor | None = None  # (batch, piece, tag); zeros where opinions are not known
    pointers: Tensor | None = None  # (batch, piece, piece)
    embedding: Tensor | None = None  # (batch, dimension)

    def inside(self, pieces: int) -> Tensor:
        at = torch.arange(pieces, device=self.span.device)
        return (at >= self.span[:, :1]) & (at <= self.span[:, 1:])


class Head(nn.Module):
    def outputs(self, states: States) -> Outputs:
        raise NotImplementedError

    def loss(self, states: States, targets: Targets) -> Tensor:
        raise NotImplementedError


class PairHead(Head):
    """Per sentiment: a start score, an end score, and a low-rank term for how the two suit."""

    def __init__(self, inputs: int, settings: schema.Reader) -> None:
        super().__init__()
        self.settings = settings
        # A reader that is told the sentiment needs one head, unless it is sometimes hidden.
        shared = settings.sentiment_input and not settings.sentiment_weight
        self.copies = 1 if shared else len(SENTIMENTS)
        outputs = 2 * self.copies * (settings.pair_rank + 1)
        self.scores = mlp(inputs, settings.head_width, outputs, settings.multi_sample_dropout)

    def outputs(self, states: States) -> Outputs:
        start, end = (
            take(side, at).unflatten(-1, (self.copies, -1)).transpose(1, 2)
            for side, at in zip(
                self.scores(states.pooled).float().chunk(2, -1),
                (states.first, states.last),
                strict=True,
            )
        )
        with torch.autocast(start.device.type, enabled=False):
            pairs = start[..., :1] + end[..., :1].mT + start[..., 1:] @ end[..., 1:].mT
        allowed = (states.first > 0)[:, None, :, None] & (states.last > 0)[:, None, None, :]
        return {"pairs": only(pairs.expand(-1, len(SENTIMENTS), -1, -1), allowed)}

    def loss(self, states: States, targets: Targets) -> Tensor:
        settings, pairs = self.settings, self.outputs(states)["pairs"]
        edges = torch.stack([states.first, states.last], 1) > 0
        wanted = pair_targets(targets.span, edges, settings.smoothing, settings.smoothing_share)
        if settings.joint:  # otherwise this equals a cross-entropy for each end
            forwards = torch.ones_like(wanted[0], dtype=torch.bool).triu()
            pairs, wanted = only(pairs, forwards), wanted * forwards
        surprise = -pairs.flatten(2).log_softmax(-1)
        own = surprise[torch.arange(len(pairs)), states.sentiment]
        each = targets.label_weight * (own * F.normalize(wanted.flatten(1), p=1)).sum(1)
        if targets.soft_pairs is not None:
            each = each + (surprise * targets.soft_pairs.flatten(2)).sum((1, 2))
        return each.mean()


class SentimentHead(Head, nn.Sequential):
    """The whole text's sentiment, from the mean and the maximum of its tokens' states."""

    def __init__(self, inputs: int, settings: schema.Reader) -> None:
        super().__init__()
        for name, layer in mlp(2 * inputs, settings.head_width, 3, True).named_children():
            self.add_module(name, layer)

    def outputs(self, states: States) -> Outputs:
        peak = only(states.pooled, states.mask[..., None]).amax(1)
        pooled = torch.cat([masked_mean(states.pooled, states.mask), peak], -1)
        return {"sentiment": self(pooled).float()}

    def loss(self, states: States, targets: Targets) -> Tensor:
        """Logit adjustment: the source's prior is added here, so the head need not learn it."""
        assert states.sentiment is not None
        logits = self.outputs(states)["sentiment"]
        each = F.cross_entropy(logits + targets.prior, states.sentiment, reduction="none")
        each = each * targets.sentiment_weight
        if targets.soft_sentiment is not None:
            each = each + F.cross_entropy(logits, targets.soft_sentiment, reduction="none")
        return weighted_mean(each, targets.hidden)


class ConditionalEnd(Head):
    """Predict the start, then the end given the start's state."""

    def __init__(self, _: int, settings: schema.Reader) -> None:
        super().__init__()
        width, self.beam = settings.inner_width, settings.beam
        self.start = nn.Linear(width, 1)
        self.end = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.LayerNorm(width), nn.Linear(width, 1)
        )

    def outputs(self, states: States) -> Outputs:
        """The top k starts' top k ends."""
        count, pieces = states.first.shape
        start, starts = self._starts(states).softmax(-1).topk(min(self.beam, pieces))
        end = self._ends(states, starts).softmax(-1)
        top, ends = end.topk(min(self.beam, pieces))
        rows = torch.zeros_like(end).scatter(2, ends, start[..., None] * top)
        table = rows.new_zeros(count, pieces, pieces)
        return {"conditional": table.scatter(1, starts[..., None].expand_as(rows), rows)}

    def loss(self, states: States, targets: Targets) -> Tensor:
        starts, ends = self._starts(states), self._ends(states, targets.span[:, :1])[:, 0]
        return F.cross_entropy(starts, targets.span[:, 0]) + F.cross_entropy(
            ends, targets.span[:, 1]
        )

    def _starts(self, states: States) -> Tensor:
        assert states.narrow is not None
        return only(self.start(take(states.narrow, states.first))[..., 0], states.first > 0)

    def _ends(self, states: States, starts: Tensor) -> Tensor:
        """(batch, start, piece) logits for (batch, start) starting pieces."""
        assert states.narrow is not None
        tokens = states.first.gather(1, starts)
        given, each = take(states.narrow, tokens), take(states.narrow, states.last)
        joined = torch.cat(torch.broadcast_tensors(given[:, :, None], each[:, None]), -1)
        return only(
            self.end(joined)[..., 0], states.last[:, None] >= tokens[..., None].clamp(min=1)
        )


class CharacterGru(Head):
    """Each character takes its piece's state, and a GRU finds the start and end characters."""

    def __init__(self, _: int, settings: schema.Reader) -> None:
        super().__init__()
        width = settings.inner_width
        self.characters = nn.Embedding(CHARACTERS, 16)
        self.layers = nn.ModuleList(
            Bidirectional(nn.GRU, inputs, width // 2) for inputs in (width + 16, width)
        )
        self.out = nn.Linear(width, 2)

    def outputs(self, states: States) -> Outputs:
        return {"characters": self._logits(states).softmax(-1)}

    def loss(self, states: States, targets: Targets) -> Tensor:
        return boundary_loss(self._logits(states), targets.label)

    def _logits(self, states: States) -> Tensor:
        characters, owners, narrow = states.characters, states.owners, states.narrow
        assert characters is not None and owners is not None and narrow is not None
        spread = take(F.pad(states.by_piece(narrow), (0, 0, 1, 0)), owners)
        hidden = torch.cat([spread.float(), self.characters(characters)], -1)
        for layer in self.layers:
            hidden = layer(hidden, characters > 0)
        return only(self.out(hidden).mT, characters[:, None] > 0)


class Inside(Head, nn.Linear):
    """Whether each piece is in the span."""

    def __init__(self, width: int, _: schema.Reader) -> None:
        super().__init__(width, 1)

    def outputs(self, states: States) -> Outputs:
        return {"inside": F.logsigmoid(self(states.by_piece(states.top))[..., 0].float())}

    def loss(self, states: States, targets: Targets) -> Tensor:
        logits = self(states.by_piece(states.top))[..., 0].float()
        wanted = targets.inside(logits.shape[1]).float()
        each = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        return weighted_mean(each, states.first > 0)


class TokenSentiment(Head, nn.Linear):
    """Each piece's sentiment: the text's inside the span, and neutral outside."""

    def __init__(self, width: int, _: schema.Reader) -> None:
        super().__init__(width, len(SENTIMENTS))

    def outputs(self, states: States) -> Outputs:
        each = self(states.by_piece(states.top)).float().log_softmax(-1).mT
        return {"token_sentiment": each[torch.arange(len(each)), states.sentiment]}

    def loss(self, states: States, targets: Targets) -> Tensor:
        assert states.sentiment is not None
        logits, neutral = self(states.by_piece(states.top)).float(), SENTIMENTS.index("neutral")
        wanted = torch.where(targets.inside(logits.shape[1]), states.sentiment[:, None], neutral)
        return weighted_mean(F.cross_entropy(logits.mT, wanted, reduction="none"), states.first > 0)


class Opinions(Head):
    """A BIO tag for each piece, and a pointer to its opinion's target: see `spans.opinions`."""

    _RANK, _REACH = 24, 12  # of the pointer's product; in pieces, of its bias for distance

    def __init__(self, width: int, settings: schema.Reader) -> None:
        super().__init__()
        self.scores = mlp(width, settings.head_width, len(TAGS) + 1 + 2 * self._RANK, False)
        self.distance = nn.Parameter(torch.zeros(2 * self._REACH + 1))

    def outputs(self, states: States) -> Outputs:
        tags, pointers = self._logits(states)
        return {"opinion_tags": tags.softmax(-1), "opinion_targets": pointers.softmax(-1)}

    def loss(self, states: States, targets: Targets) -> Tensor:
        assert targets.tags is not None and targets.pointers is not None
        tags, pointers = self._logits(states)
        total = (targets.tags * tags.log_softmax(-1)).sum()
        total = total + (targets.pointers * pointers.log_softmax(-1)).sum() / 2
        return -total / len(tags) / 4  # which makes it about the size of the other losses

    def _logits(self, states: States) -> tuple[Tensor, Tensor]:
        scores = self.scores(take(states.top, states.first)).float()
        tags, none, query, key = scores.split([len(TAGS), 1, self._RANK, self._RANK], -1)
        at = torch.arange(scores.shape[1], device=scores.device)
        gaps = at - at[:, None]
        bias = self.distance[gaps.clamp(-self._REACH, self._REACH) + self._REACH]
        pointers = torch.where(gaps == 0, none, (query @ key.mT).float() / 4 + bias)
        return tags, only(pointers, states.first[:, None] > 0)


class SentenceEmbedding(Head, nn.Linear):
    """What the text is about, distilled from a sentence encoder. Training on sentiment alone would
    leave states that group texts by feeling."""

    def __init__(self, width: int, _: schema.Reader) -> None:
        super().__init__(width, width, bias=False)
        nn.init.eye_(self.weight)

    def outputs(self, states: States) -> Outputs:
        return {"embedding": F.normalize(self(masked_mean(states.top, states.mask)).float())}

    def loss(self, states: States, targets: Targets) -> Tensor:
        found = self.outputs(states)["embedding"]
        if targets.embedding is None:
            return 0 * found.sum()
        return 5 * (1 - (found * targets.embedding).sum(1)).mean()


# By their names in a recipe. Each is built from the last layer's width and the reader's settings.
EXTRA: dict[schema.Head, Callable[[int, schema.Reader], Head]] = {
    "conditional": ConditionalEnd,
    "characters": CharacterGru,
    "inside": Inside,
    "token_sentiment": TokenSentiment,
    "opinions": Opinions,
    "embedding": SentenceEmbedding,
}
