"""The usual way to do this task: a question-answering RoBERTa, straight from transformers."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

BACKBONE = "deepset/roberta-base-squad2"
BATCH = 32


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
        starts, ends = run({name: batch[name] for name in ("input_ids", "attention_mask")})
        for text, offsets, start, end in zip(
            some, batch["offset_mapping"], starts, ends, strict=True
        ):
            spans.append(text[offsets[start.argmax()][0] : offsets[end.argmax()][1]])
    return spans


def plain() -> Callable[[list[str], list[str]], list[str]]:
    model, tokenizer = load()

    @torch.inference_mode()
    def run(batch: dict[str, Any]) -> Any:
        return model(
            **{name: torch.from_numpy(values) for name, values in batch.items()}
        ).to_tuple()

    return partial(predict, tokenizer, run)


if __name__ == "__main__":
    print(plain()([sys.argv[1]], ["negative"]))
