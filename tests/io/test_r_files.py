"""R's .rds and .rda."""

import numpy as np
import pandas as pd
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
from rdata.conversion.to_r import build_r_list, build_r_object
from rdata.parser import RObjectType
from rdata.unparser import unparse_file
from scipy import sparse

from viewfuse import InputError
from viewfuse.io import guard, read, read_metadata


def with_attributes(obj, **attributes):
    pairs = [
        (convert_python_to_r_object(name), convert_python_to_r_object(it)) for name, it in attributes.items()
    ]
    symbols = [(build_r_object(RObjectType.SYM, value=name.value[0]), value) for name, value in pairs]
    return build_r_object(obj.info.type, value=obj.value, attributes=build_r_list(symbols))


def names_of(table):
    return [np.array(list(side)) for side in table.axes]


def r_object(value):
    """Return dicts as lists, DataFrames as matrices with dimnames, and tuples of one as dgCMatrix."""
    if isinstance(value, dict):
        items = build_r_object(RObjectType.VEC, value=list(map(r_object, value.values())))
        return with_attributes(items, names=np.array(list(value)))
    if isinstance(value, tuple):
        matrix, shape = sparse.csc_array(value[0].to_numpy()), np.array(value[0].shape, np.int32)
        slots = {"i": matrix.indices, "p": matrix.indptr, "x": matrix.data, "Dim": shape}
        return with_attributes(build_r_object(RObjectType.S4), **slots, Dimnames=names_of(value[0]))
    if isinstance(value, pd.DataFrame):
        values = convert_python_to_r_object(value.to_numpy().ravel("F"))
        return with_attributes(values, dim=np.array(value.shape, np.int32), dimnames=names_of(value))
    return value if isinstance(value, rdata.parser.RObject) else convert_python_to_r_object(value)


def write_rds(path, value, compression="gzip"):
    content = convert_python_to_r_data(0)
    unparse_file(
        path, type(content)(content.versions, content.extra, r_object(value)), compression=compression
    )
    return path


@pytest.mark.parametrize("compression", ["gzip", "xz", None])
def test_matrices_and_factors_are_picked_by_name(base, tmp_path, compression):
    (a, b), kinds = base[0].values(), pd.Categorical(base[1].map("type {}".format))
    sets = {
        "data.train": {"mrna": a[:80].T, "protein": b[:80], "subtype": kinds[:80], "site": kinds[:80]},
        "data.test": {"mrna": a[80:], "subtype": kinds[80:]},
    }
    path = write_rds(tmp_path / "study", sets, compression)
    for views in (None, "mrna"):
        with pytest.raises(InputError, match=r"data.train.mrna \(10, 80\).*views="):
            read(path, views=views)
    views = read(path, views="data.train")
    assert (views.names, list(views.sample_ids)) == (["mrna", "protein"], list(a.index[:80]))
    np.testing.assert_array_equal(views.matrices["mrna"], a[:80])
    assert list(views.labels) == list(views.metadata.site) == list(kinds[:80])
    later = read(path, views="data.test$mrna", labels="subtype")
    assert (later.names, list(later.labels)) == (["mrna"], list(kinds[80:]))


@pytest.mark.skipif(not guard.FORKS, reason="rdata cannot write S4 objects, so its parser is replaced")
def test_a_sparse_matrix_of_genes_by_cells(base, tmp_path, monkeypatch):
    a = base[0]["a"].set_axis([f"ENSG{i:011}" for i in range(10)], axis=1)
    path, content = write_rds(tmp_path / "counts.rds", 0), convert_python_to_r_data(0)
    parsed = type(content)(content.versions, content.extra, r_object((a.T,)))
    monkeypatch.setattr(rdata.parser, "parse_data", lambda _: parsed)
    views = read(path)
    np.testing.assert_array_equal(views.matrices["counts"].toarray(), a)
    assert list(views.sample_ids) == list(a.index)


def test_data_frames_are_tables_like_any_other(base, tmp_path):
    a, b = base[0].values()
    grades = pd.Categorical(["1", "2"] * 60)
    rdata.write_rda(tmp_path / "x.rda", {"a": a.assign(grade=grades), "b": b[::-1].reset_index()})
    views = read(tmp_path / "x.rda")
    np.testing.assert_array_equal(np.hstack(list(views.matrices.values())), a.join(b))
    assert list(views.metadata.grade) == list(grades)
    rdata.write_rds(tmp_path / "facts.rds", b[::-1])
    np.testing.assert_array_equal(read_metadata(tmp_path / "facts.rds", a.index), b)


def test_a_factor_with_names_is_matched_by_them(base, tmp_path):
    a, truth = base[0]["a"], base[1][::-1]
    codes = convert_python_to_r_object(truth.to_numpy(np.int32) + 1)
    factor = with_attributes(codes, levels=np.array(["u", "v", "w"]), names=truth.index.to_numpy(str))
    views = read(write_rds(tmp_path / "a.rds", a), labels=write_rds(tmp_path / "y.rds", factor))
    assert list(views.labels[::40]) == ["u", "v", "w"]
