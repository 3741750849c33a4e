"""A whole training step of each method against the plain transcription."""

import numpy as np
import plain
import pytest
import torch

from viewfuse import MORIRAN, THCRL
from viewfuse.training import loop

WIDTHS = (5, 3, 4)


def last_phase(method, **params):
    """Return a briefly trained network, its last phase as `fit` built it, and a batch."""
    phases, rng = [], np.random.default_rng(0)

    class Watched(method):
        def _phases(self, network, inputs):
            phases.extend(super()._phases(network, inputs))
            return phases

    views = [rng.normal(size=(64, width)) for width in WIDTHS]
    model = Watched(
        3, hidden_widths=(12, 10), code_width=16, epochs=1, device="cpu", random_state=0, **params
    )
    return model.fit(views).network_, phases[-1], phases[-1].draw(torch.arange(64), None)


def assert_same_step(phase, batch, slow):
    parameters = [parameter for part in phase.trained for parameter in part.parameters()]
    fast = sum(phase.loss(*phase.forward(*batch)).values())
    results = [(loss, *torch.autograd.grad(loss, parameters)) for loss in (fast, slow)]
    torch.testing.assert_close(*results, rtol=1e-3, atol=2e-4)


def test_thcrl_is_eq_1_to_23():
    network, phase, batch = last_phase(THCRL, pretrain_epochs=1, akcl_weight=3.0, n_neighbors=4)
    assert_same_step(phase, batch, plain.thcrl_loss(network, batch, dropout=0, k=4, weight=3.0))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"asymmetric_instance": False, "asymmetric_class": True},
        {"class_weight": 0},
        {"instance_weight": 0},
    ],
)
def test_moriran_is_algorithm_1(params):
    network, phase, batch = last_phase(MORIRAN, **params)
    assert_same_step(phase, batch, plain.moriran_loss(network, batch, **params))


@pytest.mark.parametrize(("method", "params"), [(THCRL, {"pretrain_epochs": 1, "dropout": 0}), (MORIRAN, {})])
def test_a_step_in_bfloat16_follows_float32(monkeypatch, method, params):
    losses = {}
    for halved in (False, True):
        monkeypatch.setattr(loop, "has_bfloat16", lambda device, halved=halved: halved)
        _, phase, _ = last_phase(method, **params)
        stepper = loop.Stepper(phase, torch.device("cpu"))
        losses[halved] = [sum(stepper.step(torch.arange(64), None).values()).item() for _ in range(4)]
    assert losses[True] != losses[False]
    assert losses[True] == pytest.approx(losses[False], rel=0.02)
    assert losses[True][-1] < losses[True][0]
