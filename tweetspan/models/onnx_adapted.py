"""LoRA encoders on a CPU: one int8 backbone in ONNX Runtime, fed the adapters of each."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime
import torch
from safetensors import safe_open
from torch import Tensor, nn

from tweetspan.files import weights
from tweetspan.models.encoders import LORA_SCALE
from tweetspan.models.onnx_bert import WORDS, Bert, Levels
from tweetspan.recipes import schema
from tweetspan.spans.pieces import Floats, Ints

_FILE = "model.safetensors"
# RoBERTa has a channel a hundred times the median, which would leave the rest two bits. Those with
# the largest layer-norm biases bypass quantisation, as further ranks of the adapters.
_LOUD = 4
_NORMED = ("query", "key", "value", "intermediate.dense")  # the layers that read a layer norm


def supports(backbone: Path) -> bool:
    config = json.loads((backbone / "config.json").read_bytes())
    kind = config["model_type"], config.get("hidden_act")
    return kind in (("bert", "gelu"), ("roberta", "gelu")) and (backbone / _FILE).exists()


class AdaptedEncoder(nn.Module):
    """It stands in for a transformers encoder under the same heads. No gradient flows through."""

    def __init__(self, backbone: Path, settings: schema.Encoder, stored: weights.Weights) -> None:
        super().__init__()
        self._shared = shared = _open(backbone, settings.depth, torch.get_num_threads())
        self.config = SimpleNamespace(hidden_size=shared.words.shape[1])
        self._words = nn.Embedding.from_pretrained(shared.words)
        self._adapters = {}
        for name, columns in shared.columns.items():
            down, up = (stored[f"{name}.lora_{side}.default.weight"] for side in "AB")
            picks = shared.loud[: columns.shape[1], None] == np.arange(down.shape[1])
            self._adapters[f"{name}.down"] = np.vstack([down, picks]).T.copy()
            self._adapters[f"{name}.up"] = np.hstack([LORA_SCALE * up, columns]).T.copy()

    def get_input_embeddings(self) -> nn.Embedding:
        return self._words

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor, **_: Any) -> SimpleNamespace:
        given = {"words": inputs_embeds.numpy(), "mask": attention_mask.bool().numpy()}
        states = list(map(torch.from_numpy, self._shared.session.run(None, given | self._adapters)))
        return SimpleNamespace(hidden_states=states, last_hidden_state=states[-1])


@dataclass(frozen=True)
class _Backbone:
    session: onnxruntime.InferenceSession
    words: Tensor
    loud: Ints
    columns: dict[str, Floats]  # each linear layer's weights for the loud channels, if it has any


class _AdaptedBert(Bert):
    def __init__(self, stored: weights.Weights, config: dict[str, Any], loud: Ints) -> None:
        super().__init__(stored, config)
        self._quiet = np.isin(range(config["hidden_size"]), loud, invert=True).astype(np.float32)

    def normed(self, states: str) -> Levels:
        return self.quantise(self.op("Mul", states, self._quiet))._replace(states=states)

    def product(self, given: Levels, name: str) -> str:
        outputs, inputs = self.weights[f"{name}.weight"].shape
        down = self.input(f"{name}.down", np.float32, inputs, f"{name}.rank")
        up = self.input(f"{name}.up", np.float32, f"{name}.rank", outputs)
        narrow = self.op("MatMul", given.states, down)
        return self.op("Gemm", narrow, up, super().product(given, name))


@lru_cache(maxsize=2)
def _open(backbone: Path, depth: int, threads: int) -> _Backbone:
    config = json.loads((backbone / "config.json").read_bytes())
    layers = config["num_hidden_layers"] = min(depth or 999, config["num_hidden_layers"])
    with safe_open(backbone / _FILE, "pt") as file:
        keys = {_stored_name(key, config["model_type"]): key for key in file.offset_keys()}

    def read(name: str) -> Tensor:
        """Mapped, not copied: only the rows that are used take memory, and only while it lives."""
        with safe_open(backbone / _FILE, "pt") as file:
            return file.get_tensor(keys[name]).float()

    kept = "encoder.embeddings.", *(f"encoder.encoder.layer.{index}." for index in range(layers))
    names = [name for name in keys if name.startswith(kept) and name != WORDS]
    biases = [read(name).abs() for name in keys if name.endswith("output.LayerNorm.bias")]
    loud = torch.stack(biases).sum(0).topk(_LOUD).indices.numpy()
    arrays: weights.Weights = {}
    columns = {}
    for name in names:
        values, layer = read(name).numpy().copy(), name.removesuffix(".weight")
        if values.ndim == 2 and ".layer." in name:
            apart = loud if layer.endswith(_NORMED) else loud[:0]
            columns[layer], values[:, apart] = values[:, apart], 0
            arrays |= weights.quantised({name: values})
        else:
            arrays[name] = values
    graph, width = _AdaptedBert(arrays, config, loud), config["hidden_size"]
    words = graph.packed(graph.input("words", np.float32, "text", "place", width), width)
    session = graph.session([graph.padded(states) for states in graph.layers(words)], threads)
    return _Backbone(session, read(WORDS), loud, columns)


def _stored_name(key: str, model_type: str) -> str:
    """What a stored part calls one of a checkpoint's weights."""
    name = f"encoder.{key.removeprefix(f'{model_type}.')}"
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")
