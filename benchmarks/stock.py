"""The usual ways to do this task: question-answering RoBERTas, straight from transformers."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

BACKBONE = "deepset/roberta-base-squad2"
MEMBERS = {
    "reader": (BACKBONE, 12),
    "reranker": (BACKBONE, 4),
    "small": ("sentence-transformers/all-MiniLM-L6-v2", 6),
}
BATCH = 32
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_INPUTS = ["input_ids", "attention_mask"]
Network = Callable[[dict[str, Any]], Any]  # to start and end logits
Predict = Callable[[list[str], list[str]], object]


def load(member: str = "reader", dtype: torch.dtype = torch.float32) -> Any:
    name, layers = MEMBERS[member]
    return AutoModelForQuestionAnswering.from_pretrained(
        name, dtype=dtype, num_hidden_layers=layers
    )


def tokenizer(member: str = "reader") -> Any:
    return AutoTokenizer.from_pretrained(MEMBERS[member][0])


def predict(
    tokenize: Any, run: Network, texts: Sequence[str], sentiments: Sequence[str]
) -> list[str]:
    spans = []
    for at in range(0, len(texts), BATCH):
        some = list(texts[at : at + BATCH])
        batch = tokenize(
            list(sentiments[at : at + BATCH]),
            some,
            padding=True,
            return_offsets_mapping=True,
            return_tensors="np",
        )
        starts, ends = run({name: batch[name] for name in _INPUTS})
        for text, offsets, start, end in zip(
            some, batch["offset_mapping"], starts, ends, strict=True
        ):
            spans.append(text[offsets[start.argmax()][0] : offsets[end.argmax()][1]])
    return spans


def in_torch(member: str, dtype: torch.dtype = torch.float32) -> Network:
    model = load(member, dtype).to(DEVICE)

    @torch.inference_mode()
    def run(batch: dict[str, Any]) -> Any:
        inputs = {name: torch.from_numpy(values).to(DEVICE) for name, values in batch.items()}
        return torch.stack(model(**inputs).to_tuple()).float().cpu().numpy()

    return run


def export(folder: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    sample = torch.full((2, 9), 9), (torch.arange(9) < torch.tensor([[9], [5]])).long()
    axes = dict.fromkeys(_INPUTS, {0: "batch", 1: "token"})  # noqa: RUF024
    for member in MEMBERS:
        exact = folder / "fp32.onnx"
        torch.onnx.export(
            load(member), sample, exact, input_names=_INPUTS, dynamic_axes=axes, dynamo=False
        )
        quantize_dynamic(exact, folder / f"{member}.onnx", weight_type=QuantType.QInt8)


def in_int8(member: str, folder: Path) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()  # an idle session's threads must not slow the next
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return partial(onnxruntime.InferenceSession(folder / f"{member}.onnx", options).run, None)


def plain() -> Predict:
    return partial(predict, tokenizer(), in_torch("reader"))


def tuned(folder: Path, member: str = "reader") -> Predict:
    """The exported model in int8 on ONNX Runtime, on tweets sorted by length."""
    return by_length(partial(predict, tokenizer(member), in_int8(member, folder)))


def by_length(unsorted: Predict) -> Predict:
    def run(texts: list[str], sentiments: list[str]) -> object:
        ordered = sorted(zip(texts, sentiments, strict=True), key=lambda row: len(row[0]))
        return unsorted(*zip(*ordered, strict=True))

    return run


def separate(network: Callable[[str], Network], reranking: bool = True) -> Predict:
    """The ensemble's shape: two readers and a MiniLM, then two four-layer rerankers on five spans.

    Its extra heads and stackers are left out, which favours this side.
    """
    first, second, small = map(network, ("reader", "reader", "small"))
    rerankers = [network("reranker") for _ in range(2) if reranking]
    words, pieces = tokenizer(), tokenizer("small")

    def run(texts: list[str], sentiments: list[str]) -> None:
        predict(pieces, small, texts, sentiments)
        spans = predict(words, lambda batch: np.add(first(batch), second(batch)), texts, sentiments)
        if not reranking:
            return
        pairs = [
            (f"{s} {t}", span[:30])
            for s, t, span in zip(sentiments, texts, spans, strict=True)
            for _ in range(5)
        ]
        for at in range(0, len(pairs), BATCH):
            batch = words(pairs[at : at + BATCH], padding=True, return_tensors="np")
            for reranker in rerankers:
                reranker({name: batch[name] for name in _INPUTS})

    return by_length(run)


if __name__ == "__main__":
    print(plain()([sys.argv[1]], ["negative"]))
