"""Checkpoints, so that a long run goes on where it was stopped."""

import time
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from viewfuse import distributed
from viewfuse.atomic import replacing
from viewfuse.errors import InputError

SECONDS_BETWEEN_SAVES = 30.0


class Checkpoints:
    """The checkpoints of one fit, a file for each of its restarts.

    Parameters
    ----------
    folder : path
        Made only when the first checkpoint is due.
    fingerprint : str
        A hash of the data and the settings. It is part of each file's name, so no other fit finds them.
    """

    def __init__(self, folder: str | Path, fingerprint: str) -> None:
        self._folder = Path(folder)
        self._fingerprint = fingerprint
        self._last_save = time.monotonic()

    def _path(self, seed: int) -> Path:
        return self._folder / f"{self._fingerprint}-{seed}.checkpoint"

    def load(self, seed: int) -> dict[str, Any] | None:
        """Return the state that was last saved for this seed, or None."""
        state = None
        if distributed.rank() == 0 and self._path(seed).exists():
            try:
                state = torch.load(self._path(seed), map_location="cpu", weights_only=True)
            except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
                raise InputError(
                    f"{self._path(seed)}: the checkpoint is damaged. Delete it to start anew."
                ) from error
        return distributed.from_first(state)

    def due(self, *, finished: bool) -> bool:
        """Return whether to save now: at intervals, and at the end of a restart of a long fit."""
        waited = time.monotonic() - self._last_save >= SECONDS_BETWEEN_SAVES
        return distributed.rank() == 0 and (waited or (finished and any(self._files())))

    def save(self, seed: int, state: dict[str, Any]) -> None:
        """Replace the checkpoint in one step, so that a kill leaves the earlier one whole."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._path(seed)) as partial:
            torch.save(state, partial)
        self._last_save = time.monotonic()

    def clear(self) -> None:
        """Remove this fit's checkpoints, and the folder if that empties it."""
        if distributed.rank() == 0 and (files := self._files()):
            for file in files:
                file.unlink()
            with suppress(OSError):
                self._folder.rmdir()

    def _files(self) -> list[Path]:
        return list(self._folder.glob(f"*{self._fingerprint}-*"))  # with any that a kill left half written
