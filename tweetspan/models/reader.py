"""The reader: an encoder under whichever heads its recipe switches on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.models import heads
from tweetspan.models.heads import Head, Outputs, States, Targets
from tweetspan.models.losses import weighted_mean
from tweetspan.recipes import schema
from tweetspan.spans.pieces import SHAPES

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Reader(nn.Module):
    def __init__(self, encoder: PreTrainedModel, settings: schema.Reader) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        self.shapes = shape_embedding(encoder, SHAPES).requires_grad_(settings.shapes)
        top = encoder.config.hidden_size
        width = top * (len(settings.layers) if settings.pooling == "join" else 1)
        self.pairs = heads.PairHead(width, settings)
        if settings.sentiment_weight:
            self.sentiment = heads.SentimentHead(width, settings)
        if {"conditional", "characters"} & set(settings.heads):
            self.narrow = nn.Linear(top, settings.inner_width)
        for name, build in heads.EXTRA.items():
            if name in settings.heads:
                self.add_module(name, build(top, settings))

    def heads(self) -> dict[str, Head]:
        return {name: child for name, child in self.named_children() if isinstance(child, Head)}

    def read(
        self, ids: Tensor, shapes: Tensor, embedded: Tensor | None = None, **arrays: Tensor
    ) -> Outputs:
        """`embedded` (batch, token, width) stands in for the ids and shapes."""
        if embedded is None:
            embedded = embed(self.encoder, self.shapes, ids, shapes)
        return self.outputs(encode(self.encoder, embedded, arrays["mask"]), **arrays)

    def outputs(self, layers: Sequence[Tensor], **arrays: Tensor) -> Outputs:
        """Every head's, from the encoder's layers."""
        states = self._states(layers, **arrays)
        return {k: v for head in self.heads().values() for k, v in head.outputs(states).items()}

    def forward(self, ids: Tensor, shapes: Tensor, **arrays: Tensor) -> dict[str, Tensor]:
        """The losses. With adversarial training (FGM), those of perturbed embeddings."""
        given = {f.name: arrays.pop(f.name) for f in fields(Targets) if f.name in arrays}
        targets, embedded = Targets(**given), embed(self.encoder, self.shapes, ids, shapes)
        if self.settings.adversarial:
            probe = embedded.detach().requires_grad_()
            [slope] = torch.autograd.grad([*self._losses(probe, targets, arrays).values()], probe)
            length = weighted_mean(probe.detach().float().norm(dim=-1), arrays["mask"])
            change = F.normalize(slope.flatten(1).float()) * length * self.settings.adversarial
            embedded = embedded + change.view_as(slope).to(slope.dtype)
        return self._losses(embedded, targets, arrays)

    def _losses(self, embedded: Tensor, targets: Targets, arrays: Outputs) -> dict[str, Tensor]:
        states = self._states(encode(self.encoder, embedded, arrays["mask"]), **arrays)
        weights = {"pairs": 1.0, "sentiment": self.settings.sentiment_weight}
        return {
            "span" if name == "pairs" else name: weights.get(name, self.settings.head_weight)
            * head.loss(states, targets)
            for name, head in self.heads().items()
        }

    def _states(self, layers: Sequence[Tensor], **arrays: Tensor) -> States:
        chosen = [layers[index] for index in self.settings.layers]
        if self.settings.pooling == "join":
            pooled = torch.cat(chosen, -1)
        else:
            stack = torch.stack(chosen)
            pooled = stack.mean(0) if self.settings.pooling == "mean" else stack.amax(0)
        narrow = self.narrow(layers[-1]) if hasattr(self, "narrow") else None
        return States(pooled, layers[-1], narrow=narrow, **arrays)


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
