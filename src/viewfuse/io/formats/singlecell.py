"""AnnData and MuData, as HDF5 or Zarr, and 10x Genomics' .h5. Only the parts that are needed are read."""

from contextlib import suppress
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.checks import checked_sparse
from viewfuse.data.facts import obs_column, with_shared
from viewfuse.data.ids import as_text
from viewfuse.data.table import Table
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError, option
from viewfuse.io.formats.tenx import Counts, views_of
from viewfuse.io.guard import guarded, require_readable
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.typed import frame_grid


class _Modality(NamedTuple):
    key: str  # its name in the file, or nothing for the MuData itself
    name: str  # that of its view
    obs: pd.DataFrame
    layers: list[str]  # all that it has
    matrices: dict[str, tuple[Any, Any]]  # those that were asked for and their column names, by view


def read(file: File, request: Request) -> Contents:
    """Return the views of any of the formats, told apart by their content."""
    if file.path.suffix != ".h5":
        with suppress(ImportError):
            import_module("anndata.io")  # here, so that it is done once for all files
    loaded = guarded("Zarr" if file.path.is_dir() else "HDF5", _load, file.path, file, request)
    if isinstance(loaded, list):
        return views_of(loaded, file, request, file.name)
    whole, parts = loaded
    modalities, contents = {part.key: part.obs for part in parts}, Contents(sample_order=whole.obs.index)
    columns = list(dict.fromkeys(name for obs in (whole.obs, *modalities.values()) for name in obs))
    if request.facts:
        facts = pd.DataFrame({it: obs_column(it, whole.obs, modalities) for it in columns}, whole.obs.index)
        return Contents([frame_grid(facts.rename_axis("sample ID"), file.name, str(file), request)])
    for key, name, obs, layers, matrices in (whole, *parts):
        source = f"{file}, modality {quote(key)}" if obs is not whole.obs else str(file)
        contents.offer("layer", [*layers, *(f"{name}:{layer}" for layer in layers)])
        contents.offer("view", [name, *matrices])
        for view, (matrix, features) in matrices.items():
            facts = with_shared(obs, whole.obs, key)
            contents.views.append(Table(view, source, matrix, as_text(obs.index), features, facts=facts))
        if key and not (matrices or whole.matrices or "X" in layers) and request.wants(name):
            problem = f"{source} has no matrix X. {option('layer')} picks from: {some(layers, 20) or 'none'}."
            if name in request.views or not any(other.matrices for other in parts):
                raise InputError(problem)
            contents.notices.append(f"Left out a modality: {problem}")
    contents.offer("column", columns)
    contents.labels = obs_column(request.label_column or "", whole.obs, modalities)
    return contents


def _load(path: Path, file: File, request: Request) -> list[Counts] | tuple[_Modality, list[_Modality]]:
    root = _library("zarr", path).open_group(path, mode="r") if path.is_dir() else h5py.File(path)
    if "obs" in root and not hasattr(root["obs"], "keys"):  # before anndata 0.7, one array of records
        require_readable(root, path)
        anndata, root = _library("anndata.io", path), h5py.File(BytesIO(), "w")
        (old := (anndata.read_zarr if path.is_dir() else anndata.read_h5ad)(path)).uns.clear()
        anndata.io.write_elem(root, "current", old)
        root = root["current"]
    if "obs" in root:
        return _annotated(root, file, request)
    if groups := [root[name] for name in root if hasattr(root[name], "keys") and "barcodes" in root[name]]:
        return [_counts(group, path) for group in groups]
    raise InputError(
        f"{path} is not a file of AnnData, MuData, 10x Genomics or MATLAB. "
        f"It holds: {some(list(root)) or 'nothing'}. Save the views as .h5ad, .npz or tables."
    )


def _library(name: str, path: Path) -> Any:
    try:
        return __import__(name)
    except ImportError as error:
        advice = 'Run pip install ".[singlecell]" in the viewfuse clone.'
        raise InputError(f"{path} needs the single-cell extra. {advice}") from error


def _annotated(root: Any, file: File, request: Request) -> tuple[_Modality, list[_Modality]]:
    def element(node: Any) -> Any:
        require_readable(node, file.path)
        return checked_sparse(_library("anndata.io", file.path).io.read_elem(node), str(file))

    def matrix(group: Any, key: str) -> tuple[Any, Any]:
        if isinstance(values := element(group[key]), pd.DataFrame):
            values = values.select_dtypes(["number", "bool"])
            return values.to_numpy(float), as_text(values.columns)
        var = None if key.startswith("obsm") else element(group["raw/var" if key == "raw/X" else "var"])
        return values, None if var is None else as_text(var.index)

    order = [*as_text(root["mod"].attrs.get("mod-order", [])), *root["mod"]] if "mod" in root else []
    groups = {key: root["mod"][key] for key in order if key in root["mod"]} or {file.name: root}
    layers, parts = {key: _layers(group) for key, group in groups.items()}, []
    # A MuData's own obsm has embeddings of all modalities together, beside a mask for each.
    taken = {*groups, *(layer for own in layers.values() for layer in own)}
    joint = {layer: at for layer, at in _layers(root).items() if layer not in taken}
    embeddings = {file.name_of(it, 2): matrix(root, at) for it, at in joint.items() if it in request.layer}
    whole = _Modality("", file.name, element(root["obs"]), list(joint), embeddings)
    for key, group in groups.items():
        name = key if len(groups) == 1 and not file.alias else file.name_of(key, len(groups))
        asked = [it for it in layers[key] if f"{name}:{it}" in request.layer]
        asked = asked or [it for it in layers[key] if it in request.layer]
        asked = [] if request.facts else asked or [it for it in layers[key] if it == "X" and not embeddings]
        views = {name if len(asked) == 1 else f"{name}_{it}": layers[key][it] for it in asked}
        matrices = {view: matrix(group, at) for view, at in views.items() if request.wants(view, name)}
        obs = whole.obs if group is root else element(group["obs"])
        parts.append(_Modality(key, name, obs, list(layers[key]), matrices))
    return whole, parts


def _layers(group: Any) -> dict[str, str]:
    """Return where each matrix of a modality is, by the name that picks it."""
    has = [part for part in ("obsm", "layers", "X", "raw") if part in group]
    has = [part for part in has if group[part].attrs.get("encoding-type") != "null"]
    layers = {it: f"{part}/{it}" for part in ("obsm", "layers") if part in has for it in group[part]}
    return layers | {layer: at for layer, at in (("X", "X"), ("raw", "raw/X")) if layer in has}


def _counts(group: h5py.Group, path: Path) -> Counts:
    require_readable(group, path)
    arrays = tuple(group[part][()] for part in ("data", "indices", "indptr"))
    matrix = checked_sparse(sparse.csr_array(arrays, shape=tuple(group["shape"][()][::-1])), str(path))
    names = as_text(group["features/name" if "features" in group else "gene_names"][()])
    genome = np.full(len(names), group.name[1:], dtype=object)
    kinds = as_text(group["features/feature_type"][()]) if "features" in group else genome
    if matrix.shape != (len(group["barcodes"]), len(names)) or len(kinds) != len(names):
        raise ValueError("its matrix does not fit its barcodes and features")
    return Counts(matrix, as_text(group["barcodes"][()]), names, kinds)
