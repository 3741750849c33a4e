"""The default method on values as they are measured, and on small changes to them."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from viewfuse import NeighborFusion, ViewfuseWarning

pytestmark = pytest.mark.filterwarnings("ignore::viewfuse.ViewfuseWarning")
SEEDS = range(3)
TRUTH = np.arange(180) % 3


def effects(rng, width, size, share=1.0):
    return (rng.normal(0, size, (3, width)) * (rng.random((3, width)) < share))[TRUTH]


def deep_counts(rng, depth=1e5, size=0.8):
    rates = rng.lognormal(0, 1.3, 800) * np.exp(effects(rng, 800, size, 0.1))
    return rng.poisson(rates / rates.sum(axis=1)[:, None] * depth * rng.lognormal(0, 0.6, (180, 1))) * 1.0


def intensities(rng):
    logs = rng.normal(20, 2, 400) + effects(rng, 400, 1.5, 0.2) + rng.normal(0, 0.5, (180, 400))
    return np.where(logs + rng.normal(size=logs.shape) < 18, 0, 2**logs)


def proportions(rng):
    parts = rng.gamma(30 * rng.lognormal(0, 1, 40) * np.exp(effects(rng, 40, 0.5)))
    return parts / parts.sum(axis=1)[:, None]


def mostly_gaps(rng):
    values = 5 + effects(rng, 300, 1, 0.3) + rng.normal(size=(180, 300))
    return np.where(rng.random(values.shape) < np.linspace(0, 1.5, 300).clip(0, 0.97), np.nan, values)


KINDS = {
    "deep counts": deep_counts,
    "shallow counts": lambda rng: deep_counts(rng, 600, 2),
    "estimated counts": lambda rng: deep_counts(rng) * rng.uniform(0.9, 1.1, (180, 800)),
    "antibodies": lambda rng: (
        rng.poisson(np.exp(4 + effects(rng, 12, 1.2) + rng.normal(0, 0.4, (180, 1)))) * 1.0
    ),
    "intensities": intensities,
    "logarithms": lambda rng: rng.uniform(5, 12, 200) + effects(rng, 200, 0.6) + rng.normal(size=(180, 200)),
    "proportions": proportions,
    "mutations": lambda rng: (
        (rng.random((180, 60)) < np.where(np.arange(60) // 10 == TRUTH[:, None], 0.8, 0.02)) * 1.0
    ),
    "mixed units": lambda rng: (
        (20 + effects(rng, 8, 3.5) + rng.normal(size=(180, 8))) * 10.0 ** np.arange(-2, 6)
    ),
    "mostly gaps": mostly_gaps,
}


def one_cell(value):
    def change(view, rng):
        view = view.copy()
        view[rng.integers(len(view)), rng.integers(view.shape[1])] = value * np.nanmax(view)
        return [view]

    return change


CHANGES = {
    "an empty cell": one_cell(np.nan),
    "a negative cell": one_cell(-1e-3),
    "another unit": lambda view, rng: [view * 1e-3],
    "rounding": lambda view, rng: [np.vectorize(lambda x: float(f"{x:.3g}"))(view)],
    "a junk view": lambda view, rng: [view, rng.normal(size=(len(view), 10))],
}


def fit(views, k=3):
    return NeighborFusion(k, random_state=0).fit(views)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_groups_are_found_and_small_changes_alter_neither_them_nor_the_recipe(kind, seed):
    rng = np.random.default_rng(seed)
    view = KINDS[kind](rng)
    model, order = fit([view]), rng.permutation(180)
    assert ari(TRUTH, model.labels_) > 0.93
    changed = {name: (fit(change(view, rng)), slice(None)) for name, change in CHANGES.items()}
    for name, (other, rows) in (changed | {"another order": (fit([view[order]]), order)}).items():
        assert str(other.preparation_["view0"]) == str(model.preparation_["view0"]), name
        assert ari(model.labels_[rows], other.labels_) > 0.93, name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_narrow_table_ignores_one_columns_unit_and_keeps_the_size_of_its_totals(seed):
    rng = np.random.default_rng(seed)
    spending = rng.gamma(8, 1, (180, 6)) * 6.0 ** TRUTH[:, None]
    found = fit([spending]).labels_
    assert ari(TRUTH, found) > 0.97
    np.testing.assert_array_equal(fit([spending * [1e4, 1, 1, 1, 1, 1]]).labels_, found)


@pytest.mark.parametrize("seed", SEEDS)
def test_large_columns_of_a_wide_table_count_for_more(seed):
    rng = np.random.default_rng(seed)
    large = 3 * (effects(rng, 20, 1) + rng.normal(size=(180, 20)))
    small = rng.normal(size=(3, 100))[np.arange(180) // 60] * 0.6 + 0.5 * rng.normal(size=(180, 100))
    preparation = fit([np.c_[large, small]]).preparation_["view0"]
    spreads = preparation.weighted(np.c_[large, small]).std(axis=0)
    assert spreads[:20].mean() > 4 * spreads[20:].mean()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["deep counts", "antibodies", "logarithms"])
def test_implausible_rows_of_zeros_are_a_missing_view_in_fit_and_predict(kind, seed):
    rng = np.random.default_rng(seed)
    other, view = KINDS["logarithms"](rng), KINDS[kind](rng)
    zeros, gaps = view.copy(), view.copy()
    zeros[:60], gaps[:60] = 0, np.nan
    with pytest.warns(ViewfuseWarning, match="only zeros for 60 samples"):
        model = fit([other, zeros])
    np.testing.assert_array_equal(model.labels_, fit([other, gaps]).labels_)
    placed = fit([other, view]).assign([other, zeros])
    assert "only zeros for 60 samples" in placed.notices[0]
    assert ari(TRUTH, placed.labels) > 0.97


@pytest.mark.parametrize("seed", SEEDS)
def test_no_mutations_and_no_purchases_are_data(seed):
    rng = np.random.default_rng(seed)
    for view in (KINDS["mutations"](rng), rng.gamma(8, 1, (180, 6)) * 20.0 ** TRUTH[:, None]):
        view[TRUTH == 0] = 0
        model = fit([view])
        assert ari(TRUTH, model.labels_) > 0.93
        assert not model.notices_


def apart(rng, width, distance):
    axes = np.linalg.qr(rng.normal(size=(width, 3)))[0].T
    return axes[TRUTH] * distance / 2**0.5 + rng.normal(size=(180, width))


NUISANCES = {
    "sex as 0 or 1": lambda rng: np.c_[apart(rng, 3, 7), rng.integers(2, size=180)],
    "an age beside thirty scores": lambda rng: np.c_[apart(rng, 30, 6), rng.normal(50, 15, 180)],
    "a peak with long tails": lambda rng: np.c_[
        apart(rng, 8, 6), rng.normal(size=(180, 3)) * np.where(rng.random((180, 3)) < 0.2, 1, 0.01)
    ],
}


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_an_unrelated_column_does_not_take_over_a_table(nuisance):
    tables = (NUISANCES[nuisance](np.random.default_rng(seed)) for seed in range(8))
    assert np.mean([ari(TRUTH, fit([table], "auto").labels_) for table in tables]) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_three_distant_samples_among_thirty_are_found(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(30) < 3
    views = [3 * rng.normal(size=25) * truth[:, None] + rng.normal(size=(30, 25)) for _ in "ab"]
    assert ari(truth, fit(views, 2).labels_) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_group_too_rare_for_a_random_draw_is_found(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat([0, 1, 2, 3], [30_000, 20_000, 10_000, 18]))
    views = [4 * rng.normal(size=(4, 10))[truth] + rng.normal(size=(len(truth), 10)) for _ in "ab"]
    found = NeighborFusion(max_samples=2000, random_state=seed).fit_predict(views)
    assert ari(truth, found) > 0.999
    assert (found[truth == 3] == 3).all()
    assert (found == 3).sum() < 30
