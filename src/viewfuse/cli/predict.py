"""``viewfuse predict``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from viewfuse.cli import options
from viewfuse.cli.annotating import Annotate, copies
from viewfuse.cli.cluster import Batch
from viewfuse.cli.terminal import notice, say
from viewfuse.methods import open_model
from viewfuse.report.folder import PREDICTION_FILES, OutputFolder


def predict(
    context: Context,
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A model.safetensors, or the folder that holds it.")
    ],
    files: options.Files,
    output: options.Output = Path("viewfuse-predictions"),
    overwrite: options.Overwrite = False,
    labels: options.Labels = None,
    batch: Batch = None,
    metadata: Annotated[
        Path | None, Option(metavar="FILE", help="A table that holds the batch column.")
    ] = None,
    device: options.Device = "auto",
    parquet: options.Parquet = False,
    annotate: Annotate = False,
    views: options.Picked = None,
    id_column: options.IdColumn = None,
    id_pattern: options.IdPattern = None,
    transpose: options.Transpose = None,
    drop: options.Drop = None,
    layer: options.Layer = None,
    mask: options.Mask = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Place new samples in the clusters of a trained model."""
    folder = OutputFolder(output, PREDICTION_FILES, overwrite)
    folder.check()

    import numpy as np

    from viewfuse.data.wording import count
    from viewfuse.facts import Facts
    from viewfuse.metrics import placed_scores
    from viewfuse.report import summary
    from viewfuse.report.files import model_file, write_assignment
    from viewfuse.report.singlecell import write_annotated

    fitted = open_model(model_file(model), device)
    data = options.read_views(context, fitted.schema)
    known = Facts(data, metadata)
    batches = None if batch is None else known.batch(batch)
    annotated, sources = copies(data.sources, annotate), [*data.sources, *known.sources]
    folder = replace(folder, names=(*folder.names, *annotated))
    folder.check(sources)

    placed = fitted.assign(data, batches)
    with folder.writing(sources) as scratch:
        write_assignment(placed, scratch, parquet=parquet)
        for name, source in annotated.items():
            write_annotated(source, placed, scratch / name, id_pattern)
    for text in dict.fromkeys([*data.notices, *placed.notices]):
        notice(text)
    sizes = np.bincount(placed.labels[placed.labels >= 0])
    titles = [summary.titled(at, placed.cluster_names) for at in range(len(sizes))]
    shares = (f"{size:,} in cluster {title}" for title, size in zip(titles, sizes, strict=True) if size)
    say(f"Placed {count(sizes.sum(), 'sample')}: {summary.listed(shares, 12) or 'none has a usable view'}.")
    for sentence in summary.sample_sentences(placed, placed_scores(data.labels, placed.labels)):
        say(sentence)
    say(f"Results are in {output}.")
