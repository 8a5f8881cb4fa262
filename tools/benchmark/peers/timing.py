"""The time of a call, as driver/stopwatch.hpp takes it on Tandem's side."""

import math
import statistics
import time
from collections.abc import Callable

BATCH_MILLISECONDS = 5
BATCHES = 7
ROUND_MILLISECONDS = 10
SLOW_MILLISECONDS = 50
"""Cold caches do not show in a call this slow."""


def median_milliseconds(time_batch: Callable[[int], float], batches: int = BATCHES) -> float:
    """The time of one call, given the milliseconds that any number of them take back to back."""
    calls = math.ceil(BATCH_MILLISECONDS / time_batch(1))
    return statistics.median(time_batch(calls) for _ in range(batches)) / calls


def round_milliseconds(call: Callable[[], object]) -> float:
    """The time of one call in a short round on a CPU. The other side has just evicted this one's
    data, so batches double in length, and only the last counts."""
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        elapsed = (time.perf_counter() - start) * 1000
        if elapsed >= (SLOW_MILLISECONDS if calls == 1 else ROUND_MILLISECONDS):
            return elapsed / calls
        calls *= 2
