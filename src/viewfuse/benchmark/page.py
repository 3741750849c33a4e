"""The benchmark's page: the papers' tables and figures, in one file that opens offline."""

from pathlib import Path
from typing import Any

import pandas as pd

from viewfuse.benchmark import papers
from viewfuse.benchmark.findings import findings
from viewfuse.benchmark.tables import for_reading, summarise
from viewfuse.report.figures.curves import lines, losses
from viewfuse.report.page import render
from viewfuse.report.plot import INK, OTHER_COLOURS, SEQUENTIAL, Plot, plain, ticks, titled

_TEMPLATE = Path(__file__).with_name("benchmark.html")
_CONTESTS = ("clustering", "classification", "ablation")
_SCORES = {"acc": "ACC", "nmi": "NMI", "purity": "purity"}


def write_page(records: list[dict[str, Any]], path: Path) -> None:
    """Write the page for these records of runs."""
    experiments = summarise(records).groupby("experiment", sort=False)
    maps = [
        _map(r["result"]["map"], 320, _caption(r))
        for r in records
        if r["experiment"] == "clustering" and "map" in r["result"]
    ]
    traces = [_trace(_caption(r), r["result"]) for r in records if r["experiment"] == "epochs"]
    sweeps: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        if record["experiment"] == "sweep":
            point = {**record["settings"], **record["result"]["scores"]}
            sweeps.setdefault((_caption(record, *papers.SWEEP), record["data"]), []).append(point)
    page = render(
        _TEMPLATE,
        contests={name: _contests(rows) for name, rows in experiments if name in _CONTESTS},
        maps=maps,
        traces=traces,
        sweeps=[_sweep(caption, pd.DataFrame(points)) for (caption, _), points in sweeps.items()],
        hardware=sorted({record["result"]["hardware"] for record in records}),
    )
    path.write_text(page, encoding="utf-8")


def _contests(table: pd.DataFrame) -> list[tuple[str, list[str], pd.DataFrame]]:
    """Return each set's name, findings and scores as text, by method, from one experiment's rows."""
    contests = []
    for (dataset, data), rows in table.groupby(["dataset", "data"], sort=False):
        header, cells = for_reading(rows)
        scores = pd.DataFrame(cells, columns=header).drop(columns="set")
        words = scores.filter(["method", "variant", "settings", "version"])
        names = [", ".join(filter(None, row)) for row in words.to_numpy()]
        twins = table.loc[table["dataset"] == dataset, "data"].nunique() > 1
        scores = scores.drop(columns=words.columns).set_axis(names)
        contests.append((f"{dataset} #{data}" if twins else dataset, findings(rows), scores))
    return contests


def _caption(record: dict[str, Any], *unnamed: str) -> str:
    settings = [
        f"{name}={value}" for name, value in sorted(record["settings"].items()) if name not in unnamed
    ]
    form = ["compact"] * record["compact"] + ["as printed"] * record.get("as_printed", False)
    return ", ".join([f"{record['dataset']}: {record['method']}", *form, *settings])


def _map(points: dict[str, Any], height: int, title: str) -> Plot:
    codes = pd.factorize(pd.Series(points["label"]), sort=True)[0]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": points["x"],
        "y": points["y"],
        "text": [plain(label, 60) for label in points["label"]],
        "hoverinfo": "text",
        "marker": {"size": 4, "color": [OTHER_COLOURS[code % len(OTHER_COLOURS)] for code in codes]},
    }
    hidden = {"visible": False}
    return Plot(
        title, [trace], {"height": height, "xaxis": hidden, "yaxis": hidden}, widths=(0, 1.3 * height)
    )


def _trace(caption: str, result: dict[str, Any]) -> tuple[list[Plot], list[Plot]]:
    """Return the curves of loss and scores, and the maps of each kind of code."""
    scores = 100 * pd.DataFrame(result["curve"]).set_index("epoch")[list(_SCORES)].rename(columns=_SCORES)
    curves = [
        losses(f"Loss, {caption}", pd.DataFrame(result["history"])),
        lines(f"Scores, {caption}", scores, "score, %"),
    ]
    by_code = sorted(result["maps"], key=lambda points: points["code"])
    return curves, [_map(each, 220, f"{each['code']}, epoch {each['epoch']}, {caption}") for each in by_code]


def _sweep(caption: str, points: pd.DataFrame) -> list[Plot]:
    plots = []
    for score, name in _SCORES.items():
        grid = 100 * points.pivot_table(score, "temperature", "akcl_weight")
        grid = grid.rename(index="{:g}".format, columns="{:g}".format).rename_axis("τ")
        trace = {
            "type": "heatmap",
            "z": grid.to_numpy(),
            "texttemplate": "%{z:.1f}",
            "textfont": {"size": 11, "color": INK},
            "hoverinfo": "skip",
            "colorscale": SEQUENTIAL,
            "zmin": 0,
            "zmax": 100,
            "showscale": False,
        }
        axes = {"xaxis": titled("λ", **ticks(grid.columns)), "yaxis": titled("τ", **ticks(grid.index))}
        values = grid.map("{:.1f}".format, na_action="ignore").fillna("").add_prefix("λ = ")
        plots.append(Plot(f"{name}, {caption}", [trace], axes, values, (0, 420)))
    return plots
