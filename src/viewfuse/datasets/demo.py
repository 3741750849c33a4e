"""The demo's data: handwritten digits, of which each view sees one half.

The images are scikit-learn's copy of the UCI optical digits (Alpaydin and Kaynak 1998, CC BY 4.0).
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

VIEWS = ("top", "bottom")
N_DIGITS = 10
_N_NEW = 297


def demo_tables() -> dict[str, pd.DataFrame]:
    """Return the demo's tables by name, each with a column ``sample``.

    ``top`` and ``bottom`` are the views, ``digits`` the true classes, and ``facts`` metadata: the amount of
    ink, and the third of the collection that an image comes from. ``new_top``, ``new_bottom`` and
    ``new_digits`` hold other images, to predict.
    """
    source = load_digits()
    n_samples = len(source.target)
    ids = pd.Index([f"image{number:04}" for number in range(n_samples)], name="sample")
    names = [f"row{row}_col{column}" for row in range(1, 9) for column in range(1, 9)]
    pixels = pd.DataFrame(source.data.astype(int), ids, names)
    whole = {
        "top": pixels.iloc[:, :32],
        "bottom": pixels.iloc[:, 32:],
        "digits": pd.DataFrame({"digit": source.target}, ids),
    }
    thirds = np.array(["first", "second", "last"])[np.arange(n_samples) * 3 // n_samples]
    facts = pd.DataFrame({"ink": pixels.sum(axis=1), "third": thirds}, ids)
    new = np.random.default_rng(0).permutation(n_samples) < _N_NEW
    tables = {name: table[~new] for name, table in {**whole, "facts": facts}.items()}
    tables |= {f"new_{name}": table[new] for name, table in whole.items()}
    return {name: table.reset_index() for name, table in tables.items()}
