"""``viewfuse cluster``."""

import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from viewfuse import distributed
from viewfuse.cli import options
from viewfuse.cli.annotating import Annotate, copies
from viewfuse.cli.terminal import mention_compact, notice, say, show_table
from viewfuse.errors import InputError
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
}
_METHOD_HELP = " ".join(f"{name}: {entry.summary}." for name, entry in METHODS.items())
Batch = Annotated[
    str | None,
    Option(metavar="COLUMN|FILE:COLUMN", help="Where each sample was measured. Clusters then ignore that."),
]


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
    batch: Batch = None,
    names: Annotated[
        str | None,
        Option(
            metavar="COLUMN|FILE", help="Name the clusters by known classes, or by a table of cluster,name."
        ),
    ] = None,
    survival: Annotated[
        str | None,
        Option(metavar="TIME,EVENT", help="Compare the clusters by these columns of the metadata."),
    ] = None,
    method: Annotated[str, Option(metavar="|".join(METHODS), help=_METHOD_HELP)] = "neighbor",
    compact: options.Compact = False,
    as_printed: Annotated[
        bool, Option("--as-printed", help="thcrl or moriran with no departure from its paper.")
    ] = False,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    reuse: Annotated[
        Path | None, Option(metavar="MODEL", help="Cluster again with this model, without training.")
    ] = None,
    parquet: options.Parquet = False,
    annotate: Annotate = False,
    views: options.Picked = None,
    id_column: options.IdColumn = None,
    id_pattern: options.IdPattern = None,
    transpose: options.Transpose = None,
    drop: options.Drop = None,
    use: options.Use = None,
    layer: options.Layer = None,
    mask: options.Mask = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Find the groups and write a report, tables and a model."""
    trains = not (reuse or method_class(method).is_quick)
    if distributed.launcher_rank() > 0 and not trains:
        return  # under torchrun, only the training of a network is shared
    folder = OutputFolder(output, RESULT_FILES, overwrite)
    folder.check()
    chosen = options.parse_settings(settings)
    for name in sorted(chosen.keys() & {*_OWN_OPTION, *context.params}):
        flag = _OWN_OPTION.get(name, f"--{name.replace('_', '-')}")
        raise InputError(f"{name} has its own option. Use {flag} in place of --set.")
    chosen = {**_clusters(k), "device": device, "verbose": True, **chosen}
    if trains:
        chosen.setdefault("checkpoint_dir", folder.checkpoints)
    if not reuse or seed:  # a reused model keeps its own seed
        chosen["random_state"] = seed

    from viewfuse import api
    from viewfuse.facts import files_named, names_or_labels
    from viewfuse.report.files import write_result
    from viewfuse.report.singlecell import write_annotated

    data = options.read_views(context)
    annotated = copies(data.sources, annotate)
    folder = replace(folder, names=(*folder.names, *annotated))
    folder.check([*data.sources, *files_named(metadata, batch, names)])
    for text in data.notices:
        notice(text)
    if trains and not compact:
        widths = [matrix.shape[1] for matrix in data.matrices.values()]
        mention_compact(make(method, as_printed=as_printed, **chosen).cpu_minutes(len(data), widths))
    with distributed.processes() if trains else nullcontext():
        result = api.cluster(
            data,
            method=method,
            compact=compact,
            as_printed=as_printed,
            metadata=metadata,
            batch=batch,
            names=names_or_labels(names, labels, data),
            survival=survival,
            reuse=reuse,
            **chosen,
        )
    if distributed.launcher_rank() > 0:
        return
    result.provenance["command"] = options.command_line(context)
    with folder.writing(result.sources) as scratch:
        write_result(result, scratch, parquet=parquet)
        for name, source in annotated.items():
            write_annotated(source, result, scratch / name, id_pattern)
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
            (
                summary.cluster_title(result, row.Index),
                f"{row.samples:,}",
                f"{row.stability:.2f}",
                markers[row.Index],
            )
            for row in result.overview.head(_MOST_ROWS).itertuples()
        ],
    )
    if result.n_clusters > _MOST_ROWS:
        say(f"... and {result.n_clusters - _MOST_ROWS} more")
    say()
    for sentence in summary.sentences(result):
        say(sentence)
