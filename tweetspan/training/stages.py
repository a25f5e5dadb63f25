"""A stage trains one part. Its folder is named by a hash of all that went into it, so a finished
stage is never repeated, by this run or any other, and an interrupted one carries on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from filelock import FileLock
from torch import nn

from tweetspan.recipes import schema
from tweetspan.runtime import parts
from tweetspan.runtime.parts import Backbone
from tweetspan.store import hashes, home, stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.training.loop import Examples, fit
from tweetspan.training.progress import Report

# Raise a kind's number with any change to code that alters what it learns.
CODE_VERSIONS = {"reader": 2, "stacker": 2, "reranker": 1}


@dataclass(frozen=True, slots=True)
class Stage:
    folder: Path

    @classmethod
    def of(cls, kind: str, settings: schema.Section, *inputs: object) -> "Stage":
        unimportant: Any = {"fit": {"checkpoint_seconds"}}
        recipe = settings.model_dump(mode="json", exclude=unimportant)
        return cls(
            home.stages() / f"{kind}-{hashes.of_values(CODE_VERSIONS[kind], recipe, *inputs)}"
        )

    @property
    def part(self) -> Path:
        return self.folder / "part"

    @property
    def done(self) -> bool:
        return self.part.exists()

    def seen(self) -> Hashes:
        return stored.seen(self.folder)

    @contextmanager
    def turn(self, device: torch.device) -> Iterator[None]:
        """Runs that need the same stage take turns. Under `accelerate launch`, ranks keep step."""
        ranks = PartialState(cpu=device.type == "cpu")
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / f"lock-{ranks.process_index}")
        with lock:
            ranks.wait_for_everyone()
            yield
            ranks.wait_for_everyone()

    def train(
        self,
        module: nn.Module,
        rows: Examples,
        settings: schema.Fit,
        part: stored.Part,
        backbone: Backbone | None,
        seen: Sequence[Hashes],
        device: torch.device,
        report: Report,
        measure: Callable[[], weights.Weights] = dict,
    ) -> None:
        checkpoint = self.folder / "checkpoint.safetensors"
        seconds = fit(module, rows, settings, checkpoint, device, report)
        if PartialState().is_main_process:
            texts = np.unique(np.concatenate([*seen, *([backbone.seen()] if backbone else [])]))
            weights.save(self.folder / stored.SEEN, {"texts": texts})
            part = part.model_copy(
                update={"seconds": round(seconds, 1), "examples": len(rows.lengths)}
            )
            with replacing(self.part) as scratch:
                parts.save(scratch, module, part, backbone, measure())
            checkpoint.unlink()
