"""Smoothed targets and losses that readers and stackers share."""

import torch
from torch import Tensor
from torch.nn import functional as F


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def pair_targets(span: Tensor, allowed: Tensor, kind: str, share: float) -> Tensor:
    """(batch, start, end) weights for a (batch, 2) span, over (batch, 2, position) `allowed`."""
    if kind != "overlap":
        start, end = boundary_targets(span, allowed, kind, share).unbind(1)
        return start[:, :, None] * end[:, None, :]
    # Smooth towards whole spans by their Jaccard with the label, sharpened to favour near ones.
    at = torch.arange(allowed.shape[-1], device=span.device)
    start, end, first, last = at[:, None], at, span[:, :1, None], span[:, 1:, None]
    shared = (torch.minimum(end, last) - torch.maximum(start, first) + 1).clamp(min=0)
    overlap = shared / (torch.maximum(end, last) - torch.minimum(start, first) + 1)
    near = overlap**4 * allowed[:, 0, :, None] * allowed[:, 1, None, :]
    return (1 - share) * (overlap == 1) + share * near / near.sum((1, 2), keepdim=True)


def boundary_targets(span: Tensor, allowed: Tensor, kind: str, share: float) -> Tensor:
    """Distributions for a (batch, 2) start and end, over (batch, 2, position) `allowed`."""
    at = torch.arange(allowed.shape[-1], device=span.device)
    exact = at == span[..., None]
    if kind == "neighbour":
        near = ((at - span[..., None]).abs() == 1).float()
    elif kind == "jaccard":  # the overlap with the label, were the span to start or end there
        start, end = span[:, :1], span[:, 1:]
        sizes = torch.stack([end - at + 1, at - start + 1], 1).clamp(min=0)
        size = (end - start + 1)[..., None]
        overlap = torch.minimum(sizes, size) / torch.maximum(sizes, size)
        near = overlap + overlap**2
    else:
        near = torch.ones_like(exact, dtype=torch.float)
    spread = F.normalize(near * allowed, p=1, dim=-1)
    return F.normalize((1 - share) * exact + share * spread, p=1, dim=-1)


def boundary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The start's and the end's cross-entropy, summed, for (batch, 2, position) logits."""
    return 2 * F.cross_entropy(logits.flatten(0, 1), targets.flatten(0, 1))
