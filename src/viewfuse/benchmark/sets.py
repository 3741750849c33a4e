"""From the names and files that a user gives to labelled views."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from viewfuse.benchmark.papers import EXPERIMENTS
from viewfuse.data import Views
from viewfuse.datasets.catalogue import CATALOGUE
from viewfuse.datasets.loading import Unavailable, load
from viewfuse.errors import InputError, unknown
from viewfuse.io import read


def open_sets(given: Sequence[str], **reading: Any) -> dict[str, Views]:
    """Open sets of the catalogue, and the user's files.

    Each file is a set with its own labels, unless ``labels`` is among the options for ``viewfuse.read``: then
    the files together are the views of one set.
    """
    names = {name.casefold(): name for name in CATALOGUE}
    files = [item for item in given if item.casefold() not in names]
    for file in files:
        if not (Path(file).suffix or Path(file).expanduser().exists() or "=" in file):
            raise unknown("file or data set", file, CATALOGUE)
    if reading and not files:
        raise InputError(f"{', '.join(reading)}: this applies to files, and only catalogue sets were given.")
    groups = [files] if reading.get("labels") else [[file] for file in files]
    sets = {", ".join(group): read(*group, **reading) for group in groups}
    return {
        names[item.casefold()]: load(names[item.casefold()]) for item in given if item not in files
    } | sets


def papers_sets(
    experiments: Sequence[str], methods: Sequence[str], skip: Callable[[str], None]
) -> dict[str, Views]:
    """Open the sets on which the papers ran these experiments, telling ``skip`` of those not to be had."""
    listed = [(method, names) for name in experiments for method, names in EXPERIMENTS[name].items()]
    chosen = [entry for entry in listed if entry[0] in methods] or listed
    sets = {}
    for name in dict.fromkeys(name for _, names in chosen for name in names):
        try:
            sets[name] = load(name)
        except Unavailable as error:
            skip(f"{name} is left out. {error}")
    if not sets:
        raise InputError("None of the papers' sets could be had. Name a folder of them in VIEWFUSE_DATA.")
    return sets
