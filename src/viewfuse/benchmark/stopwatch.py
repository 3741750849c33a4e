"""Wall-clock and processor time of a block."""

import time
from typing import Self


class Stopwatch:
    """After the ``with`` block, ``times`` holds its ``seconds``, and its ``cpu_seconds`` over all threads."""

    times: dict[str, float]

    def __enter__(self) -> Self:
        self._start = time.perf_counter(), time.process_time()
        return self

    def __exit__(self, *_: object) -> None:
        wall, processor = self._start
        self.times = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - processor}
