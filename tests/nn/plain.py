"""Both papers in plain float32 torch, in the papers' own order and layout.

The tests hold the package's blocks and whole training steps against these functions, and benchmarks/step.py
times them as its baseline. They read the weights of the package's modules and call none of them.
"""

import math
from itertools import combinations

import torch
from torch.nn import functional as F


def mlp(layers, x, dropout=0.0):
    first, *others = (layer for layer in layers if hasattr(layer, "weight"))
    x = F.linear(x, first.weight, first.bias)
    for layer in others:
        x = F.linear(F.dropout(F.relu(x), dropout), layer.weight, layer.bias)
    return x


def conv1d(layer, x):
    return F.conv1d(x, layer.weight, layer.bias, padding=layer.weight.shape[2] // 2)


def can(attention, q):  # Eq. 4, on (batch, channels, length)
    return q * torch.sigmoid(mlp(attention.gate, q.mean(2))).unsqueeze(2)


def rcblock(block, o):  # Eq. 5
    hidden = F.relu(conv1d(block.first, o))
    return can(block.attention, conv1d(block.second, hidden)) + conv1d(block.shortcut, o)


def dshf(fusion, z):
    initial = z = conv1d(fusion.initial, z * fusion.view_attention.view(1, -1, 1))  # Eq. 7, 8
    p = []
    for block in fusion.encoder:
        p.append(rcblock(block, z))  # Eq. 9
        z = F.max_pool1d(p[-1], 2)  # Eq. 10
    t = rcblock(fusion.bottleneck, z)  # Eq. 11
    for up, block, skip in zip(fusion.upsample, fusion.decoder, reversed(p), strict=True):
        e = F.conv_transpose1d(t, up.weight, up.bias, stride=2)  # Eq. 12
        t = rcblock(block, torch.cat([e, skip], dim=1))  # Eq. 13, 14
    return conv1d(fusion.final, initial + t).flatten(1)  # Eq. 15, 16


def h_hat(network, zs):
    return mlp(network.fused_head, dshf(network.fusion, torch.stack(zs, dim=1)))  # Eq. 6, 19


def l_akc(network, zs, k=10, tau=0.5):
    n = len(zs[0])
    zeros = zs[0].new_zeros(n, n)
    with torch.no_grad():
        nearest = [torch.cdist(z, z).topk(k, largest=False).indices for z in zs]
        s = sum(zeros.scatter(1, delta, 1.0) for delta in nearest) / len(zs)  # Eq. 17, 18
    fused, akc = h_hat(network, zs), 0
    for head, z in zip(network.view_heads, zs, strict=True):
        c = F.normalize(fused) @ F.normalize(mlp(head, z)).T  # Eq. 20, 21
        denominator = torch.exp((1 - s) * c / tau).sum(1) - math.exp(1 / tau)
        akc = akc - torch.log(torch.exp(c.diagonal() / tau) / denominator).sum() / (2 * n)  # Eq. 22
    return akc


def thcrl_as_printed(network, xs, finetuning=True):
    zs = [mlp(f, x, 0.1) for f, x in zip(network.encoders, xs, strict=True)]  # Eq. 1
    x_hats = [mlp(g, z) for g, z in zip(network.decoders, zs, strict=True)]  # Eq. 2
    rec = sum((x - x_hat).norm(dim=1).square().sum() for x, x_hat in zip(xs, x_hats, strict=True))  # Eq. 3
    return rec + 1 * l_akc(network, zs) if finetuning else rec  # Eq. 23


def thcrl_loss(network, xs, dropout=0.1, k=10, weight=1.0):
    """Our defaults: dropout on the inputs too, and Eq. 3 as three times a mean."""
    zs = [mlp(f, F.dropout(x, dropout), dropout) for f, x in zip(network.encoders, xs, strict=True)]
    rec = sum(F.mse_loss(mlp(g, z), x) for g, z, x in zip(network.decoders, zs, xs, strict=True))
    return 3 * rec + weight * l_akc(network, zs, k)


def residual_fusion(fusion, hs):
    merged = F.linear(torch.cat(hs, dim=1), fusion.merge.weight, fusion.merge.bias)
    return merged + mlp(fusion.residual, merged)


def soft_assignment(g, h):
    return F.normalize(mlp(g.head, h)) @ F.normalize(g.prototypes).T


def l_ins(z, h):
    c = z.T @ h / torch.outer(z.norm(dim=0), h.norm(dim=0))  # Eq. 3
    return (1 - c.diagonal()).square().sum() + 5e-3 * (c - c.diagonal().diag()).square().sum()  # Eq. 4


@torch.no_grad()
def transport(scores):  # Eq. 7
    plan = torch.exp(scores.T / 0.05)
    k, b = plan.shape
    for _ in range(3):
        plan = plan / plan.sum(1, keepdim=True) / k
        plan = plan / plan.sum(0, keepdim=True) / b
    return plan.T


def l_cls(first, second):
    e = torch.exp(second / 0.07)
    p = e / (e @ (1 - torch.eye(e.shape[1])))  # Eq. 6, whose sum is over i != k
    return -(transport(first) * torch.log(p)).sum()  # Eq. 5


def moriran_as_printed(network, xs):  # Algorithm 1
    hs = [mlp(e, x) for e, x in zip(network.encoders, xs, strict=True)]
    z = residual_fusion(network.fusion, hs)
    ins = sum(l_ins(mlp(network.projector, z), mlp(network.projector, h)) for h in hs)
    allc = [soft_assignment(network.assignment, h) for h in (z, *hs)]
    cls = sum(l_cls(c1, c2) for c1, c2 in combinations(allc, 2))
    return 1 * ins + 0.5 * cls  # Eq. 2


def cross_entropy(first, second):
    return -(transport(first) * F.log_softmax(second / 0.07, dim=1)).sum()


def pairs(codes, asymmetric):
    z, *hs = codes
    return [(z, h) for h in hs] if asymmetric else combinations(codes, 2)


def moriran_loss(
    network, xs, instance_weight=1, class_weight=0.5, asymmetric_instance=True, asymmetric_class=False
):
    """Our defaults: centred projections, an ordinary softmax, and both directions."""
    hs = [mlp(e, x) for e, x in zip(network.encoders, xs, strict=True)]
    codes = [residual_fusion(network.fusion, hs), *hs]
    projected = [mlp(network.projector, code) for code in codes]
    scores = [soft_assignment(network.assignment, code) for code in codes]
    ins = sum(l_ins(a - a.mean(0), b - b.mean(0)) for a, b in pairs(projected, asymmetric_instance))
    cls = sum(cross_entropy(a, b) + cross_entropy(b, a) for a, b in pairs(scores, asymmetric_class)) / 2
    return instance_weight * ins + class_weight * cls
