"""The papers' methods on each kind of device. A kind that the machine lacks is skipped."""

import numpy as np
import pytest
import torch
from small import BRISK, assert_learns, both, ring, tiny

import viewfuse
from viewfuse.training import checkpoint

PRESENT = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.fixture(params=PRESENT)
def device(request):
    if not PRESENT[request.param]:
        pytest.skip(f"there is no {request.param} device")
    return request.param


@both
def test_a_model_learns_there_and_opens_on_any_device(method, device, tmp_path):
    views, truth = ring()
    assert_learns(model := tiny(method, 4, device=device, **BRISK), views, truth)
    model.save(tmp_path / "model")
    for other in {device, "cpu"}:
        loaded = viewfuse.load(tmp_path / "model", device=other)
        assert torch.device(loaded.device_).type == next(loaded.network_.parameters()).device.type == other
        np.testing.assert_allclose(loaded.transform(views), model.embedding_, atol=1e-2)  # CUDA has TF32


@both
def test_an_epoch_as_printed_has_the_losses_of_the_processor(method, device):
    plain = {"dropout": 0} if method is viewfuse.THCRL else {"n_restarts": 1}
    here, there = (
        tiny(method, 4, as_printed=True, epochs=1, device=name, **plain).fit(ring()[0]).history_[-1]
        for name in ("cpu", device)
    )
    assert here.pop("phase") == there.pop("phase")
    assert there == pytest.approx(here, rel=1e-2, abs=1e-2)


def test_token_ids_and_a_checkpoint_work_there(device, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    views, epochs = [ring()[0][0], np.arange(2048).reshape(-1, 2) % 9], []

    def stop_once(record, snapshot):
        epochs.append(record["epoch"])
        if len(epochs) == 3:
            raise KeyboardInterrupt

    own = {"encoders": [None, torch.nn.Sequential(torch.nn.Embedding(9, 8), torch.nn.Flatten())]}
    model = tiny(viewfuse.THCRL, device=device, checkpoint_dir=tmp_path, callback=stop_once, **own)
    with pytest.raises(KeyboardInterrupt):
        model.fit(views)
    model.fit(views)
    assert epochs == [1, 2, 3, 4, 5]
