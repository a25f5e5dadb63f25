"""Run a small BERT reader, with all its heads, in int8 on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.runtime import inputs, onnx_cache
from tweetspan.runtime.batching import in_batches, thread_pool
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.onnx_session import Graph, packing
from tweetspan.spans.outputs import ReaderOutput
from tweetspan.spans.tokens import Aligner
from tweetspan.store import stored, weights

_TOKENS = 640  # a batch whose activations stay in the CPU's cache
_HEAD_SETTINGS = {"heads", "head_width", "pair_rank", "inner_width", "beam"}


class SmallReader:
    """A stored reader as the exporter and ONNX Runtime take it."""

    def __init__(self, folder: Path) -> None:
        part = stored.Part.read(folder / stored.PART)
        assert part.reader and part.encoder
        self.folder, self.settings, self.config = folder, part.reader, part.encoder
        self.arrays = weights.quantised(weights.load(folder / stored.WEIGHTS))
        if self.config["hidden_act"] == "quick_gelu":
            self.arrays = _for_silu(self.arrays)
            self.config = self.config | {"hidden_act": "silu"}
        heads = self.settings.model_dump(include=_HEAD_SETTINGS)
        self.graph_name = onnx_cache.file_name(self.config, self.arrays, heads)

    def export(self) -> Graph:
        from tweetspan.runtime import onnx_export

        try:
            return onnx_export.reader(self.settings, self.config, self.arrays)
        except KeyError:
            raise TweetspanError(
                f"The weights in {self.folder} do not match its settings."
            ) from None


def _for_silu(arrays: weights.Weights) -> weights.Weights:
    """A quick GELU is silu(1.702 x) / 1.702, and SiLU's kernel is three times as fast. So the
    factor moves into the layers on either side."""
    factor, changed = np.float32(1.702), dict(arrays)
    for bias in [name for name in arrays if name.endswith("intermediate.dense.bias")]:
        layer = bias.removesuffix("intermediate.dense.bias")
        up, down = f"{layer}intermediate.dense.weight", f"{layer}output.dense.weight"
        for name, by in (bias, factor), (up, factor), (down, 1 / factor):
            floats = name + weights.SCALE if name + weights.SCALE in arrays else name
            if floats in arrays:  # or else exporting reports the mismatch
                changed[floats] = arrays[floats] * by
    return changed


class OnnxReader:
    """It keeps to one core. Whole batches side by side keep the cores busier than threads within
    small matmuls do."""

    def __init__(self, folder: Path) -> None:
        reader = SmallReader(folder)
        self._settings = reader.settings
        self._aligner = Aligner(stored.tokenizer(folder))
        self._pool = thread_pool()
        graph = onnx_cache.find(reader.graph_name, reader.export, folder)
        self._session = graph.session(reader.arrays)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, questions: Sequence[Question]) -> list[ReaderOutput]:
        items = [
            inputs.reader_input(self._aligner, self._settings, *question) for question in questions
        ]
        lengths = [len(item.tokens.ids) for item in items]
        return in_batches(items, lengths, _TOKENS, self._batch, self._pool)

    def _batch(self, items: list[inputs.ReaderInput]) -> list[ReaderOutput]:
        arrays = inputs.reader_arrays(items, self._settings)
        arrays |= packing(arrays["mask"])
        found = self._session.run(None, {name: arrays[name] for name in self._inputs})
        outputs = dict(zip(self._outputs, found, strict=True))
        return [ReaderOutput.unpad(outputs, row, item.pieces) for row, item in enumerate(items)]
