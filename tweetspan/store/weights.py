"""Weights on disk, as safetensors: in floats, or with each large matrix as int8 and a scale a row.

A matrix may come with `INPUT_SCALE`, a static quantisation scale for each channel of its input.
When it is quantised its columns are first multiplied by those, as in SmoothQuant.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tweetspan.errors import TweetspanError, first_line

type Weights = dict[str, NDArray[Any]]

SCALE, INPUT_SCALE = ":scale", ":steps"
LARGE = 4096  # numbers; below this, int8 saves nothing worth its error


def save(path: Path, weights: Mapping[str, NDArray[Any]]) -> None:
    save_file({name: np.asarray(values, order="C") for name, values in weights.items()}, path)


def quantised(weights: Mapping[str, NDArray[Any]]) -> Weights:
    """What is quantised already stays as it is."""
    stored: Weights = {}
    for name, values in weights.items():
        large = values.ndim > 1 and values.size >= LARGE
        if large and values.dtype.kind == "f" and not name.endswith(SCALE):
            scaled = (
                values * weights[name + INPUT_SCALE] if name + INPUT_SCALE in weights else values
            )
            stored[name], stored[name + SCALE] = to_int8(scaled)
        else:
            stored[name] = values
    return stored


def to_int8(values: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """The quantised values, and each row's scale."""
    peak = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
    scale = np.maximum(peak, 1e-12) / 127
    return np.rint(values / scale).astype(np.int8), scale


def load(path: Path) -> Weights:
    """As stored: an int8 matrix has its scales under its name plus `SCALE`."""
    try:
        return load_file(path, backend="pread")  # a memory map would hold a second copy
    except (SafetensorError, OSError) as error:
        raise TweetspanError(f"{path} is missing or damaged: {first_line(error)}") from None


def as_float(stored: Weights, name: str) -> NDArray[Any]:
    if name + SCALE not in stored:
        return stored[name]
    values: NDArray[Any] = stored[name] * stored[name + SCALE]
    return values / stored[name + INPUT_SCALE] if name + INPUT_SCALE in stored else values


def load_float(path: Path) -> Weights:
    stored = load(path)
    return {
        name: as_float(stored, name) for name in stored if not name.endswith((SCALE, INPUT_SCALE))
    }
