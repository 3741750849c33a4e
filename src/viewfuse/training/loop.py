"""The training loop that the papers' methods run on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from viewfuse import distributed
from viewfuse.errors import InputError, TrainingError
from viewfuse.training.checkpoint import Checkpoints
from viewfuse.training.devices import has_bfloat16, seeded, threads_for
from viewfuse.training.optimizer import Adam

Record = dict[str, Any]
"""One epoch of the history: ``phase``, ``epoch`` (from 1, across phases), ``loss`` and the named terms."""


@dataclass(frozen=True, kw_only=True)
class Phase:
    """One stretch of training, as a method describes it.

    An epoch shuffles the samples and takes as many full batches as they fill, or one batch of them all.

    Attributes
    ----------
    trained : sequence of Module
        The parts of the network that ``forward`` uses and that learn in this phase.
    draw : callable
        From a batch's row numbers to its tensors, which have the samples on axis 0.
    forward : callable
        From those tensors to output tensors, samples on axis 0 again. With several processes each sees
        only its share of the rows. Every use of a parameter belongs here, not in ``loss``.
    loss : callable
        From the outputs of the whole batch, in float32, to named terms. Their sum is minimised.
    mixed_precision : bool
        Run ``forward`` in bfloat16 where the hardware has it.
    """

    name: str
    epochs: int
    trained: Sequence[nn.Module]
    draw: Callable[[Tensor], Sequence[Tensor]]
    forward: Callable[..., Sequence[Tensor]]
    loss: Callable[..., dict[str, Tensor]]
    batch_size: int
    learning_rate: float
    mixed_precision: bool = False


class _Forward(nn.Module):
    """A phase's forward pass as a module that holds only what learns, as DistributedDataParallel needs."""

    def __init__(self, phase: Phase) -> None:
        super().__init__()
        self.trained = nn.ModuleList(phase.trained)
        self.function = phase.forward

    def forward(self, *batch: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*batch))


class Stepper:
    """Takes the optimiser steps of one phase."""

    def __init__(self, phase: Phase, device: torch.device) -> None:
        self.phase, self.device = phase, device
        self.bfloat16 = phase.mixed_precision and has_bfloat16(device)
        self.forward: nn.Module = _Forward(phase)
        self.optimizer = Adam(self.forward.parameters(), phase.learning_rate)
        if distributed.world_size() > 1:
            self.forward = DistributedDataParallel(self.forward, static_graph=True)

    def step(self, rows: Tensor) -> dict[str, Tensor]:
        """Learn from one batch and return its loss terms, without waiting for the device."""
        batch = [distributed.share(tensor) for tensor in self.phase.draw(rows)]
        # Inside another autocast block, the cache would serve the first step's weights to every step.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False):
            outputs = self.forward(*batch)
        whole = [distributed.gather(x.float() if x.is_floating_point() else x) for x in outputs]
        terms = self.phase.loss(*whole)
        # Not right after the update: with the activations gone too, the allocator would give its memory back
        # to the system, and every step would fault it in again.
        self.optimizer.zero_grad()
        # Each process holds the gradient through its own rows. The wrapper averages them; they must add.
        (torch.stack(list(terms.values())).sum() * distributed.world_size()).backward()
        self.optimizer.step()
        return {name: term.detach() for name, term in terms.items()}

    def epoch(self, n_samples: int, seed: np.random.SeedSequence) -> dict[str, float]:
        """Run an epoch and return the mean of each loss term."""
        size = min(self.phase.batch_size, n_samples)
        size -= size % distributed.world_size()
        if size < 2 * distributed.world_size():
            raise InputError(
                f"Batches of {min(self.phase.batch_size, n_samples)} samples are too small for "
                f"{distributed.world_size()} process(es): each needs at least 2."
            )
        # All processes and kinds of device draw the same batches, and each its own dropout.
        shared, *own = seed.generate_state(1 + distributed.world_size()).tolist()
        order = torch.randperm(n_samples, generator=torch.Generator().manual_seed(shared)).to(self.device)
        batches = order[: n_samples - n_samples % size].view(-1, size)
        work = size * sum(parameter.numel() for parameter in self.optimizer.parameters)
        with seeded(own[distributed.rank()], self.device), threads_for(work), torch.enable_grad():
            steps = [self.step(rows) for rows in batches]
        return {name: torch.stack([step[name] for step in steps]).mean().item() for name in steps[0]}


def train(
    network: nn.Module,
    phases: Sequence[Phase],
    *,
    n_samples: int,
    seed: int,
    device: torch.device,
    verbose: bool = False,
    checkpoints: Checkpoints | None = None,
    after_epoch: Callable[[Record], None] | None = None,
) -> list[Record]:
    """Train ``network`` through ``phases`` and return the history.

    Each epoch's random numbers follow from the seed and the epoch's number alone. So neither a resumed
    run nor anything that ``after_epoch`` draws changes the result.
    """
    saved = checkpoints.load(seed) if checkpoints else None
    history: list[Record] = saved["history"] if saved else []
    if saved:
        network.load_state_dict(saved["network"])
    total, first = sum(phase.epochs for phase in phases), 0
    console = Console(stderr=True)
    hidden = not (verbose and console.is_terminal) or distributed.rank() > 0
    with Progress(console=console, transient=True, disable=hidden) as progress:
        bar = progress.add_task("", total=total, completed=len(history))
        for phase in phases:
            remaining = range(len(history) - first, phase.epochs)
            first += phase.epochs
            if not remaining:
                continue
            stepper = Stepper(phase, device)
            if saved and remaining.start > 0:
                stepper.optimizer.restore(saved["optimizer"])
            for _ in remaining:
                network.train()
                terms = stepper.epoch(n_samples, np.random.SeedSequence([seed, len(history)]))
                record = {
                    "phase": phase.name,
                    "epoch": len(history) + 1,
                    "loss": sum(terms.values()),
                    **terms,
                }
                _require_finite(record, phase)
                history.append(record)
                progress.update(bar, advance=1, description=f"{phase.name}, loss {record['loss']:.3f}")
                if checkpoints and checkpoints.due(finished=len(history) == total):
                    state = {"network": network.state_dict(), "optimizer": stepper.optimizer.state}
                    checkpoints.save(seed, {**state, "history": history})
                if after_epoch:
                    network.eval()
                    with seeded(seed, device):
                        after_epoch(dict(record))
    network.zero_grad()
    network.eval()
    if distributed.world_size() > 1:  # each process's BatchNorm has seen other rows
        for buffer in network.buffers():
            torch.distributed.broadcast(buffer, src=0)
    return history


def _require_finite(record: Record, phase: Phase) -> None:
    if not math.isfinite(record["loss"]):
        raise TrainingError(
            f"The loss became {record['loss']} in epoch {record['epoch']} ({phase.name}), so training "
            f"stopped. Try a learning_rate below {phase.learning_rate:g}, and look for extreme values."
        )
