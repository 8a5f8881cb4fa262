"""A peer on a CPU runs in a process of its own, which can be suspended between its turns."""

import atexit
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from ..problem import Crash, Problem, Unsupported
from ..turns import Worker


def served_by(words: Sequence[str | Path], defaults: dict[str, str]) -> Callable[[Problem], float]:
    """A peer's `measure`, for a program that answers each problem with `time_ms` or `unsupported`.
    `defaults` are for its environment. Its threads are pinned, as Tandem's are."""

    @functools.cache
    def worker() -> Worker:
        started = Worker(words, {"OMP_PROC_BIND": "true"} | defaults)
        atexit.register(started.close)
        return started

    def measure(problem: Problem) -> float:
        try:
            answer = worker().ask(json.dumps(problem))
        except Crash as crash:
            worker.cache_clear()  # The next problem gets a new process.
            raise Unsupported(crash) from crash
        if "unsupported" in answer:
            raise Unsupported(answer["unsupported"])
        return float(answer["time_ms"])

    return measure
