"""A BERT or RoBERTa encoder as an int8 ONNX graph. It mirrors the torch module, as tests check.

Activations are quantised by stored steps, or else by one for each token, so an answer never depends
on the rest of its batch. States are (token, width), with a batch's texts end to end: only attention
sees padding.
"""

from typing import Any, NamedTuple

import numpy as np

from tweetspan.runtime.onnx_graph import Graph
from tweetspan.spans.outputs import RULED_OUT
from tweetspan.store import weights

WORDS = "encoder.embeddings.word_embeddings.weight"
LAYER = "encoder.encoder.layer."
_GELU_LEAST, _SILU_LEAST = -0.17, -0.279
_GELU_ZERO = 24  # so nearly all of a byte's levels can lie above zero
# A quick GELU is a SiLU of this times its input, over the same. That kernel is three times as fast.
_QUICK = np.float32(1.702)


class Levels(NamedTuple):
    """States beside their quantised form."""

    states: str
    levels: str
    step: str | None  # (token, 1), unless the steps are stored
    zero: int


class Bert(Graph):
    def __init__(self, stored: weights.Weights, config: dict[str, Any]) -> None:
        super().__init__()
        self.weights, self.config = dict(stored), config
        self.mask = self.input("mask", np.bool_, "text", "place")
        flat = self.op("Reshape", self.mask, [-1])
        self._real = self.op("Reshape", self.op("NonZero", flat), [-1])
        counts = self.op("Sub", self.op("CumSum", self.cast(flat, np.int64), 0), 1)
        self._padded = self.op("Reshape", counts, self.op("Shape", self.mask))
        self._longest = self.op("Shape", self.mask, start=1)
        blind = self.op("Where", self.mask, np.float32(0), np.float32(RULED_OUT))
        square = self.op("Concat", self._longest, self._longest, axis=0)
        self._blind = self.op("Expand", self.op("Unsqueeze", blind, [1, 2]), square)
        self._zeros = {
            zero: self.op("Expand", np.uint8(zero), self.op("Shape", self._real))
            for zero in (128, _GELU_ZERO)
        }

    def packed(self, padded: str, *width: int) -> str:
        return self.op("Gather", self.op("Reshape", padded, [-1, *width]), self._real)

    def padded(self, states: str) -> str:
        """Each text's last state stands in for its padding."""
        return self.op("Gather", states, self._padded)

    def embedded(self, words: str) -> str:
        config, prefix = self.config, "encoder.embeddings"
        unused = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
        places = self.floats(f"{prefix}.position_embeddings.weight")[unused:]
        places = places + self.floats(f"{prefix}.token_type_embeddings.weight")[0]
        places = self.op("Gather", places, self.op("Mod", self._real, self._longest))
        return self._norm(self.op("Add", words, places), prefix)

    def layer(self, states: str, index: int) -> str:
        name = f"{LAYER}{index}"
        given = self.normed(states, f"{name}.attention.self.query")
        views = (
            self.linear(given, f"{name}.attention.self.query"),
            self.product(given, f"{name}.attention.self.key"),  # the softmax cancels its bias
            self.linear(given, f"{name}.attention.self.value"),
        )
        heads = dict.fromkeys(("q_num_heads", "kv_num_heads"), self.config["num_attention_heads"])
        heard = self.op("Attention", *map(self.padded, views), self._blind, **heads)
        heard = self.packed(heard, self.config["hidden_size"])
        given = self.quantise(heard, f"{name}.attention.output.dense")
        mixed = self._residual(given, states, f"{name}.attention.output")
        given = self.normed(mixed, f"{name}.intermediate.dense")
        if self.config["hidden_act"] == "quick_gelu":
            wide = self._quickly_activated(given, name)
        else:
            wide = self.activated(given, f"{name}.intermediate.dense")
        return self._residual(wide, mixed, f"{name}.output")

    def floats(self, name: str) -> Any:
        return weights.as_float(self.weights, name)

    def quantise(self, states: str, name: str) -> Levels:
        """For the linear layer of this name."""
        if (steps := self.weights.get(f"{name}.weight{weights.INPUT_SCALE}")) is not None:
            scaled = self.op("Mul", states, 1 / steps)
            levels = self.op("QuantizeLinear", scaled, np.float32(1), np.uint8(128))
            return Levels(states, levels, None, 128)
        peak = self.op("ReduceMax", self.op("Abs", states), [-1])
        return self._levels(states, peak, 1e-9, 128)

    def normed(self, states: str, name: str) -> Levels:
        """Quantise what comes out of a layer norm."""
        return self.quantise(states, name)

    def activated(self, given: Levels, name: str) -> Levels:
        """A linear layer and a GELU."""
        states = self.op("BiasGelu", self.product(given, name), self.weights[f"{name}.bias"])
        return self._lopsided(states, _GELU_LEAST)

    def _quickly_activated(self, given: Levels, layer: str) -> Levels:
        up, down = f"{layer}.intermediate.dense", f"{layer}.output.dense"
        for name, factor in (
            (up + ".weight", _QUICK),
            (up + ".bias", _QUICK),
            (down + ".weight", 1 / _QUICK),
        ):
            key = name + weights.SCALE * (name + weights.SCALE in self.weights)
            self.weights[key] = self.weights[key] * factor
        states = self.op("QuickGelu", self.linear(given, up), alpha=1.0)
        return self._lopsided(states, _SILU_LEAST)

    def _lopsided(self, states: str, least: float) -> Levels:
        peak = self.op("ReduceMax", states, [-1])
        return self._levels(states, peak, -least / _GELU_ZERO, _GELU_ZERO)

    def linear(self, given: Levels, name: str) -> str:
        bias = self.weights[f"{name}.bias"]
        if given.step:
            return self.op("Add", self.product(given, name), bias)
        return self._integers(given, name, bias)

    def product(self, given: Levels, name: str) -> str:
        if f"{name}.weight{weights.SCALE}" not in self.weights:
            return self.op("MatMul", given.states, self.weights[f"{name}.weight"].T)
        product = self._integers(given, name)
        return self.op("Mul", product, given.step) if given.step else product

    def _integers(self, given: Levels, name: str, bias: Any = "") -> str:
        matrix, scale = (self.weights[f"{name}.weight{part}"] for part in ("", weights.SCALE))
        operands = given.levels, matrix.T, np.float32(1), scale[:, 0], np.uint8(given.zero)
        return self.op("MatMulIntegerToFloat", *operands, "", bias)

    def _levels(self, states: str, peak: str, least: float, zero: int) -> Levels:
        step = self.op("Clip", self.op("Div", peak, np.float32(255 - zero)), np.float32(least))
        flat = self.op("Squeeze", step, [1])
        levels = self.op("QuantizeLinear", states, flat, self._zeros[zero], axis=0)
        return Levels(states, levels, step, zero)

    def _residual(self, given: Levels, skip: str, name: str) -> str:
        return self._norm(self.op("Add", self.linear(given, f"{name}.dense"), skip), name)

    def _norm(self, states: str, name: str) -> str:
        gain, bias = (self.weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", states, gain, bias, epsilon=epsilon)
