"""The median of several batches, as driver/stopwatch.hpp takes it on Tandem's side."""

import math
import statistics
from collections.abc import Callable

BATCH_MILLISECONDS = 5
BATCHES = 7


def median_milliseconds(time_batch: Callable[[int], float], batches: int = BATCHES) -> float:
    """The time of one call, given the milliseconds that any number of them take back to back."""
    calls = math.ceil(BATCH_MILLISECONDS / time_batch(1))
    return statistics.median(time_batch(calls) for _ in range(batches)) / calls
