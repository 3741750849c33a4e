"""THCRL's reconstruction loss."""

from torch import Tensor
from torch.nn.functional import mse_loss

from viewfuse.nn.precision import full_precision


@full_precision
def reconstruction_loss(restored: Tensor, original: Tensor, reduction: str = "mean") -> Tensor:
    """One view's term of THCRL's Eq. 3.

    Parameters
    ----------
    restored, original : Tensor of shape (batch, features)
    reduction : "mean" or "sum"
        Over the elements. The paper prints the sum, which swamps Eq. 22.
    """
    return mse_loss(restored, original, reduction=reduction)
