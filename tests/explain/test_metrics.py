import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from viewfuse.metrics import scores


@pytest.mark.parametrize(
    ("n", "n_classes", "k"), [(1, 1, 1), (9, 1, 1), (9, 1, 3), (4, 99, 99), (500, 7, 4), (500, 3, 40)]
)
def test_scores_agree_with_scikit_learn(n, n_classes, k):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n)
    found = np.where(rng.random(n) < 0.5, truth % k, rng.integers(k, size=n))
    table = contingency_matrix(truth, found)
    expected = {
        "acc": table[linear_sum_assignment(table, maximize=True)].sum() / n,
        "nmi": normalized_mutual_info_score(truth, found),
        "ari": adjusted_rand_score(truth, found),
        "purity": table.max(axis=0).sum() / n,
    }
    assert scores(truth, found) == pytest.approx(expected)
