"""One part of a model, on one text, as a function from embeddings to a log probability."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tweetspan.models.reader import Reader, embed
from tweetspan.models.stackers import Stacker
from tweetspan.runtime import devices, inputs, parts
from tweetspan.spans.opinions import TAGS
from tweetspan.spans.outputs import RULED_OUT
from tweetspan.spans.pieces import Ints, Pieces
from tweetspan.spans.tokens import Aligner
from tweetspan.types import SENTIMENTS, Sentiment


@dataclass(frozen=True, slots=True)
class Function:
    """Its units are a reader's tokens or a stacker's characters."""

    call: Callable[[Tensor], Tensor]  # (batch, unit, width) to (batch,)
    embedded: Tensor  # (1, unit, width)
    owners: Ints  # each unit's piece plus one; 0 for a space, and -1 for what is not the text
    labels: list[str]

    @property
    def blank(self) -> Tensor:
        """The text's embeddings at zero. Positions, special tokens and the prompt stay."""
        return self.embedded * self.tensor(self.owners < 0)[None, :, None]

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.embedded.device)


@lru_cache(maxsize=6)
def load(folder: Path, weights: str, device: str) -> tuple[Reader | Stacker, Aligner | None]:
    """In fp32, for gradients that add up. `weights` tells a run from an earlier one of its name."""
    module, tokenizer = parts.load(folder, devices.choose(device), bf16=False)
    if isinstance(module, Stacker):
        return module, None
    assert isinstance(module, Reader) and tokenizer
    return module, Aligner(tokenizer, module.settings.split_punctuation)


def of_reader(
    reader: Reader,
    aligner: Aligner,
    pieces: Pieces,
    sentiment: Sentiment,
    target: str,
    span: tuple[int, int],
) -> Function:
    """`span` is a first and a last piece."""
    told = None if target in ("sentiment", "opinion") else sentiment
    item = inputs.reader_input(aligner, reader.settings, pieces, told)
    arrays, feeling = (
        _tensors(inputs.reader_arrays([item], reader.settings), reader),
        SENTIMENTS.index(sentiment),
    )

    def call(embedded: Tensor) -> Tensor:
        outputs = reader.read(**_repeated(arrays, embedded), embedded=embedded)
        if target == "sentiment":
            return outputs["sentiment"].log_softmax(-1)[:, feeling]
        if target == "opinion":
            own = [at for at, tag in enumerate(TAGS) if tag.endswith(sentiment)]
            return outputs["opinion_tags"][:, span[0] : span[1] + 1, own].sum(-1).mean(-1).log()
        pairs = outputs["pairs"][:, feeling]
        pairs = pairs + torch.full_like(pairs[0], RULED_OUT).tril(-1)
        chosen = {"start": pairs[:, span[0]], "end": pairs[:, :, span[1]]}
        part = chosen.get(target, pairs[:, span[0], span[1], None])
        return part.logsumexp(-1) - pairs.flatten(1).logsumexp(-1)

    tokens = item.tokens
    starts = np.maximum.accumulate(tokens.first)  # a mark inside a run has no token of its own
    owners = (
        np.searchsorted(
            starts, starts[np.searchsorted(starts, range(len(tokens.ids)), "right") - 1]
        )
        + 1
    )
    owners[: starts[0]] = owners[-1] = -1
    labels = [aligner.tokenizer.decode([token], False).strip() for token in tokens.ids]
    embedded = embed(reader.encoder, reader.shapes, arrays["ids"], arrays["shapes"])
    return Function(call, embedded, owners, labels)


def of_stacker(
    stacker: Stacker, item: inputs.StackerInput, pieces: Pieces, target: str, span: tuple[int, int]
) -> Function:
    """`span` is a first and a last character. The readers' probabilities are held as they are."""
    arrays = _tensors(inputs.stacker_arrays([item]), stacker)

    def call(embedded: Tensor) -> Tensor:
        logits = stacker.logits(**_repeated(arrays, embedded), embedded=embedded).log_softmax(-1)
        start, end = logits[:, 0, span[0]], logits[:, 1, span[1]]
        return {"start": start, "end": end}.get(target, start + end)

    return Function(
        call, stacker.characters(arrays["characters"]), pieces.owners(), list(item.text)
    )


def _tensors(arrays: inputs.Arrays, module: torch.nn.Module) -> dict[str, Tensor]:
    device = next(module.parameters()).device
    return {name: torch.from_numpy(values).to(device) for name, values in arrays.items()}


def _repeated(arrays: dict[str, Tensor], like: Tensor) -> dict[str, Tensor]:
    return {name: value.expand(len(like), *value.shape[1:]) for name, value in arrays.items()}
