"""The one training loop. It trains any module whose forward pass returns named losses.

The batch order, the learning rate and the random state are all functions of the seed and the step,
so weights and optimiser moments are all that a checkpoint needs to resume exactly.
"""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from torch import nn
from torch.utils.data import DataLoader

from tweetspan.errors import TweetspanError
from tweetspan.recipes import schema
from tweetspan.runtime.batching import buckets
from tweetspan.runtime.devices import has_bf16
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.pieces import Ints
from tweetspan.training import checkpoints, optimising
from tweetspan.training.progress import Step

_WORKERS, _STEPS_FOR_WORKERS = 3, 200


@dataclass(frozen=True, slots=True)
class Examples:
    lengths: Sequence[int]
    batch: Callable[[Ints], Arrays]  # the module's keyword arguments for these examples
    order: list[Ints] | None = None  # an epoch's batches, if they must come in this order


def fit(
    module: nn.Module,
    examples: Examples,
    settings: schema.Fit,
    checkpoint: Path | None,  # None for a fit so short that it can start again
    device: torch.device,
    report: Callable[[Step], None],
) -> float:
    """Train `module` in place, from `checkpoint` if it exists. Returns all the seconds spent."""
    accelerator = _accelerator(device, settings)
    optimizer = optimising.optimizer(module.to(accelerator.device), settings)
    state = checkpoints.State(module, optimizer)
    if checkpoint:
        state.restore(checkpoint)
    trained = accelerator.prepare(module).train()
    pretrained = [
        weight for name, weight in state.weights.items() if optimising.is_pretrained(name)
    ]

    rng = np.random.default_rng(settings.seed)
    plan = [
        rows
        for _ in range(settings.epochs)
        for rows in examples.order or buckets(examples.lengths, settings.batch_size, rng)
    ]
    average_from = len(plan) - math.ceil(settings.average * len(plan))
    rank, ranks = accelerator.process_index, accelerator.num_processes
    steps = [
        _Planned((settings.seed * 1_000_003 + step) * ranks + rank, rows)
        for step, whole in enumerate(plan)
        for rows in [np.resize(whole, max(len(whole), ranks))[rank::ranks]]
    ][state.step :]
    saved, interval = time.monotonic(), settings.checkpoint_seconds
    for step, arrays in enumerate(_batches(examples, steps, device), state.step):
        rate = optimising.set_rates(optimizer, (step + 0.5) / len(plan), settings)
        for weight in pretrained:
            weight.requires_grad_(step >= settings.frozen * len(plan))
        batch = {name: torch.from_numpy(one).to(accelerator.device) for name, one in arrays.items()}
        losses = trained(**batch)
        accelerator.backward(sum(losses.values()))
        if not math.isfinite(nn.utils.clip_grad_norm_(state.weights.values(), 1.0)):
            raise TweetspanError(
                f"The loss stopped being a number at step {step + 1}. Lower the learning rate."
            )
        optimizer.step()
        optimizer.zero_grad()
        state.step = step + 1
        if step >= average_from:
            state.add_to_average(state.step - average_from)
        if state.step == len(plan) or time.monotonic() - saved >= interval:
            state.seconds += time.monotonic() - saved
            began = time.monotonic()
            if checkpoint and accelerator.is_main_process:
                state.save(checkpoint)
            saved = time.monotonic()
            if interval:  # RoBERTa-large writes 4.3 GB, which must stay under 3% of the time
                interval = max(settings.checkpoint_seconds, 40 * (saved - began))
        report(
            Step(state.step, len(plan), rate, {name: loss.item() for name, loss in losses.items()})
        )

    for weight in pretrained:
        weight.requires_grad_(True)
    module.load_state_dict(state.average, strict=False)
    accelerator.unwrap_model(trained, keep_fp32_wrapper=False).eval()
    return state.seconds


class _Planned(NamedTuple):
    seed: int
    rows: Ints


def _batches(
    examples: Examples, steps: Sequence[_Planned], device: torch.device
) -> Iterator[Arrays]:
    """Each step's batch, with torch seeded for that step.

    Building a batch takes longer than a GPU's step, so on Linux forked workers build them ahead.
    """

    def build(step: Any) -> Arrays:
        # `torch.manual_seed` goes through every kind of device, half a step for a tiny model.
        torch.default_generator.manual_seed(step.seed)
        return examples.batch(step.rows)

    if device.type == "cpu":
        yield from map(build, steps)
        return
    ahead = sys.platform == "linux" and len(steps) >= _STEPS_FOR_WORKERS
    workers = min(_WORKERS, (os.cpu_count() or 1) - 1) if ahead else 0
    loader = DataLoader[Any](
        steps,  # type: ignore[arg-type]  # any sequence will do
        batch_size=None,
        collate_fn=build,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
    )
    for step, arrays in zip(steps, loader, strict=True):
        torch.manual_seed(step.seed)
        yield arrays


def uses_bf16(device: torch.device, settings: schema.Fit) -> bool:
    return settings.precision == "auto" and has_bf16(device)


def _accelerator(device: torch.device, settings: schema.Fit) -> Accelerator:
    AcceleratorState._reset_state(True)  # it is global, and would keep an earlier fit's precision
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="bf16" if uses_bf16(device, settings) else "no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
