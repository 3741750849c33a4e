"""Each loss against its equation, written out one number at a time."""

import math
from itertools import combinations

import pytest
import torch

from viewfuse import nn


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def cosine(a, b):
    return a @ b / (a.norm() * b.norm())


def literal_graph(codes, k):
    n, views, _ = codes.shape
    graph = torch.zeros(n, n)
    for m in range(views):
        for i in range(n):
            for j in sorted(range(n), key=lambda j: math.dist(codes[i, m], codes[j, m]))[:k]:
                graph[i, j] += 1 / views
    return graph


def literal_akcl(fused, views, graph, tau, subtracted):
    n, total = len(fused), 0
    for i in range(n):
        for m in range(views.shape[1]):
            numerator = torch.exp(cosine(fused[i], views[i, m]) / tau)
            terms = [torch.exp((1 - graph[i, j]) * cosine(fused[i], views[j, m]) / tau) for j in range(n)]
            total += torch.log(numerator / (sum(terms) - subtracted))
    return -total / (2 * n)


def literal_instance_loss(z, h):
    total = 0
    for i in range(z.shape[1]):
        for j in range(z.shape[1]):
            c = (z[:, i] * h[:, j]).sum() / (z[:, i].square().sum().sqrt() * h[:, j].square().sum().sqrt())
            total += (1 - c) ** 2 if i == j else 5e-3 * c**2
    return total


def literal_sinkhorn(scores):
    b, k = scores.shape
    plan = torch.exp(scores.detach().T / 0.05)
    for _ in range(3):
        plan = torch.stack([row / row.sum() / k for row in plan])
        plan = torch.stack([column / column.sum() / b for column in plan.T], dim=1)
    return plan.T * b


def literal_class_loss(scores, pairs):
    total = 0
    for first, second in [*pairs, *(pair[::-1] for pair in pairs)]:
        for q, s in zip(literal_sinkhorn(scores[:, first]), scores[:, second], strict=True):
            total -= sum(
                q[k] * torch.log(torch.exp(s[k] / 0.07) / torch.exp(s / 0.07).sum()) for k in range(len(s))
            )
    return total / (2 * len(scores))


def assert_same_value_and_gradient(fast, slow, *inputs):
    inputs = [x.requires_grad_() for x in inputs]
    results = [(loss, *torch.autograd.grad(loss, inputs)) for loss in (fast(*inputs), slow(*inputs))]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


def test_reconstruction_is_eq_3_over_the_number_of_elements():
    assert_same_value_and_gradient(
        nn.reconstruction_loss,
        lambda restored, x: sum((x[i] - restored[i]).norm() ** 2 for i in range(6)) / 24,
        normal(6, 4),
        normal(6, 4, seed=1),
    )


@pytest.mark.parametrize(("n", "offset"), [(30, 0), (30, 1000), (4, 0)])
def test_graph_is_eq_17_and_18(n, offset):
    codes = normal(n, 3, 5) + offset
    torch.testing.assert_close(nn.average_neighbor_graph(codes, 10), literal_graph(codes, 10))


def test_a_sample_is_its_own_neighbour_among_copies():
    assert nn.average_neighbor_graph(torch.ones(30, 2, 4), 3).diagonal().eq(1).all()


@pytest.mark.parametrize(("n", "tau", "subtracted"), [(20, 0.5, math.exp(2)), (3, 0.2, 0)])
def test_akcl_is_eq_22_and_subtracts_nothing_where_that_would_leave_nothing(n, tau, subtracted):
    graph = literal_graph(normal(n, 2, 4, seed=2), 2)
    assert_same_value_and_gradient(
        lambda fused, views: nn.akcl_loss(fused, views, graph, tau),
        lambda fused, views: literal_akcl(fused, views, graph, tau, subtracted),
        normal(n, 6),
        normal(n, 2, 6, seed=1),
    )


def test_next_to_its_pole_akcl_keeps_its_value_and_a_bounded_gradient():
    tau, graph = 0.5, torch.zeros(2, 2)
    angle = math.acos(1 - tau * math.log(2 / 1.01))  # two equal terms, together 1% above what is subtracted
    fused = torch.tensor([[1.0, 0]] * 2)
    views = torch.tensor([[[math.cos(angle), math.sin(side * angle)]] for side in (1, -1)]).requires_grad_()
    loss = nn.akcl_loss(fused, views, graph, tau)
    assert loss.item() == pytest.approx(literal_akcl(fused, views, graph, tau, math.exp(2)).item(), rel=1e-3)
    gentle = literal_akcl(fused, views, graph, tau, 0)
    torch.testing.assert_close(*(torch.autograd.grad(x, views) for x in (loss, gentle)))


def test_unbounded_akcl_has_the_exact_gradient_next_to_its_pole():
    graph, angle = torch.zeros(2, 2), math.acos(1 - 0.5 * math.log(2 / 1.05))
    assert_same_value_and_gradient(
        lambda fused, views: nn.akcl_loss(fused, views, graph, bounded=False),
        lambda fused, views: literal_akcl(fused, views, graph, 0.5, math.exp(2)),
        torch.tensor([[1.0, 0.01]] * 2),
        torch.tensor([[[math.cos(angle), math.sin(side * angle)]] for side in (1, -1)]),
    )


@pytest.mark.parametrize("tau", [0.5, 0.2, 0.001])
@pytest.mark.parametrize("n", [1, 2, 12, 256])
def test_akcl_stays_finite_even_when_all_cosines_are_minus_one(n, tau):
    fused = torch.ones(n, 8, requires_grad=True)
    loss = nn.akcl_loss(fused, -torch.ones(n, 2, 8), nn.average_neighbor_graph(normal(n, 2, 4)), tau)
    assert loss.isfinite()
    assert torch.autograd.grad(loss, fused)[0].isfinite().all()


def test_instance_loss_is_eq_3_and_4():
    assert_same_value_and_gradient(
        nn.instance_loss, literal_instance_loss, normal(9, 5), normal(9, 5, seed=1) + 1
    )


def test_a_column_of_zeros_correlates_with_nothing():
    assert nn.instance_loss(torch.zeros(4, 3), normal(4, 3)) == 3


def test_sinkhorn_meets_the_constraints_of_eq_7():
    scores = normal(40, 5).tanh() / 2
    torch.testing.assert_close(nn.sinkhorn(scores), literal_sinkhorn(scores))
    plan = nn.sinkhorn(scores, rounds=300) / 40
    torch.testing.assert_close(plan.sum(0), torch.full((5,), 1 / 5), rtol=1e-3, atol=0)
    torch.testing.assert_close(plan.sum(1), torch.full((40,), 1 / 40))


def test_class_loss_is_eq_5_and_6():
    pairs = list(combinations(range(3), 2))
    assert_same_value_and_gradient(
        lambda scores: nn.class_loss(scores, pairs),
        lambda scores: literal_class_loss(scores, pairs),
        normal(7, 3, 4).tanh(),
    )


@pytest.mark.parametrize("n_labels", [2, 4])
def test_class_loss_as_printed_has_one_direction_and_leaves_k_out_of_eq_6(n_labels):
    def literal(scores):
        total = 0
        for q, s in zip(literal_sinkhorn(scores[:, 0]), torch.exp(scores[:, 1] / 0.07), strict=True):
            for k in range(n_labels):
                total -= q[k] * torch.log(s[k] / sum(s[i] for i in range(n_labels) if i != k))
        return total / len(scores)

    assert_same_value_and_gradient(
        lambda scores: nn.class_loss(scores, [(0, 1)], both_directions=False, full_softmax=False),
        literal,
        (3 * normal(7, 2, n_labels)).tanh(),  # where one label has all but a 10**-12 of the sum
    )


LOSSES = {
    "reconstruction": lambda x: nn.reconstruction_loss(x[:, 0], x[:, 1]),
    "akcl": lambda x: nn.akcl_loss(x[:, 0], x, nn.average_neighbor_graph(x)),
    "instance": lambda x: nn.instance_loss(x[:, 0], x[:, 1]),
    "class": lambda x: nn.class_loss(x, [(0, 1)]),
}


@pytest.mark.parametrize("name", LOSSES)
def test_autocast_does_not_reach_a_loss(name):
    x = normal(64, 2, 8).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        inside = LOSSES[name](x)
    torch.testing.assert_close(inside, LOSSES[name](x.float()), rtol=0, atol=0)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_never_reads_a_value(name):
    with torch._subclasses.FakeTensorMode():  # its tensors hold no data, so .item() or a branch on one fails
        assert LOSSES[name](torch.empty(64, 2, 8)).shape == ()
