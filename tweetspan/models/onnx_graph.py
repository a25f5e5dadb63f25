"""A small BERT reader as an ONNX graph. It mirrors `reader.Reader`, as a test checks.

Activations are quantised with a scale for each token, so an answer never depends on the rest of its
batch.
"""

import runpy
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import Any

import numpy as np

from tweetspan.files import weights
from tweetspan.spans.evidence import RULED_OUT

# The format's message classes alone. `import onnx` takes longer than all the rest of a prediction.
_SCHEMA = SimpleNamespace(
    **runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
)
_TYPES = _SCHEMA.TensorProto
FLOAT = _TYPES.FLOAT
_CONTRIB = "com.microsoft"


class Graph:
    """Each method adds nodes and returns the name of their output."""

    def __init__(self, stored_weights: weights.Weights) -> None:
        self._weights = stored_weights
        opsets = [{"domain": "", "version": 18}, {"domain": _CONTRIB, "version": 1}]
        self._model = _SCHEMA.ModelProto(
            ir_version=9, opset_import=opsets, graph={"name": "reader"}
        )
        self._graph = self._model.graph

    def reader(self, config: dict[str, Any]) -> bytes:
        epsilon = config["layer_norm_eps"]
        mask = self.op("Cast", "mask", to=_TYPES.INT32)
        states = self.embeddings(epsilon)
        for index in range(config["num_hidden_layers"]):
            layer = f"encoder.encoder.layer.{index}"
            projections = [
                self.linear(states, f"{layer}.attention.self.{x}")
                for x in ("query", "key", "value")
            ]
            heads = config["num_attention_heads"]
            attended = self.op(
                "MultiHeadAttention", *projections, "", mask, num_heads=heads, domain=_CONTRIB
            )
            states = self.residual(attended, states, f"{layer}.attention.output", epsilon)
            wide = self.gelu(self.linear(states, f"{layer}.intermediate.dense"))
            states = self.residual(wide, states, f"{layer}.output", epsilon)

        tokens, real = np.array([1]), self.op("Unsqueeze", "mask", np.array([2]))
        total = self.op(
            "ReduceSum", self.op("Where", real, states, np.float32(0)), tokens, keepdims=0
        )
        count = self.op("ReduceSum", self.op("Cast", real, to=FLOAT), tokens, keepdims=0)
        peak = self.op(
            "ReduceMax", self.op("Where", real, states, np.float32(RULED_OUT)), tokens, keepdims=0
        )
        pooled = self.op("Concat", self.op("Div", total, count), peak, axis=-1)
        outputs = [self.head(states, "pairs.scores"), self.head(pooled, "sentiment")]

        kinds = {"ids": _TYPES.INT64, "shapes": _TYPES.INT64, "mask": _TYPES.BOOL}
        return self.finish(kinds, outputs)

    def finish(self, inputs: dict[str, int], outputs: list[str]) -> bytes:
        for name, kind in inputs.items():
            shape = {"dim": [{"dim_param": "batch"}, {"dim_param": "token"}]}
            self._graph.input.add(
                name=name, type={"tensor_type": {"elem_type": kind, "shape": shape}}
            )
        for name in outputs:
            self._graph.output.add(name=name, type={"tensor_type": {"elem_type": FLOAT}})
        return bytes(self._model.SerializeToString())

    def op(self, kind: str, *operands: Any, domain: str = "", **attributes: float) -> str:
        """An operand is another node's output, or an array."""
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        output = f"n{len(self._graph.node)}"
        node = self._graph.node.add(op_type=kind, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            typed = (
                {"type": "INT", "i": value}
                if isinstance(value, int)
                else {"type": "FLOAT", "f": value}
            )
            node.attribute.add(name=name, **typed)
        return output

    def constant(self, values: Any) -> str:
        array, name = np.asarray(values), f"c{len(self._graph.initializer)}"
        kind = getattr(_TYPES, array.dtype.name.upper().removesuffix("32"))
        self._graph.initializer.add(
            name=name, dims=array.shape, data_type=kind, raw_data=array.tobytes()
        )
        return name

    def floats(self, name: str) -> Any:
        return weights.as_float(self._weights, name)

    def embeddings(self, epsilon: float) -> str:
        prefix = "encoder.embeddings"
        table = f"{prefix}.word_embeddings.weight"
        words = self.op("Cast", self.op("Gather", self._weights[table], "ids"), to=FLOAT)
        if table + weights.SCALE in self._weights:
            words = self.op(
                "Mul", words, self.op("Gather", self._weights[table + weights.SCALE], "ids")
            )
        words = self.op("Add", words, self.op("Gather", self.floats("shapes.weight"), "shapes"))
        places = (
            self.floats(f"{prefix}.position_embeddings.weight")
            + self.floats(f"{prefix}.token_type_embeddings.weight")[0]
        )
        words = self.op(
            "Add", words, self.op("Slice", places, np.array([0]), self.op("Shape", "ids", start=1))
        )
        return self.op("LayerNormalization", words, *self.norm(prefix), epsilon=epsilon)

    def linear(self, states: str, name: str) -> str:
        matrix, scale = (
            self._weights[f"{name}.weight"],
            self._weights.get(f"{name}.weight{weights.SCALE}"),
        )
        if scale is None:
            product = self.op("MatMul", states, matrix.T)
        else:
            # ONNX Runtime merges these nodes where query, key and value repeat them.
            peak = self.op("ReduceMax", self.op("Abs", states), np.array([-1]))
            step, zero = np.float32(1 / 127), np.uint8(128)
            levels = self.op("QuantizeLinear", self.op("Div", states, peak), step, zero)
            product = self.op(
                "MatMulIntegerToFloat", levels, matrix.T, step, scale[:, 0], zero, domain=_CONTRIB
            )
            product = self.op("Mul", product, peak)
        return self.op("Add", product, self._weights[f"{name}.bias"])

    def gelu(self, states: str) -> str:
        return self.op("Gelu", states, domain=_CONTRIB)

    def residual(self, states: str, skip: str, name: str, epsilon: float) -> str:
        total = self.op("Add", self.linear(states, f"{name}.dense"), skip)
        return self.op("LayerNormalization", total, *self.norm(name), epsilon=epsilon)

    def norm(self, name: str) -> list[Any]:
        return [self._weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias")]

    def head(self, states: str, name: str) -> str:
        return self.linear(self.gelu(self.linear(states, f"{name}.hidden")), f"{name}.out")
