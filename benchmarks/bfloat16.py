"""Compare ACC in bfloat16 and in float32 over several seeds, at the compact size.

    python benchmarks/bfloat16.py [SEEDS]

It needs a CPU or GPU with bfloat16, and the public sets (docs/reproduction.md).
"""

import sys

import numpy as np

from viewfuse.benchmark.plan import n_classes
from viewfuse.datasets.loading import load
from viewfuse.methods import make
from viewfuse.metrics import accuracy
from viewfuse.training.devices import has_bfloat16, pick_device

CASES = [
    ("Hdigit", "thcrl", {"akcl_weight": 0, "embedding_from": "codes", "unit_length": False}),
    ("Synthetic3d", "thcrl", {}),
    ("LandUse-2v", "moriran", {}),
]


def main(n_seeds="5"):
    if not has_bfloat16(pick_device("auto")):
        return "This machine has no bfloat16, so both would run in float32."
    for name, method, settings in CASES:
        views = load(name)
        model = make(method, compact=True, n_clusters=n_classes(views), **settings)
        for precision in ("float32", "bfloat16"):
            model.set_params(mixed_precision=precision == "bfloat16")
            found = (model.set_params(random_state=seed).fit_predict(views) for seed in range(int(n_seeds)))
            scores = np.array([100 * accuracy(views.labels, labels) for labels in found])
            print(
                f"{name}, {method} {settings}, {precision}: {scores.round(1)}, mean {scores.mean():.1f}",
                flush=True,
            )
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
