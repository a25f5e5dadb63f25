"""Open an exported graph in ONNX Runtime, without torch or onnx, both slow to import."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tweetspan.runtime.inputs import Arrays
from tweetspan.store.weights import Weights

_CPU = ["CPUExecutionProvider"]
# A serialised model of one node: int32[4, 16] c = MatMulInteger(uint8[4, 64] a, int8[64, 16] b)
_INTEGER_MATMUL = bytes.fromhex(
    "08073a5e0a1a0a01610a0162120163220d4d61744d756c496e74656765723a001201675a130a0161120e0a0c"
    "080212080a0208040a0208405a130a0162120e0a0c080312080a0208400a02081062130a0163120e0a0c0806"
    "12080a0208040a02081042040a00100d"
)


@dataclass(frozen=True)
class Graph:
    model: bytes
    weights: list[str]  # the stored arrays that it reads

    def session(self, stored: Weights, threads: int = 1) -> onnxruntime.InferenceSession:
        _share_one_arena()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # it plans for each shape, and few shapes come twice
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch runs next
        if _int8_overflows():
            options.add_session_config_entry("session.x64quantprecision", "1")
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(stored[name]) for name in self.weights]
        options.add_external_initializers(self.weights, values)
        slower = ["SkipLayerNormFusion"]  # than the two kernels that it fuses
        return onnxruntime.InferenceSession(self.model, options, _CPU, disabled_optimizers=slower)


def packing(mask: NDArray[np.bool_]) -> Arrays:
    """Indexes between a padded batch and its texts packed end to end.

    real   (token,): each packed token's place in the flattened batch
    slots  (text, place): each place's packed token. A text's last one stands in for its padding.
    """
    return {
        "mask": mask,
        "real": np.flatnonzero(mask),
        "slots": mask.cumsum().reshape(mask.shape) - 1,
    }


@cache
def _share_one_arena() -> None:
    onnxruntime.disable_telemetry_events()
    arena, usual = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, usual)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


@cache
def _int8_overflows() -> bool:
    """On an x86 CPU without VNNI the quick kernel does. The safe one has under half its speed."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    largest = {"a": np.full((4, 64), 255, np.uint8), "b": np.full((64, 16), 127, np.int8)}
    [product] = onnxruntime.InferenceSession(_INTEGER_MATMUL, options, _CPU).run(None, largest)
    return bool((product != 64 * 255 * 127).any())
