"""AnnData (.h5ad), MuData (.h5mu) and 10x Genomics (.h5) files. Only the parts that are needed are read."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.convert import as_table, obs_column
from viewfuse.data.ids import as_text
from viewfuse.data.table import Table
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError
from viewfuse.io.hdf5 import checked_sparse, require_readable
from viewfuse.io.request import Contents, File, Request


def read_hdf5(file: File, request: Request) -> Contents:
    """Return the views of any of the three formats, told apart by their content."""
    with h5py.File(file.path, "r") as root:
        if "obs" in root:
            return _annotated(root, file, request)
        if matrices := [
            node for node in root.values() if isinstance(node, h5py.Group) and "barcodes" in node
        ]:
            return _tenx(matrices, file, request)
        raise InputError(
            f"{file} is an HDF5 file, but not one of AnnData, MuData, 10x Genomics or MATLAB. "
            f"It holds: {some(list(root)) or 'nothing'}. Save the views as .h5ad, .npz or tables."
        )


def read_obs(path: Path) -> pd.DataFrame:
    """Return what an AnnData or MuData file says about its samples."""
    with h5py.File(path, "r") as root:
        return _element(root["obs"], path)


def _element(node: Any, path: Path) -> Any:
    try:
        from anndata.io import read_elem
    except ImportError as error:
        raise InputError(
            f'{path} needs the single-cell extra. Run pip install ".[singlecell]" in the viewfuse clone.'
        ) from error
    require_readable(node, path)
    return checked_sparse(read_elem(node), str(path))


def _annotated(root: h5py.File, file: File, request: Request) -> Contents:
    contents = Contents()
    if "mod" in root:
        order = [*as_text(root["mod"].attrs.get("mod-order", [])), *root["mod"]]
        groups = {name: root["mod"][name] for name in order if name in root["mod"]}
    else:
        groups = {file.name: root}
    obs = {modality: _element(group["obs"], file.path) for modality, group in groups.items()}
    for modality, group in groups.items():
        name = modality if len(groups) == 1 and not file.alias else file.name_of(modality, len(groups))
        source = str(file) if group is root else f"{file}, modality {quote(modality)}"
        layers = _layers(group, name, source, request)
        for layer, node in layers.items():
            view = name if len(layers) == 1 else f"{name}_{layer}"
            if request.wants(view, name):
                table = as_table(view, _element(node, file.path), source)
                table.ids = as_text(obs[modality].index)
                if not node.parent.name.endswith("obsm"):
                    table.features = as_text(_element(node.parent.get("var", group["var"]), file.path).index)
                contents.views.append(table)
    shared = _element(root["obs"], file.path) if "mod" in root else obs[file.name]
    contents.sample_order = as_text(shared.index)
    if request.label_column:
        request.offer("column", (str(column) for frame in (shared, *obs.values()) for column in frame))
        contents.labels = obs_column(request.label_column, shared, obs)
    return contents


def _layers(group: h5py.Group, name: str, source: str, request: Request) -> dict[str, Any]:
    """Return the matrices of one modality that were asked for, or else its X."""
    nodes = {layer: node for part in ("obsm", "layers") for layer, node in group.get(part, {}).items()}
    nodes |= {layer: group[key] for layer, key in (("X", "X"), ("raw", "raw/X")) if key in group}
    request.offer("layer", [*nodes, *(f"{name}:{layer}" for layer in nodes)])
    for prefix in (f"{name}:", ""):
        if asked := {layer: node for layer, node in nodes.items() if prefix + layer in request.layer}:
            return asked
    if "X" not in nodes and request.wants(name):
        raise InputError(
            f"{source} has no matrix X. Pick one of these with --layer: {some(nodes, 20) or 'none'}."
        )
    return {"X": nodes["X"]} if "X" in nodes else {}


def _tenx(groups: list[h5py.Group], file: File, request: Request) -> Contents:
    """Return a view for each type of feature or, in files from before Cell Ranger 3, for each genome."""
    parts = {}
    for group in groups:
        require_readable(group, file.path)
        arrays = tuple(group[part][()] for part in ("data", "indices", "indptr"))
        matrix = checked_sparse(sparse.csr_array(arrays, shape=tuple(group["shape"][()][::-1])), str(file))
        ids = as_text(group["barcodes"][()])
        names = as_text(group["features/name" if "features" in group else "gene_names"][()])
        genome = np.full(len(names), group.name[1:], dtype=object)
        kinds = as_text(group["features/feature_type"][()]) if "features" in group else genome
        for kind in pd.unique(kinds):
            columns = np.flatnonzero(kinds == kind)
            parts[kind] = (matrix if len(columns) == len(names) else matrix[:, columns], ids, names[columns])
    return Contents(
        [
            Table(name, f"{file}, {quote(kind)}", *part)
            for kind, part in parts.items()
            if request.wants(name := file.name_of(kind, len(parts)), kind)
        ]
    )
