"""The whole check of a GPU, in a few minutes: its tests, its scores against the CPU's, and a step's time.

    python benchmarks/gpu.py [cuda | cuda:N | mps]

It needs the dev extra and no data files, and ends with status 1 if a test fails or the scores differ. With
`cpu` it checks itself.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import step
import torch

from viewfuse import InputError
from viewfuse.methods import make
from viewfuse.metrics import accuracy
from viewfuse.training import pick_device

TESTS = Path(__file__).parents[1] / "tests" / "papers"
sys.path.insert(0, str(TESTS))
from small import ring  # noqa: E402

SEEDS = range(3)
TOLERANCE = 3  # points of mean ACC, since each device draws its own dropout and rounds in its own way


def passes_tests(name):
    command = ["-m", "pytest", "-q", TESTS / "test_on_devices.py", "-k", name.partition(":")[0]]
    return subprocess.run([sys.executable, *command]).returncode == 0


def mean_score(method, device, mixed_precision):
    """Return the mean ACC on data where an untrained network gets under 60."""
    settings = {"n_clusters": 4, "preparation": "none", "epochs": 15, "mixed_precision": mixed_precision}
    scores = []
    for seed in SEEDS:
        views, truth = ring(seed)
        model = make(method, compact=True, device=device, random_state=seed, **settings)
        scores.append(100 * accuracy(truth, model.fit_predict(views)))
    return np.mean(scores)


def scores_agree(method, name):
    cpu, exact, mixed = (mean_score(method, *how) for how in (("cpu", False), (name, False), (name, True)))
    print(f"{method}, ACC: {cpu:.1f} on the CPU; on {name} {exact:.1f}, and {mixed:.1f} in mixed precision")
    return max(abs(exact - cpu), abs(mixed - cpu)) <= TOLERANCE


def main(name="cuda"):
    try:
        device = pick_device(name)
    except InputError as error:
        return str(error)
    print(f"torch {torch.__version__}", torch.cuda.get_device_name(device) if "cuda" in name else device)
    checks = [passes_tests(name), *(scores_agree(method, name) for method in ("thcrl", "moriran"))]
    for title, case in step.CASES.items():
        print(f"{title}: {step.compare(*case, 3 if name == 'cpu' else 50, name)}", flush=True)
    return 0 if all(checks) else 1


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
