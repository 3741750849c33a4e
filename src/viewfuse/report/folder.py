"""The output folder: what may be written there, and writing all of it or none."""

import os
import random
import shutil
import socket
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from viewfuse.errors import InputError, option

PREDICTION_FILES = ("clusters.csv", "embedding.csv", "embedding.parquet")
RESULT_FILES = (
    *PREDICTION_FILES,
    *("levels.csv", "markers.csv", "model.safetensors", "report.html", "run.json"),
    *("metadata_by_cluster.csv", "survival_by_cluster.csv", "survival_curves.csv"),
)
_SCRATCH = ".viewfuse-writing-"
_ATTEMPTS = 10
_LONGEST_WRITE = 3600  # seconds


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which one job owns the files called ``names``, and touches nothing else."""

    path: Path
    names: tuple[str, ...]
    overwrite: bool

    @property
    def checkpoints(self) -> Path:
        """Where an unfinished run keeps its progress."""
        return self.path / ".checkpoints"

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse, without writing anything, if writing here would fail or would lose something."""
        nearest = next(
            place for place in (self.path, *self.path.absolute().parents) if os.path.lexists(place)
        )
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so it cannot hold the results. Choose another folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest}: there is no permission to write here. Choose another folder.")
        if "run.json" not in self.names and (self.path / "run.json").exists():
            raise InputError(
                f"{self.path} holds the results of a clustering run, which these files would be mixed "
                "with or replace. Choose another output folder."
            )
        existing = self._existing()
        sources = [source for source in inputs if source.exists()]
        for file in existing:
            if file.is_dir():
                raise InputError(f"{file} is a folder, and a result needs its name. Choose another folder.")
            if file.exists() and any(file.samefile(source) for source in sources):
                raise InputError(f"{file} is an input, and a result would replace it. Choose another folder.")
        if existing and not self.overwrite:
            raise InputError(
                f"{self.path} already holds {', '.join(file.name for file in existing)}. Choose another "
                f"output folder, or replace them with {option('overwrite', True)}."
            )

    @contextmanager
    def writing(self, inputs: Iterable[Path] = ()) -> Iterator[Path]:
        """Give a scratch folder whose files take the place of the earlier ones if the block succeeds."""
        self.check(inputs := list(inputs))
        created = [place for place in (self.path, *self.path.parents) if not place.exists()]
        # Not mkdtemp: on Windows, files keep the permissions of its private folder when they are moved out.
        scratch = self.path / f"{_SCRATCH}{os.getpid()}-{uuid.uuid4().hex[:8]}-{socket.gethostname()}"
        new, old = scratch / "new", scratch / "old"
        try:
            self._claim(scratch)
            self.check(inputs)  # another run may have finished meanwhile
            new.mkdir()
            old.mkdir()
            yield new
            _move_all(
                [(file, old / file.name) for file in self._existing()]
                + [(file, self.path / file.name) for file in new.iterdir()]
            )
        except OSError as error:
            named = Path(error.filename).name if isinstance(error.filename, str | Path) else ""
            raise OSError(
                f"Could not write {self.path / named if named in self.names else self.path}: "
                f"{error.strerror or error}. Earlier results are as they were."
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            for place in created:
                with suppress(OSError):  # it is empty only if the writing failed
                    place.rmdir()

    def _claim(self, scratch: Path) -> None:
        """Make the scratch folder the only one. Two runs that meet both step back, and try again."""
        for _ in range(_ATTEMPTS):
            scratch.mkdir(parents=True)
            others = [it for it in self.path.glob(f"{_SCRATCH}*") if it != scratch]
            if not any(map(_is_in_use, others)):
                for leftover in others:  # of runs that were killed while they wrote
                    shutil.rmtree(leftover, ignore_errors=True)
                return
            scratch.rmdir()
            time.sleep(random.SystemRandom().uniform(0, 0.2))
        raise InputError(f"Another run is writing into {self.path}. Wait for it, or choose another folder.")

    def _existing(self) -> list[Path]:
        return [self.path / name for name in self.names if os.path.lexists(self.path / name)]


def _is_in_use(scratch: Path) -> bool:
    """Say whether the run that made a scratch folder is alive. Of another machine's, only its age tells."""
    import psutil

    pid, _, host = [*scratch.name.removeprefix(_SCRATCH).split("-", 2), "", ""][:3]
    try:
        made = scratch.stat().st_mtime
        if pid.isdecimal() and host == socket.gethostname():
            return psutil.Process(int(pid)).create_time() < made + 2  # a later process has reused the number
    except (FileNotFoundError, psutil.NoSuchProcess):
        return False
    return pid.isdecimal() and time.time() < made + _LONGEST_WRITE


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or after an error or Ctrl-C undo those that were made."""
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if not os.path.lexists(source):
                target.replace(source)
        raise
