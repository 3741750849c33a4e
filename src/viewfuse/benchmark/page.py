"""The benchmark's page: the papers' tables and figures, in one file that opens offline."""

from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from viewfuse.benchmark import papers
from viewfuse.benchmark.tables import for_reading, summarise
from viewfuse.report.page import SEQUENTIAL, colour, figure, plain, render

_TEMPLATE = Path(__file__).with_name("benchmark.html")
_SCORES = {"acc": "ACC", "nmi": "NMI", "purity": "purity"}


def write_page(records: list[dict[str, Any]], path: Path) -> None:
    """Write the page for these records of runs."""
    tables = {name: for_reading(rows) for name, rows in summarise(records).groupby("experiment", sort=False)}
    maps = [
        (_caption(r), _map(r["result"]["map"], 320))
        for r in records
        if r["experiment"] == "clustering" and "map" in r["result"]
    ]
    traces = [(_caption(r), *_trace(r["result"])) for r in records if r["experiment"] == "epochs"]
    sweeps: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        if record["experiment"] == "sweep":
            point = {**record["settings"], **record["result"]["scores"]}
            sweeps.setdefault((_caption(record, *papers.SWEEP), record["data"]), []).append(point)
    page = render(
        _TEMPLATE,
        tables=tables,
        maps=maps,
        traces=traces,
        sweeps=[(caption, _sweep(pd.DataFrame(points))) for (caption, _), points in sweeps.items()],
        hardware=sorted({record["result"]["hardware"] for record in records}),
    )
    path.write_text(page, encoding="utf-8")


def _caption(record: dict[str, Any], *unnamed: str) -> str:
    settings = [
        f"{name}={value}" for name, value in sorted(record["settings"].items()) if name not in unnamed
    ]
    return ", ".join(
        [f"{record['dataset']}: {record['method']}", *["compact"] * record["compact"], *settings]
    )


def _map(points: dict[str, Any], height: int, title: str = "") -> go.Figure:
    codes = pd.factorize(pd.Series(points["label"]), sort=True)[0]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": points["x"],
        "y": points["y"],
        "text": [plain(label, 60) for label in points["label"]],
        "hoverinfo": "text",
        "marker": {"size": 4, "color": [colour(code) for code in codes]},
    }
    hidden = {"visible": False}
    return figure(
        [trace],
        height=height,
        xaxis=hidden,
        yaxis=hidden,
        title={"text": plain(title, 32), "font": {"size": 12}},
    )


def _trace(result: dict[str, Any]) -> tuple[list[go.Figure], list[list[go.Figure]]]:
    """Return the curves of loss and scores, and a row of maps for each kind of code."""
    history, curve = pd.DataFrame(result["history"]), pd.DataFrame(result["curve"])
    terms = history.columns.drop(["phase", "epoch"])
    losses = [{"x": history["epoch"], "y": history[term], "name": term, "mode": "lines"} for term in terms]
    scores = [{"x": curve["epoch"], "y": 100 * curve[score], "name": name} for score, name in _SCORES.items()]
    curves = [
        figure(lines, xaxis={"title": "epoch"}, yaxis={"title": title})
        for lines, title in ((losses, "loss"), (scores, "score, %"))
    ]
    rows: dict[str, list[go.Figure]] = {}
    for points in result["maps"]:
        rows.setdefault(points["code"], []).append(
            _map(points, 200, f"{points['code']}, epoch {points['epoch']}")
        )
    return curves, list(rows.values())


def _sweep(points: pd.DataFrame) -> list[go.Figure]:
    figures = []
    for score, name in _SCORES.items():
        grid = 100 * points.pivot_table(score, "temperature", "akcl_weight")
        trace = {
            "type": "heatmap",
            "z": grid.to_numpy(),
            "x": [f"{weight:g}" for weight in grid.columns],
            "y": [f"{temperature:g}" for temperature in grid.index],
            "texttemplate": "%{z:.1f}",
            "colorscale": SEQUENTIAL,
            "zmin": 0,
            "zmax": 100,
            "showscale": False,
        }
        axes = {"xaxis": {"title": "λ", "type": "category"}, "yaxis": {"title": "τ", "type": "category"}}
        figures.append(figure([trace], title={"text": name}, **axes))
    return figures
