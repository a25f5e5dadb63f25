"""The choice of back end for a stored part. Each is imported only if it is chosen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tweetspan.errors import unknown
from tweetspan.recipes import schema
from tweetspan.runtime.loading import has_onnx_runtime, loading
from tweetspan.runtime.protocols import Read, Rerank, Stack
from tweetspan.store import stored, weights
from tweetspan.types import DEVICES


def is_small(settings: schema.Reader, config: Mapping[str, Any]) -> bool:
    """A fully fine-tuned BERT that is not told the sentiment can run whole in ONNX Runtime.
    One too narrow to be quantised would not repay its export."""
    plain = not (settings.sentiment_input or settings.lora_rank) and settings.split_punctuation
    heads = settings.layers == (-1,) and settings.head_width and settings.sentiment_weight
    known = config["model_type"] == "bert" and config.get("hidden_act") in ("gelu", "quick_gelu")
    return bool(plain and heads and known and config["hidden_size"] ** 2 >= weights.LARGE)


def runs_on_one_core(folder: Path, device: str) -> bool:
    """A small reader runs on ONNX Runtime unless a GPU is asked for by name: it has answered
    before torch would have been imported."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    part = stored.Part.read(folder / stored.PART)
    small = part.reader and part.encoder and is_small(part.reader, part.encoder)
    return bool(small and device in ("auto", "cpu") and has_onnx_runtime())


@loading
def add_graph(folder: Path) -> None:
    """Export a part's ONNX graph into its folder, if it runs on one. Otherwise that happens on
    first use, into the home folder."""
    if not has_onnx_runtime():
        return
    from tweetspan.runtime import onnx_adapted, onnx_backend, onnx_cache, parts

    part = stored.Part.read(folder / stored.PART)
    settings = part.reader or part.reranker
    network: onnx_backend.SmallReader | onnx_adapted.Checkpoint
    if runs_on_one_core(folder, "cpu"):
        network = onnx_backend.SmallReader(folder)
    elif settings and not part.encoder:
        backbone = parts.Backbone.find(settings)
        if not parts.runs_in_int8(settings, backbone):
            return
        network = onnx_adapted.Checkpoint(backbone.folder)
    else:
        return
    for old in folder.glob("graph-*.npz"):
        old.unlink()
    onnx_cache.write(folder / network.graph_name, network.export())


@loading
def reader(folder: Path, device: str) -> Read:
    if runs_on_one_core(folder, device):
        from tweetspan.runtime import onnx_backend

        return onnx_backend.OnnxReader(folder)
    from tweetspan.runtime import torch_backend

    return torch_backend.reader(folder, device)


@loading
def stacker(folder: Path, device: str) -> Stack:
    from tweetspan.runtime import torch_backend

    return torch_backend.stacker(folder, device)


@loading
def reranker(folder: Path, device: str) -> Rerank:
    from tweetspan.runtime import torch_backend

    return torch_backend.reranker(folder, device)
