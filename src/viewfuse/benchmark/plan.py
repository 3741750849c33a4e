"""Which runs a benchmark consists of. Every setting is checked here, before any of them starts."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pandas as pd

from viewfuse.benchmark import papers
from viewfuse.benchmark.baselines import CLUSTERERS, SUPERVISED
from viewfuse.data import Views
from viewfuse.errors import InputError, unknown
from viewfuse.methods import METHODS, make, method_class
from viewfuse.methods.base import MultiViewClusterer

_BASELINES = {"clustering": tuple(CLUSTERERS), "classification": (SUPERVISED,)}
_FIGURES = ("epochs", "sweep")  # one seed each
_ONE_TRAINING = ("classification", "epochs")  # the lowest loss of five is the paper's rule for clustering
_OWN_SETTINGS = ("n_clusters", "random_state", "callback", "checkpoint_dir", "verbose")


@dataclass(frozen=True)
class Run:
    """One fit.

    ``method`` is a key of ``METHODS``, a baseline, or the name of the ``outside`` class. ``variant`` is a row
    of an ablation, or the fine-tuned one of a classification.
    """

    experiment: str
    dataset: str
    method: str
    seed: int
    variant: str = ""
    compact: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    as_printed: bool = False
    outside: type[MultiViewClusterer] | None = None

    @property
    def is_baseline(self) -> bool:
        """Whether the run fits no estimator."""
        return self.outside is None and self.method not in METHODS

    def estimator(self, **more: Any) -> MultiViewClusterer:
        """Return the unfitted estimator, with those of the further settings that it has."""
        method = self.outside or self.method
        settings = _known_to(method_class(method), more) | self.settings
        return make(
            method, compact=self.compact, as_printed=self.as_printed, random_state=self.seed, **settings
        )


class Entrant(NamedTuple):
    """A method's name in the tables, its class, and the settings of the instance that stood for it."""

    name: str
    estimator: type[MultiViewClusterer]
    settings: dict[str, Any]


def entrant(method: Any) -> Entrant:
    """Look up a method's name, ``module:Class``, a subclass of ``MultiViewClusterer`` or an instance."""
    if isinstance(method, str) and ":" in method:
        method = _imported(method)
    estimator, settings = method_class(method), {}
    if isinstance(method, MultiViewClusterer):
        usual = estimator().get_params(deep=False)
        settings = {
            name: value
            for name, value in method.get_params(deep=False).items()
            if name not in _OWN_SETTINGS and repr(value) != repr(usual[name])
        }
    ours = {method_class(name): name for name in METHODS}
    return Entrant(ours.get(estimator, estimator.__name__), estimator, settings)


def _imported(name: str) -> Any:
    sys.path.append(folder := str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f'The method "{name}" could not be imported: {error}. Write it as module:Class, such as '
            "mine:Mine for a class Mine in the file mine.py of this folder."
        ) from error
    finally:
        sys.path.remove(folder)


def n_classes(views: Views) -> int:
    """Return the number of distinct labels, which is the k of every run, as in both papers."""
    return 0 if views.labels is None else pd.Series(views.labels).nunique()


def require_known(experiments: Sequence[str], methods: Sequence[Any]) -> list[Entrant]:
    """Refuse what is no experiment or no method, and return the methods."""
    for name in experiments:
        if name not in papers.EXPERIMENTS:
            raise unknown("experiment", name, papers.EXPERIMENTS)
    return list({repr(it): it for it in map(entrant, methods)}.values())


def plan(
    sets: Mapping[str, Views],
    experiments: Sequence[str] = ("clustering",),
    methods: Sequence[Any] = (),
    *,
    seeds: int = 3,
    compact: bool = False,
    as_printed: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    only_published: bool = False,
) -> list[Run]:
    """List the runs.

    Parameters
    ----------
    sets : mapping of str to labelled Views
    experiments : sequence of "clustering", "classification", "ablation", "epochs" or "sweep"
    methods : sequence of str, class or estimator
        See `entrant`. By default NeighborFusion and the method whose paper used the set, or else all that can
        take it.
    seeds : int
        Seeds from 0 to just below this.
    compact : bool
        Applies to the methods that have a compact size.
    as_printed : bool, optional
        Whether the papers' methods run as printed or with our defaults. By default they run both ways where
        their paper has a table for the set, and else with our defaults.
    settings : mapping, optional
        Each goes to the methods that have it. In the sweep, a value or list replaces that axis.
    only_published : bool
        Run an experiment only on the sets on which a paper ran it.
    """
    asked, settings = require_known(experiments, methods), dict(settings or {})
    for name in settings.keys() & _OWN_SETTINGS:
        raise InputError(f"The benchmark sets {name} itself. Leave it out.")
    runs = []
    for experiment, (dataset, views) in product(dict.fromkeys(experiments), sets.items()):
        if n_classes(views) < 2:
            raise InputError(f"{dataset} has no labels of two or more classes to score with. Give --labels.")
        chosen = _methods(experiment, dataset, views, asked, only_published)
        repeats = range(1 if experiment in _FIGURES else seeds)
        for name, seed in product(_BASELINES.get(experiment, ()) if chosen else (), repeats):
            runs.append(Run(experiment, dataset, name, seed))
        for name, estimator, its_own in chosen:
            small, outside = compact and hasattr(estimator, "compact"), None if name in METHODS else estimator
            for printed in _presets(experiment, dataset, name, estimator, as_printed):
                once = {"n_restarts": 1} if printed and experiment in _ONE_TRAINING else {}
                own = papers.protocol(experiment, name, dataset, small) | once | its_own | settings
                own = _known_to(estimator, own)
                for (variant, changes), seed in product(_variants(experiment, name, own), repeats):
                    runs.append(
                        Run(experiment, dataset, name, seed, variant, small, own | changes, printed, outside)
                    )
    if not runs:
        raise InputError(
            f"There is nothing to run: {', '.join(experiments)} is not for these methods and sets."
        )
    fits = [run.estimator() for run in runs if not run.is_baseline]
    known = {name: None for model in fits for name in model.get_params(deep=False)}
    for name in settings.keys() - known:
        raise unknown("setting of these methods named", name, known)
    if as_printed and not any(run.as_printed for run in runs):
        raise InputError("None of these methods has a printed form. That is for thcrl and moriran.")
    return runs


def _methods(
    experiment: str, dataset: str, views: Views, asked: list[Entrant], only_published: bool
) -> list[Entrant]:
    about = papers.EXPERIMENTS[experiment]
    published = [method for method, datasets in about.items() if dataset in datasets]
    if only_published and not published:
        return []
    if experiment in _BASELINES:  # any method can take part
        whole = len(views.names) > 1 and views.present.all()
        return asked or [*map(entrant, ["neighbor", *(published or (about if whole else ()))])]
    usual = published if only_published or (published and not asked) else about
    return [it for it in asked or map(entrant, usual) if it.name in usual]


def _presets(
    experiment: str, dataset: str, name: str, estimator: type, as_printed: bool | None
) -> list[bool]:
    if as_printed is None and experiment not in _FIGURES and papers.published(experiment, name, "", dataset):
        return [True, False]
    return [bool(as_printed) and hasattr(estimator, "as_printed")]


def _known_to(estimator: type[MultiViewClusterer], settings: dict[str, Any]) -> dict[str, Any]:
    names = estimator().get_params(deep=False)
    return {name: value for name, value in settings.items() if name in names}


def _variants(experiment: str, method: str, settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    if experiment == "sweep":
        axes = [settings.get(name, usual) for name, usual in papers.SWEEP.items()]
        for point in product(*(axis if isinstance(axis, list | tuple) else [axis] for axis in axes)):
            yield "", dict(zip(papers.SWEEP, point, strict=True))
        return
    yield "", {"n_restarts": 1} if experiment == "epochs" and "n_restarts" in settings else {}
    if (experiment, method) == ("classification", "moriran"):
        yield papers.FINE_TUNED, {}
    if experiment == "ablation":
        yield from ((variant, changes) for variant, (changes, _) in papers.ABLATIONS[method].items())
