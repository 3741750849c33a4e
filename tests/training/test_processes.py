"""Two real processes on loopback. No launcher watches over them, as on two machines."""

import os
import socket
import subprocess
import sys

import torch
import worker


def run_two(argument):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    group = {**os.environ, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    if sys.platform == "linux":
        group["GLOO_SOCKET_IFNAME"] = "lo"
    command = [sys.executable, worker.__file__, argument]
    processes = [subprocess.Popen(command, env={**group, "RANK": str(rank)}) for rank in range(2)]
    try:
        return [process.wait(timeout=240) for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_gradients_equal_those_of_one_process(tmp_path):
    assert run_two(str(tmp_path)) == [0, 0]
    first, second = (torch.load(tmp_path / str(rank)) for rank in range(2))
    for method in worker.SETTINGS:
        alone, batch = worker.gradients(method)
        assert torch.equal(torch.cat([first[method][1], second[method][1]]), batch)
        assert not torch.equal(first[method][1], second[method][1])
        for one, *shared in zip(alone, first[method][0], second[method][0], strict=True):
            assert one.norm() > 0
            assert all((gradient - one).norm() < 1e-3 * one.norm() for gradient in shared)


def test_when_one_process_dies_the_other_ends_with_an_error():
    assert run_two("die") == [1, 9]
