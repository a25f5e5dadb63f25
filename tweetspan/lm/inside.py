"""Look inside a trained language model: its gates, its gradients and what it would say next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tweetspan.lm import by_hand, records, tokens, weights
from tweetspan.lm.ladder import LanguageModel
from tweetspan.spans.pieces import Floats

MOST = 60  # tokens of a typed text that are read: its last
_OPENINGS = ("I can't wait to", "eight thousand twenty one . eight thousand twenty two . eight")


@dataclass(frozen=True, slots=True)
class Subject:
    model: LanguageModel
    card: records.Card

    @classmethod
    def load(cls, folder: Path) -> "Subject":
        return cls(*weights.language_model(folder))

    def read(self, text: str) -> tuple[list[str], list[str]]:
        """The tokens that the model gets, never none, and the words that it does not know."""
        known, found = set(self.card.vocabulary), tokens.words(text)
        if "xxunk" in known:
            seen = [token if token in known else "xxunk" for token in found]
        else:  # Human Numbers has no tags, so other words can only be skipped
            seen = [token for token in found if token in known] or ["."]
        unknown = [token for token in found if token not in known and token not in tokens.TAGS]
        return seen[-MOST:], list(dict.fromkeys(unknown))

    def opening(self) -> str:
        """A beginning in words that it knows: a usual one, or else its commonest word."""
        for usual in _OPENINGS:
            if not self.read(usual)[1]:
                return usual
        known = (word for word in self.card.vocabulary if word not in tokens.TAGS)
        return next((word for word in known if word.isalpha()), "")

    def embeddings(self, seen: Sequence[str]) -> Tensor:
        return self._module(nn.Embedding)[0](self._ids(seen))[0]

    @torch.no_grad()
    def gates(self, seen: Sequence[str]) -> list[dict[str, Floats]]:
        """For each LSTM layer, (unit, token) values, from the cell that is written by hand."""
        inputs, layers = self.embeddings(seen), []
        for lstm in self._module(nn.LSTM):
            for w_x, w_h, b_x, b_h in lstm.all_weights:
                steps = [dict.fromkeys(("hidden", "cell"), torch.zeros(lstm.hidden_size))]
                for x in inputs:
                    last = steps[-1]
                    steps.append(
                        by_hand.lstm_cell(x, last["hidden"], last["cell"], w_x, w_h, b_x + b_h)
                    )
                inputs = torch.stack([step["hidden"] for step in steps[1:]])
                layers.append(
                    {n: torch.stack([s[n] for s in steps[1:]], 1).numpy() for n in steps[1]}
                )
        return layers

    def gradients(self, seen: Sequence[str]) -> Floats:
        """The last step's gradient at each token, nearest first, relative to the nearest."""
        embedded = self.embeddings(seen).detach().requires_grad_()
        steps, _ = self.model.get_submodule("rnn")(embedded[None])
        [gradient] = torch.autograd.grad(steps[0, -1].square().sum(), embedded)
        sizes = gradient.double().norm(dim=1).flip(0)
        return (sizes / sizes[0]).numpy()

    @torch.no_grad()
    def next_token(self, seen: Sequence[str], temperature: float) -> Floats:
        """Probabilities over the vocabulary. xxunk and xxpad, which are no words, get none."""
        if self.card.experiment and self.card.experiment.model <= 2:  # they read exactly three
            seen = [*["." if "." in self.card.vocabulary else "xxbos"] * 3, *seen][-3:]
        self.model.state = None
        logits = self.model(self._ids(seen)).flatten(0, -2)[-1]
        if self.card.vocabulary[0] == "xxunk":
            logits[[tokens.UNKNOWN, tokens.PAD]] = -torch.inf
        return (logits.double() / temperature).softmax(0).numpy()

    def generate(self, seen: Sequence[str], count: int, temperature: float, seed: int) -> list[str]:
        rng, words, said = np.random.default_rng(seed), self.card.vocabulary, [*seen]
        for _ in range(count):
            said.append(words[rng.choice(len(words), p=self.next_token(said[-MOST:], temperature))])
        return said[len(seen) :]

    def _ids(self, seen: Sequence[str]) -> Tensor:
        return torch.from_numpy(tokens.numericalise([seen], self.card.vocabulary)[0])[None]

    def _module(self, kind: type) -> list[Any]:
        return [module for module in self.model.modules() if isinstance(module, kind)]
