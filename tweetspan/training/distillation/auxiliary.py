"""Pretrained models as further teachers: a sentiment classifier, and a sentence encoder."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tweetspan.models import encoders
from tweetspan.models.layers import masked_mean
from tweetspan.recipes import schema
from tweetspan.runtime import devices
from tweetspan.runtime.batching import in_batches
from tweetspan.runtime.inputs import Arrays
from tweetspan.runtime.parts import Backbone
from tweetspan.spans.pieces import Floats, Pieces
from tweetspan.store import backbones, hashes, home
from tweetspan.training.distillation.cache import answers
from tweetspan.training.progress import Report
from tweetspan.types import SENTIMENTS

_FAMILIAR = 10  # labelled rows that have a word
_STRANGE = 8  # unfamiliar words, from which the classifier has its full weight
_TOKENS = 128  # read of each text
_SIDES = np.array([{"negative": -1, "positive": 1}.get(name, 0) for name in SENTIMENTS])


def identity(settings: schema.Pretrained) -> str:
    return Backbone(backbones.fetch(settings.model, settings.revision)).identity()


def folder(settings: schema.Pretrained) -> Path:
    """Where its answers are stored."""
    kind = type(settings).__name__
    return home.stages() / f"auxiliary-{hashes.of_values(identity(settings), kind, _TOKENS)}"


def adjusted(
    sentiment: Floats, log_odds: Floats, labelled: Sequence[Pieces], texts: Sequence[Pieces]
) -> Floats:
    """The texts' (text, sentiment) probabilities after logit adjustment by the classifier.

    Readers call a text neutral when its words are new to them. So the adjustment grows with the
    words of a text that the labelled rows hardly have.
    """
    rows = Counter(form for pieces in labelled for form in set(pieces.forms))
    strange = np.array([sum(rows[form] < _FAMILIAR for form in text.forms) for text in texts])
    odds = sentiment * np.exp(np.outer(log_odds * np.minimum(strange / _STRANGE, 1), _SIDES))
    return odds / np.maximum(odds.sum(1, keepdims=True), 1e-12)


def log_odds(
    settings: schema.Auxiliary, texts: Sequence[str], device: str, report: Report
) -> Floats:
    """Each text's, of being positive and not negative, times the classifier's weight."""
    negative, positive = backbones.sides(backbones.fetch(settings.model, settings.revision))
    logits = _outputs(settings, texts, lambda out, _: out.logits, device, report).astype(float)
    return settings.weight * (logits[:, positive] - logits[:, negative])


def embeddings(
    settings: schema.Pretrained, passages: Sequence[Pieces], device: str, report: Report
) -> Floats:
    """(passage, dimension): mean-pooled and of unit length, for the words that a reader sees."""

    def pool(out: Any, mask: Tensor) -> Tensor:
        return torch.nn.functional.normalize(masked_mean(out.last_hidden_state.float(), mask))

    return _outputs(settings, [" ".join(one.forms) for one in passages], pool, device, report)


def _outputs(
    settings: schema.Pretrained,
    texts: Sequence[str],
    take: Callable[[Any, Tensor], Tensor],
    device_name: str,
    report: Report,
) -> Floats:
    device = devices.choose(device_name)

    @cache
    def loaded() -> tuple[Any, Any]:
        dtype = torch.bfloat16 if devices.has_bf16(device) else torch.float32
        source = backbones.fetch(settings.model, settings.revision)
        model, tokenizer = encoders.whole(source, dtype, isinstance(settings, schema.Auxiliary))
        return model.to(device), tokenizer

    @torch.inference_mode()
    def read(some: list[str]) -> list[Floats]:
        model, tokenizer = loaded()
        batch = tokenizer(
            some, padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt"
        ).to(device)
        return list(take(model(**batch), batch["attention_mask"]).half().cpu().numpy())

    def ask(chunk: slice) -> Arrays:
        lengths, budget = list(map(len, texts[chunk])), 4000 if device.type == "cpu" else 100_000
        return {"outputs": np.array(in_batches(texts[chunk], lengths, budget, read))}

    return np.concatenate(
        [one["outputs"] for _, one in answers(folder(settings), texts, ask, report)]
    )
