import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score

from viewfuse.report.layout import MOST_SHOWN, sample_map


def test_neighbours_on_the_map_are_neighbours_in_the_data():
    images, digits = load_digits(return_X_y=True)
    rows, positions = sample_map(images, digits)
    assert np.array_equal(rows, np.arange(len(images)))
    assert trustworthiness(images, positions) > 0.97 > trustworthiness(images, PCA(2).fit_transform(images))


def test_labels_do_not_pull_samples_apart():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    assert silhouette_score(sample_map(rng.normal(size=(300, 8)), labels)[1], labels) < 0.02


def test_a_tiny_cluster_survives_sampling_and_keeps_its_own_place():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2, -1], [60_000, 40_000, 12, 50])
    rows, positions = sample_map(np.eye(8)[labels] * 20 + rng.normal(size=(len(labels), 8)), labels)
    assert len(rows) < MOST_SHOWN * 1.05
    tiny = labels[rows] == 2
    assert tiny.sum() == 12
    assert labels[rows].min() == 0
    distance = np.linalg.norm(positions - positions[tiny].mean(axis=0), axis=1)
    assert distance[tiny].max() < distance[~tiny].min()


@pytest.mark.parametrize("shape", [(2, 4), (3, 1), (40, 4)])
@pytest.mark.parametrize("spread", [0, 1])
def test_few_or_identical_samples_get_finite_places(shape, spread):
    points = np.random.default_rng(0).normal(size=shape) * spread
    positions = sample_map(points, np.zeros(len(points), int))[1]
    assert positions.shape == (len(points), 2)
    assert np.isfinite(positions).all()
