"""The blocks and losses of THCRL and MORI-RAN, usable in any torch program.

Losses are pure functions of tensors. They compute in at least float32 under autocast.
None waits for the device.
"""

from viewfuse.nn.akcl import akcl_loss, average_neighbor_graph
from viewfuse.nn.class_loss import SoftAssignment, class_loss, sinkhorn
from viewfuse.nn.dshf import DSHF, ChannelAttention, RCBlock
from viewfuse.nn.instance_loss import cross_correlation, instance_loss
from viewfuse.nn.layers import Dropout, Linear, mlp
from viewfuse.nn.precision import full_precision
from viewfuse.nn.reconstruction import reconstruction_loss
from viewfuse.nn.residual_fusion import ResidualFusion
from viewfuse.nn.whitening import Whitening

__all__ = [
    "DSHF",
    "ChannelAttention",
    "Dropout",
    "Linear",
    "RCBlock",
    "ResidualFusion",
    "SoftAssignment",
    "Whitening",
    "akcl_loss",
    "average_neighbor_graph",
    "class_loss",
    "cross_correlation",
    "full_precision",
    "instance_loss",
    "mlp",
    "reconstruction_loss",
    "sinkhorn",
]


def __getattr__(name: str) -> None:
    gone = name in ("StackedEncoders", "neighbor_loss")
    why = ": NeighborFusion is solved directly and no longer trained, so it was removed" if gone else ""
    raise (ImportError if gone else AttributeError)(f"module {__name__!r} has no attribute {name!r}{why}")
