"""Small layers that readers, stackers and rerankers share."""

import torch
from torch import Tensor, nn

from tweetspan.spans.outputs import RULED_OUT


class MultiSampleDropout(nn.Module):
    """The mean of five dropouts. Before a linear layer, that is the mean of five passes of it."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training:
            return states
        kept = torch.randint(0, 2, (5, *states.shape), device=states.device, dtype=states.dtype)
        return states * kept.mean(0) * 2


def mlp(inputs: int, width: int, outputs: int, multi_sample_dropout: bool) -> nn.Sequential:
    """Two layers, or one if `width` is 0."""
    layers = nn.Sequential()
    if width:
        layers.add_module("hidden", nn.Linear(inputs, width))
        layers.add_module("activation", nn.GELU())
    if multi_sample_dropout:
        layers.add_module("dropout", MultiSampleDropout())
    layers.add_module("out", nn.Linear(width or inputs, outputs))
    return layers


class Bidirectional(nn.Module):
    """A recurrent layer run both ways that never reads padding.

    Each row is reversed within its own length. Packed sequences do the same, but they lose the
    fused CPU kernels.
    """

    def __init__(self, kind: type[nn.GRU] | type[nn.LSTM], inputs: int, width: int) -> None:
        super().__init__()
        self.ahead = kind(inputs, width, batch_first=True)
        self.back = kind(inputs, width, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirror = (mask.sum(1, keepdim=True) - 1 - positions) % mask.shape[1]
        states = states.float()
        with torch.autocast(states.device.type, enabled=False):
            back = take(self.back(take(states, mirror))[0], mirror)
            return torch.cat([self.ahead(states)[0], back], -1)


def changing_state(module: nn.Module) -> dict[str, Tensor]:
    """Everything but the frozen weights, which come back with the backbone."""
    frozen = {name for name, weight in module.named_parameters() if not weight.requires_grad}
    return {name: value for name, value in module.state_dict().items() if name not in frozen}


def take(states: Tensor, positions: Tensor) -> Tensor:
    """(batch, length, width) at (batch, n) positions."""
    return states.gather(1, positions[..., None].expand(-1, -1, states.shape[-1]))


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def only(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits.float().masked_fill(~allowed, RULED_OUT)
