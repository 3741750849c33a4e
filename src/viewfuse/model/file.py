"""The model file: named arrays in safetensors, with a JSON description in its metadata. It holds no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy import sparse

from viewfuse import __version__
from viewfuse.atomic import replacing
from viewfuse.clustering.centres import Centres
from viewfuse.data import Schema, Views
from viewfuse.errors import InputError
from viewfuse.graph.batches import Shift
from viewfuse.model import format1
from viewfuse.model.landmarks import Landmarks
from viewfuse.model.model import Embed, Model, State
from viewfuse.plain import as_json
from viewfuse.prepare import RECIPES, Preparation

FORMAT_VERSION = 2
_KEY = "viewfuse"
_PLAIN = ("method", "weights", "needs_all_views", "names", "notes", "fitted_format")


class Content(NamedTuple):
    """A model file of the present format, as it was read."""

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def under(self, prefix: str) -> dict[str, Any]:
        """Return the arrays whose names start with ``prefix/``, by the rest of their names."""
        return {
            name[len(prefix) + 1 :]: x for name, x in self.arrays.items() if name.startswith(f"{prefix}/")
        }

    @property
    def params(self) -> dict[str, Any]:
        """The method's parameters, with their tuples and slices."""
        found: dict[str, Any] = {
            name: tuple(x) if isinstance(x, list) else x for name, x in self.description["params"].items()
        }
        if found["view_columns"]:
            found["view_columns"] = {
                name: slice(*columns["slice"]) if isinstance(columns, dict) else columns
                for name, columns in found["view_columns"].items()
            }
        return found

    @property
    def state(self) -> State:
        """The method's arrays."""
        return self.under("state")

    @property
    def preparations(self) -> list[Preparation]:
        """Each view's preparation."""
        parts = enumerate(self.description["preparations"])
        found = [Preparation(**plain, **self.under(f"preparations/{at}")) for at, plain in parts]
        if not all(step.recipe in RECIPES for step in found):
            raise ValueError("it names an unknown preparation")
        return found

    def model(self, embed: Embed) -> Model:
        """Return the model, after placing one sample to show that its arrays fit together."""
        plain = self.description
        schema = Schema.from_json(json.loads(self.arrays["schema"].tobytes()))
        model = Model(
            **{name: plain[name] for name in _PLAIN},
            params=self.params,
            schema=schema,
            preparations=dict(zip(schema.names, self.preparations, strict=True)),
            state=self.state,
            embed=embed,
            centres=Centres(**plain["centres"], **self.under("centres")),
            landmarks=Landmarks(**plain["landmarks"], **self.under("landmarks")),
            shifts={
                name: Shift(**shift, **self.under(f"shifts/{at}"))
                for at, (name, shift) in enumerate(plain["shifts"].items())
            },
        )
        if not 0 <= model.centres.levels.min() <= model.centres.levels.max() < len(model.centres.points):
            raise ValueError("its clusters are not those of its centres")
        widths = zip(schema.names, schema.widths, strict=True)
        row = {name: sparse.csr_array(([1.0], [0], [0, 1]), (1, width)) for name, width in widths}
        model.place(Views(row), None)
        return model


def write(model: Model, path: str | Path) -> None:
    """Write a model file. One that is already at ``path`` stays whole until the new one is complete."""
    # The features' names can pass the limit of a safetensors header, so they are an array.
    arrays = {"schema": np.frombuffer(json.dumps(model.schema.to_json()).encode(), np.uint8)}
    arrays |= {f"state/{name}": array for name, array in model.state.items()}

    def split(prefix: str, part: Any) -> dict[str, Any]:
        """Move a dataclass's arrays to ``arrays`` and return its other fields."""
        content = {field.name: getattr(part, field.name) for field in fields(part)}
        arrays.update({f"{prefix}/{name}": x for name, x in content.items() if isinstance(x, np.ndarray)})
        return {name: x for name, x in content.items() if not isinstance(x, np.ndarray)}

    description = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        **{name: getattr(model, name) for name in (*_PLAIN, "params")},
        "preparations": [split(f"preparations/{at}", x) for at, x in enumerate(model.preparations.values())],
        "centres": split("centres", model.centres),
        "landmarks": split("landmarks", model.landmarks),
        "shifts": {name: split(f"shifts/{at}", x) for at, (name, x) in enumerate(model.shifts.items())},
    }
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(contiguous, metadata={_KEY: json.dumps(as_json(description))}))


def read(path: str | Path) -> Content:
    """Return the content of a model file of any released format."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file.")
    with checked(path), safe_open(path, framework="numpy") as file:
        description = json.loads(file.metadata()[_KEY])
        version = int(description["format_version"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the model file has format {version}, and this viewfuse reads up to format "
            f"{FORMAT_VERSION}. Upgrade viewfuse."
        )
    with checked(path):
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds values that are not numbers")
        content = (
            Content(*format1.migrate(description, arrays)) if version == 1 else Content(description, arrays)
        )
        if not (
            isinstance(content.description["method"], str) and isinstance(content.description["notes"], dict)
        ):
            raise TypeError("it names no method")
    return content


@contextmanager
def checked(path: str | Path) -> Iterator[None]:
    """Turn whatever goes wrong with a model file's content into an error that names the file."""
    try:
        yield
    except (
        SafetensorError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        AttributeError,
    ) as error:
        detail = " ".join(str(error).split())[:160]
        raise InputError(
            f"{path}: this is not a viewfuse model file, or it is damaged ({detail}). "
            'Use the model.safetensors that "viewfuse cluster" wrote.'
        ) from error
