"""A second opinion on one candidate: its predicted Jaccard, or whether it is exactly right."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tweetspan.models.layers import masked_mean
from tweetspan.models.reader import embed, encode, shape_embedding
from tweetspan.recipes import schema
from tweetspan.spans.pieces import SHAPES

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Reranker(nn.Module):
    def __init__(self, encoder: PreTrainedModel, settings: schema.Reranker) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        self.shapes = shape_embedding(encoder, 2 * SHAPES)  # outside and inside the candidate
        with torch.no_grad():  # the mark must show from the first step
            self.shapes.weight[SHAPES:] = torch.randn(self.shapes.embedding_dim) * 0.03
        width = encoder.config.hidden_size
        self.head = nn.Sequential(
            nn.Linear(3 * width, 64), nn.Tanh(), nn.Dropout(0.1), nn.Linear(64, 1)
        )

    def _output(self, ids: Tensor, shapes: Tensor, mask: Tensor) -> Tensor:
        *_, below, top = encode(self.encoder, embed(self.encoder, self.shapes, ids, shapes), mask)
        features = torch.cat([below[:, 0], top[:, 0], masked_mean(top, shapes >= SHAPES)], -1)
        return self.head(features)[:, 0].float()

    def score(self, **arrays: Tensor) -> Tensor:
        output = self._output(**arrays)
        return output.sigmoid() if self.settings.kind == "regressor" else F.logsigmoid(output)

    def forward(self, jaccard: Tensor, **arrays: Tensor) -> dict[str, Tensor]:
        output = self._output(**arrays)
        if self.settings.kind == "regressor":
            return {"jaccard": F.mse_loss(output.sigmoid(), jaccard)}
        return {"exact": F.binary_cross_entropy_with_logits(output, (jaccard == 1).float())}
