"""MORI-RAN's class-level loss, and the soft labels that it compares."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from viewfuse.nn.layers import mlp
from viewfuse.nn.precision import full_precision


class SoftAssignment(nn.Module):
    """MORI-RAN's g: a perceptron, then the cosine of its output with each learned prototype.

    Maps codes of shape (..., width) to scores of shape (..., n_prototypes).
    """

    def __init__(self, width: int, hidden: int, n_prototypes: int) -> None:
        super().__init__()
        self.head = mlp([width, hidden, width])
        self.prototypes = nn.Parameter(torch.randn(n_prototypes, width) / width**0.5)

    def forward(self, codes: Tensor) -> Tensor:
        return _cosines(self.head(codes), self.prototypes)


@full_precision
def _cosines(codes: Tensor, prototypes: Tensor) -> Tensor:
    return linear(normalize(codes, dim=-1), normalize(prototypes, dim=-1))


@torch.no_grad()
@full_precision
def sinkhorn(scores: Tensor, epsilon: float = 0.05, rounds: int = 3) -> Tensor:
    """MORI-RAN's Eq. 7: soft labels that follow the scores and use all prototypes about equally.

    Parameters
    ----------
    scores : Tensor of shape (..., batch, prototypes)
    epsilon : float
        The weight of the plan's entropy. Smaller values give harder labels.
    rounds : int

    Returns
    -------
    Tensor of shape (..., batch, prototypes)
        The transport plan times the batch size, so that each row sums to 1. It carries no gradient.
    """
    log_plan = scores / epsilon
    for _ in range(rounds):
        log_plan = log_plan.log_softmax(-2).log_softmax(-1)
    return log_plan.exp()


@full_precision
def class_loss(
    scores: Tensor,
    pairs: Sequence[tuple[int, int]],
    temperature: float = 0.07,
    *,
    both_directions: bool = True,
    full_softmax: bool = True,
) -> Tensor:
    """MORI-RAN's Eq. 5 and 6, summed over pairs: the second code predicts the soft labels of the first.

    A pair's loss is a mean over the batch. As printed, the last two parameters are False.

    Parameters
    ----------
    scores : Tensor of shape (batch, codes, prototypes)
        From :class:`SoftAssignment`.
    pairs : sequence of (int, int)
        Positions along the second axis.
    temperature : float
    both_directions : bool
        Let the first code predict the second's labels too, and take the mean.
    full_softmax : bool
        Keep label k in its own denominator, so that Eq. 6 is a probability.
    """
    scores = scores.transpose(0, 1)
    labels, logits = sinkhorn(scores).unbind(), scores / temperature
    predicted = (logits.log_softmax(2) if full_softmax else logits - _log_sum_of_others(logits)).unbind()
    directions = [pairs, [(b, a) for a, b in pairs]] if both_directions else [pairs]
    terms = [(labels[a] * predicted[b]).sum() for direction in directions for a, b in direction]
    return -torch.stack(terms).sum() / (len(directions) * scores.shape[1])


def _log_sum_of_others(logits: Tensor) -> Tensor:
    """Return, for each entry along the last axis, the logsumexp of all the others."""
    # Taking an entry away from the whole sum loses no digits, unless it is the largest.
    largest = torch.zeros_like(logits, dtype=torch.bool).scatter(-1, logits.argmax(-1, keepdim=True), True)
    rest, whole = logits.masked_fill(largest, -torch.inf), logits.logsumexp(-1, keepdim=True)
    return torch.where(largest, rest.logsumexp(-1, keepdim=True), whole + (-(rest - whole).exp()).log1p())
