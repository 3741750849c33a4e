"""Score the default method on labelled sets, with rows shuffled. Labels never reach the estimator.

    OMP_NUM_THREADS=1 python benchmarks/quality.py given missing junk chosen    # trials, a column each
    OMP_NUM_THREADS=1 python benchmarks/quality.py ablation --most 5000          # each rule taken out in turn

A set is a name from the catalogue, or a folder with a .npz file per view and a samples.csv with a `label`.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse

import viewfuse
from viewfuse import NeighborFusion, Views
from viewfuse.datasets.loading import load
from viewfuse.metrics import accuracy

SETS = [
    "Scene-15",
    "LandUse-2v",
    "LandUse-3v",
    "Synthetic3d",
    "Hdigit",
    "NoisyMNIST",
    "Handwritten",
    "100Leaves",
    "MSRC-v5",
    "NGs",
]
SETS += ["Prokaryotic", "Cora", "BDGP", "BRCA-2v"]
# The constants that switch each rule off, by their module.
ABLATIONS = {
    "nothing": {},
    "logarithm of skewed values": {"prepare.recipes.SKEWED": 2},
    "tf-idf of sparse views": {"prepare.recipes.MOSTLY_ZEROS": 2},
    "evening out the axes": {"prepare.pca.EVENNESS": 1},
    "sparing tf-idf the evening out": {"prepare.recipes.OCCURRENCES": ()},
    "comparing by direction": {
        "prepare.preparation.FEW_DIRECTIONS": 98,
        "prepare.preparation.MANY_DIRECTIONS": 99,
    },
    "weights by strength": {"evidence.weights.LEAST": 5},
    "hidden layer": {"methods.neighbor.THRESHOLD": 1e9},
    "scaling by eigenvalue": {"methods.neighbor.SHARPNESS": 0},
    "smoothing": {"clustering.partition.SMOOTHING": 0},
    "size in a join's cost": {"clustering.tree.SIZE": 0},
    "distance in a join's cost": {"clustering.tree.DISTANCE": 0},
    "cap on the size in a join's cost": {"clustering.partition.AMPLE": 1e9},
    "polishing": {"clustering.partition.POLISH": 0},
}


def read(name: str) -> Views:
    if not Path(name).is_dir():
        return load(name)
    files = {file.stem: (file, np.load(file)) for file in sorted(Path(name).glob("*.npz"))}
    matrices = {
        view: x["values"] if "values" in x else sparse.load_npz(file) for view, (file, x) in files.items()
    }
    views = Views(matrices, labels=pd.read_csv(Path(name) / "samples.csv")["label"])
    return views[pd.notna(views.labels)]


def given(views: Views, k: int | str, seed: int) -> dict[str, float]:
    labels = NeighborFusion(k, random_state=seed).fit_predict(views)
    return {"ACC": 100 * accuracy(views.labels, labels)}


def missing(views: Views, k: int, seed: int) -> dict[str, float]:
    """Half of the complete samples lose one view."""
    present, rng = views.present.copy(), np.random.default_rng(seed)
    rows = np.flatnonzero(present.all(axis=1) & (rng.random(len(views)) < 0.5) & (present.shape[1] > 1))
    present[rows, rng.integers(present.shape[1], size=len(rows))] = False
    return given(Views(views.matrices, present=present, labels=views.labels), k, seed)


def junk(views: Views, k: int, seed: int) -> dict[str, float]:
    """Two more views: noise, and the first view with its rows out of order."""
    rng, first = np.random.default_rng(seed), next(iter(views.matrices.values()))
    more = {"noise": rng.normal(size=(len(views), 50)), "shuffled": first[rng.permutation(len(views))]}
    kept = dict(list(more.items())[: len(views.names)])
    return given(Views(views.matrices | kept, labels=views.labels), k, seed)


def chosen(views: Views, k: int, seed: int) -> dict[str, float]:
    model = NeighborFusion(random_state=seed).fit(views)
    levels = [100 * accuracy(views.labels, level) for level in model.assignment_.levels.T]
    return {
        "k": model.n_clusters_,
        "ACC": 100 * accuracy(views.labels, model.labels_),
        "best level": max(levels),
    }


def unseen(views: Views, k: int, seed: int) -> dict[str, float]:
    """One class, and a third of the others, are kept out of the fit. The shares of them that are flagged."""
    is_new = views.labels == sorted(set(views.labels))[seed % k]
    later = is_new | (np.random.default_rng(seed).random(len(views)) < 0.35)
    flagged = NeighborFusion(k - 1, random_state=seed).fit(views[~later]).assign(views[later]).flags != ""
    return {"caught": 100 * flagged[is_new[later]].mean(), "false": 100 * flagged[~is_new[later]].mean()}


def verdict(views: Views, k: int, seed: int) -> dict[str, float]:
    result = viewfuse.cluster(views, k, random_state=seed)
    return {"clear": 100 * (result.structure == "clear"), "none": 100 * (result.structure == "none")}


def without(constants: dict[str, float], views: Views, k: int, seed: int) -> dict[str, float]:
    NeighborFusion()  # imports the modules
    with ExitStack() as stack:
        for place, value in constants.items():
            module, name = f"viewfuse.{place}".rsplit(".", 1)
            stack.enter_context(patch.object(sys.modules[module], name, value))
        return given(views, k, seed)


TRIALS = {trial.__name__: trial for trial in (given, missing, junk, chosen, unseen, verdict)}


def runs(name: str, trials: dict, seeds: int, most: int) -> Iterator[dict[str, float]]:
    views = read(name)
    for seed in range(seeds):
        some, k = views[np.random.default_rng(seed).permutation(len(views))[:most]], len(set(views.labels))
        yield {
            f"{title}: {key}": x for title, trial in trials.items() for key, x in trial(some, k, seed).items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="+", choices=[*TRIALS, "ablation"])
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--most", type=int, help="samples of a set")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    trials = {name: TRIALS[name] for name in args.trials if name in TRIALS}
    if "ablation" in args.trials:
        trials |= {f"without {rule}": partial(without, constants) for rule, constants in ABLATIONS.items()}
    rows = {
        Path(name).name: pd.DataFrame(runs(name, trials, args.seeds, args.most)).mean() for name in args.sets
    }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print((table.T if "ablation" in args.trials else table).round(1).to_string())


if __name__ == "__main__":
    main()
