"""``viewfuse predict``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from viewfuse.cli import options
from viewfuse.cli.terminal import notice, say
from viewfuse.methods import load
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
    device: options.Device = "auto",
    parquet: options.Parquet = False,
    views: options.Picked = None,
    id_column: options.IdColumn = None,
    transpose: options.Transpose = None,
    drop: options.Drop = None,
    layer: options.Layer = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Place new samples in the clusters of a trained model."""
    folder = OutputFolder(output, PREDICTION_FILES, overwrite)
    folder.check()
    fitted = load(options.model_file(model), device=device)
    data = options.read_views(context, fitted.schema_)
    folder.check(data.sources)

    import numpy as np

    from viewfuse import api
    from viewfuse.data.wording import count
    from viewfuse.report import summary
    from viewfuse.report.files import write_assignment

    placed = fitted.assign(data)
    with folder.writing(data.sources) as scratch:
        write_assignment(data.sample_ids, placed, scratch, parquet=parquet)
    for text in dict.fromkeys([*data.notices, *placed.notices]):
        notice(text)
    found = placed.labels
    sizes = np.bincount(found[found >= 0])
    shares = summary.listed((f"{size:,} in cluster {label}" for label, size in enumerate(sizes) if size), 12)
    say(f"Placed {count(sizes.sum(), 'sample')}: {shares}.")
    for sentence in summary.sample_sentences(placed, api.score(data, found)):
        say(sentence)
    say(f"Results are in {output}.")
