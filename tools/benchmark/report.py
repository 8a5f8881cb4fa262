"""Sets Tandem's times beside the peer's. A ratio is the peer's time over Tandem's, so more than 1
means that Tandem is faster."""

import re
import statistics
from typing import Any, NamedTuple

from .problem import Problem

Report = dict[str, Any]


def printable(text: str) -> str:
    """Replaces the characters that a terminal would obey, or that XML cannot hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


class Peak(NamedTuple):
    """A device's limits, in billions a second."""

    flops: float
    bytes: float

    def floor_ms(self, problem: Problem) -> float:
        """It ignores caches and Winograd's algorithm, either of which can beat it."""
        return float(max(problem["flops"] / self.flops, problem["bytes"] / self.bytes)) / 1e6


def totals(problems: list[Problem]) -> Report:
    """The weighted times of the problems that both sides ran, and their ratios."""
    shared = [each for each in problems if each["time_ms"] and each["peer_time_ms"]]
    ours = sum(each["weight"] * each["time_ms"] for each in shared)
    theirs = sum(each["weight"] * each["peer_time_ms"] for each in shared)
    ratios = [each["peer_time_ms"] / each["time_ms"] for each in shared]
    return {
        "compared": len(shared),
        "time_ms": ours,
        "peer_time_ms": theirs,
        "speed_ratio": theirs / ours if shared else None,
        "lowest_ratio": min(ratios, default=None),
        "geometric_mean_ratio": statistics.geometric_mean(ratios) if ratios else None,
    }


def compare(
    run: Report, peer_times: list[float | None], skipped_lines: list[int], peak: Peak | None = None
) -> Report:
    """Adds the peer's times, and totals, to one device's report from `tandem run`."""
    problems = [
        problem
        | {
            "peer_time_ms": time,
            "skipped": problem["line"] in skipped_lines,
            "floor_ms": peak.floor_ms(problem) if peak else None,
        }
        for problem, time in zip(run["problems"], peer_times, strict=True)
    ]
    counted = [problem for problem in problems if not problem["skipped"]]
    directions = dict.fromkeys(problem["direction"] for problem in counted)
    return (
        run
        | totals(counted)
        | {
            "by_direction": {
                direction: totals([each for each in counted if each["direction"] == direction])
                for direction in directions
            },
            "skipped": totals([problem for problem in problems if problem["skipped"]]),
            "problems": problems,
        }
    )


def sides_of(report: Report) -> str:
    return f"Tandem on {report['device']} ({report['model']}) against {report['peer']}"


def time_columns(row: Report) -> str:
    ours, theirs = row["time_ms"], row["peer_time_ms"]
    times = [f"{time:.4f}" if time else "-" for time in (ours, theirs)]
    ratio = f"{theirs / ours:.2f}" if ours and theirs else "-"
    return f"{times[0]:>11} {times[1]:>11} {ratio:>6}"


def print_table(report: Report) -> None:
    names = [f"{problem['family']} {problem['shape']}" for problem in report["problems"]]
    width = max(map(len, names))
    heading = f"line {'problem':{width}}  pass  type layout count"
    print(printable(f"{report['workload']}: {sides_of(report)}"), end="\n\n")
    print(f"{heading} {'ms':>11} {'peer ms':>11}  speed  solver")
    for name, problem in zip(names, report["problems"], strict=True):
        remark = " FAILED" if problem["error"] else " (skipped)" if problem["skipped"] else ""
        print(
            f"{problem['line']:4} {name:{width}}  {problem['direction']:5} {problem['type']:4} "
            f"{problem['layout']:6} {problem['weight']:5} {time_columns(problem)}  "
            f"{problem['solver'] or ''}{remark}"
        )
    subtotals = report["by_direction"] if len(report["by_direction"]) > 1 else {}
    rows = subtotals | {"skipped lines": report["skipped"], "total, weighted by count": report}
    for label, row in rows.items():
        if row["compared"]:
            print(f"     {label:{len(heading) - 5}} {time_columns(row)}")
    if report["compared"] > 1:
        label = "geometric mean of the speeds"
        print(f"     {label:{len(heading) + 19}} {report['geometric_mean_ratio']:6.2f}")
    print(flush=True)
