"""Each block against the plain transcription, in value and in every gradient."""

from types import SimpleNamespace

import plain
import pytest
import torch

from viewfuse import nn
from viewfuse.nn import layers


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def outputs_and_gradients(function, module, x):
    y = function(x.requires_grad_())
    direction = torch.randn(y.shape, generator=torch.Generator().manual_seed(1))
    return y.float(), *torch.autograd.grad((y * direction).sum(), [x, *module.parameters()])


def assert_agree(module, fast, slow, x):
    results = [outputs_and_gradients(function, module, x) for function in (fast, slow)]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def batch_first(module):
    return lambda x: module(x.permute(2, 1, 0)).permute(2, 1, 0)


def test_channel_attention_is_eq_4():
    block = nn.ChannelAttention(6)
    assert_agree(block, batch_first(block), lambda q: plain.can(block, q), torch.randn(5, 6, 8))


@pytest.mark.parametrize("shape", [(5, 3, 8), (1, 3, 1)])
def test_residual_block_is_eq_5(shape):
    block = nn.RCBlock(3, 6)
    assert_agree(block, batch_first(block), lambda o: plain.rcblock(block, o), torch.randn(shape))


@pytest.mark.parametrize(("n", "views", "width", "channels"), [(5, 3, 32, 2), (1, 2, 16, 3)])
def test_dshf_is_eq_6_to_16(n, views, width, channels):
    fusion = nn.DSHF(views, channels)
    torch.nn.init.uniform_(fusion.view_attention, 0.5, 2)
    assert_agree(fusion, fusion, lambda z: plain.dshf(fusion, z), torch.randn(n, views, width))
    widths = [block.second.out_channels // channels for block in (*fusion.encoder, *fusion.decoder)]
    assert widths == [2, 4, 8, 16, 8, 4, 2, 1]


@pytest.mark.parametrize("name", ["RCBlock", "DSHF"])
def test_convolutions_under_autocast_follow_float32(name):
    fusion, x = getattr(nn, name)(2, 4), torch.randn(8, 2, 32)
    halved = torch.autocast("cpu", torch.bfloat16)(fusion)
    assert halved(x).dtype == torch.bfloat16
    exact, rough = (
        torch.cat([part.flatten() for part in outputs_and_gradients(f, fusion, x)]) for f in (fusion, halved)
    )
    assert (rough - exact).norm() < 0.05 * exact.norm()


def test_residual_fusion_and_soft_assignment():
    fusion, g = nn.ResidualFusion(3, 8), nn.SoftAssignment(8, 16, 5)
    assert_agree(fusion, fusion, lambda h: plain.residual_fusion(fusion, h.unbind(1)), torch.randn(6, 3, 8))
    assert_agree(g, g, lambda h: plain.soft_assignment(g, h), torch.randn(6, 8))


@pytest.mark.parametrize(("n_axes", "spreads"), [(1, [16, 4, 1]), (2, [4, 4, 1]), (9, [1, 1, 1])])
def test_whitening_evens_out_the_strongest_axes_and_magnifies_none(n_axes, spreads):
    axes = torch.linalg.qr(torch.randn(3, 3))[0]
    whitening, codes = nn.Whitening(3), 5 + (torch.randn(5000, 3) * torch.tensor([16.0, 4, 1])) @ axes
    torch.testing.assert_close(whitening(codes), codes)
    whitening.fit(codes, n_axes)
    assert (whitening(codes) @ axes.T).square().mean(0).sqrt().tolist() == pytest.approx(spreads, rel=0.05)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize(("rows", "bias"), [(7, True), (1, False)])
def test_linear_through_onednn_is_torchs_linear(monkeypatch, rows, bias):
    monkeypatch.setattr(layers, "ONEDNN_PAYS", True)
    layer, x = nn.Linear(300, 260, bias=bias), torch.randn(rows, 2, 300)[:, 0]
    assert "OneDNN" in layer(x).grad_fn.name()
    assert_agree(layer, layer, lambda x: torch.nn.functional.linear(x, layer.weight, layer.bias), x)
    with torch.autocast("cpu", torch.bfloat16):
        assert layer(x).dtype == torch.bfloat16


@pytest.mark.parametrize("changed", [None, lambda left, right: left, lambda left, *rest: left])
def test_linear_does_without_torchs_private_call(monkeypatch, changed):
    layer, x = nn.Linear(300, 260), torch.randn(7, 300)
    monkeypatch.setattr(layers, "ONEDNN_PAYS", True)
    monkeypatch.setattr(layers, "_product_works", layers._product_works.__wrapped__)
    operators = SimpleNamespace(_linear_pointwise=changed) if changed else SimpleNamespace()
    monkeypatch.setattr(torch.ops, "mkldnn", operators, raising=False)
    assert torch.equal(layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias))


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropout, ones = nn.Dropout(0.1), torch.ones(333, 1001)
    dropped = dropout(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.9])
    for lane in range(4):  # each comes from other bits of the random numbers
        assert (dropped.flatten()[lane::4] == 0).float().mean() == pytest.approx(0.1, abs=0.004)
    assert not torch.equal(dropped, dropout(ones))
    assert torch.equal(dropout.eval()(ones), ones)
