"""Texts through the sentiment classifier, in padded batches."""

from collections.abc import Sequence

import numpy as np
import torch

from tweetspan.lm import tokens
from tweetspan.lm.awd import Classifier
from tweetspan.runtime.batching import in_batches, pad, present
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.pieces import Floats, Ints

_LONGEST = 400  # tokens of a text that are read


def encode(texts: Sequence[str], known: list[str]) -> list[Ints]:
    return tokens.numericalise((tokens.words(text)[:_LONGEST] for text in texts), known)


@torch.no_grad()
def classify(model: Classifier, ids: Sequence[Ints]) -> Floats:
    """(text, sentiment) probabilities."""
    device = next(model.parameters()).device

    def run(some: list[Ints]) -> list[Floats]:
        arrays = {name: torch.from_numpy(v).to(device) for name, v in padded(some).items()}
        return list(model.logits(**arrays).softmax(-1).cpu().numpy())

    return np.array(in_batches(ids, list(map(len, ids)), 4096, run))


def padded(ids: Sequence[Ints]) -> Arrays:
    return {"x": np.where(present(ids), pad(ids), tokens.PAD), "mask": present(ids)}
