"""Weights on disk: safetensors, with each large matrix as int8 and one scale a row.

A matrix may come with `STEPS`, the size of an int8 level for each of its inputs. Its columns are
then stored times those, so that it multiplies the levels as they are.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tweetspan.errors import TweetspanError, first_line

Weights = dict[str, NDArray[Any]]

SCALE, STEPS = ":scale", ":steps"
LARGE = 4096  # numbers; below this, int8 saves nothing worth its error


def save(path: Path, weights: Mapping[str, NDArray[Any]]) -> None:
    save_file({name: np.asarray(v, order="C") for name, v in quantised(weights).items()}, path)


def quantised(weights: Mapping[str, NDArray[Any]]) -> Weights:
    stored: Weights = {}
    for name, values in weights.items():
        if values.ndim > 1 and values.size >= LARGE and values.dtype.kind == "f":
            stepped = values * weights[name + STEPS] if name + STEPS in weights else values
            stored[name], stored[name + SCALE] = to_int8(stepped)
        else:
            stored[name] = values
    return stored


def to_int8(values: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Levels, and each row's scale."""
    peak = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
    scale = np.maximum(peak, 1e-12) / 127
    return np.rint(values / scale).astype(np.int8), scale


def load(path: Path) -> Weights:
    """As stored: an int8 matrix has its scales under its name plus `SCALE`."""
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise TweetspanError(f"{path} is missing or damaged: {first_line(error)}") from None


def as_float(stored: Weights, name: str) -> NDArray[Any]:
    if name + SCALE not in stored:
        return stored[name]
    values: NDArray[Any] = stored[name] * stored[name + SCALE]
    return values / stored[name + STEPS] if name + STEPS in stored else values


def load_float(path: Path) -> Weights:
    stored = load(path)
    return {name: as_float(stored, name) for name in stored if not name.endswith((SCALE, STEPS))}
