"""``viewfuse inspect``."""

from typer import Context

from viewfuse.cli import options
from viewfuse.cli.terminal import notice, say, show_table


def inspect(
    context: Context,
    files: options.Files,
    labels: options.Labels = None,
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
    """Show the views, shapes and gaps that the files hold."""
    import pandas as pd

    from viewfuse.data.ids import as_text
    from viewfuse.data.wording import count, some
    from viewfuse.report.contents import view_contents

    data = options.read_views(context)
    for text in data.notices:
        notice(text)
    complete = int(data.present.all(axis=1).sum())
    shared = "all of them" if complete == len(data) else f"{complete:,}"
    say(f"{count(len(data), 'sample')} in {count(len(data.names), 'view')}; {shared} have every view.")
    say()
    contents = view_contents(data)
    show_table(list(contents[0]), [list(row.values()) for row in contents])
    say()
    ids = some(data.sample_ids, 3) if data.has_sample_ids else "none, so rows match by position"
    say(f"Sample IDs: {ids}.")
    if data.metadata is not None:
        say(f"Facts about the samples: {some(data.metadata.columns, 10)}.")
    if data.labels is not None:
        classes = pd.Series(data.labels).value_counts()
        names = some(as_text(classes.index))
        say(f"Labels: {count(classes.sum(), 'sample')} in {len(classes):,} classes: {names}.")
