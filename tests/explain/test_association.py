import numpy as np
import pandas as pd
import pytest
from scipy.stats import contingency, kruskal

from viewfuse.data import Views
from viewfuse.explain.association import as_facts, associations, batch_hints, fact_tables

LABELS = np.arange(600) % 6
VIEWS = Views({"a": np.ones((600, 1))})


def strengths(**columns):
    return associations(as_facts(pd.DataFrame(columns), VIEWS), LABELS)["strength"]


def test_a_column_that_the_clusters_fix_scores_one():
    dates = pd.to_datetime("2020-01-01") + pd.to_timedelta(LABELS * 100, "D")
    found = strengths(site=np.array(list("AABBCC"))[LABELS], dose=LABELS / 7, batch=LABELS, day=dates)
    np.testing.assert_allclose(found, 1, atol=0.01)


def test_many_dates_in_text_are_a_time_axis():
    dates = pd.Series(pd.date_range("2020-01-01", periods=600)[np.argsort(np.argsort(LABELS))]).astype(str)
    assert as_facts(pd.DataFrame({"day": dates}), VIEWS)["day"].min() == pytest.approx(2020, abs=0.01)
    assert strengths(day=dates)["day"] > 0.95


def test_chance_scores_near_zero_however_many_values_a_column_has():
    rng = np.random.default_rng(0)
    donors = rng.integers(150, size=600).astype(str)
    assert contingency.association(pd.crosstab(donors, LABELS)) > 0.45  # without the correction
    found = strengths(donor=donors, age=rng.normal(size=600), ids=[f"s{i}" for i in range(600)])
    assert found.max() < 0.15


def test_columns_without_information_score_zero():
    assert strengths(same=["x"] * 600, half=[0.5] * 600, empty=np.nan, none=None).tolist() == [0] * 4


def test_partial_associations_agree_with_scipy():
    rng = np.random.default_rng(0)
    site = np.where(rng.random(600) < 0.6, LABELS % 3, rng.integers(3, size=600))
    age = LABELS + rng.normal(scale=2, size=600)
    found = strengths(site=site, age=age)
    assert found["site"] == pytest.approx(contingency.association(pd.crosstab(site, LABELS)), abs=0.02)
    statistic = kruskal(*(age[c == LABELS] for c in range(6))).statistic
    assert found["age"] ** 2 == pytest.approx((statistic - 5) / (600 - 6))


def test_unknown_values_are_left_out():
    table = associations(as_facts(pd.DataFrame({"x": np.where(LABELS < 3, LABELS, np.nan)}), VIEWS), LABELS)
    assert table.loc["x", ["strength", "samples"]].tolist() == [pytest.approx(1), 300]


def test_the_pattern_of_missing_views_is_a_fact_beside_a_column_of_that_name():
    views = Views({"a": np.ones((600, 1)), "b": np.where(LABELS == 0, np.nan, 1)[:, None]})
    facts = as_facts(pd.DataFrame({"missing views": ["x"] * 600}), views)
    assert facts.iloc[:2, 1].tolist() == ["lacks b", "complete"]
    assert associations(facts, LABELS)["strength"].round(1).tolist() == [1, 0]


def test_tables_count_categories_and_give_quartiles_of_numbers():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(600) < 0.1, -1, LABELS)
    age = np.where(rng.random(600) < 0.1, np.nan, rng.normal(size=600))
    site = rng.choice(np.array(["A", "B", None]), 600)
    facts = as_facts(pd.DataFrame({"age": age, "site": site, "id": map("s{}".format, range(600))}), VIEWS)
    tables = fact_tables(facts, labels, 7)
    expected = pd.crosstab(pd.Series(site).fillna("(unknown)"), labels).loc[["A", "B", "(unknown)"], 0:]
    np.testing.assert_array_equal(tables["site"].loc[expected.index], expected.assign(empty=0))
    inside = age[(labels == 2) & ~np.isnan(age)]
    np.testing.assert_allclose(tables["age"][2], [len(inside), *np.percentile(inside, [25, 50, 75])])
    assert (len(tables["id"]), tables["id"].sum().sum()) == (101, (labels >= 0).sum())


def test_a_column_with_few_values_is_not_called_strong_and_one_with_many_gaps_is_no_batch():
    site = pd.Series(LABELS % 2)
    facts = as_facts(
        pd.DataFrame({"few": site[site.index % 6 < 2][:8], "half": site[:300], "site": site}), VIEWS
    )
    table = associations(facts, LABELS)
    assert table["strength"].min() > 0.9
    assert table["strong"].to_dict() == {"few": False, "half": True, "site": True}
    assert batch_hints(facts, table, {"few", "half"}, None) == []
    assert 'batch="site"' in batch_hints(facts, table, set(facts), None)[0]
