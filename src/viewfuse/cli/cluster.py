"""``viewfuse cluster``."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from viewfuse.cli import options
from viewfuse.cli.terminal import mention_compact, notice, say, show_table
from viewfuse.errors import InputError, unknown
from viewfuse.methods import METHODS, make, method_class
from viewfuse.report.folder import RESULT_FILES, OutputFolder

if TYPE_CHECKING:
    from viewfuse.result import Result

_MOST_ROWS = 15
_OWN_OPTION = {
    "n_clusters": "-k",
    "k_range": "-k LOW-HIGH",
    "random_state": "--seed",
    "device": "--device",
    "method": "--method",
    "compact": "--compact",
    "reuse": "--reuse",
}
_METHOD_HELP = " ".join(f"{name}: {entry.summary}." for name, entry in METHODS.items())


def cluster(
    context: Context,
    files: options.Files,
    k: Annotated[
        str,
        Option(
            "-k", "--clusters", metavar="N|auto|LOW-HIGH", help="How many clusters, or a range to choose in."
        ),
    ] = "auto",
    output: options.Output = Path("viewfuse-results"),
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    metadata: Annotated[
        Path | None, Option(metavar="FILE", help="Facts about the samples: shown, never trained on.")
    ] = None,
    survival: Annotated[
        str | None,
        Option(metavar="TIME,EVENT", help="Compare the clusters by these columns of the metadata."),
    ] = None,
    method: Annotated[str, Option(metavar="|".join(METHODS), help=_METHOD_HELP)] = "neighbor",
    compact: options.Compact = False,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    reuse: Annotated[
        Path | None, Option(metavar="MODEL", help="Cluster again with this model, without training.")
    ] = None,
    parquet: options.Parquet = False,
    views: options.Picked = None,
    id_column: options.IdColumn = None,
    transpose: options.Transpose = None,
    drop: options.Drop = None,
    layer: options.Layer = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Find the groups and write a report, tables and a model."""
    folder = OutputFolder(output, RESULT_FILES, overwrite)
    folder.check()
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    chosen = options.parse_settings(settings)
    for name in sorted(chosen.keys() & _OWN_OPTION.keys()):
        raise InputError(f"{name} has its own option. Use {_OWN_OPTION[name]} in place of --set.")
    chosen = {**_clusters(k), "device": device, "verbose": True, **chosen}
    if not reuse and method != "neighbor":
        chosen.setdefault("checkpoint_dir", folder.checkpoints)
    if not reuse or seed:  # a reused model keeps its own seed
        chosen["random_state"] = seed

    data = options.read_views(context)
    folder.check([*data.sources, *filter(None, [metadata])])
    for text in data.notices:
        notice(text)

    from viewfuse import api, distributed

    if hasattr(method_class(method), "cpu_minutes") and not (compact or reuse):
        widths = [matrix.shape[1] for matrix in data.matrices.values()]
        mention_compact(make(method, **chosen).cpu_minutes(len(data), widths))
    with distributed.processes():
        result = api.cluster(
            data,
            method=method,
            compact=compact,
            metadata=metadata,
            survival=survival,
            reuse=reuse and options.model_file(reuse),
            **chosen,
        )
        if distributed.rank() > 0:
            return
    result.provenance["command"] = options.command_line(context)
    result.write(output, overwrite=overwrite, parquet=parquet)
    _summarise(result, [text for text in result.notices if text not in data.notices])
    say(f"Results are in {output}; start with report.html.")


def _clusters(k: str) -> dict[str, Any]:
    if k == "auto":
        return {"n_clusters": k}
    if re.fullmatch(r"-?\d{1,18}", k):
        return {"n_clusters": int(k)}
    if bounds := re.fullmatch(r"(\d{1,18})(?:-|:|,|\.\.)(\d{1,18})", k):
        return {"n_clusters": "auto", "k_range": (int(bounds[1]), int(bounds[2]))}
    raise InputError(f'-k takes a whole number, "auto" or a range such as 2-10, not "{k}".')


def _summarise(result: "Result", notices: list[str]) -> None:
    from viewfuse.report import summary

    say(f"{summary.headline(result)}.")
    say(result.diagnosis.explanation)
    for text in notices:
        notice(text)
    say()
    markers = summary.top_markers(result, 3)
    show_table(
        ["cluster", "samples", "stability", "strongest markers"],
        [
            (row.Index, f"{row.samples:,}", f"{row.stability:.2f}", markers[row.Index])
            for row in result.overview.head(_MOST_ROWS).itertuples()
        ],
    )
    if result.n_clusters > _MOST_ROWS:
        say(f"... and {result.n_clusters - _MOST_ROWS} more")
    say()
    for sentence in summary.sentences(result):
        say(sentence)
