"""How a run tells whoever started it what is happening."""

from typing import Protocol

from tweetspan.training.loop import Step


class Progress(Protocol):
    def note(self, message: str) -> None: ...

    def step(self, stage: str, step: Step) -> None: ...
