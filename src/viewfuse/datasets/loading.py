"""Opening a set of the catalogue, from the user's folder or from a download that is made once."""

import os
from pathlib import Path

import pooch

from viewfuse.data import Views
from viewfuse.datasets.catalogue import CATALOGUE
from viewfuse.datasets.noisy_mnist import noisy_mnist
from viewfuse.datasets.sources import SOURCES
from viewfuse.errors import InputError, unknown
from viewfuse.io import read


class Unavailable(InputError):
    """A set is neither on this machine nor to be had from its source."""


def load(name: str) -> Views:
    """Return a set of the catalogue, with its labels."""
    if name not in CATALOGUE:
        raise unknown("data set", name, CATALOGUE)
    entry = CATALOGUE[name]
    if not entry.files:
        raise Unavailable(f"{name} has no known public copy. If you have one, give its file instead.")
    paths = [fetch(file) for file in entry.files]
    if entry.noisy_digits:
        return noisy_mnist(*paths)
    views = read(*paths, labels=entry.labels and fetch(entry.labels))
    by_width = {matrix.shape[1]: view for view, matrix in views.matrices.items()}
    if lacking := set(entry.widths) - set(by_width):
        raise InputError(f"{paths[0]} is not {name}: no view has {min(lacking)} features. Move it away.")
    return views.select([by_width[width] for width in entry.widths]) if entry.widths else views


def fetch(file: str) -> Path:
    """Return the path of a file in `SOURCES`.

    A copy in the folder that ``VIEWFUSE_DATA`` names is taken as it is. Otherwise the file is downloaded into
    ``VIEWFUSE_CACHE``, or the user's usual cache folder, and checked against its hash on every use.
    """
    if (folder := os.environ.get("VIEWFUSE_DATA")) and (own := Path(folder).expanduser() / file).is_file():
        return own
    source = SOURCES[file]
    cached = Path(os.environ.get("VIEWFUSE_CACHE") or pooch.os_cache("viewfuse")).expanduser() / file
    try:
        return Path(pooch.retrieve(source.url, source.sha256, fname=cached.name, path=cached.parent))
    except (OSError, ValueError) as error:  # those of requests are OSErrors; a wrong hash is a ValueError
        cause = "it does not match its hash" if isinstance(error, ValueError) else type(error).__name__
        raise Unavailable(
            f"Could not get {source.url} into {cached.parent} ({cause}). Try again, or save a copy as {file} "
            "in a folder and name that folder in VIEWFUSE_DATA."
        ) from error
