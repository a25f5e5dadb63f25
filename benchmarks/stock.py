"""The usual ways to do this task: question-answering RoBERTas, straight from transformers."""

import copy
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

BACKBONE = "deepset/roberta-base-squad2"
BATCH = 32
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_INPUTS = ["input_ids", "attention_mask"]
Predict = Callable[[list[str], list[str]], object]


def load() -> tuple[Any, Any]:
    return AutoModelForQuestionAnswering.from_pretrained(BACKBONE), AutoTokenizer.from_pretrained(
        BACKBONE
    )


def predict(
    tokenizer: Any, run: Callable[..., Any], texts: Sequence[str], sentiments: Sequence[str]
) -> list[str]:
    spans = []
    for at in range(0, len(texts), BATCH):
        some = list(texts[at : at + BATCH])
        batch = tokenizer(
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


@torch.inference_mode()
def _mean_logits(models: Sequence[Any], batch: dict[str, Any]) -> Any:
    inputs = {name: torch.from_numpy(values).to(DEVICE) for name, values in batch.items()}
    return sum(torch.stack(model(**inputs).to_tuple()) for model in models).float().cpu().numpy()


def plain() -> Predict:
    model, tokenizer = load()
    return partial(predict, tokenizer, partial(_mean_logits, [model.to(DEVICE)]))


def separate(dtype: torch.dtype) -> Predict:
    """The ensemble's shape: five readers, and two four-layer rerankers on five candidates each.

    Its stackers are left out, which favours this side.
    """
    model, tokenizer = load()
    model = model.to(DEVICE, dtype)
    readers = [copy.deepcopy(model) for _ in range(5)]
    model = AutoModel.from_pretrained(BACKBONE, num_hidden_layers=4).to(DEVICE, dtype)
    rerankers = [copy.deepcopy(model) for _ in range(2)]

    @torch.inference_mode()
    def run(texts: list[str], sentiments: list[str]) -> None:
        spans = predict(tokenizer, partial(_mean_logits, readers), texts, sentiments)
        pairs = [
            (f"{s} {t}", span[:30])
            for s, t, span in zip(sentiments, texts, spans, strict=True)
            for _ in range(5)
        ]
        for at in range(0, len(pairs), BATCH):
            batch = tokenizer(pairs[at : at + BATCH], padding=True, return_tensors="pt").to(DEVICE)
            for reranker in rerankers:
                reranker(**batch).last_hidden_state[:, 0].cpu()

    return run


def export(folder: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model, tokenizer = load()
    sample = tokenizer(["negative"] * 2, ["what a day", "hi"], padding=True, return_tensors="pt")
    axes = dict.fromkeys(_INPUTS, {0: "batch", 1: "token"})  # noqa: RUF024
    inputs = tuple(sample[name] for name in _INPUTS)
    torch.onnx.export(
        model, inputs, folder / "fp32.onnx", input_names=_INPUTS, dynamic_axes=axes, dynamo=False
    )
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)


def tuned(folder: Path) -> Predict:
    """The exported model in int8 on ONNX Runtime, on tweets sorted by length."""
    import onnxruntime

    session, tokenizer = (
        onnxruntime.InferenceSession(folder / "int8.onnx"),
        AutoTokenizer.from_pretrained(BACKBONE),
    )

    def run(texts: list[str], sentiments: list[str]) -> list[str]:
        ordered = sorted(zip(texts, sentiments, strict=True), key=lambda row: len(row[0]))
        return predict(tokenizer, partial(session.run, None), *zip(*ordered, strict=True))

    return run


if __name__ == "__main__":
    print(plain()([sys.argv[1]], ["negative"]))
