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
from viewfuse.training import pick_device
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


def compare(method, plain_loss, widths, params, rounds, name="cpu"):
    built, rng, device = [], np.random.default_rng(0), pick_device(name)

    class Watched(method):
        def _phases(self, network, inputs):
            built.extend([network, super()._phases(network, inputs)])
            return built[1]

    model = Watched(10, epochs=1, device=name, random_state=0, **params)
    model.fit([rng.normal(size=(BATCH, width)) for width in widths])
    network, phase = built[0].train(), built[1][-1]
    stepper, rows = Stepper(phase, device), torch.arange(BATCH, device=device)
    twin = deepcopy(network)
    adam = torch.optim.Adam(twin.parameters(), model.learning_rate)
    layer, square = Linear(1024, 1024).to(device), torch.randn(1024, 1024, device=device)

    def baseline():
        adam.zero_grad()
        plain_loss(twin, phase.draw(rows)).backward()
        adam.step()

    @torch.no_grad()
    @torch.autocast(device.type, torch.bfloat16, enabled=stepper.bfloat16)
    def product():
        layer(square)

    with FlopCounterMode(display=False) as counter:
        baseline()
    slow, fast, peak = medians([baseline, lambda: stepper.step(rows), product], rounds, device)
    rate, machine = counter.get_total_flops() / fast / 1e9, 2 * 1024**3 / peak / 1e9
    precision = "bfloat16" if stepper.bfloat16 else "float32"
    return (
        f"baseline {1e3 * slow:.1f} ms, viewfuse {1e3 * fast:.1f} ms in {precision}, "
        f"{slow / fast:.2f}× as fast; {rate:.0f} of {machine:.0f} GFLOP/s ({rate / machine:.0%})"
    )


def medians(functions, rounds, device):
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    times = [[] for _ in functions]
    for _ in range(2 + rounds):
        for function, spent in zip(functions, times, strict=True):
            start = clock()
            function()
            torch.get_device_module(device).synchronize()
            spent.append(clock() - start)
    return [median(spent[2:]) for spent in times]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"torch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}")
    for name, case in CASES.items():
        print(f"{name}: {compare(*case, rounds=int(sys.argv[1]) if sys.argv[1:] else 9)}", flush=True)
