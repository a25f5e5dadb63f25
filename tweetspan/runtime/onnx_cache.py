"""Where exported graphs are kept, as exporting one takes torch and several seconds.

A graph holds no weights, so one serves every network of its architecture, whose hash is in the
file's name. Shipped parts come with theirs. Any other is exported when first needed and kept in
the home folder. A file that is missing or fails its zip checksum is only a reason to export again.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tweetspan.runtime.onnx_session import Graph
from tweetspan.store import hashes, home
from tweetspan.store.weights import Weights

_FORMAT = 1  # raise it when a graph's inputs or outputs change
_CONFIG = "model_type", "hidden_act", "num_attention_heads", "num_hidden_layers", "layer_norm_eps"


def file_name(config: Mapping[str, Any], stored: Weights, *settings: object) -> str:
    shapes = {name: (values.dtype.str, values.shape) for name, values in stored.items()}
    return (
        f"graph-{hashes.of_values(_FORMAT, [config.get(k) for k in _CONFIG], shapes, settings)}.npz"
    )


def find(name: str, export: Callable[[], Graph], *parts: Path) -> Graph:
    """From these part folders, a shipped one or the home folder, or else by exporting it."""
    for path in *(part / name for part in parts), *home.BUNDLE.glob(f"artifacts/*/*/{name}"):
        if graph := _read(path):
            return graph
    cached = home.home() / "graphs" / f"{_source_hash()}-{name}"
    if graph := _read(cached):
        return graph
    graph = export()
    with suppress(OSError):  # a read-only home costs an export at each load
        cached.parent.mkdir(parents=True, exist_ok=True)
        write(cached, graph)
    return graph


def write(path: Path, graph: Graph) -> None:
    from tweetspan.store.atomic import replacing  # its file lock is slow to import

    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, model=np.frombuffer(graph.model, np.uint8), weights=graph.weights)


def _read(path: Path) -> Graph | None:
    with suppress(Exception), np.load(path) as file:  # damage raises errors of many kinds
        return Graph(file["model"].tobytes(), file["weights"].tolist())
    return None


def _source_hash() -> str:
    """So that a cached graph does not outlive an upgrade, or an edit to a head."""
    package = Path(__file__).parents[1]
    return hashes.of_files([*package.glob("models/*.py"), *package.glob("runtime/onnx_*.py")])
