"""The one training loop: devices, precision, processes, checkpoints and progress."""

from viewfuse.training.checkpoint import Checkpoints
from viewfuse.training.devices import pick_device, seeded, working_on
from viewfuse.training.loop import Phase, Record, train

__all__ = ["Checkpoints", "Phase", "Record", "pick_device", "seeded", "train", "working_on"]
