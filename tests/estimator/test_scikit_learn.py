"""scikit-learn's own estimator checks, on all three methods."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

from viewfuse import MORIRAN, THCRL, NeighborFusion

# The checks pass single matrices of any width, so both views are all of its columns.
TINY = {
    "view_columns": {"a": slice(None), "b": slice(None)},
    "hidden_widths": (32,),
    "code_width": 16,
    "epochs": 2,
    "learning_rate": 3e-3,
    "random_state": 0,
}
MODELS = [
    NeighborFusion(3, random_state=0),
    THCRL(3, pretrain_epochs=1, depth=1, embedding_width=16, **TINY),
    MORIRAN(3, **TINY),
]
EXEMPT = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "it takes anything with predict_proba for a classifier of two or four classes",
)
# These ask for as little as 1e-9, which in float32 means equal bits. But a processor rounds a row that fills
# a vector register differently from one that is left over, so they get a comparison that float32 can meet.
COMPARISONS = {
    estimator_checks.check_methods_subset_invariance: "assert_allclose",
    estimator_checks.check_methods_sample_order_invariance: "assert_allclose_dense_sparse",
}

pytestmark = pytest.mark.filterwarnings("ignore::viewfuse.ViewfuseWarning")


def compare_in_float32(check, monkeypatch):
    def agree(actual, desired, atol, err_msg):
        np.testing.assert_allclose(actual, desired, rtol=0, atol=1e-5, err_msg=err_msg)

    if check in COMPARISONS:
        monkeypatch.setattr(estimator_checks, COMPARISONS[check], agree)


@estimator_checks.parametrize_with_checks(MODELS, expected_failed_checks=lambda _: EXEMPT)
def test_check(estimator, check, monkeypatch):
    compare_in_float32(check.func, monkeypatch)
    check(estimator)


class Leaky(NeighborFusion):
    def transform(self, X):
        embedding = super().transform(X)
        return embedding + 1e-4 * np.roll(embedding, 1, axis=0)


@pytest.mark.parametrize("check", COMPARISONS)
def test_the_wider_comparison_notices_a_row_that_hears_another(check, monkeypatch):
    compare_in_float32(check, monkeypatch)
    with pytest.raises(AssertionError, match="transform of Leaky is not invariant"):
        check("Leaky", Leaky())
