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

from tweetspan.models.encoders import LORA_SCALE
from tweetspan.recipes import schema
from tweetspan.runtime import onnx_cache
from tweetspan.runtime.onnx_session import Graph, packing
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.store import weights

_FILE = "model.safetensors"
_WORDS = "embeddings.word_embeddings.weight"
# RoBERTa has channels up to a hundred times the median, which would leave the rest two or three
# bits. Those with the largest layer-norm biases bypass quantisation, as further ranks of the
# adapters.
_OUTLIERS = 4
_NORMED = ("query", "key", "value", "intermediate.dense")  # the layers that read a layer norm


def supports(backbone: Path) -> bool:
    """One too narrow to be quantised would not repay its export."""
    config = json.loads((backbone / "config.json").read_bytes())
    known = config["model_type"] in ("bert", "roberta") and config.get("hidden_act") == "gelu"
    return known and config["hidden_size"] ** 2 >= weights.LARGE and (backbone / _FILE).exists()


class AdaptedEncoder(nn.Module):
    """It stands in for a transformers encoder under the same heads. No gradient flows through,
    and it keeps only the layers' states that the heads read."""

    def __init__(self, backbone: Path, settings: schema.Encoder, stored: weights.Weights) -> None:
        super().__init__()
        self._checkpoint, layers = _open(backbone, torch.get_num_threads())
        self.config = SimpleNamespace(**self._checkpoint.config)
        self._layers = [
            (layer.session, layer.adapters(stored, f"encoder.encoder.layer.{index}."))
            for index, layer in enumerate(layers[: settings.depth or None])
        ]
        read = settings.layers if isinstance(settings, schema.Reader) else (-2,)
        self._read = {index % (len(self._layers) + 1) for index in (*read, -1)}

    def get_input_embeddings(self) -> "Checkpoint":
        return self._checkpoint

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor, **_: Any) -> SimpleNamespace:
        layout = packing(attention_mask.bool().numpy())
        found: list[Tensor | None] = [embedded := self._checkpoint.embedded(inputs_embeds)]
        states = embedded.numpy()[layout["mask"]][None]
        for index, (session, adapters) in enumerate(self._layers, 1):
            [states] = session.run(None, {"states": states, **layout, **adapters})
            is_read = index in self._read
            found.append(torch.from_numpy(states[0, layout["slots"]]) if is_read else None)
        return SimpleNamespace(hidden_states=found, last_hidden_state=found[-1])


class Checkpoint:
    """A backbone's weights, read from disk as they are needed."""

    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        self.embedding_dim = self.config["hidden_size"]
        self._file = folder / _FILE
        with safe_open(self._file, "pt") as file:
            self._keys = {self._module_name(key): key for key in file.offset_keys()}
        biases = [self._read(n).numpy() for n in self._keys if n.endswith("output.LayerNorm.bias")]
        self.outliers: Ints = np.argsort(-np.abs(biases).sum(0))[:_OUTLIERS]
        unused = self.config["pad_token_id"] + 1 if self.config["model_type"] == "roberta" else 0
        self._positions = self._read("embeddings.position_embeddings.weight")[unused:]
        self._positions += self._read("embeddings.token_type_embeddings.weight")[0]
        self._norm = [self._read(f"embeddings.LayerNorm.{name}") for name in ("weight", "bias")]
        self.graph_name = onnx_cache.file_name(self.config, self.layer(0)[0])

    def __call__(self, ids: Tensor) -> Tensor:
        """Word embeddings. The table stays on disk: a batch needs a few hundred of its rows."""
        with safe_open(self._file, "pt") as file:
            return file.get_tensor(self._keys[_WORDS])[ids].float()

    def embedded(self, words: Tensor) -> Tensor:
        states, (gain, bias) = words + self._positions[: words.shape[1]], self._norm
        return torch.layer_norm(states, gain.shape, gain, bias, self.config["layer_norm_eps"])

    def layer(self, index: int) -> tuple[weights.Weights, dict[str, Floats]]:
        """Its arrays in int8, and each linear layer's float columns for any outlier channels."""
        prefix, arrays, columns = f"encoder.layer.{index}.", {}, {}
        for key in [key for key in self._keys if key.startswith(prefix)]:
            name, values = key.removeprefix(prefix), self._read(key).numpy()
            linear = name.removesuffix(".weight")
            if linear.endswith(_NORMED):
                columns[linear], values[:, self.outliers] = values[:, self.outliers], 0
                inliers = np.isin(range(self.embedding_dim), self.outliers, invert=True)
                arrays[f"{linear}.inliers"] = inliers.astype(np.float32)
            elif values.ndim == 2:
                columns[linear] = np.empty((len(values), 0), np.float32)
            arrays |= weights.quantised({name: values})
        return arrays, columns

    def export(self) -> Graph:
        from tweetspan.runtime import onnx_export

        return onnx_export.adapted_layer(self.config, self.layer(0)[0])

    def _read(self, name: str) -> Tensor:
        """The file is mapped afresh each time, or all that was read would stay in memory."""
        with safe_open(self._file, "pt") as file:
            return file.get_tensor(self._keys[name]).to(torch.float32, copy=True)

    def _module_name(self, key: str) -> str:
        name = key.removeprefix(f"{self.config['model_type']}.")
        return name.replace(".gamma", ".weight").replace(".beta", ".bias")


@dataclass(frozen=True)
class _Layer:
    session: onnxruntime.InferenceSession
    outliers: Ints
    columns: dict[str, Floats]

    def adapters(self, stored: weights.Weights, prefix: str) -> weights.Weights:
        found = {}
        for name, columns in self.columns.items():
            down, up = (stored[f"{prefix}{name}.lora_{side}.default.weight"] for side in "AB")
            picks = self.outliers[: columns.shape[1], None] == np.arange(down.shape[1])
            found[f"{name}.down"] = np.vstack([down, picks]).T.astype(np.float16, "C")
            found[f"{name}.up"] = np.hstack([LORA_SCALE * up, columns]).T.astype(np.float16, "C")
        return found


@lru_cache(maxsize=2)
def _open(folder: Path, threads: int) -> tuple[Checkpoint, list[_Layer]]:
    """A session for each layer: shallow encoders share them, and loading takes little memory."""
    checkpoint, layers = Checkpoint(folder), []
    graph = onnx_cache.find(checkpoint.graph_name, checkpoint.export)
    for index in range(checkpoint.config["num_hidden_layers"]):
        arrays, columns = checkpoint.layer(index)
        layers.append(_Layer(graph.session(arrays, threads), checkpoint.outliers, columns))
    return checkpoint, layers
