import errno
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from viewfuse import InputError
from viewfuse.report.folder import PREDICTION_FILES, RESULT_FILES, OutputFolder

EARLIER = {"clusters.csv": "old", "embedding.parquet": "old", "run.json": "old", "notes.txt": "mine"}


def content(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def write(folder, fail=False):
    with OutputFolder(folder, RESULT_FILES, overwrite=True).writing() as scratch:
        for name in ("clusters.csv", "embedding.csv"):
            (scratch / name).write_text("new")
        if fail:
            raise OSError("disk full")


@pytest.fixture
def used(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_overwriting_removes_stale_results_and_nothing_else(used):
    (used / ".viewfuse-writing-killed" / "new").mkdir(parents=True)
    write(used)
    assert content(used) == {"clusters.csv": "new", "embedding.csv": "new", "notes.txt": "mine"}


def test_a_failure_leaves_earlier_results_and_no_new_folder(used):
    for folder in (used, used / "new" / "deeper"):
        with pytest.raises(OSError, match="disk full"):
            write(folder, fail=True)
    assert content(used) == EARLIER


@pytest.mark.parametrize("moves_made", range(5))
def test_ctrl_c_between_any_two_renames_restores_the_earlier_results(used, monkeypatch, moves_made):
    replace, calls = Path.replace, []

    def interrupted(self, target):
        calls.append(self)
        if len(calls) == moves_made + 1:
            raise KeyboardInterrupt("now")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt, match="now"):
        write(used)
    assert content(used) == EARLIER


def test_refusals(used):
    with pytest.raises(InputError, match=r"already holds clusters\.csv.*overwrite=True"):
        OutputFolder(used, RESULT_FILES, False).check()
    with pytest.raises(InputError, match=r"clusters\.csv is an input"):
        OutputFolder(used, RESULT_FILES, True).check([used / ".." / used.name / "clusters.csv"])
    with pytest.raises(InputError, match="results of a clustering run"):
        OutputFolder(used, PREDICTION_FILES, True).check()
    with pytest.raises(InputError, match=r"notes\.txt is a file"):
        OutputFolder(used / "notes.txt" / "out", RESULT_FILES, True).check()
    (used / "report.html").mkdir()
    with pytest.raises(InputError, match=r"report\.html is a folder"):
        OutputFolder(used, RESULT_FILES, True).check()


def test_checkpoints_and_other_files_are_not_results(tmp_path):
    folder = OutputFolder(tmp_path, RESULT_FILES, False)
    folder.checkpoints.mkdir()
    (tmp_path / "notes.txt").touch()
    with folder.writing() as scratch:
        (scratch / "run.json").touch()
    assert {file.name for file in tmp_path.iterdir()} == {folder.checkpoints.name, "notes.txt", "run.json"}


def test_a_second_run_is_told_of_the_first_and_leaves_it_whole(used, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with OutputFolder(used, RESULT_FILES, overwrite=True).writing() as scratch:
        (scratch / "clusters.csv").write_text("first")
        with pytest.raises(InputError, match=f"Another run is writing into .*{used.name}"):
            write(used)
    assert content(used) == {"clusters.csv": "first", "notes.txt": "mine"}


def test_the_scratch_folder_of_a_run_that_was_killed_is_no_obstacle(used):
    program = (
        "import os, sys, pathlib; from viewfuse.report.folder import *; "
        "it = OutputFolder(pathlib.Path(sys.argv[1]), RESULT_FILES, True).writing(); "
        "it.__enter__(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, used], check=True)
    assert len(list(used.iterdir())) == len(EARLIER) + 1
    write(used)
    assert content(used) == {"clusters.csv": "new", "embedding.csv": "new", "notes.txt": "mine"}


@pytest.mark.parametrize(("name", "shown"), [("run.json", "run.json"), (None, "")])
def test_a_write_that_fails_names_the_file_or_the_folder(used, name, shown):
    with (
        pytest.raises(OSError, match=re.escape(f"Could not write {used / shown}: No space left")),
        OutputFolder(used, RESULT_FILES, overwrite=True).writing() as scratch,
    ):
        raise OSError(errno.ENOSPC, "No space left on device", name and str(scratch / name))
    assert content(used) == EARLIER


def test_results_are_not_written_in_a_private_folder(used):
    """On Windows they would keep its permissions."""
    (used / "plain").mkdir()
    with OutputFolder(used, RESULT_FILES, overwrite=True).writing() as scratch:
        assert {it.stat().st_mode for it in (scratch, scratch.parent)} == {(used / "plain").stat().st_mode}
