"""``viewfuse benchmark``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from viewfuse.cli import options
from viewfuse.cli.terminal import mention_compact, notice, say, show_table
from viewfuse.datasets.catalogue import CATALOGUE
from viewfuse.methods import METHODS

if TYPE_CHECKING:
    from viewfuse.benchmark import Run
    from viewfuse.data import Views

_SETS_HELP = (
    "Names from --list, or labelled files. With none, every experiment of both papers on their own sets."
)
_EXPERIMENT_HELP = (
    "clustering (the default if sets are named), classification, ablation, epochs, sweep or all."
)
_METHOD_HELP = (
    f"Of {', '.join(METHODS)}, or module:Class for one of your own. "
    "By default, neighbor and the method whose paper used the set, or both."
)
_PRINTED_HELP = (
    "Run thcrl and moriran only without our departures from their papers, or only with them. "
    "By default both ways on their papers' sets."
)
_LABELS_HELP = "Known classes. With it, the files together are the views of one set."


def benchmark(
    sets: Annotated[list[str] | None, Argument(metavar="[SET]...", help=_SETS_HELP)] = None,
    experiment: Annotated[list[str] | None, Option(metavar="NAME,...", help=_EXPERIMENT_HELP)] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME,...", help=_METHOD_HELP)] = None,
    compact: options.Compact = False,
    as_printed: Annotated[
        bool | None, Option("--as-printed/--defaults", help=_PRINTED_HELP, show_default=False)
    ] = None,
    settings: options.Settings = None,
    seeds: Annotated[int, Option(metavar="N", min=1, max=1000, help="Runs of each method, from seed 0.")] = 3,
    device: options.Device = "auto",
    output: options.Output = Path("viewfuse-benchmark"),
    overwrite: Annotated[bool, Option("--overwrite", help="Make finished runs again.")] = False,
    labels: Annotated[str | None, Option(metavar="FILE|COLUMN", help=_LABELS_HELP)] = None,
    views: options.Picked = None,
    catalogue: Annotated[bool, Option("--list", help="Show the public sets, and stop.")] = False,
) -> None:
    """Score the methods against labels, beside baselines and the papers' figures."""
    if catalogue:
        rows = [
            (name, ", ".join(entry.files) or "unavailable", entry.credit) for name, entry in CATALOGUE.items()
        ]
        show_table(["set", "files", "credit"], rows)
        return
    chosen = options.parse_settings(settings) | ({} if device == "auto" else {"device": device})

    from viewfuse.benchmark import Store, open_sets, papers, plan, summarise
    from viewfuse.benchmark.plan import require_known
    from viewfuse.benchmark.sets import papers_sets
    from viewfuse.benchmark.tables import in_brief

    methods, experiments = _names(method), _names(experiment) or ["clustering" if sets else "all"]
    experiments = list(papers.EXPERIMENTS) if "all" in experiments else experiments
    require_known(experiments, methods)
    store = Store(output, overwrite=overwrite)
    reading = {name: value for name, value in (("labels", labels), ("views", views)) if value}
    data = open_sets(sets or [], **reading) or papers_sets(experiments, methods, skip=notice)
    for name in data.keys() - CATALOGUE.keys():
        for text in data[name].notices:
            notice(text)
    runs = plan(
        data,
        experiments,
        methods,
        seeds=seeds,
        compact=compact,
        as_printed=as_printed,
        settings=chosen,
        only_published=not sets,
    )
    if not compact:
        mention_compact(_cpu_minutes(store.unfinished(runs, data), data))

    records = []
    try:
        for run, record in zip(runs, store.complete(runs, data, verbose=True), strict=True):
            records.append(record)
            preset = "as printed" * run.as_printed
            what = ", ".join(filter(None, (run.experiment, run.dataset, run.method, preset, run.variant)))
            acc = 100 * record["result"]["scores"]["acc"]
            notice(f"{len(records)} of {len(runs)} done: {what}, seed {run.seed}, ACC {acc:.1f}")
    finally:
        if records:
            store.write()
    for (kind, name), table in summarise(records).groupby(["experiment", "dataset"], sort=False):
        say(f"{name}: {kind}")
        show_table(*in_brief(table))
        say()
    say(f"Results are in {output}; start with benchmark.html.")


def _names(given: list[str] | None) -> list[str]:
    return [name.strip() for item in given or () for name in item.split(",") if name.strip()]


def _cpu_minutes(runs: "list[Run]", sets: "dict[str, Views]") -> float:
    minutes = 0.0
    for run in runs:
        if not run.is_baseline and hasattr(model := run.estimator(), "cpu_minutes"):
            views = sets[run.dataset]
            minutes += model.cpu_minutes(len(views), [matrix.shape[1] for matrix in views.matrices.values()])
    return minutes
