"""Clusters follow the groups and not the batches, in training and for later batches."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import viewfuse
from viewfuse import InputError, NeighborFusion

pytestmark = pytest.mark.filterwarnings("ignore::viewfuse.ViewfuseWarning")
SEEDS = range(3)


def study(seed, sizes, shift=1.2):
    """Return views, groups and batches. ``sizes`` has a row for each batch, with the size of each group."""
    rng, sizes = np.random.default_rng(seed), np.array(sizes)
    batch, truth = np.divmod(rng.permutation(np.repeat(np.arange(sizes.size), sizes.ravel())), sizes.shape[1])
    views = [
        rng.normal(size=(sizes.shape[1], width))[truth]
        + shift * rng.normal(size=(len(sizes), width))[batch]
        + rng.normal(size=(len(truth), width))
        for width in (50, 30)
    ]
    return views, truth, batch


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param([[150, 80, 20], [20, 80, 150]], id="different make-up"),
        pytest.param([[90, 90, 90, 0], [0, 90, 90, 90]], id="each has a group of its own"),
        pytest.param([[12, 12, 12]] * 25, id="many"),
    ],
)
def test_groups_are_found_and_counted_across_batches(sizes, seed):
    views, truth, batch = study(seed, sizes)
    model = NeighborFusion(random_state=0).fit(views, batch=batch)
    assert ari(truth, model.labels_) > 0.97
    np.testing.assert_array_equal(model.predict(views, batch=batch), model.labels_)
    if len(sizes) == 2:
        assert ari(truth, NeighborFusion(random_state=0).fit_predict(views)) < 0.8


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shift", [0.6, 1.2])
def test_a_batch_may_lack_a_view(seed, shift):
    views, truth, batch = study(seed, [[100] * 3] * 3, shift)
    views[1][batch == 0] = np.nan
    assert ari(truth, NeighborFusion(random_state=0).fit_predict(views, batch=batch)) > 0.97


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("later", [[40, 40, 40], [0, 60, 0], [1, 2, 1], [0, 0, 1]])
def test_a_later_batch_is_placed_by_the_saved_model(later, seed, tmp_path):
    views, truth, batch = study(seed, [[80] * 3, [80] * 3, later], shift=1 if sum(later) < 100 else 2)
    old, new = ([view[rows] for view in views] for rows in (batch < 2, batch == 2))
    model = NeighborFusion(3, random_state=0).fit(old, batch=batch[batch < 2])
    model.save(tmp_path / "model")
    groups = pd.crosstab(model.labels_, truth[batch < 2]).idxmax(axis=1).to_numpy()
    placed = viewfuse.load(tmp_path / "model").assign(new, batch=["new"] * sum(later))
    assert (groups[placed.labels] == truth[batch == 2]).mean() > 0.97
    if sum(later) > 100:
        assert (placed.flags != "").mean() < 0.3 < (model.assign(new).flags != "").mean()


def test_the_verdict_does_not_take_batches_for_groups():
    views, _, batch = study(0, [[150], [150], [150]])
    assert NeighborFusion(3, random_state=0).fit(views).diagnose(views).structure == "clear"
    assert (
        NeighborFusion(3, random_state=0).fit(views, batch=batch).diagnose(views, batch).structure == "none"
    )


def test_mixing_is_measured_and_a_cluster_that_is_one_batchs_alone_is_named():
    views, truth, batch = study(0, [[90, 90, 0], [90, 90, 70]])
    model = NeighborFusion(3, random_state=0).fit(views, batch=batch)
    found = model.diagnose(views, batch)
    assert found.mixing.before < 0.1 < 0.8 < found.mixing.after
    assert found.mixing.confounded == [model.labels_[truth == 2][0]]
    assert "cannot be told from a batch" in found.notices[0]
    assert found.stability.min() > 0.9


def test_a_papers_method_gets_the_corrected_views():
    views, truth, batch = study(0, [[60] * 3] * 3, shift=2)
    model = viewfuse.MORIRAN.compact(3, epochs=10, random_state=0)
    assert (
        ari(truth, model.fit_predict(views, batch=batch)) > 0.95 > 0.7 > ari(truth, model.fit_predict(views))
    )


def test_batches_are_matched_by_id_and_every_sample_needs_one(base):
    batch = pd.Series(np.arange(120) % 2, base[1].index)
    by_row, by_id = (
        NeighborFusion(3, random_state=0).fit(base[0], batch=x) for x in (batch.to_numpy(), batch[::-1])
    )
    np.testing.assert_array_equal(by_row.embedding_, by_id.embedding_)
    with pytest.raises(InputError, match='no batch for 1 sample: "S000"'):
        NeighborFusion(3).fit(base[0], batch=batch[1:])
