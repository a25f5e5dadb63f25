"""Write an ONNX graph node by node, and open it in ONNX Runtime."""

import runpy
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime

# The format's message classes alone. `import onnx` takes longer than all the rest of a prediction.
_SCHEMA = SimpleNamespace(
    **runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
)
_TYPES = _SCHEMA.TensorProto
_CONTRIB = "com.microsoft"
_CONTRIBUTED = {"MatMulIntegerToFloat", "BiasGelu", "QuickGelu"}
_LARGE = 4096  # numbers


class Graph:
    """Each method adds nodes and returns the name of their output."""

    def __init__(self) -> None:
        opsets = [{"domain": "", "version": 23}, {"domain": _CONTRIB, "version": 1}]
        self._model = _SCHEMA.ModelProto(ir_version=11, opset_import=opsets, graph={"name": "main"})
        self._graph = self._model.graph
        self._large: dict[str, onnxruntime.OrtValue] = {}

    def input(self, name: str, kind: type, *shape: str | int) -> str:
        sizes = [{"dim_param" if isinstance(size, str) else "dim_value": size} for size in shape]
        tensor = {"elem_type": _type(kind), "shape": {"dim": sizes}}
        self._graph.input.add(name=name, type={"tensor_type": tensor})
        return name

    def op(self, kind: str, *operands: Any, **attributes: float) -> str:
        """An operand is another node's output, or what numpy makes an array of."""
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        output, domain = f"n{len(self._graph.node)}", _CONTRIB * (kind in _CONTRIBUTED)
        node = self._graph.node.add(op_type=kind, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            if isinstance(value, int):
                node.attribute.add(name=name, type="INT", i=value)
            else:
                node.attribute.add(name=name, type="FLOAT", f=value)
        return output

    def cast(self, values: str, kind: type) -> str:
        return self.op("Cast", values, to=_type(kind))

    def constant(self, values: Any) -> str:
        array, name = np.asarray(values, order="C"), f"c{len(self._graph.initializer)}"
        kind = _type(array.dtype.type)
        tensor = self._graph.initializer.add(name=name, dims=array.shape, data_type=kind)
        if array.size < _LARGE:
            tensor.raw_data = array.tobytes()
        else:  # handed over beside the graph, which would make three more copies on the way
            tensor.data_location = _TYPES.EXTERNAL
            tensor.external_data.add(key="location", value=name)
            self._large[name] = onnxruntime.OrtValue.ortvalue_from_numpy(array)
        return name

    def session(self, outputs: Sequence[str], threads: int = 1) -> onnxruntime.InferenceSession:
        for name in outputs:
            self._graph.output.add(name=name, type={"tensor_type": {"elem_type": _TYPES.FLOAT}})
        _set_up()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False  # it plans for each shape, and few shapes come twice
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch runs next
        if self._large:
            options.add_external_initializers(list(self._large), list(self._large.values()))
            options.add_session_config_entry("session.x64quantprecision", str(_bytes_overflow()))
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is the slower one
        )


@cache
def _set_up() -> None:
    """All sessions draw their working memory from one arena."""
    onnxruntime.disable_telemetry_events()
    arena, usual = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, usual)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


def _type(kind: type) -> int:
    return int(getattr(_TYPES, np.dtype(kind).name.upper().replace("FLOAT32", "FLOAT")))


@cache
def _bytes_overflow() -> int:
    """On an x86 CPU without VNNI they do. The safe kernel runs at under half the speed."""
    graph = Graph()
    product = graph.op(
        "MatMulInteger", np.full((4, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    )
    [result] = graph.session([graph.cast(product, np.float32)]).run(None, {})
    return int((result != 64 * 255 * 127).any())
