"""The count of what ran where."""

from collections import Counter
from typing import NamedTuple

from .. import _native

# By the operator, and the reason why PyTorch's kernel ran. Plans count Tandem's own calls.
declined_calls: Counter[tuple[str, str]] = Counter()


class Row(NamedTuple):
    operator: str
    calls: int
    solver: str | None
    """Tandem's, or None if PyTorch ran these calls."""
    reason: str | None
    """Why it did."""


class Report(list[Row]):
    """Prints as a table."""

    def __str__(self) -> str:
        width = max((len(row.operator) for row in self), default=0)
        lines = [
            f"{row.operator:{width}} {row.calls:7}  "
            + (f"Tandem: {row.solver}" if row.solver else f"PyTorch: {row.reason}")
            for row in self
        ]
        return "\n".join(lines) or "No call has reached Tandem."


def report(*, reset: bool = False) -> Report:
    """Says where the served operators have run, since the start or the latest reset."""
    rows = [
        Row(operator, count, _native.solver_name(solver), None)
        for operator, counts in _native.solver_calls(reset).items()
        for solver, count in counts.items()
        if solver  # No solver runs for a call whose results have no elements.
    ]
    rows += [
        Row(operator, count, None, reason)
        for (operator, reason), count in declined_calls.copy().items()
    ]
    if reset:
        declined_calls.clear()
    return Report(sorted(rows, key=lambda row: (row.operator, -row.calls)))
