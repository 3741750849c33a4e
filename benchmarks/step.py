"""Time a training step of THCRL and MORI-RAN at the papers' sizes against their plain float32 transcriptions.

    python benchmarks/step.py [ROUNDS]

The baseline is tests/nn/plain.py with torch's default Adam. Both run in turn on one thread, on the same
network and batch; the times are medians of CPU time. The machine's rate is that of a 1,024 × 1,024 product in
the precision that the step uses.
"""

import sys
import time
from copy import deepcopy
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from viewfuse import MORIRAN, THCRL
from viewfuse.nn import Linear
from viewfuse.training.loop import Stepper

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "nn"))
import plain

BATCH = 256
CASES = {
    "THCRL, 3 views": (THCRL, plain.thcrl_loss, (20, 50, 40), {"pretrain_epochs": 0}),
    "THCRL, 2 views": (THCRL, plain.thcrl_loss, (50, 50), {"pretrain_epochs": 0}),
    "MORI-RAN, O = 128": (MORIRAN, plain.moriran_loss, (20, 50), {}),
    "MORI-RAN, O = 288": (MORIRAN, plain.moriran_loss, (50, 50), {"code_width": 288}),
}


def compare(method, plain_loss, widths, params, rounds):
    phases, rng = [], np.random.default_rng(0)

    class Watched(method):
        def _phases(self, network, inputs):
            phases.extend(super()._phases(network, inputs))
            return phases

    model = Watched(10, epochs=1, device="cpu", random_state=0, **params)
    network = model.fit([rng.normal(size=(BATCH, width)) for width in widths]).network_.train()
    stepper, rows = Stepper(phases[-1], torch.device("cpu")), torch.arange(BATCH)
    twin = deepcopy(network)
    adam = torch.optim.Adam(twin.parameters(), model.learning_rate)
    layer, square = Linear(1024, 1024), torch.randn(1024, 1024)

    def baseline():
        adam.zero_grad()
        plain_loss(twin, phases[-1].draw(rows, None)).backward()
        adam.step()

    @torch.no_grad()
    @torch.autocast("cpu", torch.bfloat16, enabled=stepper.bfloat16)
    def product():
        layer(square)

    with FlopCounterMode(display=False) as counter:
        baseline()
    slow, fast, peak = medians([baseline, lambda: stepper.step(rows, None), product], rounds)
    rate, machine = counter.get_total_flops() / fast / 1e9, 2 * 1024**3 / peak / 1e9
    precision = "bfloat16" if stepper.bfloat16 else "float32"
    return (
        f"baseline {1e3 * slow:.0f} ms, viewfuse {1e3 * fast:.0f} ms in {precision}, "
        f"{slow / fast:.2f}× as fast; {rate:.0f} of {machine:.0f} GFLOP/s ({rate / machine:.0%})"
    )


def medians(functions, rounds):
    times = [[] for _ in functions]
    for _ in range(2 + rounds):
        for function, spent in zip(functions, times, strict=True):
            start = time.process_time()
            function()
            spent.append(time.process_time() - start)
    return [median(spent[2:]) for spent in times]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"torch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}")
    for name, case in CASES.items():
        print(f"{name}: {compare(*case, rounds=int(sys.argv[1]) if sys.argv[1:] else 9)}", flush=True)
