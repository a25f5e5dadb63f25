"""The one training loop. It trains any module whose forward pass returns named losses.

The batch order, the learning rate and the random state are all functions of the seed and the step,
so weights and optimiser moments are all that a checkpoint needs to resume exactly.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from torch import nn

from tweetspan.errors import TweetspanError
from tweetspan.recipes import schema
from tweetspan.runtime.batching import buckets
from tweetspan.runtime.devices import has_bf16
from tweetspan.runtime.inputs import Arrays
from tweetspan.spans.pieces import Ints
from tweetspan.training import checkpoints, optimising
from tweetspan.training.progress import Step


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
    # `torch.manual_seed` goes through every kind of device, which costs a tiny model half a step.
    reseed = torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed
    saved, interval = time.monotonic(), settings.checkpoint_seconds
    for step in range(state.step, len(plan)):
        reseed((settings.seed * 1_000_003 + step) * ranks + rank)
        rate = optimising.set_rates(optimizer, (step + 0.5) / len(plan), settings)
        for weight in pretrained:
            weight.requires_grad_(step >= settings.frozen * len(plan))
        rows = np.resize(plan[step], max(len(plan[step]), ranks))[rank::ranks]
        batch = {
            k: torch.from_numpy(v).to(accelerator.device) for k, v in examples.batch(rows).items()
        }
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


def uses_bf16(device: torch.device, settings: schema.Fit) -> bool:
    return settings.precision == "auto" and has_bf16(device)


def _accelerator(device: torch.device, settings: schema.Fit) -> Accelerator:
    AcceleratorState._reset_state(True)  # it is global, and would keep an earlier fit's precision
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="bf16" if uses_bf16(device, settings) else "no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
