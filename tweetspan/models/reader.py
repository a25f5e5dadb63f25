"""The reader: an encoder under whichever heads its recipe switches on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.models.heads import CharacterGru, ConditionalEnd, PairHead
from tweetspan.models.layers import boundary_loss, head, masked_mean, only, pair_targets, take
from tweetspan.recipes import schema
from tweetspan.spans.pieces import SHAPES
from tweetspan.types import SENTIMENTS

if TYPE_CHECKING:
    from transformers import PreTrainedModel


@dataclass(frozen=True, slots=True)
class Batch:
    ids: Tensor  # (batch, token)
    shapes: Tensor
    mask: Tensor
    first: Tensor  # (batch, piece) token positions; 0 where no span can start
    last: Tensor
    sentiment: Tensor  # (batch,)
    characters: Tensor | None = None  # (batch, character)
    owners: Tensor | None = None
    embedded: Tensor | None = None  # (batch, token, width), in place of the ids and shapes


class Reader(nn.Module):
    def __init__(self, encoder: PreTrainedModel, settings: schema.Reader) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        self.shapes = shape_embedding(encoder, SHAPES).requires_grad_(settings.shapes)
        top = encoder.config.hidden_size
        width = top * (len(settings.layers) if settings.pooling == "join" else 1)
        self.pairs = PairHead(width, settings)
        if settings.sentiment_weight:
            self.sentiment = head(2 * width, settings.head_width, len(SENTIMENTS), True)
        if {"conditional", "characters"} & set(settings.heads):
            self.narrow = nn.Linear(top, settings.inner_width)
        if "conditional" in settings.heads:
            self.conditional = ConditionalEnd(settings.inner_width)
        if "characters" in settings.heads:
            self.characters = CharacterGru(settings.inner_width)
        if "inside" in settings.heads:
            self.inside = nn.Linear(top, 1)
        if "token_sentiment" in settings.heads:
            self.token_sentiment = nn.Linear(top, len(SENTIMENTS))

    def read(self, **arrays: Tensor) -> dict[str, Tensor]:
        """The fields of a `Reading`, batched and padded."""
        batch = Batch(**arrays)
        outputs, narrow = self._logits(batch)
        if narrow is not None and "conditional" in self.settings.heads:
            outputs["conditional"] = self.conditional.beam(
                narrow, batch.first, batch.last, self.settings.beam
            )
        if "characters" in outputs:
            outputs["characters"] = outputs["characters"].softmax(-1)
        if "inside" in outputs:
            outputs["inside"] = F.logsigmoid(outputs["inside"])
        if "token_sentiment" in outputs:
            by_sentiment = outputs["token_sentiment"].log_softmax(-1).mT
            outputs["token_sentiment"] = by_sentiment[torch.arange(len(batch.ids)), batch.sentiment]
        return outputs

    def forward(self, **arrays: Tensor) -> dict[str, Tensor]:
        """If adversarial, once each text's embeddings are nudged the way that hurts most (FGM)."""
        if not self.settings.adversarial:
            return self._losses(**arrays)
        embedded = embed(self.encoder, self.shapes, arrays["ids"], arrays["shapes"])
        probe = embedded.detach().requires_grad_()
        [slope] = torch.autograd.grad([*self._losses(**arrays, embedded=probe).values()], probe)
        length = _mean(probe.detach().float().norm(dim=-1), arrays["mask"])
        nudge = F.normalize(slope.flatten(1).float()) * length * self.settings.adversarial
        return self._losses(**arrays, embedded=embedded + nudge.view_as(slope).to(slope.dtype))

    def _losses(
        self,
        span: Tensor,  # (batch, 2): first and last piece
        label: Tensor,  # (batch, 2): first and last character, as labelled
        hidden: Tensor,  # (batch,): whether the input withholds the sentiment
        trust: Tensor
        | float = 1.0,  # (batch,): the labels' weight; a teacher's targets fill the rest
        taught_pairs: Tensor | None = None,  # (batch, sentiment, first piece, last piece)
        taught_sentiment: Tensor | None = None,
        **arrays: Tensor,
    ) -> dict[str, Tensor]:
        settings, batch = self.settings, Batch(**arrays)
        outputs, narrow = self._logits(batch)
        edges = torch.stack([batch.first, batch.last], 1) > 0
        paired = pair_targets(span, edges, settings.smoothing, settings.smoothing_share)
        pairs = outputs["pairs"]
        if settings.joint:  # otherwise this equals a cross-entropy for each end
            forwards = torch.ones_like(paired[0], dtype=torch.bool).triu()
            pairs, paired = only(pairs, forwards), paired * forwards
        surprise = -pairs.flatten(2).log_softmax(-1)
        own = surprise[torch.arange(len(span)), batch.sentiment]
        each = trust * (own * F.normalize(paired.flatten(1), p=1)).sum(1)
        if taught_pairs is not None:
            each = each + (surprise * taught_pairs.flatten(2)).sum((1, 2))
        losses = {"span": each.mean()}
        if settings.sentiment_weight:
            each = trust * F.cross_entropy(outputs["sentiment"], batch.sentiment, reduction="none")
            if taught_sentiment is not None:
                each = each - (outputs["sentiment"].log_softmax(-1) * taught_sentiment).sum(1)
            losses["sentiment"] = settings.sentiment_weight * _mean(each, hidden)

        extra = {}
        at = torch.arange(edges.shape[-1], device=span.device)
        inside = (at >= span[:, :1]) & (at <= span[:, 1:])
        if narrow is not None and "conditional" in settings.heads:
            starts = self.conditional.starts(narrow, batch.first)
            ends = self.conditional.ends(narrow, batch.first, batch.last, span[:, :1])[:, 0]
            extra["conditional"] = F.cross_entropy(starts, span[:, 0]) + F.cross_entropy(
                ends, span[:, 1]
            )
        if "characters" in outputs:
            extra["characters"] = boundary_loss(outputs["characters"], label)
        if "inside" in outputs:
            each = F.binary_cross_entropy_with_logits(
                outputs["inside"], inside.float(), reduction="none"
            )
            extra["inside"] = _mean(each, edges[:, 0])
        if "token_sentiment" in outputs:
            wanted = torch.where(inside, batch.sentiment[:, None], SENTIMENTS.index("neutral"))
            each = F.cross_entropy(outputs["token_sentiment"].mT, wanted, reduction="none")
            extra["token_sentiment"] = _mean(each, edges[:, 0])
        return losses | {name: settings.head_weight * loss for name, loss in extra.items()}

    def _logits(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor | None]:
        """Each simple head's logits, and the narrowed states that the conditional head reads."""
        embedded = batch.embedded
        if embedded is None:
            embedded = embed(self.encoder, self.shapes, batch.ids, batch.shapes)
        layers = encode(self.encoder, embedded, batch.mask)
        states, top = self._pool(layers), layers[-1]
        allowed = (batch.first > 0)[:, None, :, None] & (batch.last > 0)[:, None, None, :]
        outputs = {"pairs": only(self.pairs(states, batch.first, batch.last), allowed)}
        if self.settings.sentiment_weight:
            peak = only(states, batch.mask[..., None]).amax(1)
            outputs["sentiment"] = self.sentiment(
                torch.cat([masked_mean(states, batch.mask), peak], -1)
            ).float()
        narrow = self.narrow(top) if hasattr(self, "narrow") else None
        # A piece in the middle of a run of punctuation takes the state of the run.
        tokens = batch.first.cummax(1).values
        if narrow is not None and "characters" in self.settings.heads:
            outputs["characters"] = self.characters(
                take(narrow, tokens), batch.characters, batch.owners
            )
        if "inside" in self.settings.heads:
            outputs["inside"] = self.inside(take(top, tokens))[..., 0].float()
        if "token_sentiment" in self.settings.heads:
            outputs["token_sentiment"] = self.token_sentiment(take(top, tokens)).float()
        return outputs, narrow

    def _pool(self, layers: tuple[Tensor, ...]) -> Tensor:
        chosen = [layers[index] for index in self.settings.layers]
        if self.settings.pooling == "join":
            return torch.cat(chosen, -1)
        stack = torch.stack(chosen)
        return stack.mean(0) if self.settings.pooling == "mean" else stack.amax(0)


def shape_embedding(encoder: PreTrainedModel, shapes: int) -> nn.Embedding:
    """Starts at zero, so that the encoder first sees what it was pretrained on."""
    return nn.Embedding.from_pretrained(
        torch.zeros(shapes, encoder.get_input_embeddings().embedding_dim), freeze=False
    )


def embed(
    encoder: PreTrainedModel, shape_table: nn.Embedding, ids: Tensor, shapes: Tensor
) -> Tensor:
    words = encoder.get_input_embeddings()(ids)
    return words + shape_table(shapes).to(words.dtype)


def encode(encoder: PreTrainedModel, embedded: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
    """Every layer's (batch, token, width) states, the embeddings' first."""
    outputs = encoder(inputs_embeds=embedded, attention_mask=mask.long(), output_hidden_states=True)
    return (*outputs.hidden_states[:-1], outputs.last_hidden_state)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
