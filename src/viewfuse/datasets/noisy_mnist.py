"""NoisyMNIST, made from MNIST by the recipe of Wang et al. 2015."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from viewfuse.data import Views
from viewfuse.errors import InputError

_N_SAMPLES = 20_000  # MORI-RAN takes the validation and test parts, which are the last


def noisy_mnist(path: Path) -> Views:
    """Return a digit turned by up to 45 degrees, and another image of that digit under uniform noise.

    Parameters
    ----------
    path : Path
        An .npz of 8-bit images: ``images`` and ``labels``, or Keras's ``x_train``, ``y_train`` and so on.
    """
    with np.load(path) as file:
        parts = [("images", "labels")] if "images" in file else [("x_train", "y_train"), ("x_test", "y_test")]
        if lacking := [name for part in parts for name in part if name not in file]:
            raise InputError(f"{path} is not MNIST: it has no {lacking[0]}. Move it away to download MNIST.")
        images, digits = (
            np.concatenate([file[n] for n in names])[-_N_SAMPLES:] for names in zip(*parts, strict=True)
        )
    images = images.astype(np.float32) / 255
    rng = np.random.default_rng(0)
    angles = rng.uniform(-45, 45, len(images))
    rotated = np.stack(
        [ndimage.rotate(x, a, reshape=False, order=1) for x, a in zip(images, angles, strict=True)]
    )
    partner = np.arange(len(images))
    for digit in np.unique(digits):
        partner[digits == digit] = rng.permutation(partner[digits == digit])
    noisy = np.minimum(images[partner] + rng.random(images.shape, dtype=np.float32), 1)
    views = {"rotated": rotated.reshape(len(images), -1), "noisy": noisy.reshape(len(images), -1)}
    return Views(views, labels=digits, sources=[path])
