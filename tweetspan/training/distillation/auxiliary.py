"""A second opinion on sentiment, from a classifier that learnt from other kinds of text.

Teachers call a text neutral when its words are new to them. So the critic leans each unlabelled
text its way, and the harder the more of the text's words the labelled rows hardly have.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from tweetspan.models import encoders
from tweetspan.recipes import schema
from tweetspan.runtime import devices
from tweetspan.runtime.batching import in_batches
from tweetspan.runtime.inputs import Arrays
from tweetspan.runtime.parts import Backbone
from tweetspan.spans.pieces import Floats, Pieces
from tweetspan.store import backbones, hashes, home
from tweetspan.training.distillation.teachers import stored_answers
from tweetspan.training.progress import Step
from tweetspan.types import SENTIMENTS

_FAMILIAR = 10  # labelled rows that have a word
_STRANGE = 8  # unfamiliar words, from which the critic has its full weight
_TOKENS = 128  # read of each text
_CHARACTERS = 4000  # in a batch
_SIDES = np.array([{"negative": -1, "positive": 1}.get(name, 0) for name in SENTIMENTS])


def identity(settings: schema.Critic) -> str:
    return Backbone(backbones.fetch(settings.model, settings.revision)).identity()


def answers_folder(settings: schema.Critic) -> Path:
    return home.stages() / f"critic-{hashes.of_values(identity(settings), _TOKENS)}"


def sway(
    sentiment: Floats, leans: Floats, labelled: Sequence[Pieces], texts: Sequence[Pieces]
) -> Floats:
    """The texts' (text, sentiment) probabilities, once each is leant on."""
    rows = Counter(form for pieces in labelled for form in set(pieces.forms))
    strange = np.array([sum(rows[form] < _FAMILIAR for form in text.forms) for text in texts])
    odds = sentiment * np.exp(np.outer(leans * np.minimum(strange / _STRANGE, 1), _SIDES))
    return odds / odds.sum(1, keepdims=True)


def leans(
    settings: schema.Critic, texts: Sequence[str], device: str, report: Callable[[Step], None]
) -> Floats:
    """Each text's log odds of being positive and not negative, times the critic's weight."""
    critic = cache(lambda: _load(settings, devices.choose(device)))

    def ask(chunk: slice) -> Arrays:
        lengths = [len(text) for text in texts[chunk]]
        return {"lean": np.array(in_batches(texts[chunk], lengths, _CHARACTERS, critic()))}

    found = np.zeros(len(texts))
    for chunk, answers in stored_answers(answers_folder(settings), texts, ask, report):
        found[chunk] = answers["lean"]
    return settings.weight * found


def _load(settings: schema.Critic, device: torch.device) -> Callable[[list[str]], list[float]]:
    folder = backbones.fetch(settings.model, settings.revision)
    dtype = torch.bfloat16 if devices.has_bf16(device) else torch.float32
    model, tokenizer = encoders.classifier(folder, dtype)
    negative, positive = backbones.sides(folder)
    model.to(device)

    @torch.inference_mode()
    def read(texts: list[str]) -> list[float]:
        batch = tokenizer(
            texts, padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt"
        )
        logits = model(**batch.to(device)).logits.float()
        return list((logits[:, positive] - logits[:, negative]).tolist())

    return read
