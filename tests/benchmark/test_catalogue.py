"""Finding, downloading and making the public sets."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

from viewfuse import InputError
from viewfuse.benchmark import papers
from viewfuse.benchmark.sets import papers_sets
from viewfuse.datasets.catalogue import CATALOGUE
from viewfuse.datasets.loading import Unavailable, fetch, load
from viewfuse.datasets.sources import SOURCES, Source

FILE = "Scene-15.mat"


def write_mat(path, widths):
    cell = np.empty(len(widths), object)
    cell[:] = [np.random.default_rng(0).random((70, width)) for width in widths]
    savemat(path, {"X": cell, "Y": np.arange(70)[:, None] % 2})


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server on loopback that stands in for every source, and has only Scene-15."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()
    write_mat(folder / FILE, (40, 59, 20))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    http = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    digest = hashlib.sha256((folder / FILE).read_bytes()).hexdigest()
    for file in SOURCES:
        monkeypatch.setitem(SOURCES, file, Source(f"http://127.0.0.1:{http.server_port}/{file}", digest))
    monkeypatch.setenv("VIEWFUSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("VIEWFUSE_DATA", raising=False)
    yield SimpleNamespace(folder=folder, requests=requests, cache=tmp_path / "cache")
    http.shutdown()
    http.server_close()


@pytest.mark.parametrize("hashed", [True, False])
def test_a_set_is_downloaded_once_and_cut_to_the_papers_views(server, hashed):
    if not hashed:
        SOURCES[FILE] = SOURCES[FILE]._replace(sha256=None)
    for _ in range(2):
        assert [matrix.shape for matrix in load("Scene-15").matrices.values()] == [(70, 20), (70, 59)]
    assert server.requests == [f"/{FILE}"]


def test_a_wrong_download_is_refused_and_not_kept(server):
    (server.folder / FILE).write_bytes(b"something else")
    with pytest.raises(Unavailable, match="does not match its hash"):
        load("Scene-15")
    assert not list(server.cache.iterdir())


def test_a_damaged_cache_is_replaced(server):
    fetch(FILE).write_bytes(b"cut short")
    assert fetch(FILE).read_bytes() == (server.folder / FILE).read_bytes()


def test_the_users_folder_comes_first(server, monkeypatch):
    monkeypatch.setenv("VIEWFUSE_DATA", str(server.folder))
    assert fetch(FILE) == server.folder / FILE
    assert not server.requests
    write_mat(server.folder / FILE, (3, 59))
    with pytest.raises(InputError, match="no view has 20 features"):
        load("Scene-15")


def test_sets_that_cannot_be_had_are_named_and_left_out(server):
    said = []
    assert list(papers_sets(["clustering"], [], said.append)) == ["Scene-15"]
    assert len(said) == 9
    assert "Synthetic3d is left out" in said[0]
    assert "VIEWFUSE_DATA" in said[0]
    assert "MNIST-3v has no known public copy" in said[5]


def test_noisy_mnist_pairs_a_turned_digit_with_another_under_noise(server, monkeypatch):
    digits = np.arange(60) % 3
    images = np.zeros((60, 28, 28), np.uint8)
    images[np.arange(60), 14, 4 + 4 * digits] = 255
    monkeypatch.setenv("VIEWFUSE_DATA", str(server.folder))
    np.savez(server.folder / "mnist.npz", images=images, labels=digits)
    views = load("NoisyMNIST")
    rotated, noisy = (matrix.reshape(60, 28, 28) for matrix in views.matrices.values())
    assert (noisy[images > 0] == 1).all()
    assert noisy[images == 0].mean() == pytest.approx(0.5, abs=0.01)
    assert rotated.sum(axis=(1, 2)) == pytest.approx(1, abs=0.3)
    assert (rotated[images > 0] < 0.5).mean() > 0.5

    parts = {"x_train": images[:50], "y_train": digits[:50], "x_test": images[50:], "y_test": digits[50:]}
    np.savez(server.folder / "mnist.npz", **parts)
    np.testing.assert_array_equal(load("NoisyMNIST").matrices["noisy"], views.matrices["noisy"])


def test_the_catalogue_the_sources_and_the_papers_name_the_same_things():
    used = {file for entry in CATALOGUE.values() for file in (*entry.files, entry.labels) if file}
    assert used == set(SOURCES)
    assert {name for sets in papers.CLUSTERING.values() for name in sets} <= set(CATALOGUE)


@pytest.mark.parametrize(
    ("name", "n_samples", "widths", "classes"),
    [
        ("Synthetic3d", 600, [3, 3, 3], 3),
        ("LandUse-2v", 2100, [59, 40], 21),
        ("Scene-15", 4485, [20, 59], 15),
        ("Hdigit", 10_000, [784, 256], 10),
        ("BRCA-2v", 398, [278, 212], 4),
    ],
)
def test_real_sets_have_the_papers_shapes(data_dir, name, n_samples, widths, classes):
    entry = CATALOGUE[name]
    for file in filter(None, (*entry.files, entry.labels)):  # also keeps this test off the network
        assert hashlib.sha256((data_dir / file).read_bytes()).hexdigest() == SOURCES[file].sha256
    views = load(name)
    assert [matrix.shape for matrix in views.matrices.values()] == [(n_samples, width) for width in widths]
    assert len(set(views.labels)) == classes
