"""A user's own encoders, on arrays of any shape and type.

Between the input and the network every view is a float32 matrix. A `Form` gives it its shape and type back.
"""

import json
import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from viewfuse.data.convert import default_name
from viewfuse.data.wording import quote
from viewfuse.errors import InputError

_EXACT = 2**24  # float32 holds every whole number below this
_INTEGERS = ("bool", "uint8", "int8", "int16", "int32", "int64")  # those that torch's layers know


@dataclass(frozen=True)
class Form:
    """One sample of a view, as its encoder takes it.

    Attributes
    ----------
    shape : tuple of int
    dtype : str
    ids : bool
        Whether the values name things, as token IDs do: the encoder takes them as indices only.
    """

    shape: tuple[int, ...]
    dtype: str = "float32"
    ids: bool = False

    @property
    def width(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    def of(self, rows: Tensor) -> Tensor:
        """Return flat rows in this form."""
        return rows.reshape(len(rows), *self.shape).to(getattr(torch, self.dtype))

    def holds(self, rows: np.ndarray) -> bool:
        """Return whether `of` keeps these rows' values as they are."""
        if self.dtype not in _INTEGERS:
            return True
        return bool(np.abs(rows).max() < _EXACT and np.array_equal(rows.astype(self.dtype), rows))

    def require(self, rows: np.ndarray, view: str) -> None:
        """Refuse rows that `of` would change."""
        if not self.holds(rows):
            raise InputError(
                f"The encoder of view {quote(view)} takes {self.dtype}, so the values must be whole numbers "
                f"of that type, below {_EXACT:,} and without gaps. They run from {rows.min():g} to "
                f"{rows.max():g}. Number large IDs from 0; give any other values as floats."
            )


def pack(forms: Sequence[Form]) -> np.ndarray:
    """Return forms as an array for the model file."""
    return np.frombuffer(json.dumps([asdict(form) for form in forms]).encode(), np.uint8)


def unpack(packed: np.ndarray | None, widths: list[int]) -> list[Form]:
    """Undo `pack`. Without it the views are flat floats."""
    if packed is None:
        return [Form((width,)) for width in widths]
    forms = [Form(tuple(it["shape"]), it["dtype"], it["ids"]) for it in json.loads(packed.tobytes())]
    if [form.width for form in forms] != widths or {f.dtype for f in forms} - {"float32", *_INTEGERS}:
        raise ValueError("the shapes and types of its views do not fit them")
    return forms


def flattened(X: Any) -> tuple[Any, dict[str, tuple[int, ...]]]:
    """Return a dict or list of views with each as a matrix, and the sample shapes of those that were none."""
    if not isinstance(X, Mapping | list | tuple):
        return X, {}
    named = X if isinstance(X, Mapping) else {default_name(position): it for position, it in enumerate(X)}
    shapes = {name: tuple(it.shape[1:]) for name, it in named.items() if len(getattr(it, "shape", ())) > 2}
    flat = {
        name: np.reshape(np.asanyarray(it), (len(it), math.prod(shapes[name]))) if name in shapes else it
        for name, it in named.items()
    }
    return flat if shapes else X, {str(name): shape for name, shape in shapes.items()}


def form_for(encoder: nn.Module, given: Form, rows: np.ndarray, view: str, position: int, width: int) -> Form:
    """Try an encoder on its view, so that a misfit shows before any training, and return what it takes.

    That is the ``given`` type if it is an integer one and works, else float32, else int64.
    """
    extremes = torch.from_numpy(rows[[rows.min(axis=1).argmin(), rows.max(axis=1).argmax()]])
    errors: dict[str, InputError | None] = {}
    for dtype in dict.fromkeys([*{given.dtype} & {*_INTEGERS}, "float32", "int64"]):
        try:
            trainable_copy(encoder, Form(given.shape, dtype).of(extremes), position, width)
            errors[dtype] = None
        except InputError as error:
            errors[dtype] = error
    working = [Form(given.shape, dtype) for dtype, error in errors.items() if error is None]
    if not working:
        # A type on which the encoder ran and gave the wrong shape says more than one on which it failed.
        raise min(filter(None, errors.values()), key=lambda error: error.__cause__ is not None)
    if given.dtype not in _INTEGERS or np.abs(rows).max() < _EXACT:  # batches may have shifted whole numbers
        working.sort(key=lambda form: not form.holds(rows))
    working[0].require(rows, view)
    return replace(working[0], ids=working[0].dtype in ("int32", "int64") and errors["float32"] is not None)


def trainable_copy(given: nn.Module, batch: Tensor, position: int, width: int) -> nn.Module:
    """Return a float32 copy of an encoder on the CPU that has mapped ``batch`` to codes of this width."""
    sizes = ", ".join(map(str, batch.shape[1:]))
    wanted = f"encoders[{position}] must map (batch, {sizes}) to (batch, code_width={width})"
    try:
        with torch.no_grad(), torch.device("cpu"):  # also while the rest is built on the meta device
            encoder = deepcopy(given).cpu().float().eval()
            codes = encoder(batch)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{wanted}, but on {batch.dtype} it failed: {error}") from error
    if not (isinstance(codes, Tensor) and codes.shape == (len(batch), width)):
        found = tuple(codes.shape) if isinstance(codes, Tensor) else f"a {type(codes).__name__}"
        raise InputError(f"{wanted}, but for {len(batch)} rows it gave {found}. Change it, or code_width.")
    return encoder
