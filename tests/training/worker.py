"""Run as a script, alone or under torchrun, by test_processes.py."""

import os
import sys

import numpy as np
import torch

from viewfuse import InputError, distributed
from viewfuse.methods import make
from viewfuse.training.optimizer import Adam

rng = np.random.default_rng(0)
VIEWS = [rng.normal(size=(3, w))[np.arange(64) % 3] * 3 + rng.normal(size=(64, w)) for w in (7, 5)]
# In bfloat16 each process would round its part of the gradient, by more than the test allows.
PAPER = {"compact": True, "epochs": 1, "mixed_precision": False}
SETTINGS = {
    "thcrl": {**PAPER, "pretrain_epochs": 1, "dropout": 0},
    "moriran": PAPER,
}


def gradients(method):
    """Return each step's gradient, and the batches that this process was given."""
    found, shares, step, share = [], [], Adam.step, distributed.share

    def record(self):
        found.append(torch.cat([p.grad.flatten() for p in self.parameters if p.grad is not None]))
        self.learning_rate = 0.0  # so that rounding in one step does not change the next
        step(self)

    Adam.step, distributed.share = record, lambda batch: shares.append(share(batch)) or shares[-1]
    try:
        make(method, n_clusters=3, random_state=0, batch_size=32, device="cpu", **SETTINGS[method]).fit(VIEWS)
    finally:
        Adam.step, distributed.share = step, share
    return found, shares[0]


def die_in_epoch_two(record, snapshot):
    if distributed.rank() == 1 and record["epoch"] == 2:
        os._exit(9)


def refusals():
    """Return what each fit says in which process 1 was given something else."""
    other, found = distributed.rank() == 1, {}
    nudged = VIEWS[1] + other * 1e-6 * (np.arange(64) == 40)[:, None]
    for case, (views, params, batch) in {
        "data": ([VIEWS[0], nudged], {}, None),
        "order": ([view[:: 1 - 2 * other] for view in VIEWS], {}, None),
        "setting": (VIEWS, {"temperature": 0.1 + other}, None),
        "seed": (VIEWS, {"random_state": int(other)}, None),
        "no seed": (VIEWS, {"random_state": None if other else 0}, None),
        "batches": (VIEWS, {}, np.arange(64) // (1 + other) % 2),
        "verbose": (VIEWS, {"verbose": other, "random_state": None}, None),
    }.items():
        try:
            make("moriran", n_clusters=3, device="cpu", **PAPER, **{"random_state": 0, **params}).fit(
                views, batch=batch
            )
        except InputError as error:
            found[case] = str(error)
    return found


if __name__ == "__main__":
    with distributed.processes():
        if sys.argv[1] == "die":
            make("moriran", compact=True, n_clusters=3, device="cpu", callback=die_in_epoch_two).fit(VIEWS)
        else:
            found = {method: gradients(method) for method in SETTINGS} | {"refusals": refusals()}
            torch.save(found, f"{sys.argv[1]}/{distributed.rank()}")
