"""What the user asked of the readers, and what a reader hands back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfuse.data import Schema
from viewfuse.data.axes import Names
from viewfuse.data.table import Table

if TYPE_CHECKING:
    from viewfuse.io.tables.grid import Grid

_PACKED = {".gz", ".bz2", ".xz"}


@dataclass(frozen=True)
class File:
    """A file or folder to read. ``str()`` gives what messages call it."""

    path: Path
    alias: str | None = None  # NAME in NAME=FILE

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """The name of the file's view, if it holds only one."""
        unpacked = self.path.with_suffix("") if self.path.suffix.lower() in _PACKED else self.path
        return self.alias or unpacked.stem or self.path.resolve().stem

    def name_of(self, part: str, n_parts: int) -> str:
        """Return the name of the view made of one of the file's sheets, variables or modalities."""
        return self.name if n_parts == 1 else f"{self.alias}_{part}" if self.alias else part


@dataclass(frozen=True)
class Request:
    """The options of ``read``, and what is known of the samples."""

    views: tuple[str, ...] = ()
    id_column: tuple[str, ...] = ()
    transpose: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    layer: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    label_column: str | None = None
    header: bool | None = None
    decimal: str | None = None
    id_pattern: re.Pattern[str] | None = None
    schema: Schema | None = None
    facts: bool = False  # the file is read for labels or metadata, and not for views
    # The samples, as a label file shows them to the views, or the views to a label file.
    known_ids: tuple[Names, ...] = ()
    known_counts: tuple[int, ...] = ()

    @property
    def model_features(self) -> set[str]:
        """The names of the columns of numbers that the model was trained on, if there is a model."""
        return self.schema.numeric_columns if self.schema else set()

    @property
    def encoded(self) -> set[str]:
        """The columns to train on, or that the model was trained on, as categories, dates or text."""
        return self.schema.encoded_columns if self.schema else set(self.use)

    def n_known(self, names: Any) -> int:
        """Return how many of some names are known to be sample IDs."""
        return max(map(Names(names, self.id_pattern).n_shared, self.known_ids), default=0)

    def wants(self, *names: str) -> bool:
        """Say whether the view that goes by any of these names is to be read."""
        return not self.views or any(name in self.views for name in names)

    def transposes(self, *names: str) -> bool | None:
        """Say whether a view has its samples in columns, or None if the user didn't say."""
        if self.transpose == ("none",):
            return False
        return True if any(name in self.transpose for name in ("all", *names)) else None


@dataclass
class Contents:
    """What one file holds."""

    views: "list[Table | Grid]" = field(default_factory=list)  # a grid's samples are yet to be found
    labels: Any = None  # a Series by ID, an array, a column's name, or the path to read as a label file
    notices: list[str] = field(default_factory=list)
    sample_order: Any = None  # IDs, where the file has an order of its own beside that of each view
    sources: list[Path] = field(default_factory=list)  # the files that were read, if not just the one given
    offered: dict[str, set[str]] = field(default_factory=dict)  # by kind, the names that options may give

    def offer(self, kind: str, names: Iterable[str]) -> None:
        self.offered.setdefault(kind, set()).update(names)
