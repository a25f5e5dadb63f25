"""Run a small BERT reader on ONNX Runtime, straight from its stored int8 weights.

The graph mirrors `reader.Reader`, and a test holds the two together. Activations are quantised with
a scale for each token, so an answer never depends on the rest of its batch.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from tweetspan.errors import TweetspanError
from tweetspan.files import stored, weights
from tweetspan.models import inputs
from tweetspan.models.backends import Question
from tweetspan.models.batching import in_batches
from tweetspan.recipes import schema
from tweetspan.spans.evidence import RULED_OUT, Reading
from tweetspan.spans.tokens import Aligner
from tweetspan.types import SENTIMENTS

_TOKENS = 512  # a batch whose activations stay in the CPU's cache
_CONTRIB = "com.microsoft"


def supports(settings: schema.Reader, config: dict[str, Any]) -> bool:
    plain = not (settings.sentiment_input or settings.lora_rank) and settings.split_punctuation
    heads = settings.layers == (-1,) and settings.head_width and settings.sentiment_weight
    return bool(plain and heads) and (config["model_type"], config.get("hidden_act")) == (
        "bert",
        "gelu",
    )


class OnnxReader:
    def __init__(self, folder: Path, settings: schema.Reader, config: dict[str, Any]) -> None:
        self._settings = settings
        self._aligner = Aligner(stored.tokenizer(folder))
        self._weights = weights.load(folder / stored.WEIGHTS)
        options = onnxruntime.SessionOptions()
        threads = os.environ.get("OMP_NUM_THREADS", "")  # as torch obeys it
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        options.add_session_config_entry(
            "session.x64quantprecision", "1"
        )  # int8 overflows without VNNI
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between calls
        try:
            graph = _Graph(self._weights).reader(config)
        except KeyError:
            raise TweetspanError(f"The weights in {folder} do not match its settings.") from None
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, questions: Sequence[Question]) -> list[Reading]:
        items = [
            inputs.reader_input(self._aligner, self._settings, *question) for question in questions
        ]
        return in_batches(items, [len(item.tokens.ids) for item in items], _TOKENS, self._batch)

    def _batch(self, items: list[inputs.ReaderInput]) -> list[Reading]:
        arrays = inputs.token_arrays([item.tokens for item in items])
        scores, sentiment = self._session.run(None, arrays)
        start, end = scores.reshape(*scores.shape[:2], 2, len(SENTIMENTS), -1).transpose(
            2, 0, 3, 1, 4
        )
        pairs = start[..., :1] + end[..., :1].mT + start[..., 1:] @ end[..., 1:].mT
        return [
            Reading(pairs[row].take(item.tokens.first, 1).take(item.tokens.last, 2), sentiment[row])
            for row, item in enumerate(items)
        ]


class _Graph:
    """Each method adds nodes and returns the name of their output."""

    def __init__(self, stored_weights: weights.Weights) -> None:
        self._weights = stored_weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def reader(self, config: dict[str, Any]) -> bytes:
        epsilon = config["layer_norm_eps"]
        mask = self.op("Cast", "mask", to=TensorProto.INT32)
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
        count = self.op(
            "ReduceSum", self.op("Cast", real, to=TensorProto.FLOAT), tokens, keepdims=0
        )
        peak = self.op(
            "ReduceMax", self.op("Where", real, states, np.float32(RULED_OUT)), tokens, keepdims=0
        )
        pooled = self.op("Concat", self.op("Div", total, count), peak, axis=-1)
        outputs = [self.head(states, "pairs.scores"), self.head(pooled, "sentiment")]

        kinds = {"ids": TensorProto.INT64, "shapes": TensorProto.INT64, "mask": TensorProto.BOOL}
        graph = helper.make_graph(
            self._nodes,
            "reader",
            [
                helper.make_tensor_value_info(name, kind, ["batch", "token"])
                for name, kind in kinds.items()
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return bytes(
            helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()
        )

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """An operand is another node's output, or an array."""
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        self._nodes.append(
            helper.make_node(kind, names, [output := f"n{len(self._nodes)}"], **attributes)
        )
        return output

    def constant(self, values: Any) -> str:
        self._constants.append(
            numpy_helper.from_array(np.asarray(values), name := f"c{len(self._constants)}")
        )
        return name

    def floats(self, name: str) -> Any:
        return weights.as_float(self._weights, name)

    def embeddings(self, epsilon: float) -> str:
        prefix = "encoder.embeddings"
        table = f"{prefix}.word_embeddings.weight"
        words = self.op(
            "Cast", self.op("Gather", self._weights[table], "ids"), to=TensorProto.FLOAT
        )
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
        dense = self.linear(states, f"{name}.dense")
        return self.op(
            "SkipLayerNormalization",
            dense,
            skip,
            *self.norm(name),
            epsilon=epsilon,
            domain=_CONTRIB,
        )

    def norm(self, name: str) -> list[Any]:
        return [self._weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias")]

    def head(self, states: str, name: str) -> str:
        return self.linear(self.gelu(self.linear(states, f"{name}.hidden")), f"{name}.out")
