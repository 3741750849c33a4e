"""``Views`` and the conversion of what users hold in memory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from viewfuse import InputError
from viewfuse.data import Views, as_views


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "float64"])
def test_arrays_are_neither_copied_nor_changed(dtype):
    array = np.arange(12).reshape(4, 3).astype(dtype)
    array.flags.writeable = False
    views = as_views([array, array])
    assert views.names == ["view0", "view1"]
    assert views.matrices["view1"] is array
    assert list(views.sample_ids) == ["0", "1", "2", "3"]
    assert list(views.feature_names["view0"]) == ["x0", "x1", "x2"]


def test_sparse_stays_sparse_and_its_owner_s_arrays_stay_as_they_were():
    unsorted = sparse.csr_matrix(([1.0, 2.0, 3.0], [2, 0, 1], [0, 2, 3]), shape=(2, 3))
    matrix = as_views(unsorted).matrices["view0"]
    assert isinstance(matrix, sparse.csr_array)
    assert matrix.toarray().tolist() == [[2, 0, 1], [0, 3, 0]]
    assert unsorted.indices.tolist() == [2, 0, 1]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_missing_views_and_missing_cells(form):
    views = Views({"a": form([[np.nan, np.nan], [1, np.nan], [0, 0]]), "b": np.ones((3, 1))})
    assert views.present.tolist() == [[False, True], [True, True], [True, True]]
    assert "1 missing cell," in views.notices[0]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_infinity_is_refused_except_in_a_placeholder(form):
    matrices = {"a": form([[1, 2], [3, -np.inf]]), "b": np.ones((2, 1))}
    with pytest.raises(InputError, match='"a": sample "Q" has -inf in column "y"'):
        Views(matrices, sample_ids=["P", "Q"], feature_names={"a": ["x", "y"]})
    assert Views(matrices, present=[[True, True], [False, True]]).notices == []


def test_gaps_are_found_beyond_the_first_block():
    array = np.zeros((30_000, 50), dtype=np.float32)
    array[-1, 7] = np.inf
    with pytest.raises(InputError, match='sample "29999" has inf in column "x7"'):
        as_views(array)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no views"),
        ({"a": np.ones(3)}, r"shape \(3,\).*2-D"),
        ({"a": np.ones((3, 0))}, "empty"),
        ({"a": np.ones((3, 2), dtype=complex)}, "real numbers"),
        ({"a": [["x", "y"]]}, "real numbers"),
        ([np.ones((3, 2)), np.ones((4, 2))], '"view0" has 3, .*"view1" has 4'),
        ([[1, 2], [np.nan, np.nan]], 'No view has any value for row "1"'),
        ({"a": pd.DataFrame({"x": [1, 2]}, index=["P", "P"])}, '"a": sample "P" appears on rows 0 and 1'),
        (pd.DataFrame({"x": [1, "oops", 3]}, index=list("PQR")), 'sample "Q" has "oops" in column "x"'),
        ("a.csv", "viewfuse.read"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(InputError, match=message):
        as_views(X)


def test_frames_are_joined_by_index(base):
    a, b = base[0].values()
    views = as_views({"a": a[:100].assign(site="x"), "b": b[:19:-1].astype("Float64")})
    assert list(views.sample_ids[:100]) == list(a.index[:100])
    np.testing.assert_array_equal(views.matrices["b"], b[20:].reindex(views.sample_ids))
    assert views.present.sum(axis=0).tolist() == [100, 100]
    assert '"site"' in views.notices[0]


def test_a_default_index_joins_with_a_shuffle_of_it(base):
    a, b, truth = (part.reset_index(drop=True) for part in (*base[0].values(), base[1]))
    np.testing.assert_array_equal(as_views([a, b.sample(frac=1, random_state=0)]).matrices["view1"], b)
    shuffled = truth.sample(frac=1, random_state=0)
    assert list(as_views([a, b]).with_labels(shuffled).labels) == list(truth)
    assert list(as_views(a.to_numpy()).with_labels(shuffled).labels) == list(shuffled)


def test_one_matrix_is_split_by_view_columns(base):
    a = base[0]["a"]
    for X, columns in [
        (a, {"p": ["a0", "a1"], "q": slice("a2", "a9")}),
        (a.to_numpy(), {"p": [0, 1], "q": slice(2, None)}),
    ]:
        views = as_views(X, columns)
        np.testing.assert_array_equal(np.hstack([views.matrices["p"], views.matrices["q"]]), a)
    assert np.shares_memory(views.matrices["q"], X)
    with pytest.raises(InputError, match='no column "a11"'):
        as_views(a, {"p": ["a11"]})
    with pytest.raises(InputError, match="does not fit the 10 columns"):
        as_views(a, {"p": [10]})


def test_indexing_keeps_everything_in_line(base):
    views = as_views(base[0]).with_labels(base[1])
    for rows in (slice(39, 41), [39, 40], np.isin(np.arange(120), [39, 40])):
        part = pickle.loads(pickle.dumps(views[rows].select(["b"])))
        assert (list(part.sample_ids), list(part.labels), part.names) == (["S039", "S040"], [0, 1], ["b"])
        np.testing.assert_array_equal(part.matrices["b"], base[0]["b"][39:41])
    assert list(as_views(np.ones((5, 2)))[3:].sample_ids) == ["3", "4"]


@pytest.mark.parametrize("ids", [None, range(1000, 1120)])
def test_frames_whose_ids_were_left_in_a_column_are_not_joined_out_of_order(base, ids):
    a, b = (table if ids is None else table.set_axis(pd.Index(ids, name="id")) for table in base[0].values())
    with pytest.raises(InputError, match=r"set_index\('id'\)"):
        as_views([a.reset_index(), b[::-1].reset_index()])


def test_metadata_follows_the_rows_and_only_empty_samples_may_lack_every_view():
    facts = pd.DataFrame({"site": list("xyz")})
    views = as_views(Views({"a": np.ones((3, 2))}, metadata=facts, empty=[False, True, False])[[2, 1]])
    assert views.metadata.site.tolist() == ["z", "y"]
    assert views.present.tolist() == [[True], [False]]
