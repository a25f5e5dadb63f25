"""Static quantisation scales for a small BERT reader's activations, measured after training.

They avoid a per-token maximum and let the matmul fuse its bias. A few channels are fifteen times
the rest, so part of each channel's range moves into the weights, as in SmoothQuant. Layers without
static scales get one for each token as they run.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from tweetspan.models.reader import Reader
from tweetspan.runtime import backends
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.protocols import Read
from tweetspan.spans.pieces import Pieces
from tweetspan.store import stored, weights

_TEXTS = 512  # to measure on. A reader with no static scales finds one for each token.
# Not the layer after the activation, whose few large inputs differ from token to token.
_STATIC = ("query", "key", "value", "attention.output.dense", "intermediate.dense")
_MIGRATION = 0.7  # the power of each channel's peak that the weights take up
_HEADROOM = 1.2


def input_scales(
    reader: Reader, read: Read, passages: Sequence[Pieces], start: Path | None
) -> weights.Weights:
    """`start` is the part that it continued from, whose scales serve if the texts are too few."""
    if not backends.is_small(reader.settings, reader.encoder.config.to_dict()):
        return {}
    if not (stride := len(passages) // _TEXTS):
        own = {name + weights.INPUT_SCALE for name in reader.state_dict()}
        theirs = weights.load(start / stored.WEIGHTS) if start else {}
        return {name: scales for name, scales in theirs.items() if name in own}
    return measure(reader, lambda: read([Question(pieces, None) for pieces in passages[::stride]]))


def measure(reader: nn.Module, read: Callable[[], object]) -> weights.Weights:
    """From the inputs that the layers get during `read`."""
    peaks: weights.Weights = {}

    def note(name: str, _: nn.Module, given: tuple[Tensor]) -> None:
        peak = given[0].abs().amax((0, 1)).float().cpu().numpy()
        peaks[name] = np.maximum(peak, peaks.get(name, 1e-6))

    with ExitStack() as hooks:
        for name, layer in reader.eval().named_modules():
            if (
                name.startswith("encoder.")
                and name.endswith(_STATIC)
                and layer.get_parameter("weight").numel() >= weights.LARGE
            ):
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
        read()
    return {
        f"{name}.weight{weights.INPUT_SCALE}": peak**_MIGRATION
        * peak.max() ** (1 - _MIGRATION)
        * _HEADROOM
        / 127
        for name, peak in peaks.items()
    }
