"""From the records of runs to tables. Scores are in percent, as in the papers."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from viewfuse.benchmark import papers
from viewfuse.benchmark.baselines import CLUSTERERS, SUPERVISED
from viewfuse.benchmark.competitors import COMPETITORS
from viewfuse.datasets.catalogue import CATALOGUE
from viewfuse.methods import METHODS

_ROW = ["experiment", "dataset", "method", "variant", "preset", "size", "settings", "data", "version"]
_TITLES = {
    "acc": "ACC",
    "nmi": "NMI",
    "ari": "ARI",
    "purity": "purity",
    "precision": "precision",
    "f_score": "F-score",
    "whitened_acc": "ACC whitened",
    "svm_acc": "ACC by SVM",
}


def each_run(records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each run. ``data`` is a hash that tells apart two sets of the same name."""
    rows = []
    for record in records:
        result = record["result"]
        implied = papers.ablated(record["method"], record["variant"])
        settings = [
            f"{name}={value}" for name, value in sorted(record["settings"].items()) if name not in implied
        ]
        described = {**record, "size": "compact" if record["compact"] else "", "settings": " ".join(settings)}
        described["preset"] = "as printed" if record.get("as_printed") else ""
        rows.append(
            {name: described[name] for name in (*_ROW, "seed")}
            | {name: 100 * score for name, score in result["scores"].items()}
            | {name: result.get(name) for name in ("seconds", "cpu_seconds", "hardware")}
        )
    table = pd.DataFrame(rows).astype({"seconds": float, "cpu_seconds": float})
    return table.drop_duplicates([*_ROW, "seed"], keep="last")  # as after an edit to a method's defaults


def summarise(records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Return each score's mean and deviation over seeds, the published figure, and the mean times."""
    runs = each_run(records)
    groups = runs.groupby(_ROW, sort=False)
    table = groups.size().rename("seeds").to_frame()
    published = [papers.published(row[0], row[2], row[3], row[1]) for row in table.index]
    for score in (name for name in _TITLES if name in runs):
        table[score], table[f"{score}_sd"] = groups[score].mean(), groups[score].std()
        table[f"{score}_published"] = [figures.get(score, float("nan")) for figures in published]
    table = table.join(groups[["seconds", "cpu_seconds"]].mean()).reset_index()
    order = {
        "experiment": list(papers.EXPERIMENTS),
        "dataset": list(dict.fromkeys([*CATALOGUE, *table["dataset"]])),
        "method": list(dict.fromkeys([*CLUSTERERS, SUPERVISED, *METHODS, *table["method"]])),
    }
    return table.sort_values(list(order), key=lambda column: column.map(order[column.name].index))


def with_competitors(table: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
    """Return rows of `summarise`, each set's followed by the best of the other methods in its paper."""
    parts = []
    for (experiment, dataset), rows in table.groupby(["experiment", "dataset"], sort=False):
        parts.append(rows)
        like = {name: rows[name].iloc[0] for name in _ROW} | dict.fromkeys(("preset", "size", "settings"), "")
        for paper in papers.CLUSTERING:
            names = [f"{score}_published" for score in papers.SCORES.get(experiment) or papers.SCORES[paper]]
            others = COMPETITORS.get((experiment, paper), {}).get(dataset, {})
            for method, scores in sorted(others.items(), key=lambda other: other[1], reverse=True)[:most]:
                row = (
                    like
                    | {"method": method, "variant": "as published"}
                    | dict(zip(names, scores, strict=True))
                )
                parts.append(pd.DataFrame([row]))
    return pd.concat(parts, ignore_index=True)


def for_reading(table: pd.DataFrame, competitors: int | None = None) -> tuple[list[str], list[list[str]]]:
    """Return the header and the cells of one experiment's rows of `summarise`, `with_competitors`."""
    table = with_competitors(table, competitors)
    columns = {
        "set": table["dataset"],
        "method": _phrases(table[["method", "preset", "size"]]),
        "variant": table["variant"],
        "settings": table["settings"],
    }
    if table.groupby("dataset")["data"].nunique().max() > 1:
        columns["set"] = table["dataset"] + " #" + table["data"]
    if table["version"].nunique() > 1:
        columns["version"] = table["version"]
    columns["seeds"] = table["seeds"].map("{:.0f}".format, na_action="ignore").fillna("")
    for score, title in _TITLES.items():
        if score in table:
            columns[title] = _text(table[score]) + _text(table[f"{score}_sd"], " ± ")
            columns[f"paper's {title}"] = _text(table[f"{score}_published"])
    columns["seconds"] = _text(table["seconds"])
    shown = pd.DataFrame({title: cells for title, cells in columns.items() if cells.ne("").any()})
    return list(shown), shown.to_numpy().tolist()


def in_brief(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return `for_reading` of one set's rows, cut to fit a terminal: spread and paper for ACC only."""
    header, rows = for_reading(table, competitors=1)
    cells = pd.DataFrame(rows, columns=header)
    words = _phrases(cells.filter(["method", "variant", "settings"]))
    means = {
        title: cells[title].str.partition(" ±")[0] for title in [*_TITLES.values()][1:] if title in cells
    }
    brief = pd.DataFrame(
        {"method": words, **cells.filter(["ACC", "paper's ACC"]), **means, **cells.filter(["seconds"])}
    )
    return [title.removesuffix("'s ACC") for title in brief], brief.to_numpy().tolist()


def _phrases(words: pd.DataFrame) -> pd.Series:
    return words.agg(lambda row: ", ".join(filter(None, row)), axis=1)


def _text(numbers: pd.Series, prefix: str = "") -> pd.Series:
    return numbers.map(lambda number: "" if pd.isna(number) else f"{prefix}{number:.1f}")
