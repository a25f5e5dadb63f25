"""LoRA encoders on a CPU: one int8 backbone in ONNX Runtime, fed the adapters of each."""

import json
from collections.abc import Iterator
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

from tweetspan.models.encoders import LORA_SCALE
from tweetspan.recipes import schema
from tweetspan.runtime.onnx_bert import LAYER, WORDS, Bert, Levels
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.store import weights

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
    """It stands in for a transformers encoder under the same heads. No gradient flows through,
    and it keeps only the layers' states that the heads read."""

    def __init__(self, backbone: Path, settings: schema.Encoder, stored: weights.Weights) -> None:
        super().__init__()
        self._shared = shared = _open(backbone, torch.get_num_threads())
        self.config = SimpleNamespace(**shared.config)
        self._layers = [
            (layer.session, layer.inputs(stored))
            for layer in shared.layers[: settings.depth or None]
        ]
        read = settings.layers if isinstance(settings, schema.Reader) else (-2,)
        self._read = {index % (len(self._layers) + 1) for index in (*read, -1)}

    def get_input_embeddings(self) -> "_Words":
        return self._shared.words

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor, **_: Any) -> SimpleNamespace:
        mask, found = attention_mask.bool().numpy(), []
        states = inputs_embeds.numpy()[mask]
        for index, (session, adapters) in enumerate([(self._shared.embeddings, {}), *self._layers]):
            states, padded = session.run(None, {"states": states, "mask": mask, **adapters})
            found.append(torch.from_numpy(padded) if index in self._read else None)
        return SimpleNamespace(hidden_states=found, last_hidden_state=found[-1])


@dataclass(frozen=True)
class _Words:
    """An embedding table that stays on disk: a batch needs a few hundred of its rows."""

    file: Path
    key: str
    embedding_dim: int

    def __call__(self, ids: Tensor) -> Tensor:
        with safe_open(self.file, "pt") as file:
            return file.get_tensor(self.key)[ids].float()


@dataclass(frozen=True)
class _Layer:
    session: onnxruntime.InferenceSession
    loud: Ints
    columns: dict[str, Floats]  # each linear layer's weights for the loud channels, if it has any

    def inputs(self, stored: weights.Weights) -> weights.Weights:
        found = {}
        for name, columns in self.columns.items():
            down, up = (stored[f"{name}.lora_{side}.default.weight"] for side in "AB")
            picks = self.loud[: columns.shape[1], None] == np.arange(down.shape[1])
            found[f"{name}.down"] = np.vstack([down, picks]).T.astype(np.float16, "C")
            found[f"{name}.up"] = np.hstack([LORA_SCALE * up, columns]).T.astype(np.float16, "C")
        return found


class _Backbone:
    """A session for each layer: shallow encoders share them, and loading takes little memory."""

    def __init__(self, folder: Path, threads: int) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        self._file, self._threads = folder / _FILE, threads
        with safe_open(self._file, "pt") as file:
            self._keys = {self._stored_name(key): key for key in file.offset_keys()}
        biases = [self._read(n) for n in self._keys if n.endswith("output.LayerNorm.bias")]
        self._loud = np.argsort(-np.abs(biases).sum(0))[:_LOUD]
        self.words = _Words(self._file, self._keys[WORDS], self.config["hidden_size"])
        graph = Bert(dict(self._arrays("encoder.embeddings.")), self.config)
        self.embeddings = self._session(graph, graph.embedded("states"))
        self.layers = [self._layer(index) for index in range(self.config["num_hidden_layers"])]

    def _layer(self, index: int) -> _Layer:
        arrays: weights.Weights = {}
        columns = {}
        for name, values in self._arrays(f"{LAYER}{index}."):
            if values.ndim == 2:
                linear = name.removesuffix(".weight")
                apart = self._loud if linear.endswith(_NORMED) else self._loud[:0]
                columns[linear], values[:, apart] = values[:, apart], 0
            arrays |= weights.quantised({name: values})
        graph = _AdaptedBert(arrays, self.config, self._loud)
        return _Layer(self._session(graph, graph.layer("states", index)), self._loud, columns)

    def _session(self, graph: Bert, output: str) -> onnxruntime.InferenceSession:
        graph.input("states", np.float32, "token", self.config["hidden_size"])
        return graph.session([output, graph.padded(output)], self._threads)

    def _arrays(self, prefix: str) -> Iterator[tuple[str, Any]]:
        names = (name for name in self._keys if name.startswith(prefix) and name != WORDS)
        return ((name, self._read(name)) for name in names)

    def _read(self, name: str) -> Floats:
        """The file is mapped afresh each time, or all that was read would stay in memory."""
        with safe_open(self._file, "pt") as file:
            return file.get_tensor(self._keys[name]).float().numpy().copy()

    def _stored_name(self, key: str) -> str:
        """What a stored part calls one of a checkpoint's weights."""
        name = "encoder." + key.removeprefix(f"{self.config['model_type']}.")
        return name.replace(".gamma", ".weight").replace(".beta", ".bias")


_open = lru_cache(maxsize=2)(_Backbone)


class _AdaptedBert(Bert):
    def __init__(self, stored: weights.Weights, config: dict[str, Any], loud: Ints) -> None:
        super().__init__(stored, config)
        self._quiet = np.isin(range(config["hidden_size"]), loud, invert=True).astype(np.float32)

    def normed(self, states: str, name: str) -> Levels:
        return self.quantise(self.op("Mul", states, self._quiet), name)._replace(states=states)

    def product(self, given: Levels, name: str) -> str:
        outputs, inputs = self.weights[f"{name}.weight"].shape
        down = self.cast(self.input(f"{name}.down", np.float16, inputs, f"{name}.rank"), np.float32)
        up = self.cast(self.input(f"{name}.up", np.float16, f"{name}.rank", outputs), np.float32)
        narrow = self.op("MatMul", given.states, down)
        return self.op("Gemm", narrow, up, super().product(given, name))
