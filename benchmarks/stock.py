"""The usual ways to do this task: question-answering RoBERTas, straight from transformers."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

BACKBONE = "deepset/roberta-base-squad2"
SMALL = "sentence-transformers/all-MiniLM-L6-v2"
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
    """The ensemble's shape: two readers and a MiniLM, then two four-layer rerankers on five spans.

    Its extra heads and stackers are left out, which favours this side.
    """

    def member(kind: Any, name: str = BACKBONE, **settings: int) -> Any:
        return kind.from_pretrained(name, dtype=dtype, **settings).to(DEVICE)

    readers = [member(AutoModelForQuestionAnswering) for _ in range(2)]
    small = [member(AutoModelForQuestionAnswering, SMALL)]
    rerankers = [member(AutoModel, num_hidden_layers=4) for _ in range(2)]
    tokenizer, pieces = map(AutoTokenizer.from_pretrained, (BACKBONE, SMALL))

    @torch.inference_mode()
    def run(texts: list[str], sentiments: list[str]) -> None:
        predict(pieces, partial(_mean_logits, small), texts, sentiments)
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
