"""What the user asked of the readers, and what a reader hands back."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfuse.data import Schema
from viewfuse.data.table import Table
from viewfuse.errors import unknown

if TYPE_CHECKING:
    from viewfuse.io.grid import Grid

_PACKED = {".gz", ".bz2", ".xz"}


@dataclass(frozen=True)
class File:
    """A file to read. ``str()`` gives what messages call it."""

    path: Path
    alias: str | None = None  # NAME in NAME=FILE

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """The name of the file's view, if it holds only one."""
        unpacked = self.path.with_suffix("") if self.path.suffix.lower() in _PACKED else self.path
        return self.alias or unpacked.stem

    def name_of(self, part: str, n_parts: int) -> str:
        """Return the name of the view made of one of the file's sheets, variables or modalities."""
        if n_parts == 1:
            return self.name
        return f"{self.alias}_{part}" if self.alias else part


@dataclass
class Contents:
    """What one file holds."""

    views: "list[Table | Grid]" = field(default_factory=list)  # a grid's samples are yet to be found
    labels: Any = None  # a Series by sample ID, or an array by position
    notices: list[str] = field(default_factory=list)
    sample_order: Any = None  # IDs, where the file has an order of its own beside that of each view


@dataclass
class Request:
    """The options of ``read``. It notes the names that the files offer, so that a misspelt one is caught."""

    views: list[str] = field(default_factory=list)
    id_column: list[str] = field(default_factory=list)
    transpose: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    layer: list[str] = field(default_factory=list)
    label_column: str | None = None
    header: bool | None = None
    decimal: str | None = None
    schema: Schema | None = None
    # A label file is evidence of which way round a table lies.
    label_ids: set[str] = field(default_factory=set)
    label_counts: tuple[int, ...] = ()
    offered: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    @cached_property
    def model_features(self) -> set[str]:
        """The names of the columns that the model was trained on, if there is a model."""
        return {name for names in self.schema.features for name in names or ()} if self.schema else set()

    def wants(self, *names: str) -> bool:
        """Say whether the view that goes by any of these names is to be read."""
        self.offer("view", names)
        return not self.views or any(name in self.views for name in names)

    def transposes(self, *names: str) -> bool | None:
        """Say whether a view has its samples in columns, or None if the user didn't say."""
        if self.transpose == ["none"]:
            return False
        return True if any(name in self.transpose for name in ("all", *names)) else None

    def offer(self, kind: str, names: Iterable[str]) -> None:
        self.offered[kind].update(names)

    def require_offered(self, kind: str, names: Iterable[str]) -> None:
        """Refuse a name that no file has."""
        for name in names:
            if name not in self.offered[kind]:
                raise unknown(kind, name, sorted(self.offered[kind]))
