"""AdamW's parameter groups, and the learning rate at each moment."""

import math
import re

import torch
from torch import nn

from tweetspan.recipes import schema

_LAYER = re.compile(r"\.layers?\.(\d+)\.")


def is_pretrained(name: str) -> bool:
    return name.startswith("encoder.")


def optimizer(module: nn.Module, settings: schema.Fit) -> torch.optim.Optimizer:
    """An encoder's lower layers learn more slowly by `layer_decay` each. Only matrices decay."""
    weights = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    depths = {name: int(found[1]) + 1 if (found := _LAYER.search(name)) else 0 for name in weights}
    top = max((depth for name, depth in depths.items() if is_pretrained(name)), default=0)
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in weights.items():
        if is_pretrained(name):
            peak = settings.learning_rate * settings.layer_decay ** (top - depths[name])
        else:
            peak = settings.head_learning_rate
        groups.setdefault((peak, settings.weight_decay * (weight.ndim > 1)), []).append(weight)
    return torch.optim.AdamW(
        [
            {"params": group, "peak": peak, "weight_decay": decay}
            for (peak, decay), group in groups.items()
        ],
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, progress: float, settings: schema.Fit) -> float:
    """Set every group's rate for this share of the fit, and return the highest."""
    scale = schedule(progress, settings)
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * scale
        if settings.schedule == "one_cycle":  # fast.ai's Adam, whose momentum mirrors the rate
            group["betas"], group["eps"] = (0.95 - 0.1 * scale, 0.99), 1e-5
    return float(max(group["lr"] for group in optimizer.param_groups))


def schedule(progress: float, settings: schema.Fit) -> float:
    """Warm up, then fall to zero `cycles` times, with a hard restart between.

    `one_cycle` also rises by a cosine, from a 25th of the peak.
    """
    if progress < settings.warmup:
        rise = progress / settings.warmup
        return 0.52 - 0.48 * math.cos(math.pi * rise) if settings.schedule == "one_cycle" else rise
    phase = (progress - settings.warmup) / (1 - settings.warmup) * settings.cycles % 1
    return 1 - phase if settings.schedule == "linear" else (1 + math.cos(math.pi * phase)) / 2
