import numpy as np
import pytest
from scipy import sparse

from viewfuse.prepare import RECIPES, Preparation
from viewfuse.prepare.pca import principal_axes

rng = np.random.default_rng(0)
VIEWS = {
    "center": rng.normal(size=(200, 30)),
    "zscore": rng.normal(size=(200, 30)) * 10 ** rng.uniform(-3, 3, 30),
    "log": rng.lognormal(0, 1, (200, 6)) * 10 ** np.arange(6),
    "counts": rng.poisson(rng.lognormal(3, 1, 80) * rng.uniform(1, 5, (200, 1))),
    "tfidf": sparse.csr_array(rng.poisson(0.05, (200, 500))),
}


@pytest.mark.parametrize("recipe", VIEWS)
def test_each_kind_of_values_gets_its_recipe(recipe):
    preparation = Preparation.fit(VIEWS[recipe])[0]
    assert preparation.recipe == recipe
    assert str(preparation).startswith(RECIPES[recipe])


@pytest.mark.parametrize("n_components", [50, None])
@pytest.mark.parametrize("recipe", ["auto", *RECIPES])
@pytest.mark.parametrize("kind", VIEWS)
def test_any_recipe_takes_any_view_and_prepares_each_row_by_itself(kind, recipe, n_components):
    preparation, prepared = Preparation.fit(VIEWS[kind], recipe, n_components)
    assert prepared.values.shape == (200, preparation.width)
    assert prepared.values.dtype == np.float32
    assert np.isfinite(prepared.values).all()
    np.testing.assert_allclose(
        preparation.transform(VIEWS[kind][7:8]).values[0], prepared.values[7], atol=1e-4
    )


def test_constant_columns_are_dropped():
    view = np.c_[VIEWS["center"][:, :3], np.zeros(200), np.full(200, 0.1), 1e6 + 1e-9 * VIEWS["center"][:, 4]]
    assert Preparation.fit(view)[0].columns.tolist() == [0, 1, 2]


def test_a_block_of_gaps_is_filled_from_the_other_columns():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 40)) + 0.3 * rng.normal(size=(300, 40))
    gappy = whole.copy()
    gappy[150:, 20:] = np.nan
    preparation, prepared = Preparation.fit(gappy)
    filled, true = preparation.weighted(gappy)[150:, 20:], preparation.weighted(whole)[150:, 20:]
    assert np.square(filled - true).sum() < 0.2 * np.square(true).sum()
    np.testing.assert_allclose(preparation.transform(gappy[-1:]).values[0], prepared.values[-1], atol=1e-4)


def test_principal_components_are_not_mistaken_for_different_units():
    scores = np.linalg.svd(VIEWS["center"] - VIEWS["center"].mean(axis=0), full_matrices=False)[0]
    assert Preparation.fit(scores * np.geomspace(100, 1, 30))[0].recipe == "center"


def test_small_differences_on_a_large_offset_survive():
    plain, shifted = (Preparation.fit(VIEWS["center"] - offset)[1].values for offset in (0, 1e9))
    np.testing.assert_allclose(shifted, plain, atol=1e-3)


@pytest.mark.parametrize("as_sparse", [False, True])
def test_principal_axes_match_the_svd(as_sparse):
    matrix = (VIEWS["center"][:, :5] * [9, 7, 5, 3, 2]) @ np.random.default_rng(1).normal(size=(5, 500)) + 1
    _, sizes, exact = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    matrix = matrix.astype(np.float32)
    axes, variances = principal_axes(
        sparse.csr_array(matrix) if as_sparse else matrix, matrix.mean(axis=0), 50
    )
    np.testing.assert_allclose(variances, sizes[:5] ** 2 / 200, rtol=1e-3)
    np.testing.assert_allclose(np.abs(exact[:5] @ axes), np.eye(5), atol=1e-3)


@pytest.mark.parametrize(("recipe", "is_raised"), [("tfidf", False), ("indicators", False), ("center", True)])
def test_the_axes_of_rare_words_and_categories_are_not_raised(recipe, is_raised):
    phrases = np.random.default_rng(0).random((1000, 4)) < [0.5, 0.5, 0.02, 0.02]
    words = np.c_[phrases.repeat(10, axis=1), np.random.default_rng(1).random((1000, 60)) < 0.01]
    common, _, rare, _ = np.linalg.norm(Preparation.fit(words * 1.0, recipe)[0].axes[:, :4], axis=0)
    assert (rare > 1.1 * common) == is_raised
