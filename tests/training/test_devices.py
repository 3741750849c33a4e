"""Choosing a device. torch's answers about GPUs are mocked, so these run on any machine."""

import pytest
import torch

from viewfuse import distributed
from viewfuse.errors import InputError, TrainingError
from viewfuse.training import pick_device, working_on
from viewfuse.training.devices import has_bfloat16

CPU = torch.device("cpu")


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpus=0, mps=False, processes=1):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(distributed, "world_size", lambda: processes)
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
        monkeypatch.setenv("LOCAL_RANK", str(min(1, processes - 1)))

    return pretend


@pytest.mark.parametrize(
    ("name", "has", "picked"),
    [
        ("auto", {"mps": True}, "cpu"),
        ("auto", {"gpus": 2}, "cuda:0"),
        ("cpu", {"gpus": 1, "processes": 4}, "cpu"),
        ("cuda:1", {"gpus": 2}, "cuda:1"),
        ("cuda", {"gpus": 2, "processes": 2}, "cuda:1"),
        ("mps", {"mps": True}, "mps"),
    ],
)
def test_a_name_picks_its_device(machine, name, has, picked):
    machine(**has)
    assert pick_device(name) == torch.device(picked)


@pytest.mark.parametrize(
    ("name", "has", "message"),
    [
        ("cuda:0", {}, "no CUDA device"),
        ("mps", {"gpus": 1}, "no MPS device"),
        ("cuda:2", {"gpus": 2}, r'"cuda:2", but torch finds 2 GPU'),
        ("auto", {"gpus": 2, "processes": 4}, "4 processes on this machine and 2 GPU.*--nproc-per-node 2"),
        ("cuda:1", {"gpus": 2, "processes": 2}, "CUDA_VISIBLE_DEVICES"),
        ("mps", {"mps": True, "processes": 2}, "Start one process"),
    ],
)
def test_a_device_that_cannot_serve_is_refused(machine, name, has, message):
    machine(**has)
    with pytest.raises(InputError, match=message):
        pick_device(name)


@pytest.mark.parametrize(
    ("device", "error"),
    [
        ("cuda:0", torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")),
        ("mps", RuntimeError("MPS backend out of memory")),
    ],
)
def test_a_full_gpu_is_explained_and_other_errors_pass(device, error):
    with pytest.raises(TrainingError, match=f"{device}.*max_samples"), working_on(torch.device(device)):
        raise error
    with pytest.raises(RuntimeError, match=r"^shapes$"), working_on(torch.device(device)):
        raise RuntimeError("shapes")


def test_bfloat16_is_found_with_either_of_torchs_calls_and_not_assumed_without(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True}, raising=False)
    assert has_bfloat16(CPU)
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True, raising=False)
    assert has_bfloat16(CPU)
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert not has_bfloat16(CPU)
