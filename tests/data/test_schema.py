"""Matching new data to the training views."""

import json

import numpy as np
import pytest
from scipy import sparse

from viewfuse import InputError
from viewfuse.data import Schema, Views, as_views


@pytest.fixture
def schema(base):
    return Schema.from_json(json.loads(json.dumps(Schema.of(as_views(base[0])).to_json())))


@pytest.mark.parametrize(
    "give",
    [
        lambda a, b: {"b": b.iloc[:, ::-1], "a": a.assign(extra=1.0)},
        lambda a, b: {"june_b": b, "june_a": a},
        lambda a, b: [b, a],
        lambda a, b: [a.to_numpy(), b.to_numpy()],
        lambda a, b: {"q": b.to_numpy(), "p": a.to_numpy()},
        lambda a, b: {"a": a, "c": a.add_prefix("c"), "b": b},
    ],
)
def test_views_and_columns_come_back_in_the_training_order(base, schema, give):
    views = schema.match(as_views(give(*base[0].values())))
    assert views.names == ["a", "b"]
    for name, table in base[0].items():
        np.testing.assert_array_equal(views.matrices[name], table)
        assert list(views.feature_names[name]) == list(table.columns)


def test_a_view_that_is_not_given_is_absent(base, schema):
    views = schema.match(as_views(base[0]["b"][:1]))
    assert views.present.tolist() == [[False, True]]
    assert views.matrices["a"].shape == (1, 10)


@pytest.mark.parametrize(
    ("give", "message"),
    [
        (lambda a, b: {"a": a.iloc[:, :4], "b": b}, 'lacks 6 of the model.*"a4", "a5"'),
        (lambda a, b: {"a": b, "b": a}, '"a" lacks 10 of'),
        (lambda a, b: [b.to_numpy(), a.to_numpy()], "has 6 features.*has 10"),
        (lambda a, b: {"a": a, "c": b.add_prefix("c")}, r'Cannot tell.*"c".*"b" \(6 columns\)'),
    ],
)
def test_refusals(base, schema, give, message):
    with pytest.raises(InputError, match=message):
        schema.match(as_views(give(*base[0].values())))


def test_views_that_nothing_tells_apart_are_not_matched_by_position(base):
    a = base[0]["a"]
    schema = Schema.of(as_views({"before": a, "after": a}))
    for new in ({"p": a, "q": a}, {"p": a.to_numpy(), "q": a.to_numpy()}, [a]):
        with pytest.raises(InputError, match="Cannot tell"):
            schema.match(as_views(new))


def test_repeated_column_names_match_in_order(base):
    a = base[0]["a"].rename(columns={"a1": "a0"})
    matched = Schema.of(as_views(a)).match(as_views(a.iloc[:, [9, 0, 1, 2, 3, 4, 5, 6, 7, 8]]))
    np.testing.assert_array_equal(matched.matrices["view0"], a)


def test_a_schema_holds_no_sample_ids(schema):
    assert "S0" not in json.dumps(schema.to_json())


def test_a_damaged_schema_is_refused(schema):
    with pytest.raises(InputError, match="damaged"):
        Schema.from_json(schema.to_json() | {"widths": [10, 10**12]})


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_few_lacking_columns_are_missing_cells(base, schema, form):
    a = base[0]["a"]
    fewer = a.drop(columns=["a2", "a7"]).rename(columns=str.upper)
    views = schema.match(Views({"june": form(fewer.to_numpy())}, feature_names={"june": fewer.columns}))
    found = views.matrices["a"]
    np.testing.assert_array_equal(
        found if form is np.array else found.toarray(), a.assign(a2=np.nan, a7=np.nan)
    )
    assert any('lacks 2 of the model\'s 10 columns: "a2", "a7"' in notice for notice in views.notices)


def test_a_model_that_was_trained_on_a_column_called_label_still_gets_it(base):
    table = base[0]["a"].assign(label=base[1])
    schema = Schema(["view0"], [11], [list(table)])
    for views in (as_views(table), as_views(table, schema=schema)):
        np.testing.assert_array_equal(schema.match(views).matrices["view0"], table)
