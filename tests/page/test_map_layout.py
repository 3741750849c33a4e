import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score

from viewfuse.report.layout import EXTENT, sample_map


@pytest.mark.parametrize(("landmarks", "least"), [(2000, 0.99), (500, 0.96)])
def test_neighbours_on_the_map_are_neighbours_in_the_data(landmarks, least):
    images, digits = load_digits(return_X_y=True)
    positions = sample_map(images, digits, landmarks)
    assert trustworthiness(images, positions) > least > trustworthiness(images, PCA(2).fit_transform(images))


def test_labels_do_not_pull_samples_apart():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=600)
    assert silhouette_score(sample_map(rng.normal(size=(600, 8)), labels, 300), labels) < 0.02


def test_every_sample_gets_a_place_and_a_tiny_cluster_its_own():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2, -1], [60_000, 40_000, 12, 50])
    positions = sample_map(np.eye(8)[labels] * 20 + rng.normal(size=(len(labels), 8)), labels)
    assert np.array_equal(positions.min(axis=1) < 0, labels < 0)
    assert len(np.unique(positions, axis=0)) > 95_000
    distance = np.linalg.norm(positions - positions[labels == 2].mean(axis=0), axis=1)
    assert distance[labels == 2].max() < distance[np.isin(labels, [0, 1])].min()


@pytest.mark.parametrize("shape", [(2, 4), (4, 1), (40, 4)])
@pytest.mark.parametrize("spread", [0, 1])
def test_few_or_identical_samples_get_places_of_their_own(shape, spread):
    points = np.random.default_rng(0).normal(size=shape) * spread
    positions = sample_map(points, np.zeros(len(points), int))
    assert np.unique(positions, axis=0).shape == (len(points), 2)
    assert 0 <= positions.min() <= positions.max() <= EXTENT
