"""Well-separated groups in awkward forms. The default method must not get these wrong."""

import os

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from viewfuse import NeighborFusion, Views

pytestmark = pytest.mark.filterwarnings("ignore::viewfuse.ViewfuseWarning")
DRAWS = range(int(os.environ.get("VIEWFUSE_DRAWS", 2)))
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def groups(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def blobs(rng, truth, width, apart=8):
    """Unit Gaussians around random centres, of which the closest two are `apart` from each other."""
    centres = rng.normal(size=(truth.max() + 1, width))
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(len(centres), np.inf))
    return centres[truth] * apart / gaps.min() + rng.normal(size=(len(truth), width))


def plain(sizes, widths=(10, 6)):
    return lambda rng: ([blobs(rng, groups(*sizes), width) for width in widths], groups(*sizes))


CASES["twelve_samples"] = plain([4] * 3)
CASES["fifteen_samples"] = plain([5] * 3)
CASES["sizes_1000_100_10"] = plain([1000, 100, 10])
CASES["sizes_5000_5000_20"] = plain([5000, 5000, 20])
CASES["one_view_of_two_columns"] = plain([100] * 4, [2])
CASES["two_narrow_views"] = plain([100] * 4, [1, 2])
CASES["twelve_views"] = plain([60] * 4, [8] * 12)
CASES["two_hundred_groups"] = plain([10] * 200, [20, 20])
CASES["unequal_and_wide"] = plain([600, 60, 12], [50, 80])


@case
def along_a_line(rng):
    truth = groups(*[100] * 5)
    directions = rng.normal(size=(2, 10))
    directions *= 8 / np.linalg.norm(directions, axis=1, keepdims=True)
    return [truth[:, None] * d + rng.normal(size=(500, 10)) for d in directions], truth


@case
def levels_of_whole_numbers(rng):
    truth = groups(40, 40, 40)
    return [
        rng.normal(50 + 70 * truth[:, None], 6, (120, w)).round().astype(np.uint8) for w in (10, 6)
    ], truth


@case
def grid(rng):
    truth = groups(*[100] * 4)
    return [blobs(rng, truth // 2, 10), blobs(rng, truth // 2, 8), blobs(rng, truth % 2, 6)], truth


def correlated(rng, shared, in_all):
    truth = groups(7000, 7000, 6000)
    views = [shared @ rng.normal(size=(shared.shape[1], w)) + rng.normal(size=(20_000, w)) for w in (10, 12)]
    if in_all:
        views = [view + blobs(rng, truth, view.shape[1], 12) for view in views]
    return [*views, blobs(rng, truth, 8)], truth


@case
def sorted_with_two_correlated_views(rng):
    return correlated(rng, rng.normal(size=(20_000, 3)), in_all=True)


@case
def shared_gradient_beside_groups(rng):
    return correlated(rng, rng.uniform(-3, 3, (20_000, 1)), in_all=True)


@case
def two_views_hold_only_a_gradient(rng):
    return correlated(rng, rng.uniform(-3, 3, (20_000, 1)), in_all=False)


@case
def copies_of_one_row(rng):
    views, truth = plain([200] * 3)(rng)
    rows = np.r_[np.arange(600), np.zeros(300, int)]
    return [view[rows] for view in views], truth[rows]


@case
def few_samples_have_both_views(rng):
    views, truth = plain([200] * 3)(rng)
    draw = rng.permutation(600)
    views[0][draw[30:315]] = np.nan
    views[1][draw[315:]] = np.nan
    return views, truth


@case
def views_missing_by_group(rng):
    views, truth = plain([150] * 3)(rng)
    views[0][(truth == 0) & (rng.random(450) < 0.8)] = np.nan
    views[1][(truth == 1) & (rng.random(450) < 0.8)] = np.nan
    return views, truth


@case
def counts_of_varying_depth(rng):
    truth, depth = groups(100, 100, 100), 10 ** rng.uniform(0, 1, (300, 1))
    rates = [rng.gamma(5, 10, width) * rng.lognormal(0, 0.3, (3, width)) for width in (60, 30)]
    return [rng.poisson(depth * rate[truth]) for rate in rates], truth


@case
def few_informative_features(rng):
    truth = groups(70, 70, 60)
    views = [rng.normal(size=(200, 5000)) for _ in range(2)]
    for view in views:
        view[:, :20] += rng.normal(scale=3, size=(3, 20))[truth]
    return views, truth


@case
def one_informative_column_per_group(rng):
    truth = groups(60, 60, 60)
    return [6 * np.eye(3, width)[truth] + rng.normal(size=(180, width)) for width in (60, 30)], truth


@case
def columns_in_different_units(rng):
    truth = groups(100, 100, 100)
    views = [np.hstack([blobs(rng, truth, 10, 12), rng.normal(size=(300, 3))]) for _ in range(2)]
    return [view * np.r_[10 ** rng.uniform(-3, 2, 10), 1e4, 1e5, 1e3] for view in views], truth


@case
def each_view_separates_one_group(rng):
    truth = groups(*[100] * 4)
    return [blobs(rng, (truth == group).astype(int), 8) for group in range(3)], truth


@case
def one_real_view_and_noise(rng):
    views, truth = plain([100] * 3)(rng)
    return [views[0], rng.normal(size=(300, 30))], truth


@case
def gross_outliers(rng):
    views, truth = plain([300] * 3)(rng)
    for view in views:
        view[rng.permutation(900)[:9]] += rng.normal(scale=1000, size=(9, view.shape[1]))
    return views, truth


@case
def binary_views(rng):
    truth = groups(100, 100, 100)
    patterns = [rng.random((3, width)) < 0.5 for width in (30, 20)]
    return [pattern[truth] ^ (rng.random((300, pattern.shape[1])) < 0.05) for pattern in patterns], truth


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("name", CASES)
def test_easy_case(name, draw):
    views, truth = CASES[name](np.random.default_rng(draw))
    model = NeighborFusion(truth.max() + 1, random_state=draw).fit(
        {f"v{at}": x for at, x in enumerate(views)}
    )
    assert adjusted_rand_score(truth, model.labels_) >= 0.9
    # The graph alone finds groups as plain as these. That the views' codes agree is the work of the solution.
    both = np.all([~np.isnan(view).all(axis=1) for view in views], axis=0)
    used = [name for name, weight in model.view_weights_.items() if weight]
    if len(used) > 1:
        named = {f"v{at}": view[both] for at, view in enumerate(views)}
        first, rest = (model.transform(Views(named).select(some)) for some in (used[:1], used[1:]))
        assert (first * rest).sum(axis=1).mean() > 0.2


@pytest.mark.parametrize("seed", range(12 * len(DRAWS)))
def test_never_clearly_worse_than_kmeans_on_the_joined_views(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 13)
    truth = groups(*(rng.choice([6, 20, 60]) * 10 ** rng.uniform(0, 1, k)).astype(int))
    widths = rng.choice([1, 2, 5, 12, 40, 300], rng.integers(1, 5))
    views = [blobs(rng, truth, width, rng.uniform(8, 20)) + rng.choice([0, 100]) for width in widths]
    views = [view * 10 ** rng.uniform(-3, 3) for view in views]
    baseline = KMeans(k, n_init=10, random_state=0).fit_predict(np.hstack(views))
    found = NeighborFusion(k, random_state=seed).fit_predict(views)
    assert adjusted_rand_score(truth, found) >= adjusted_rand_score(truth, baseline) - 0.05
