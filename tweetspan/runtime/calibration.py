"""Measure fixed int8 steps for a BERT reader's activations, to spare it finding each token's."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
from torch import Tensor, nn

from tweetspan.store import weights

TEXTS = 512  # to measure on. A reader that has learnt from fewer keeps a step for each token.
# Not the layer after the activation, whose few large inputs differ from token to token.
_FIXED = ("query", "key", "value", "attention.output.dense", "intermediate.dense")
# A few channels are fifteen times the rest. The weights take up this power of each one's peak.
_SHARE = 0.7
_HEADROOM = 1.2


def measure(reader: nn.Module, read: Callable[[], object]) -> weights.Weights:
    """From the inputs that the layers get during `read`."""
    peaks: weights.Weights = {}

    def note(name: str, _: nn.Module, given: tuple[Tensor]) -> None:
        peak = given[0].abs().amax((0, 1)).float().cpu().numpy()
        peaks[name] = np.maximum(peak, peaks.get(name, 1e-6))

    with ExitStack() as hooks:
        for name, layer in reader.eval().named_modules():
            if name.endswith(_FIXED) and layer.get_parameter("weight").numel() >= weights.LARGE:
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
        read()
    return {
        f"{name}.weight{weights.STEPS}": peak**_SHARE * peak.max() ** (1 - _SHARE) * _HEADROOM / 127
        for name, peak in peaks.items()
    }
