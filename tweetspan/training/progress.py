"""How long work tells whoever started it what is happening."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Step:
    done: int
    total: int
    learning_rate: float | None = None  # for a step of training
    losses: dict[str, float] = field(default_factory=dict)
    jaccard: float | None = None  # now and then, on some held-out positive and negative rows
    epoch: dict[str, float] | None = None  # a language model's results, as an epoch ends

    @property
    def ends_a_tenth(self) -> bool:
        return self.done * 10 // self.total > (self.done - 1) * 10 // self.total


type Report = Callable[[Step], None]


class Progress(Protocol):
    def note(self, message: str) -> None: ...

    def plan(self, costs: Mapping[str, float]) -> None:
        """Stages to come, with their relative costs. A cost of 0 marks one as already finished."""

    def step(self, stage: str, step: Step) -> None: ...
