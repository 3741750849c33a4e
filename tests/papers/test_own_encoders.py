"""Encoders of the user's own, on images and token IDs."""

import re
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from small import assert_learns, both, tiny
from torch import nn

import viewfuse
from viewfuse import MORIRAN, InputError
from viewfuse.datasets.loading import load
from viewfuse.metrics import accuracy

BRISK = {"epochs": 25, "batch_size": 128, "learning_rate": 1e-2}


class Pixels(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.LazyLinear(16)
        )

    def forward(self, images):
        assert images.dtype == torch.uint8
        return self.layers(images / 255)


def encoders():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return [Pixels(), nn.Sequential(nn.EmbeddingBag(5000, 32, sparse=True), nn.ReLU(), nn.Linear(32, 16))]


def images_and_tokens(n_samples=512):
    """A faint row of each image and three of twelve tokens tell the group. The rest is louder."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n_samples)
    images = rng.integers(20, size=(n_samples, 1, 6, 4), dtype=np.uint8)
    images[np.arange(n_samples), 0, truth] += 80
    images[:, 0, 3:] += 230 * rng.integers(2, size=(n_samples, 3, 1), dtype=np.uint8)
    kinds = np.c_[truth, 3 + rng.integers(2, size=(n_samples, 3)).repeat(3, axis=1) + np.arange(9) // 3 * 2]
    vocabulary = rng.permutation(5000)[:9]
    return {"image": images, "text": vocabulary[kinds[:, [0, 0, *range(10)]]]}, truth


@both
def test_images_and_token_ids_are_learned_from_and_saved(method, tmp_path):
    views, truth = images_and_tokens()
    model = tiny(method, encoders=encoders(), **BRISK)
    assert_learns(model, views, truth)
    model.save(path := tmp_path / "model.safetensors")
    loaded = viewfuse.load(path, encoders=encoders())
    np.testing.assert_array_equal(loaded.transform(views), model.embedding_)
    one = {name: torch.from_numpy(view[:1]) for name, view in reversed(views.items())}
    np.testing.assert_allclose(loaded.transform(one), model.embedding_[:1], atol=1e-5)
    with pytest.raises(InputError, match="encoders="):
        viewfuse.load(path)


@both
@pytest.mark.parametrize("dtype", [float, int])
def test_an_encoder_of_floats_gets_the_values_as_given_and_stays_unchanged(method, dtype, base):
    values = base[0]["a"].to_numpy().astype(dtype).reshape(120, 2, 5)
    encoder = nn.Sequential(nn.Conv1d(2, 4, 2), nn.Flatten()).double()
    before, batches = deepcopy(encoder.state_dict()), []
    encoder.register_forward_pre_hook(lambda module, inputs: batches.append(inputs[0].cpu()))
    model = tiny(method, encoders=[encoder, None], n_components=3).fit([values, base[0]["b"].to_numpy()])
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)
    assert encoder.training
    assert not torch.equal(model.network_.encoders[0][0].weight.cpu(), before["0.weight"].float())
    for batch in (batch for batch in batches if len(batch) == 120):  # in training too, with no dropout
        np.testing.assert_allclose(np.sort(batch, axis=0), np.sort(values, axis=0), rtol=1e-6)


@both
def test_the_perceptron_takes_images_as_it_takes_their_rows(method):
    views = images_and_tokens(60)[0]
    flat = {name: view.reshape(60, -1) for name, view in views.items()}
    np.testing.assert_array_equal(tiny(method).fit(views).embedding_, tiny(method).fit(flat).embedding_)


@both
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([None], "1 encoders for 2 views"),
        ([None, nn.Linear(12, 5)], r"encoders\[1\].*gave \(2, 5\)"),
        ([nn.Linear(24, 16), None], r"encoders\[0\] must map \(batch, 1, 6, 4\)"),
        ([None, nn.EmbeddingBag(10, 16)], r"encoders\[1\].*on torch.int64 it failed"),
        ([None, nn.LSTM(12, 16)], "gave a tuple"),
    ],
)
def test_an_encoder_that_does_not_fit_is_refused_before_training(method, given, message):
    with pytest.raises(InputError, match=message):
        tiny(method, encoders=given).fit(images_and_tokens(60)[0])


def test_values_that_would_reach_an_encoder_changed_are_refused():
    views = images_and_tokens(60)[0]
    model = tiny(MORIRAN, encoders=encoders()).fit(views)
    with pytest.raises(InputError, match=r'view "image" have shape \(4, 6, 1\).*\(1, 6, 4\)'):
        model.predict(views | {"image": views["image"].transpose(0, 3, 2, 1)})
    with pytest.raises(InputError, match='view "image" takes uint8'):
        model.predict(views | {"image": views["image"] / 255})
    hashed = nn.EmbeddingBag(7, 16)
    hashed.register_forward_pre_hook(lambda module, inputs: inputs[0] % 7)
    with pytest.raises(InputError, match="Number large IDs from 0"):
        tiny(MORIRAN, encoders=[None, hashed]).fit(views | {"text": views["text"] + 2**30})


def test_the_documented_cnn_beats_the_perceptron_on_noisy_mnist(data_dir):
    page = (Path(__file__).parents[2] / "docs" / "encoders.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example := {})
    digits = load("NoisyMNIST")[:6000]
    images = [matrix.reshape(-1, 1, 28, 28) for matrix in digits.matrices.values()]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        models = [example["with_cnns"](seed=0), MORIRAN.compact(10, random_state=0)]
    with_cnns, usual = (accuracy(digits.labels, model.fit_predict(images)) for model in models)
    assert with_cnns > usual > 0.8
