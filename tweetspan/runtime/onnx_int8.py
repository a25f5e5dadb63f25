"""Int8 quantisation, as a pass over an exported graph whose weights are still inputs.

Activations are quantised by static scales, or else by one for each token, so an answer never
depends on the rest of its batch. ONNX Runtime's own dynamic quantisation has one scale a batch.
What the pass does to weights, such as transposing them, is folded as a session opens.
"""

from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common

from tweetspan.store.weights import INPUT_SCALE, SCALE, Weights

_CONTRIB = "com.microsoft"
_GELU_MINIMUM, _SILU_MINIMUM = -0.17, -0.279
_ACTIVATION_ZERO = 24  # the zero point after either, so that most of a byte's range lies above it


def quantise(model: ir.Model, stored: Weights) -> None:
    """Make the graph read the stored arrays. It refers to them by name, and holds none."""
    graph, rewrite = model.graph, _Rewrite(model.graph, stored)
    for weight in [value for value in graph.inputs if value.name in stored]:
        rewrite.weight(weight)
        graph.inputs.remove(weight)
    graph.opset_imports[_CONTRIB] = 1
    graph.sort()
    common.RemoveUnusedNodesPass()(model)
    common.CommonSubexpressionEliminationPass()(model)  # query, key and value share their input
    common.NameFixPass()(model)


class _Rewrite:
    def __init__(self, graph: ir.Graph, stored: Weights) -> None:
        self.graph, self.stored = graph, stored
        self.input_scales: dict[ir.Value, str] = {}  # layers with one input have equal scales

    def weight(self, weight: ir.Value) -> None:
        name = str(weight.name)
        if name + SCALE not in self.stored:
            weight.replace_all_uses_with(self.array(name))
            return
        for user in weight.consumers():
            if user.op_type == "Gather":  # an embedding table: dequantise only the rows read
                rows, scales = (
                    self.op("Gather", self.array(n), user.inputs[1]) for n in (name, name + SCALE)
                )
                _replace(user, self.dequantised(rows, scales))
            elif user.op_type == "Transpose":
                for matmul in filter(_is_per_token, user.outputs[0].consumers()):
                    self.linear(matmul, name)
        # Whatever else reads it stays in floats, such as a layer that has one row a text.
        floats = self.dequantised(self.array(name), self.array(name + SCALE))
        if name + INPUT_SCALE in self.stored:
            floats = self.op("Div", floats, self.array(name + INPUT_SCALE))
        weight.replace_all_uses_with(floats)

    def linear(self, matmul: ir.Node, name: str) -> None:
        states, bias = matmul.inputs[0], name.removesuffix("weight") + "bias"
        assert states
        matrix = self.op("Transpose", self.array(name))
        scales = self.op("Reshape", self.array(name + SCALE), [-1])

        def product(values: ir.Value, zero: int, added: ir.Value | None = None) -> ir.Value:
            operands = values, matrix, np.float32(1), scales, np.uint8(zero), None, added
            return self.op("MatMulIntegerToFloat", *operands, domain=_CONTRIB)

        if name + INPUT_SCALE in self.stored:
            # Static scales avoid a per-token maximum and let the matmul fuse its bias.
            shared = self.input_scales.setdefault(states, name + INPUT_SCALE)
            scaled = self.op("Mul", states, self.op("Reciprocal", self.array(shared)))
            values = self.op("QuantizeLinear", scaled, np.float32(1), np.uint8(128))
            [add] = matmul.outputs[0].consumers()
            _replace(add, product(values, 128, self.array(bias)))
        else:
            values, token_scales, zero = self.per_token(states)
            _replace(matmul, self.op("Mul", product(values, zero), token_scales))

    def per_token(self, states: ir.Value) -> tuple[ir.Value, ir.Value, int]:
        """The quantised values, their (..., 1) scales, and the zero point."""
        if minimum := _activation_minimum(states):
            sizes, zero, least = states, _ACTIVATION_ZERO, -minimum / _ACTIVATION_ZERO
        else:
            sizes, zero, least = self.op("Abs", states), 128, 1e-9
        scales = self.op("Div", self.op("ReduceMax", sizes, [-1]), np.float32(255 - zero))
        scales = self.op("Clip", scales, np.float32(least))
        rows, flat = self.op("Flatten", states, axis=-1), self.op("Reshape", scales, [-1])
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        values = self.op("QuantizeLinear", rows, flat, zeros, axis=0)
        return self.op("Reshape", values, self.op("Shape", states)), scales, zero

    def dequantised(self, values: ir.Value, scales: ir.Value) -> ir.Value:
        return self.op("Mul", self.op("Cast", values, to=int(ir.DataType.FLOAT)), scales)

    def array(self, name: str) -> ir.Value:
        """An external initializer, which `onnx_session` supplies."""
        if name not in self.graph.initializers:
            kind, shape = ir.DataType.from_numpy(self.stored[name].dtype), self.stored[name].shape
            tensor = ir.ExternalTensor("weights", 0, None, kind, shape=ir.Shape(shape), name=name)
            self.graph.register_initializer(ir.Value(name=name, const_value=tensor))
        return self.graph.initializers[name]

    def op(self, kind: str, *operands: Any, domain: str = "", **attributes: Any) -> ir.Value:
        """An operand is a value of the graph, None, or what NumPy makes an array of."""
        inputs = [
            x
            if x is None or isinstance(x, ir.Value)
            else self.op("Constant", value=ir.tensor(np.asarray(x)))
            for x in operands
        ]
        return ir.node(kind, inputs, attributes, domain=domain, graph=self.graph).outputs[0]


def _replace(node: ir.Node, value: ir.Value) -> None:
    ir.convenience.replace_all_uses_with(node.outputs[0], value, replace_graph_outputs=True)


def _is_per_token(node: ir.Node) -> bool:
    states = node.inputs[0]
    return node.op_type == "MatMul" and bool(states and states.shape and states.shape.rank() > 2)


def _activation_minimum(states: ir.Value) -> float | None:
    """The least that these can be, if they come out of a GELU or a SiLU."""
    node = states.producer()
    if node and node.op_type == "Gelu":
        return _GELU_MINIMUM
    if node and node.op_type == "Mul" and "Sigmoid" in [n.op_type for n in node.predecessors()]:
        return _SILU_MINIMUM
    return None
