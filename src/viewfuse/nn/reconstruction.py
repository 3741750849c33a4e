"""THCRL's reconstruction loss."""

from torch import Tensor

from viewfuse.nn.precision import full_precision


@full_precision
def reconstruction_loss(restored: Tensor, original: Tensor) -> Tensor:
    """One view's term of THCRL's Eq. 3, as a mean over elements: the sum would swamp Eq. 22.

    Parameters
    ----------
    restored, original : Tensor of shape (batch, features)
    """
    return (restored - original).square().mean()
