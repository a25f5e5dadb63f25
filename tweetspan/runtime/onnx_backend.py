"""Run a small BERT reader on ONNX Runtime, straight from its stored int8 weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tweetspan.errors import TweetspanError
from tweetspan.runtime import inputs
from tweetspan.runtime.batching import in_batches, thread_pool
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.onnx_bert import WORDS, Bert
from tweetspan.spans.outputs import ReaderOutput
from tweetspan.spans.tokens import Aligner
from tweetspan.store import stored, weights
from tweetspan.types import SENTIMENTS

_TOKENS = 640  # a batch whose activations stay in the CPU's cache


def _open(arrays: weights.Weights, config: dict[str, Any]) -> onnxruntime.InferenceSession:
    """`reader.Reader` up to each token's span scores and the sentiment's logits."""
    graph = Bert(arrays, config)
    op = graph.op
    ids, shapes = (
        graph.packed(graph.input(n, np.int64, "text", "place")) for n in ("ids", "shapes")
    )
    words = graph.cast(op("Gather", arrays[WORDS], ids), np.float32)
    if WORDS + weights.SCALE in arrays:
        words = op("Mul", words, op("Gather", arrays[WORDS + weights.SCALE], ids))
    states = graph.embedded(op("Add", words, op("Gather", graph.floats("shapes.weight"), shapes)))
    for index in range(config["num_hidden_layers"]):
        states = graph.layer(states, index)

    padded, real = graph.padded(states), op("Unsqueeze", graph.cast(graph.mask, np.float32), [2])
    total, count = (op("ReduceSum", x, [1], keepdims=0) for x in (op("Mul", padded, real), real))
    pooled = op(
        "Concat", op("Div", total, count), op("ReduceMax", padded, [1], keepdims=0), axis=-1
    )
    for name in "sentiment.hidden", "sentiment.out":  # a row a text: too few to quantise
        pooled = op("Gelu", pooled) if name == "sentiment.out" else pooled
        pooled = op("Gemm", pooled, graph.floats(f"{name}.weight").T, arrays[f"{name}.bias"])
    name = "pairs.scores.hidden"
    hidden = graph.activated(graph.quantise(states, name), name)
    return graph.session([graph.padded(graph.linear(hidden, "pairs.scores.out")), pooled])


class OnnxReader:
    """It keeps to one core. Whole batches side by side keep the cores busier than threads within
    small products do."""

    def __init__(self, folder: Path) -> None:
        part = stored.Part.read(folder / stored.PART)
        settings, config = part.reader, part.encoder
        assert settings and config
        self._settings = settings
        self._aligner = Aligner(stored.tokenizer(folder))
        self._pool = thread_pool()
        try:
            self._session = _open(weights.quantised(weights.load(folder / stored.WEIGHTS)), config)
        except KeyError:
            raise TweetspanError(f"The weights in {folder} do not match its settings.") from None

    def __call__(self, questions: Sequence[Question]) -> list[ReaderOutput]:
        items = [
            inputs.reader_input(self._aligner, self._settings, *question) for question in questions
        ]
        lengths = [len(item.tokens.ids) for item in items]
        return in_batches(items, lengths, _TOKENS, self._batch, self._pool)

    def _batch(self, items: list[inputs.ReaderInput]) -> list[ReaderOutput]:
        arrays = inputs.token_arrays([item.tokens for item in items])
        scores, sentiment = self._session.run(None, arrays)
        start, end = scores.reshape(*scores.shape[:2], 2, len(SENTIMENTS), -1).transpose(
            2, 0, 3, 1, 4
        )
        pairs = start[..., :1] + end[..., :1].mT + start[..., 1:] @ end[..., 1:].mT
        return [
            ReaderOutput(
                {
                    "pairs": pairs[row].take(item.tokens.first, 1).take(item.tokens.last, 2),
                    "sentiment": sentiment[row],
                }
            )
            for row, item in enumerate(items)
        ]
