"""How well THCRL and MORI-RAN learn. Every test here fails with the optimiser turned off."""

import numpy as np
import pytest
from small import BRISK, assert_learns, both, ring, tiny

from viewfuse import MORIRAN, THCRL
from viewfuse.metrics import accuracy
from viewfuse.training import loop

seeds = pytest.mark.parametrize("seed", range(3))


@both
@seeds
def test_the_defaults_find_groups_that_no_view_shows(method, seed):
    assert_learns(tiny(method, 4, random_state=seed, **BRISK), *ring(seed))


@both
def test_bfloat16_and_float32_both_learn(method, monkeypatch):
    for halved in (False, True):
        monkeypatch.setattr(loop, "has_bfloat16", lambda device, halved=halved: halved)
        assert_learns(tiny(method, 4, **BRISK), *ring())


@seeds
def test_thcrl_as_printed_learns(seed):
    # At λ = 1 the printed sum over a batch leaves Eq. 22 almost no say.
    assert_learns(
        tiny(THCRL, 4, as_printed=True, akcl_weight=1000, random_state=seed, **BRISK), *ring(seed), 0.9
    )


@seeds
def test_moriran_as_printed_learns(seed):
    wider = {"hidden_widths": (32, 32), "code_width": 32, "epochs": 20, "batch_size": 128, "n_restarts": 1}
    assert_learns(tiny(MORIRAN, 4, as_printed=True, random_state=seed, **wider), *ring(seed), 0.7)


@both
def test_the_compact_size_learns(method):
    assert_learns(method.compact(4, preparation="none", epochs=15, random_state=0), *ring())


@both
def test_a_constant_view_does_not_break_training(method):
    views, truth = ring()
    assert_learns(tiny(method, 4, **BRISK), [*views, 0 * views[0]], truth)


@pytest.mark.parametrize("weight", [1, 1000])
def test_thcrl_still_learns_where_eq_22_nears_its_pole(weight):
    model = tiny(THCRL, 4, temperature=0.2, akcl_weight=weight, **BRISK | {"epochs": 16})
    assert_learns(model, *ring(), least=0.9)


def test_long_training_does_not_dissolve_thcrls_clusters():
    # The views share nothing but the class, so the loss can only fall further by pairing them by rote.
    rng, classes = np.random.default_rng(0), np.arange(128) % 4
    views = [3.5 * np.eye(12)[classes] + rng.normal(size=(128, 12)) for _ in range(2)]
    quick = {"hidden_widths": (96, 96), "code_width": 48, "fusion": "concat", "learning_rate": 4e-3}
    model = THCRL(4, pretrain_epochs=20, epochs=700, random_state=0, **quick).fit(views)
    assert model.history_[-1]["akcl"] < 0.8 * model.history_[20]["akcl"]
    assert accuracy(classes, model.labels_) > 0.9
