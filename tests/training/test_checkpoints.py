import numpy as np
import pytest
import torch

from viewfuse.methods import make
from viewfuse.training import checkpoint
from viewfuse.training.optimizer import Adam

SETTINGS = {
    "thcrl": {"compact": True, "pretrain_epochs": 3, "epochs": 5},
    "moriran": {"compact": True, "epochs": 4, "n_restarts": 2},
}


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)


def run(method, views, folder=None, stop_after=None, **params):
    """Return the fitted model, or None if it was stopped, and the number of epochs that ran."""
    epochs = []

    def count(record, snapshot):
        epochs.append(record)
        if len(epochs) == stop_after:
            raise KeyboardInterrupt

    settings = {"n_clusters": 3, "random_state": 0, "batch_size": 50, **SETTINGS[method], **params}
    try:
        return make(method, checkpoint_dir=folder, callback=count, **settings).fit(views), len(epochs)
    except KeyboardInterrupt:
        return None, len(epochs)


@pytest.mark.parametrize("stop_after", [3, 5])
@pytest.mark.parametrize("method", SETTINGS)
def test_a_resumed_run_ends_as_an_unbroken_one(method, stop_after, base, tmp_path):
    unbroken, total = run(method, base[0])
    assert run(method, base[0], tmp_path / "saved", stop_after)[0] is None
    resumed, rest = run(method, base[0], tmp_path / "saved")
    assert rest == total - stop_after
    np.testing.assert_array_equal(resumed.embedding_, unbroken.embedding_)
    assert resumed.history_ == unbroken.history_
    assert not (tmp_path / "saved").exists()


def test_a_checkpoint_of_other_data_or_settings_is_not_used(base, tmp_path):
    run("thcrl", base[0], tmp_path, stop_after=5)
    changed = {name: table.copy() for name, table in base[0].items()}
    changed["b"].iloc[7, 2] += 0.01
    assert run("thcrl", changed, tmp_path)[1] == 8
    assert run("thcrl", base[0], tmp_path, temperature=0.4)[1] == 8
    assert run("thcrl", base[0], tmp_path, random_state=1)[1] == 8
    assert run("thcrl", base[0], tmp_path)[1] == 3


def test_a_damaged_checkpoint_is_refused_by_name(base, tmp_path):
    run("thcrl", base[0], tmp_path, stop_after=5)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(ValueError, match=f"{file.name}.*Delete"):
        run("thcrl", base[0], tmp_path)


def test_the_optimiser_is_torchs_adam():
    ours, theirs = (torch.nn.Parameter(torch.arange(4.0)) for _ in range(2))
    first, second = Adam([ours], 0.1), torch.optim.Adam([theirs], 0.1)
    for _ in range(3):
        first.zero_grad()
        second.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        first.step()
        second.step()
    torch.testing.assert_close(ours, theirs)
