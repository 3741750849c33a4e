"""MATLAB and NumPy files."""

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from viewfuse import InputError
from viewfuse.data import Schema
from viewfuse.io import read


def cell(*items):
    array = np.empty((1, len(items)), dtype=object)
    for position, item in enumerate(items):
        array[0, position] = item
    return array


def write_v73(group, name, value):
    if sparse.issparse(value):
        node, matrix = group.create_group(name), sparse.csc_array(value)
        node.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
        node.attrs["MATLAB_sparse"] = matrix.shape[0]
    elif isinstance(value, dict):
        node = group.create_group(name)
        for key, item in value.items():
            write_v73(node, key, item)
    elif isinstance(value, str):
        node = group.create_dataset(name, data=np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None])
        node.attrs["MATLAB_class"] = np.bytes_("char")
    elif value.dtype == object:
        store = group.file.require_group("#refs#")
        references = [write_v73(store, str(len(store)), item).ref for item in value.ravel()]
        node = group.create_dataset(name, data=np.array([references], dtype=h5py.ref_dtype))
    else:
        node = group.create_dataset(name, data=np.atleast_2d(value).T)
    return node


@pytest.fixture(params=["v5", "v7", "v7.3"])
def read_mat(request, tmp_path):
    def read_mat(variables, **options):
        path = tmp_path / "data.mat"
        if request.param == "v7.3":
            with h5py.File(path, "w", userblock_size=512) as file:
                for name, value in variables.items():
                    write_v73(file, name, value)
        else:
            io.savemat(path, variables, do_compression=request.param == "v7")
        return read(path, **options)

    return read_mat


@pytest.fixture
def aby(base):
    return base[0]["a"].to_numpy(), base[0]["b"].to_numpy(), base[1].to_numpy()


def assert_views(views, *matrices):
    for found, expected in zip(views.matrices.values(), matrices, strict=True):
        np.testing.assert_array_equal(found.toarray() if sparse.issparse(found) else found, expected)


LAYOUTS = {
    "cell": lambda a, b, y: {"X": cell(a, b), "Y": y[:, None]},
    "transposed and sparse": lambda a, b, y: {"fea": cell(sparse.csc_array(a.T), b.T), "gt": y + 1.0},
    "variables": lambda a, b, y: {"X1": a, "X2": b.T, "truth": y, "sigma": np.ones((1, 1))},
    "cell of labels": lambda a, b, y: {"data": cell(a.T, b.T), "truelabel": cell(y, y)},
    "one-hot": lambda a, b, y: {"X": cell(a, b), "Y": np.eye(3)[y]},
    "struct": lambda a, b, y: {"set": {"X": cell(a, b), "gnd": y}},
    "words": lambda a, b, y: {"X": cell(a, b), "labels": cell(*(f"type {label}" for label in y))},
    "extras": lambda a, b, y: {"X": cell(a, b), "y": y, "W": np.eye(120), "names": cell("rna", "protein")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(aby, read_mat, layout):
    views = read_mat(LAYOUTS[layout](*aby))
    assert_views(views, *aby[:2])
    assert np.unique(views.labels, return_inverse=True)[1].tolist() == aby[2].tolist()


def test_views_without_labels(aby, read_mat):
    a, b, _ = aby
    assert_views(read_mat({"X": a, "Y": b}), a, b)
    assert_views(read_mat({"X": cell(a.T, b.T)}), a, b)
    assert_views(read_mat({"X": cell(a, b[:, :1])}), a, b[:, :1])


@pytest.fixture
def present():
    present = np.ones((120, 2), dtype=bool)
    present[:20, 0] = present[50:70, 1] = False
    return present


MARKS = {
    "mask": lambda present: {"mask": present * 1.0},
    "transposed, oddly named": lambda present: {"M": present.T * 1.0},
    "mask of gaps": lambda present: {"missing": ~present * 1.0},
    "rows": lambda present: {"index": cell(*(np.flatnonzero(column) + 1.0 for column in present.T))},
    "rows that are lacking": lambda present: {"gone": cell(*(np.flatnonzero(~it) + 1.0 for it in present.T))},
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("placeholder", [0, 99])
@pytest.mark.parametrize("in_cell", [True, False])
def test_marks_of_missing_views(aby, present, read_mat, mark, placeholder, in_cell):
    a, b = (np.where(present[:, [at]], aby[at], placeholder) for at in (0, 1))
    variables = ({"X": cell(a, b)} if in_cell else {"X1": a, "X2": b}) | MARKS[mark](present)
    views = read_mat(variables)
    assert views.names == ["X1", "X2"]
    np.testing.assert_array_equal(views.present, present)
    assert read_mat(variables, views="X2").empty.tolist() == (~present[:, 1]).tolist()


def test_views_that_hold_only_their_own_rows(aby, present, read_mat):
    a, b, y = aby
    views = read_mat({"X": cell(a[present[:, 0]], b[present[:, 1]].T), "y": y, **MARKS["rows"](present)})
    np.testing.assert_array_equal(views.present, present)
    np.testing.assert_array_equal(views.matrices["X2"][present[:, 1]], b[present[:, 1]])


def test_a_narrow_binary_view_is_not_a_mask(aby, read_mat):
    flags = np.random.default_rng(0).integers(2, size=(120, 2))
    assert_views(read_mat({"X1": aby[0], "X2": aby[1], "X3": flags}), *aby[:2], flags)


def test_ambiguous_files_list_their_variables(aby, read_mat):
    a, b, y = aby
    two_sets = {"X": cell(a, b), "Z": cell(b, a), "y": y}
    with pytest.raises(InputError, match=r"X \(cell of 2\), Z \(cell of 2\), y \(1 × 120\).*views="):
        read_mat(two_sets)
    assert_views(read_mat(two_sets, views="Z"), b, a)
    with pytest.raises(InputError, match="more than one set"):
        read_mat({"Xtest": a[80:], "Xtrain": a[:80]})
    with pytest.raises(InputError, match="sizes don't fit"):
        read_mat({"X": cell(a, b[1:])})
    with pytest.raises(InputError, match=r"10 samples or 120.*transpose="):
        read_mat({"X": cell(a.T, a.T)})
    assert_views(read_mat({"X": cell(a.T, a.T)}, transpose=True), a, a)
    two_labels = {"X": cell(a, b), "gt": y, "y": y % 2}
    with pytest.raises(InputError, match=r"different labels.*labels="):
        read_mat(two_labels)
    assert set(read_mat(two_labels, labels="y").labels) == {0, 1}


def test_npy_stays_on_disk(aby, tmp_path):
    np.save(tmp_path / "a.npy", aby[0].astype(np.float32))
    np.save(tmp_path / "b.npy", aby[1][:, 0])
    views = read(tmp_path / "a.npy", tmp_path / "b.npy")
    assert isinstance(views.matrices["a"], np.memmap)
    assert_views(views, aby[0].astype(np.float32), aby[1][:, :1])


def test_npz(base, aby, tmp_path):
    a, b, y = aby
    np.savez(tmp_path / "d.npz", images=a.reshape(120, 2, 5), b=b, y=y, ids=base[1].index.to_numpy(str))
    views = read(tmp_path / "d.npz")
    assert_views(views, a, b)
    assert (list(views.sample_ids), list(views.labels)) == (list(base[1].index), list(y))
    sparse.save_npz(tmp_path / "s.npz", sparse.csc_matrix(a))
    assert sparse.issparse(read(tmp_path / "s.npz").matrices["s"])


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("n_names", [2, 10, 120])  # of the views, of one view's features, of the samples
def test_names_are_ids_only_if_they_count_the_samples(aby, tmp_path, labelled, n_names):
    a, b, y = aby
    names = [f"n{number}" for number in range(n_names)]
    io.savemat(
        tmp_path / "d.mat", {"X": cell(a, b[:, :2]), "names": cell(*names)} | ({"y": y} if labelled else {})
    )
    views = read(tmp_path / "d.mat")
    assert_views(views, a, b[:, :2])
    assert (list(views.sample_ids) == names) == (n_names == 120)


def test_names_of_the_columns_do_not_turn_a_lone_matrix(aby, tmp_path):
    a, names, path = aby[0], list("abcdefghij"), tmp_path / "d.npz"
    np.savez(path, x=a, names=names)
    with pytest.raises(InputError, match="may have 120 samples or 10"):
        read(path)
    assert_views(read(path, transpose="none"), a)
    assert list(read(path, transpose="all").sample_ids) == names


def test_ids_and_labels_of_different_lengths(aby, tmp_path):
    np.savez(tmp_path / "d.npz", x=aby[0], y=aby[2], ids=list("abcdefghij"))
    assert_views(read(tmp_path / "d.npz"), aby[0])
    with pytest.raises(InputError, match='10 IDs in "ids" and 120 labels'):
        read(tmp_path / "d.npz", id_column="ids")


@pytest.mark.parametrize(("save", "name"), [(np.save, "x.npy"), (np.savez, "x.npz")])
def test_pickles_are_never_loaded(tmp_path, save, name):
    save(tmp_path / name, np.array([{"a": 1}], dtype=object))
    with pytest.raises(InputError, match=f"{name}.*pickled"):
        read(tmp_path / name)


@pytest.mark.parametrize("suffix", ["npz", "mat"])
@pytest.mark.parametrize("widths", [(5, 5), (5, 3)])
def test_a_file_of_one_sample_is_read_for_a_model(suffix, widths, tmp_path):
    row = {name: np.arange(width)[None] + 0.5 for name, width in zip("ab", widths, strict=True)}
    path = tmp_path / f"one.{suffix}"
    np.savez(path, **row) if suffix == "npz" else io.savemat(path, row)
    views = read(path, schema=Schema(["a", "b"], list(widths), [None, None]))
    assert {name: x.tolist() for name, x in views.matrices.items()} == {
        name: x.tolist() for name, x in row.items()
    }


def test_one_of_two_masks_is_picked(aby, present, read_mat):
    variables = {"X": cell(*aby[:2]), "mask": present[::-1] * 1.0, **MARKS["rows"](present)}
    with pytest.raises(InputError, match='mask="index" or'):
        read_mat(variables)
    np.testing.assert_array_equal(read_mat(variables, mask="index").present, present)
    np.testing.assert_array_equal(read_mat(variables, mask="mask").present, present[::-1])
    assert read_mat(variables, mask="none").present.all()


@pytest.mark.parametrize("stray", [b"\n", bytes(64), b"<html>trailing page</html>"])
def test_stray_bytes_after_the_variables(aby, tmp_path, stray):
    io.savemat(path := tmp_path / "x.mat", {"X": cell(*aby[:2]), "y": aby[2]}, do_compression=True)
    path.write_bytes(path.read_bytes() + stray)
    views = read(path)
    assert_views(views, *aby[:2])
    assert f"{len(stray)} stray bytes" in views.notices[0]
