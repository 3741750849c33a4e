"""``viewfuse demo``."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

from typer import Context, Exit

from viewfuse.cli import options
from viewfuse.cli.terminal import say, show_table
from viewfuse.errors import InputError
from viewfuse.report.folder import RESULT_FILES, OutputFolder


def demo(
    context: Context, output: options.Output = Path("viewfuse-demo"), overwrite: options.Overwrite = False
) -> None:
    """Cluster handwritten digits from two half-images each. It takes seconds and needs no network."""
    from viewfuse.datasets.demo import N_DIGITS, VIEWS, demo_tables
    from viewfuse.report.tables import write_csv

    tables = demo_tables()
    data = output / "data"
    files = [str(data / f"{name}.csv") for name in VIEWS]
    labels = str(data / "digits.csv")
    words = [
        "cluster",
        *files,
        "-k",
        str(N_DIGITS),
        "--labels",
        labels,
        "--metadata",
        str(data / "facts.csv"),
    ]
    # Running the demo again loses nothing, but any other result in the folder is the user's.
    repeated = _last_run(output).get("command") == shlex.join(["viewfuse", *words])
    OutputFolder(output, RESULT_FILES, overwrite or repeated).check()
    with OutputFolder(data, tuple(f"{name}.csv" for name in tables), overwrite=True).writing() as scratch:
        for name, table in tables.items():
            new, old = scratch / f"{name}.csv", data / f"{name}.csv"
            write_csv(table, new)
            if not overwrite and old.exists() and old.read_bytes() != new.read_bytes():
                raise InputError(f"{old} is not the demo's table. Choose another folder, or add --overwrite.")
    say(f"Wrote two tables to {data}: the top and bottom halves of {len(tables['top']):,} digits.")
    say("The true digits only score the result. Running:")
    say()
    words += ["-o", str(output), "--overwrite"]
    say(f"  {shlex.join(['viewfuse', *words])}")
    say()
    if status := context.find_root().command.main(words, "viewfuse", standalone_mode=False):
        raise Exit(status)

    from viewfuse.io import read
    from viewfuse.methods import make
    from viewfuse.metrics import scores

    views, truth = read(*files), tables["digits"]["digit"]
    model = make(n_clusters=N_DIGITS, random_state=0, verbose=True)
    found = {f"{name} alone": scores(truth, model.fit_predict(views.select([name]))) for name in VIEWS}
    found["both, fused"] = _last_run(output)["scores"]
    say()
    show_table(
        ["view", "ACC", "NMI"], [(name, f"{s['acc']:.3f}", f"{s['nmi']:.3f}") for name, s in found.items()]
    )
    say()
    say(f"Now open {output / 'report.html'} in a browser.")


def _last_run(folder: Path) -> dict:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / "run.json").read_bytes()))
    return {}
