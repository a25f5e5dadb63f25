"""Export torch modules as int8 ONNX graphs. A graph depends on its weights' shapes alone.

The encoder's layers are transformers' own. They run on a batch's texts packed end to end, as
(1, token, width), so that only attention sees any padding.
"""

import logging
import warnings
from typing import Any

import onnx_ir as ir
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from tweetspan.models import encoders
from tweetspan.models.reader import Reader, embed
from tweetspan.recipes import schema
from tweetspan.runtime import onnx_int8
from tweetspan.runtime.batching import present
from tweetspan.runtime.onnx_session import Graph, packing
from tweetspan.spans.outputs import RULED_OUT
from tweetspan.store.weights import Weights

_OPSET = 23  # the first with Attention
_ADAPTERS = ".down", ".up"


def reader(settings: schema.Reader, config: dict[str, Any], stored: Weights) -> Graph:
    """The encoder and every head. Outputs have the names that the heads give them."""
    module = Reader(_encoder(config), settings)
    inputs = _example_packing()
    tokens, pieces = inputs["mask"].long(), torch.ones(len(inputs["mask"]), 5, dtype=torch.long)
    inputs |= {"ids": tokens, "shapes": tokens.clone(), "first": pieces, "last": pieces.clone()}
    return _export(_PackedReader(module), inputs, stored)


def adapted_layer(config: dict[str, Any], stored: Weights) -> Graph:
    """Any one layer. Each linear layer's `down` and `up` are inputs, and can be of any rank."""
    layer = _encoder(config | {"num_hidden_layers": 1, "vocab_size": 8}).encoder.layer[0]
    for name, module in list(layer.named_modules()):
        if isinstance(module, nn.Linear):
            layer.set_submodule(name, _AdaptedLinear(module, f"{name}.inliers" in stored))
    inputs = _example_packing()
    inputs["states"] = torch.zeros(1, len(inputs["real"]), config["hidden_size"])
    return _export(_PackedLayer(layer), inputs, stored)


class _PackedReader(nn.Module):
    def __init__(self, module: Reader) -> None:
        super().__init__()
        self.module = module

    def forward(
        self,
        mask: Tensor,
        real: Tensor,
        slots: Tensor,
        ids: Tensor,
        shapes: Tensor,
        first: Tensor,
        last: Tensor,
    ) -> dict[str, Tensor]:
        encoder = self.module.encoder
        states = encoder.embeddings(inputs_embeds=embed(encoder, self.module.shapes, ids, shapes))
        states, layout = _packed(states, real), _layout(mask, real, slots)
        for layer in encoder.encoder.layer:
            states = layer(states, layout)
        return self.module.outputs([_padded(states, slots)], mask=mask, first=first, last=last)


class _PackedLayer(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(
        self, mask: Tensor, real: Tensor, slots: Tensor, states: Tensor
    ) -> dict[str, Tensor]:
        return {"output": self.module(states, _layout(mask, real, slots))}


class _AdaptedLinear(nn.Module):
    """A linear layer plus a low-rank term. `inliers` is 0 for the channels left to that term."""

    def __init__(self, base: nn.Linear, has_outliers: bool) -> None:
        super().__init__()
        self.weight, self.bias = base.weight, base.bias
        self.inliers = nn.Parameter(torch.ones(base.in_features)) if has_outliers else None
        self.down = nn.Parameter(torch.zeros(base.in_features, 2).half())
        self.up = nn.Parameter(torch.zeros(2, base.out_features).half())

    def forward(self, states: Tensor) -> Tensor:
        kept = states if self.inliers is None else states * self.inliers
        product = nn.functional.linear(kept, self.weight, self.bias).squeeze(0)
        return product.addmm(states.squeeze(0) @ self.down.float(), self.up.float())[None]


def _packed(states: Tensor, real: Tensor) -> Tensor:
    return nn.functional.embedding(real, states.flatten(0, 1))[None]


def _padded(states: Tensor, slots: Tensor) -> Tensor:
    return nn.functional.embedding(slots, states.squeeze(0))


def _layout(mask: Tensor, real: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """What a layer hands to `_attention` in place of a mask."""
    bias = torch.where(mask, 0.0, RULED_OUT)[:, None, None]
    return bias.expand(-1, -1, mask.shape[1], -1), real, slots


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, layout: Any, **_: Any
) -> tuple[Tensor, None]:
    (bias, real, slots), heads = layout, query.shape[1]
    query, key, value = (_padded(x.transpose(1, 2).flatten(2), slots) for x in (query, key, value))
    mixed = torch.onnx.ops.attention(query, key, value, bias, q_num_heads=heads, kv_num_heads=heads)
    return _packed(mixed[0], real), None


def _encoder(config: dict[str, Any]) -> Any:
    AttentionInterface.register("packed", _attention)
    with torch.random.fork_rng([]):
        encoder = encoders.blank(config)
    encoder.pooler = None
    encoder.set_attn_implementation("packed")
    return encoder


def _example_packing() -> dict[str, Tensor]:
    arrays = packing(present([range(7), range(4), range(2)]))
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def _export(wrapper: nn.Module, inputs: dict[str, Tensor], stored: Weights) -> Graph:
    """Raises KeyError if the stored arrays are not the module's."""
    parameters = dict(wrapper.get_submodule("module").named_parameters())
    for name, parameter in parameters.items():
        if not name.endswith(_ADAPTERS) and stored[name].shape != parameter.shape:
            raise KeyError(name)
    model = _traced(wrapper.eval(), inputs)
    graph = model.graph
    # Weights become inputs first, or the optimiser would fold their values into the graph.
    for name in parameters:
        if (weight := graph.initializers.pop(f"module.{name}", None)) is not None:
            weight.name, weight.const_value = name, None
            graph.inputs.append(weight)
    onnxscript.optimizer.optimize_ir(model)
    onnx_int8.quantise(model, stored)
    for value in graph.inputs:
        if str(value.name).endswith(_ADAPTERS):
            value.shape = ir.Shape([None, None])
    for node in graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
        for value in node.outputs:
            value.metadata_props.clear()
            if not value.is_graph_output():
                value.shape = value.type = None
    graph.metadata_props.clear()
    weights = [name for name in graph.initializers if name in stored]
    return Graph(ir.to_proto(model).SerializeToString(), weights)


def _traced(wrapper: nn.Module, inputs: dict[str, Tensor]) -> ir.Model:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists absent torchvision operators
    dynamic = torch.export.Dim.DYNAMIC
    sizes = [
        {1: dynamic} if name == "states" else dict.fromkeys(range(example.ndim), dynamic)
        for name, example in inputs.items()
    ]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            wrapper,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(wrapper(**inputs)),
            dynamic_shapes=sizes,
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        )
    assert program
    return program.model
