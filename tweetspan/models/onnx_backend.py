"""Run a small BERT reader on ONNX Runtime, straight from its stored int8 weights."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tweetspan.errors import TweetspanError
from tweetspan.files import stored, weights
from tweetspan.models import inputs
from tweetspan.models.backends import Question
from tweetspan.models.batching import in_batches
from tweetspan.models.onnx_graph import FLOAT, Graph
from tweetspan.recipes import schema
from tweetspan.spans.evidence import Reading
from tweetspan.spans.tokens import Aligner
from tweetspan.types import SENTIMENTS

_TOKENS = 512  # a batch whose activations stay in the CPU's cache


def supports(settings: schema.Reader, config: dict[str, Any]) -> bool:
    plain = not (settings.sentiment_input or settings.lora_rank) and settings.split_punctuation
    heads = settings.layers == (-1,) and settings.head_width and settings.sentiment_weight
    return bool(plain and heads) and (config["model_type"], config.get("hidden_act")) == (
        "bert",
        "gelu",
    )


def _bytes_overflow() -> bool:
    """On an x86 CPU without VNNI they do. The safe kernel runs at under half the speed."""
    graph = Graph({})
    product = graph.op(
        "MatMulInteger", np.full((4, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    )
    probe = graph.finish({}, [graph.op("Cast", product, to=FLOAT)])
    [result] = onnxruntime.InferenceSession(probe, providers=["CPUExecutionProvider"]).run(None, {})
    return bool((result != 64 * 255 * 127).any())


class OnnxReader:
    def __init__(self, folder: Path, settings: schema.Reader, config: dict[str, Any]) -> None:
        self._settings = settings
        self._aligner = Aligner(stored.tokenizer(folder))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Whole batches side by side keep the cores busier than threads within small products do.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it plans for each shape, and few shapes come twice
        threads = os.environ.get("OMP_NUM_THREADS", "")  # as torch obeys it
        self._pool = ThreadPoolExecutor(
            int(threads) or 1 if threads.isdecimal() else os.cpu_count()
        )
        options.add_session_config_entry("session.x64quantprecision", str(int(_bytes_overflow())))
        try:
            graph = Graph(weights.load(folder / stored.WEIGHTS)).reader(config)
        except KeyError:
            raise TweetspanError(f"The weights in {folder} do not match its settings.") from None
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is the slower one
        )

    def __call__(self, questions: Sequence[Question]) -> list[Reading]:
        items = [
            inputs.reader_input(self._aligner, self._settings, *question) for question in questions
        ]
        lengths = [len(item.tokens.ids) for item in items]
        return in_batches(items, lengths, _TOKENS, self._batch, self._pool)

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
