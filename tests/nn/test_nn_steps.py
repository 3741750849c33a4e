"""A whole training step of each method against the plain transcription."""

from copy import deepcopy

import numpy as np
import plain
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from viewfuse import MORIRAN, THCRL, nn
from viewfuse.training import loop

WIDTHS = (5, 3, 4)


def last_phase(method, **params):
    """Return a briefly trained network, its last phase as `fit` built it, and a batch."""
    built, rng = [], np.random.default_rng(0)

    class Watched(method):
        def _phases(self, network, inputs):
            built.extend([network, super()._phases(network, inputs)])
            return built[1]

    views = [rng.normal(size=(64, width)) for width in WIDTHS]
    model = Watched(
        3, hidden_widths=(12, 10), code_width=16, epochs=1, device="cpu", random_state=0, **params
    )
    model.fit(views)
    network, phases = built
    return network, phases[-1], phases[-1].draw(torch.arange(64))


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


@pytest.fixture
def printed_fit(monkeypatch):
    """Fit as printed on one batch, and return the model, its input, and each step's weights and gradients."""

    def dropout(x, p):  # the same for every row, so that both sides drop the same
        return x * (torch.arange(x.shape[1]) % 3 > 0) / (1 - p) if p else x

    monkeypatch.setattr(torch.nn.functional, "dropout", dropout)
    monkeypatch.setattr(nn.Dropout, "forward", lambda self, x: dropout(x, self.p * self.training))
    monkeypatch.setattr(loop, "has_bfloat16", lambda device: True)  # which must stay unused
    # Skewed, off centre, wider than 50 and with a constant column: any preparation would show.
    rng = np.random.default_rng(0)
    views = [np.c_[rng.gamma(2, size=(96, width)), np.ones(96)] for width in (59, 3, 4)]

    def fit(method, **params):
        networks, steps, ordinary = [], [], loop.Adam.step

        class Watched(method):
            def _phases(self, network, inputs):
                networks.append(network)
                return super()._phases(network, inputs)

        def step(optimizer):
            used = {id(p) for p in optimizer.parameters}
            named = networks[-1].named_parameters()
            steps.append(
                (deepcopy(networks[-1]), {name: p.grad.clone() for name, p in named if id(p) in used})
            )
            ordinary(optimizer)

        monkeypatch.setattr(loop.Adam, "step", step)
        small = {"hidden_widths": (12, 10), "code_width": 16, "device": "cpu", "random_state": 0}
        model = Watched.as_printed(3, epochs=1, **small, **params).fit(views)
        return model, [torch.tensor(view, dtype=torch.float32) for view in views], steps

    return fit


def assert_literal(loss, network, gradients):
    loss.backward()
    literal = {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
    assert literal.keys() == gradients.keys()
    for name, gradient in literal.items():  # each by its own size: Eq. 3 is far larger than Eq. 22
        assert (gradients[name] - gradient).norm() <= 5e-3 * gradient.norm() + 1e-7, name


def assert_clusters(model, embedding):
    np.testing.assert_allclose(model.embedding_, embedding.detach(), atol=1e-5)
    centres = [model.embedding_[model.labels_ == cluster].mean(0) for cluster in range(3)]
    assert adjusted_rand_score(model.labels_, KMeans(3, init=centres).fit_predict(model.embedding_)) > 0.95


def test_thcrl_as_printed_is_the_paper_from_the_raw_data_to_the_clusters(printed_fit):
    model, xs, steps = printed_fit(THCRL, pretrain_epochs=1)
    for (network, gradients), epoch in zip(steps, model.history_, strict=True):
        loss = plain.thcrl_as_printed(network, xs, finetuning=epoch["phase"] == "finetune")
        assert epoch["loss"] == pytest.approx(loss.item(), rel=1e-5)
        assert_literal(loss, network, gradients)
    first = steps[0][0].fusion
    assert not torch.equal(first.final.weight, first.initial.weight.transpose(0, 1))

    torch.optim.Adam(network.parameters(), 3e-4).step()
    torch.testing.assert_close(model.network_.state_dict(), network.state_dict(), rtol=0, atol=3e-5)
    zs = [plain.mlp(f, x) for f, x in zip(model.network_.encoders, xs, strict=True)]
    assert_clusters(model, plain.h_hat(model.network_, zs))


def test_moriran_as_printed_is_the_paper_from_the_raw_data_to_the_clusters(printed_fit):
    model, xs, steps = printed_fit(MORIRAN)
    losses = [plain.moriran_as_printed(network, xs) for network, _ in steps]
    for loss, (network, gradients) in zip(losses, steps, strict=True):
        assert_literal(loss, network, gradients)
    assert len({loss.item() for loss in losses}) == 5
    assert model.history_[0]["loss"] == pytest.approx(min(losses).item(), rel=1e-5)

    network = steps[torch.stack(losses).argmin()][0]
    torch.optim.Adam(network.parameters(), 1e-4).step()
    torch.testing.assert_close(model.network_.state_dict(), network.state_dict(), rtol=0, atol=1e-5)
    hs = [plain.mlp(e, x) for e, x in zip(model.network_.encoders, xs, strict=True)]
    assert_clusters(model, plain.residual_fusion(model.network_.fusion, hs))


def test_thcrl_as_printed_has_the_exact_gradient_next_to_the_pole_of_eq_22():
    # Two equal rows, all cosines c and K = 1: each denominator is 1 + e^2c - e^2, here 3% of its sum.
    c = np.log(np.exp(2) / 0.97 - 1) / 2
    fused = torch.tensor([[1.0, 0]] * 2, requires_grad=True)
    heads = torch.tensor([[[c, (1 - c**2) ** 0.5]]] * 2, dtype=torch.float32)
    codes, x = torch.eye(2)[:, None], torch.zeros(2, 1)
    cosine = torch.cosine_similarity(fused, heads[:, 0])
    literal = -torch.log(torch.exp(2 * cosine) / (1 + torch.exp(2 * cosine) - np.exp(2))).sum() / 4
    found = THCRL.as_printed(n_neighbors=1)._total(codes, fused, heads, x, x)["akcl"]
    torch.testing.assert_close(
        *(torch.autograd.grad(it, fused) for it in (found, literal)), rtol=1e-3, atol=0
    )


@pytest.mark.parametrize(("method", "params"), [(THCRL, {"pretrain_epochs": 1, "dropout": 0}), (MORIRAN, {})])
def test_a_step_in_bfloat16_follows_float32(monkeypatch, method, params):
    losses = {}
    for halved in (False, True):
        monkeypatch.setattr(loop, "has_bfloat16", lambda device, halved=halved: halved)
        _, phase, _ = last_phase(method, **params)
        stepper = loop.Stepper(phase, torch.device("cpu"))
        losses[halved] = [sum(stepper.step(torch.arange(64)).values()).item() for _ in range(4)]
    assert losses[True] != losses[False]
    assert losses[True] == pytest.approx(losses[False], rel=0.02)
    assert losses[True][-1] < losses[True][0]
