"""Which runs a benchmark consists of. Every setting is checked here, before any of them starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from viewfuse.benchmark import papers
from viewfuse.benchmark.baselines import CLUSTERERS, SUPERVISED
from viewfuse.data import Views
from viewfuse.errors import InputError, unknown
from viewfuse.methods import METHODS, make, method_class
from viewfuse.methods.base import MultiViewClusterer

_BASELINES = {"clustering": tuple(CLUSTERERS), "classification": (SUPERVISED,)}
_FIGURES = ("epochs", "sweep")  # one seed each
_OWN_SETTINGS = ("n_clusters", "random_state", "callback", "checkpoint_dir", "verbose")


@dataclass(frozen=True)
class Run:
    """One fit. ``method`` is a key of ``METHODS`` or a baseline; ``variant`` is an ablation's row."""

    experiment: str
    dataset: str
    method: str
    seed: int
    variant: str = ""
    compact: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    def estimator(self, **more: Any) -> MultiViewClusterer:
        """Return the unfitted estimator."""
        return make(self.method, compact=self.compact, random_state=self.seed, **{**self.settings, **more})


def n_classes(views: Views) -> int:
    """Return the number of distinct labels, which is the k of every run, as in both papers."""
    return 0 if views.labels is None else pd.Series(views.labels).nunique()


def require_known(experiments: Sequence[str], methods: Sequence[str]) -> None:
    """Refuse a name that is no experiment or no method."""
    for kind, names, valid in (("experiment", experiments, papers.EXPERIMENTS), ("method", methods, METHODS)):
        for name in names:
            if name not in valid:
                raise unknown(kind, name, valid)


def plan(
    sets: Mapping[str, Views],
    experiments: Sequence[str] = ("clustering",),
    methods: Sequence[str] = (),
    *,
    seeds: int = 3,
    compact: bool = False,
    settings: Mapping[str, Any] | None = None,
    only_published: bool = False,
) -> list[Run]:
    """List the runs.

    Parameters
    ----------
    sets : mapping of str to labelled Views
    experiments : sequence of "clustering", "classification", "ablation", "epochs" or "sweep"
    methods : sequence of str
        By default NeighborFusion and the method whose paper used the set, or else all that can take it.
    seeds : int
        Seeds from 0 to just below this.
    compact : bool
        Applies to the methods that have a compact size.
    settings : mapping, optional
        Each goes to the methods that have it. In the sweep, a value or list replaces that axis.
    only_published : bool
        Run an experiment only on the sets on which a paper ran it.
    """
    require_known(experiments, methods)
    settings = dict(settings or {})
    for name in settings.keys() & _OWN_SETTINGS:
        raise InputError(f"The benchmark sets {name} itself. Leave it out.")
    runs = []
    for experiment, (dataset, views) in product(dict.fromkeys(experiments), sets.items()):
        if n_classes(views) < 2:
            raise InputError(f"{dataset} has no labels of two or more classes to score with. Give --labels.")
        chosen = _methods(experiment, dataset, views, methods, only_published)
        for method in (*(_BASELINES.get(experiment, ()) if chosen else ()), *chosen):
            small = compact and method in METHODS and hasattr(method_class(method), "compact")
            own = _settings_of(method, papers.protocol(experiment, method, dataset, small) | settings)
            for variant, changes in _variants(experiment, method, own):
                for seed in range(1 if experiment in _FIGURES else seeds):
                    runs.append(Run(experiment, dataset, method, seed, variant, small, own | changes))
    if not runs:
        raise InputError(
            f"There is nothing to run: {', '.join(experiments)} is not for these methods and sets."
        )
    fits = [run.estimator() for run in runs if run.method in METHODS]
    known = {name: None for model in fits for name in model.get_params(deep=False)}
    for name in settings.keys() - known:
        raise unknown("setting of these methods named", name, known)
    return runs


def _methods(
    experiment: str, dataset: str, views: Views, asked: Sequence[str], only_published: bool
) -> list[str]:
    about = papers.EXPERIMENTS[experiment]
    published = [method for method, datasets in about.items() if dataset in datasets]
    if only_published and not published:
        return []
    if experiment in _BASELINES:  # any method can take part
        whole = len(views.names) > 1 and views.present.all()
        return list(dict.fromkeys(asked)) or ["neighbor", *(published or (about if whole else ()))]
    usual = published if only_published or (published and not asked) else about
    return [method for method in usual if method in asked or not asked]


def _settings_of(method: str, settings: dict[str, Any]) -> dict[str, Any]:
    names = method_class(method)().get_params(deep=False) if method in METHODS else ()
    return {name: value for name, value in settings.items() if name in names}


def _variants(experiment: str, method: str, settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    if experiment == "sweep":
        axes = [settings.get(name, usual) for name, usual in papers.SWEEP.items()]
        for point in product(*(axis if isinstance(axis, list | tuple) else [axis] for axis in axes)):
            yield "", dict(zip(papers.SWEEP, point, strict=True))
        return
    yield "", {"n_restarts": 1} if experiment == "epochs" and "n_restarts" in settings else {}
    if experiment == "ablation":
        yield from ((variant, changes) for variant, (changes, _) in papers.ABLATIONS[method].items())
