"""Two real processes on loopback, as on two machines."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch
import worker

LOOPBACK = {"linux": {"GLOO_SOCKET_IFNAME": "lo"}, "darwin": {"GLOO_SOCKET_IFNAME": "lo0"}}.get(
    sys.platform, {}
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def finish(processes):
    try:
        return [(process.communicate(timeout=240)[1], process.returncode) for process in processes]
    finally:
        for process in processes:
            process.terminate()  # which a launcher passes on to its worker


def run_two(argument):
    """No launcher watches over these, so neither is stopped when the other fails."""
    group = (
        os.environ | LOOPBACK | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    )
    command = [sys.executable, worker.__file__, argument]
    ended = finish([subprocess.Popen(command, env=group | {"RANK": str(rank)}) for rank in range(2)])
    return [status for _, status in ended]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    assert run_two(str(folder)) == [0, 0]
    return [torch.load(folder / str(rank)) for rank in range(2)]


def test_gradients_equal_those_of_one_process(both):
    first, second = both
    for method in worker.SETTINGS:
        alone, batch = worker.gradients(method)
        assert torch.equal(torch.cat([first[method][1], second[method][1]]), batch)
        assert not torch.equal(first[method][1], second[method][1])
        for one, *shared in zip(alone, first[method][0], second[method][0], strict=True):
            assert one.norm() > 0
            assert all((gradient - one).norm() < 1e-3 * one.norm() for gradient in shared)


def test_both_processes_stop_and_name_what_differs_between_them(both):
    first, second = (process["refusals"] for process in both)
    assert first == second
    assert {case: text.split(" process 0 in ")[1].split(". Give")[0] for case, text in first.items()} == {
        "data": 'the data of view "view1"',
        "order": 'the data of view "view0", the data of view "view1"',
        "setting": "the setting temperature",
        "seed": "its seed or batches",
        "no seed": "the setting random_state",
        "batches": "its seed or batches",
    }


def test_when_one_process_dies_the_other_ends_with_an_error():
    assert run_two("die") == [1, 9]


@pytest.mark.parametrize("same_files", [True, False])
def test_two_launchers_each_in_a_folder_of_its_own(base, tmp_path, same_files):
    port, launchers = free_port(), []
    for node in range(2):
        (folder := tmp_path / f"node{node}").mkdir()
        base[0]["a"].to_csv(folder / "a.csv")
        (base[0]["b"] + (0 if same_files else node)).to_csv(folder / "b.csv")
        line = (
            f"-m torch.distributed.run --nnodes 2 --node-rank {node} --nproc-per-node 1 "
            f"--local-addr 127.0.0.1 --master-addr 127.0.0.1 --master-port {port} -m viewfuse "
            "cluster a.csv b.csv -k 3 --method moriran --compact --set epochs=3 --device cpu -o out"
        )
        command = [sys.executable, *line.split()]
        launchers.append(
            subprocess.Popen(
                command, cwd=folder, env=os.environ | LOOPBACK, stderr=subprocess.PIPE, text=True
            )
        )
    ended = finish(launchers)
    assert not (tmp_path / "node1" / "out").exists()
    if same_files:
        assert [status for _, status in ended] == [0, 0], ended
        assert json.loads((tmp_path / "node0" / "out" / "run.json").read_bytes())["n_processes"] == 2
    else:
        assert all(
            status and 'differs from process 0 in the data of view "b"' in text for text, status in ended
        )
        assert not (tmp_path / "node0" / "out").exists()
