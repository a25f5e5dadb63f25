"""Run any stored part with PyTorch, on a CPU or a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer

from tweetspan.models.reader import Reader
from tweetspan.models.reranker import Reranker
from tweetspan.models.stackers import Stacker
from tweetspan.runtime import devices, inputs, parts
from tweetspan.runtime.batching import in_batches
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.protocols import Read, Rerank, Stack
from tweetspan.spans.outputs import ReaderOutput
from tweetspan.spans.pieces import Floats
from tweetspan.spans.tokens import Aligner, Tokens


@dataclass(frozen=True)
class _Runner:
    device: torch.device
    bf16: bool

    @property
    def tokens(self) -> int:
        return 512 if self.device.type == "cpu" else 16384

    def __call__(self, function: Callable[..., Any], arrays: inputs.Arrays) -> Any:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.bfloat16, self.bf16):
            return function(
                **{name: torch.from_numpy(v).to(self.device) for name, v in arrays.items()}
            )


def reader(folder: Path, device_name: str) -> Read:
    module, tokenizer, device = _load(folder, device_name)
    assert isinstance(module, Reader) and tokenizer
    return serve(module, Aligner(tokenizer, module.settings.split_punctuation), device)


def stacker(folder: Path, device_name: str) -> Stack:
    module, _, device = _load(folder, device_name)
    assert isinstance(module, Stacker)
    return _stack(module, _runner(module, device))


def reranker(folder: Path, device_name: str) -> Rerank:
    module, tokenizer, device = _load(folder, device_name)
    assert isinstance(module, Reranker) and tokenizer
    return _rerank(module, Aligner(tokenizer), _runner(module, device))


def _load(folder: Path, device_name: str) -> tuple[torch.nn.Module, Tokenizer | None, torch.device]:
    device = devices.choose(device_name)
    return *parts.load(folder, device, devices.has_bf16(device), device.type == "cpu"), device


def _runner(module: torch.nn.Module, device: torch.device) -> _Runner:
    # On a CPU, casting fp32 weights for every call would cost more than bf16 saves.
    held_in_bf16 = any(weight.dtype == torch.bfloat16 for weight in module.parameters())
    return _Runner(device, held_in_bf16 or (device.type != "cpu" and devices.has_bf16(device)))


def serve(reader: Reader, aligner: Aligner, device: torch.device) -> Read:
    run = _runner(reader, device)

    def batch(items: list[inputs.ReaderInput]) -> list[ReaderOutput]:
        outputs = run(reader.read, inputs.reader_arrays(items, reader.settings))
        arrays = {name: values.float().cpu().numpy() for name, values in outputs.items()}
        return [ReaderOutput.unpad(arrays, row, item.pieces) for row, item in enumerate(items)]

    def read(questions: Sequence[Question]) -> list[ReaderOutput]:
        items = [inputs.reader_input(aligner, reader.settings, *question) for question in questions]
        return in_batches(items, [item.size for item in items], run.tokens, batch)

    return read


def _stack(stacker: Stacker, run: _Runner) -> Stack:
    def batch(items: list[inputs.StackerInput]) -> list[Floats]:
        found = run(stacker.logits, inputs.stacker_arrays(items)).softmax(-1).cpu().numpy()
        return [row[:, : len(item.text)] for row, item in zip(found, items, strict=True)]

    return lambda items: in_batches(
        items, [len(item.text) for item in items], 2 * run.tokens, batch
    )


def _rerank(reranker: Reranker, aligner: Aligner, run: _Runner) -> Rerank:
    def batch(tokens: list[Tokens]) -> list[float]:
        return list(run(reranker.score, inputs.token_arrays(tokens)).tolist())

    def rerank(items: Sequence[inputs.RerankerInput]) -> list[float]:
        tokens = [inputs.marked_tokens(aligner, item) for item in items]
        return in_batches(tokens, [len(item.ids) for item in tokens], run.tokens, batch)

    return rerank
