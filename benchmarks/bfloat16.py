"""Run `viewfuse benchmark` with the arithmetic of bfloat16 hardware, on a CPU that lacks it.

    python benchmarks/bfloat16.py LandUse-2v --method moriran --seeds 1 -o viewfuse-bfloat16

Training takes its ordinary mixed-precision path. Such hardware multiplies bfloat16 inputs, sums in float32
and rounds the result; here float32 products do the same. So the scores carry over, and the times do not.
Give it a folder of its own, since the benchmark cannot tell these runs from float32 ones.
"""

import sys
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from viewfuse.cli import main
from viewfuse.training.loop import Stepper

PRODUCTS = {torch.ops.aten.mm.default, torch.ops.aten.addmm.default}


class WidenedProducts(TorchDispatchMode):
    """Without the hardware, torch's own bfloat16 products are too slow to train with."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func in PRODUCTS and args[0].dtype == torch.bfloat16:
            return func(*(x.float() for x in args), **(kwargs or {})).bfloat16()
        return func(*args, **(kwargs or {}))


def step(self, rows, generator, ordinary=Stepper.step):
    self.bfloat16 = self.phase.mixed_precision
    with WidenedProducts():
        return ordinary(self, rows, generator)


if __name__ == "__main__":
    with patch.object(Stepper, "step", step):
        raise SystemExit(main(["benchmark", *sys.argv[1:]]))
