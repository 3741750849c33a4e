"""Run as a script, alone or under torchrun, by test_processes.py."""

import os
import sys

import numpy as np
import torch

from viewfuse import distributed
from viewfuse.methods import make
from viewfuse.training.optimizer import AdamW

rng = np.random.default_rng(0)
VIEWS = [rng.normal(size=(3, w))[np.arange(64) % 3] * 3 + rng.normal(size=(64, w)) for w in (7, 5)]
# In bfloat16 each process would round its part of the gradient, by more than the test allows.
PAPER = {"compact": True, "epochs": 1, "mixed_precision": False}
SETTINGS = {
    "neighbor": {"epochs": 1},
    "thcrl": {**PAPER, "pretrain_epochs": 1, "dropout": 0},
    "moriran": PAPER,
}


def gradients(method):
    """Return each step's gradient, and the batches that this process was given."""
    found, shares, step, share = [], [], AdamW.step, distributed.share

    def record(self):
        found.append(torch.cat([p.grad.flatten() for p in self.parameters if p.grad is not None]))
        self.learning_rate = 0.0  # so that rounding in one step does not change the next
        step(self)

    AdamW.step, distributed.share = record, lambda batch: shares.append(share(batch)) or shares[-1]
    # BatchNorm takes its statistics from each process's own rows, so it runs on its stored ones here.
    batch_norm = torch.nn.BatchNorm1d.train
    torch.nn.BatchNorm1d.train = lambda self, mode=True: batch_norm(self, False)
    try:
        make(method, n_clusters=3, random_state=0, batch_size=32, device="cpu", **SETTINGS[method]).fit(VIEWS)
    finally:
        AdamW.step, distributed.share, torch.nn.BatchNorm1d.train = step, share, batch_norm
    return found, shares[0]


def die_in_epoch_two(record, snapshot):
    if distributed.rank() == 1 and record["epoch"] == 2:
        os._exit(9)


if __name__ == "__main__":
    with distributed.processes():
        if sys.argv[1] == "die":
            make(n_clusters=3, device="cpu", callback=die_in_epoch_two).fit(VIEWS)
        else:
            torch.save(
                {method: gradients(method) for method in SETTINGS}, f"{sys.argv[1]}/{distributed.rank()}"
            )
