"""The benchmark's folder: a file for each finished run, so that no run is made twice and none is lost."""

import inspect
import json
import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import joblib
import torch

from viewfuse import __version__
from viewfuse.atomic import replacing
from viewfuse.benchmark.measure import measure
from viewfuse.benchmark.page import write_page
from viewfuse.benchmark.plan import Run
from viewfuse.benchmark.tables import each_run, summarise
from viewfuse.data import Views
from viewfuse.errors import InputError
from viewfuse.methods.trained import TrainedMethod
from viewfuse.report.folder import OutputFolder
from viewfuse.report.tables import write_csv
from viewfuse.training import pick_device

_FILES = ("benchmark.csv", "benchmark-runs.csv", "benchmark.html")
_PLAIN_FITS = ("clustering", "ablation", "sweep")


class Store:
    """A folder of results. Its tables and its page show every run that was ever finished in it.

    Parameters
    ----------
    path : path
    overwrite : bool
        Make runs again that the folder already holds, and replace tables that are not the benchmark's own.
    """

    def __init__(self, path: str | Path, *, overwrite: bool = False) -> None:
        self._runs, self._overwrite = Path(path) / "benchmark-runs", overwrite
        self.folder = OutputFolder(Path(path), _FILES, overwrite or self._runs.is_dir())
        self.folder.check()

    def unfinished(self, runs: Iterable[Run], sets: Mapping[str, Views]) -> list[Run]:
        """Return the runs for which `complete` would fit anything."""
        data, known = _data_hashes(sets), self._known()
        fits = {_fit_hash(run, data[run.dataset]): run for run in runs}
        return [run for fit, run in fits.items() if fit not in known]

    def complete(
        self, runs: Iterable[Run], sets: Mapping[str, Views], verbose: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Yield each run's record, making the run first unless the folder has it."""
        self.folder.check(source for views in sets.values() for source in views.sources)
        data, known = _data_hashes(sets), self._known()
        for run in runs:
            fit = _fit_hash(run, data[run.dataset])
            if fit not in known:
                checkpoints = self.folder.checkpoints / fit
                resumed = checkpoints.exists()
                result = measure(run, sets[run.dataset], verbose=verbose, checkpoint_dir=checkpoints)
                untimed = dict.fromkeys(("seconds", "cpu_seconds")) if resumed else {}
                known[fit] = {**result, **untimed, "hardware": _hardware(run)}
            record = {name: value for name, value in vars(run).items() if name != "outside"}
            record |= {"data": data[run.dataset], "version": __version__, "fit": fit}
            # One fit may hold the scores and times of several rows.
            yield self._save(
                {**record, "result": known[fit] | known[fit].get("variants", {}).get(run.variant, {})}
            )

    def _known(self) -> dict[str, dict[str, Any]]:
        return {} if self._overwrite else {record["fit"]: record["result"] for record in self.records()}

    def _save(self, record: dict[str, Any]) -> dict[str, Any]:
        self._runs.mkdir(parents=True, exist_ok=True)
        row = joblib.hash(repr([record[name] for name in ("fit", "dataset", "variant")]))
        file = self._runs / f"{record['experiment']}-{row}.json"
        text = json.dumps(record, default=repr)
        with replacing(file) as partial:
            partial.write_text(text)
        return json.loads(text)

    def records(self) -> list[dict[str, Any]]:
        """Return the records of all finished runs, oldest first."""
        records = []
        for file in sorted(self._runs.glob("*.json"), key=lambda file: file.stat().st_mtime_ns):
            try:
                records.append(json.loads(file.read_text()))
            except ValueError as error:
                raise InputError(f"{file} is damaged. Delete it, and that run will be made again.") from error
        return records

    def write(self) -> None:
        """Write the tables and the page, if any run has finished."""
        if records := self.records():
            with self.folder.writing() as scratch:
                write_csv(summarise(records).round(2), scratch / "benchmark.csv")
                write_csv(each_run(records).round(2), scratch / "benchmark-runs.csv")
                write_page(records, scratch / "benchmark.html")


def _data_hashes(sets: Mapping[str, Views]) -> dict[str, str]:
    return {name: joblib.hash((v.matrices, v.present, v.labels))[:8] for name, v in sets.items()}


def _fit_hash(run: Run, data: str) -> str:
    # An ablation's first row and the sweep's centre are the very fit that the clustering table has.
    task = "cluster" if run.experiment in _PLAIN_FITS else run.experiment
    params = {} if run.is_baseline else run.estimator().get_params(deep=False)
    return joblib.hash(repr((task, data, run.method, run.seed, params, __version__, _code(run.outside))))


def _code(method: type | None) -> str:
    """Return what stands for an outside method's version, so that it runs again after an edit."""
    if method is None:
        return ""
    try:
        return inspect.getsource(inspect.getmodule(method) or method)
    except (OSError, TypeError):  # as in a notebook: its runs are known only while this class lives
        return f"{os.getpid()} {id(method)}"


def _hardware(run: Run) -> str:
    model = None if run.is_baseline else run.estimator()
    if isinstance(model, TrainedMethod) and (device := pick_device(model.device)).type != "cpu":
        return torch.cuda.get_device_name(device) if device.type == "cuda" else "Apple GPU"
    capability = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} CPU ({capability}), {torch.get_num_threads()} thread(s)"
