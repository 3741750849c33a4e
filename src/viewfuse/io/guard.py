"""Keeping a damaged file from ending or hanging the process, and telling damage from a fault of ours.

The libraries for HDF5, MATLAB, Excel, Parquet, Matrix Market and R trust what a file declares. So they run
in a child process, which hands back plain data and is ended if it works too long or grows too large.
"""

import faulthandler
import mmap
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from viewfuse.data import limits
from viewfuse.data.wording import quote
from viewfuse.errors import InputError

T = TypeVar("T")

# Forking takes milliseconds and a new interpreter half a second, but only on Linux is it safe.
FORKS = sys.platform == "linux"
# The processor time that a library gets: at least ten times what a sound file takes.
SECONDS, SECONDS_PER_MEGABYTE = 10.0, 2.0
_LONGEST_WAIT = 30  # times that, on the clock, for a child that is blocked and so uses no processor
_OVERHEAD = 4  # a library may hold this many times a file's unpacked size
_LARGE = 1 << 18  # bytes
_MISTAKES = (NameError, AttributeError, TypeError, LookupError, ZeroDivisionError, AssertionError)


def damaged(path: Path, kind: str, cause: object) -> InputError:
    return InputError(
        f"{path} is damaged, or is not the {kind} file that it seems: {cause}. Save or download it again."
    )


@contextmanager
def damage_in(path: Path, kind: str) -> Iterator[None]:
    """Turn what a library raises as it parses a file into a message. A mistake in our own lines stays one."""
    try:
        yield
    except (InputError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Use a part of it.") from error
    except BaseException as error:  # the libraries raise a dozen types, and Rust's panics are no Exception
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if isinstance(error, _MISTAKES) and frame.f_globals.get("__name__", "").startswith("viewfuse"):
            raise
        raise damaged(path, kind, error) from error


def stored_size(path: Path) -> int:
    """Return the bytes in a file, or in all the files of a folder."""
    return sum(
        part.stat().st_size for part in (path.rglob("*") if path.is_dir() else [path]) if part.is_file()
    )


def require_readable(node: Any, path: Path) -> None:
    """Refuse a part of an HDF5 or Zarr file that is too large to read, or whose data lies in other files."""
    datasets, waiting = [], [node]
    while waiting:
        if hasattr(node := waiting.pop(), "keys"):
            waiting += [node[name] for name in node]
        elif getattr(node, "shape", None) is not None:
            datasets.append(node)
        elif not hasattr(node, "size"):
            raise ValueError("one of its parts is neither a group nor an array")
    for dataset in datasets:
        if getattr(dataset, "external", None) or getattr(dataset, "is_virtual", None):
            raise InputError(
                f"{path} keeps {quote(dataset.name)} in another file. Save it as one whole file."
            )
    size = sum((dataset.size or 0) * dataset.dtype.itemsize for dataset in datasets)
    limits.require_unpackable(size, stored_size(path), str(path))
    limits.require_memory(size, f"Reading {path}")


def guarded(kind: str, load: Callable[..., T], path: Path, *arguments: Any) -> T:
    """Return ``load(path, *arguments)`` from a child process. ``load`` does little but call a library."""
    import psutil

    size, done, verdicts = stored_size(path), threading.Event(), list[InputError]()
    seconds, free = SECONDS + SECONDS_PER_MEGABYTE * size / 1e6, limits.free_memory()
    inherited = psutil.Process().memory_info().rss if FORKS else 0

    def watch(child: psutil.Process) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT * seconds
        with suppress(psutil.Error):  # it has ended
            try:
                while not done.wait(0.02):
                    grown = child.memory_info().rss - inherited
                    limits.require_unpackable(grown // _OVERHEAD, size, str(path))
                    limits.require_memory(2 * grown, f"Reading {path}", free)  # its copy, and then ours
                    if sum(child.cpu_times()[:2]) > seconds or time.monotonic() > deadline:
                        raise damaged(path, kind, "its library never finished reading it")
            except InputError as verdict:
                verdicts.append(verdict)
                child.kill()

    with (_forked if FORKS else _spawned)((kind, load, path, arguments)) as (answers, shared):
        child = psutil.Process(pickle.load(answers))
        watcher = threading.Thread(target=watch, args=(child,), daemon=True)
        watcher.start()
        try:
            result, error = pickle.load(answers, buffers=_mapped(shared, pickle.load(answers)))
        except (EOFError, pickle.UnpicklingError):
            result, error = (
                None,
                damaged(path, kind, "it crashed its library, or asked for more memory than there is"),
            )
        finally:
            done.set()
            watcher.join()
            with suppress(psutil.Error):
                child.kill()
    if error is not None:
        raise verdicts[0] if verdicts else error
    return result


@contextmanager
def _forked(job: tuple[Any, ...]) -> Iterator[tuple[IO[bytes], int | None]]:
    (reading, writing), shared = os.pipe(), os.memfd_create("viewfuse")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads it never uses
        pid = os.fork()
    if not pid:
        try:
            os.close(reading)
            _serve(job, writing, shared)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as answers:
            yield answers, shared
    finally:
        os.close(shared)
        with suppress(ChildProcessError):  # a program may have its children collected for it
            os.waitpid(pid, 0)


@contextmanager
def _spawned(job: tuple[Any, ...]) -> Iterator[tuple[IO[bytes], int | None]]:
    # Not multiprocessing, which would run the user's script again.
    program = f"import os, pickle, sys, {__name__} as it; it._serve(pickle.load(sys.stdin.buffer), os.dup(1))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=pipe, stdout=pipe, env=environment
    ) as child:
        assert child.stdin
        assert child.stdout
        with child.stdin:
            pickle.dump(job, child.stdin)
        yield child.stdout, None


def _mapped(shared: int | None, spans: list[slice]) -> list[memoryview]:
    whole = memoryview(mmap.mmap(shared, 0, access=mmap.ACCESS_COPY) if shared and spans else b"")
    return [whole[span] for span in spans]


def _serve(job: tuple[Any, ...], descriptor: int, shared: int | None = None) -> None:
    """Write this process's ID, and then the result of the job and its error, to ``descriptor``.

    Large arrays go to the file in memory ``shared`` instead, which saves copying them through the pipe.
    """
    kind, load, path, arguments = job
    faulthandler.disable()
    warnings.simplefilter("ignore")
    for stream in (1, 2):  # for a library's last words
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    with os.fdopen(descriptor, "wb") as answers:
        pickle.dump(os.getpid(), answers)
        answers.flush()
        try:
            with damage_in(path, kind):
                answer: tuple[Any, Any] = (load(path, *arguments), None)
        except Exception as error:
            if not isinstance(error, InputError):
                error.add_note(traceback.format_exc())
            answer = (None, error)
        spans: list[slice] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if shared is not None and buffer.raw().nbytes >= _LARGE:
                with suppress(OSError), os.fdopen(shared, "wb", closefd=False) as file:  # ulimit -f
                    start = file.seek(file.tell() + -file.tell() % mmap.PAGESIZE)
                    length = file.write(buffer.raw())
                    file.flush()
                    spans.append(slice(start, start + length))
                    return False
            return True

        rest = pickle.dumps(answer, protocol=5, buffer_callback=is_small)
        pickle.dump(spans, answers)
        answers.write(rest)
