"""The method in docs/architecture.md, which is written outside the package."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import viewfuse

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.fixture(scope="module")
def method():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1], names)
    return names["JoinedPCA"]


def test_it_declares_only_its_own_parameters(method):
    model = clone(method(3, width=4, random_state=0))
    assert (
        model.get_params() | {"width": 8, "n_clusters": "auto", "random_state": None} == method().get_params()
    )
    assert model.get_params().keys() >= {"width", "preparation", "max_samples"}


def test_it_does_the_whole_job_and_is_saved_and_loaded(method, base, tmp_path):
    result = viewfuse.cluster(base[0], method=method, width=4, labels=base[1])
    assert result.scores["ari"] == 1
    assert result.embedding.shape == (120, 4)
    result.write(tmp_path)
    loaded = viewfuse.load(tmp_path / "model.safetensors")
    assert (type(loaded), loaded.width) == (method, 4)
    np.testing.assert_array_equal(loaded.predict(base[0]), result.clusters["cluster"])

    code = "import sys, viewfuse; viewfuse.load(sys.argv[1])"
    elsewhere = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "model.safetensors"], capture_output=True, text=True
    )
    assert "import or define that class" in elsewhere.stderr
