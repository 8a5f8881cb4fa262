"""Sums up a survey. Every pass counts once, however often its network runs it."""

from collections.abc import Sequence

from ..problem import Problem
from ..report import Report, compare, printable, sides_of, time_columns, totals
from .sample import Line

BOUNDS = (0.7, 0.5)
"""The speeds under which a pass is a loss, and a cliff."""

GENERAL_SOLVER = "ConvGeneral"
WORST_SHOWN = 15
PASS_HEADING = f"line {'ms':>11} {'peer ms':>11}  speed  pass"


def speed(problem: Problem) -> float:
    return float(problem["peer_time_ms"] / problem["time_ms"])


def slowest_first(problems: list[Problem]) -> list[Problem]:
    """Only the passes that both sides ran."""
    return sorted(
        (each for each in problems if each["time_ms"] and each["peer_time_ms"]), key=speed
    )


def spread(problems: list[Problem]) -> Report:
    speeds = [speed(each) for each in slowest_first(problems)]
    under = {str(bound): sum(each < bound for each in speeds) for bound in BOUNDS}
    general = sum(each["solver"] == GENERAL_SOLVER for each in problems)
    return totals(problems) | {"under": under, "on_general_solver": general}


def summarise(steps: Sequence[Report], sample: list[Line], crashed: list[Line]) -> Report:
    """Joins the reports of one device's steps."""
    kinds = {line.number: line.kind for line in sample}
    problems = [each | {"kind": kinds[each["line"]]} for step in steps for each in step["problems"]]
    by_kind = {
        kind: spread([each for each in problems if each["kind"] == kind])
        for kind in sorted({each["kind"] for each in problems})
    }
    joined = steps[0] | {"problems": problems}
    return (
        compare(joined, [each["peer_time_ms"] for each in problems], skipped_lines=[])
        | spread(problems)
        | {
            "by_kind": by_kind,
            "sampled_layers": len(sample),
            "reached_layers": len({each["line"] for each in problems}) + len(crashed),
            "crashed": [{"line": line.number, "command": line.command} for line in crashed],
            "failures": sum(bool(each["error"]) for each in problems) + len(crashed),
        }
    )


def pass_row(problem: Problem, device: str) -> str:
    what = " ".join(problem[key] for key in ("shape", "direction", "type", "layout"))
    outcome = "FAILED" if problem["error"] else problem["solver"]
    return f"{problem['line']:4} {time_columns(problem)}  {what}: {outcome} on {device}"


def print_kinds(report: Report) -> None:
    bounds = "".join(f"{f'under {bound}':>13}" for bound in BOUNDS)
    print(f"{'kind':16} passes  geometric mean  lowest{bounds}  general solver")
    for kind, row in (report["by_kind"] | {"all": report}).items():
        if passes := row["compared"]:
            speeds = f"{row['geometric_mean_ratio']:15.2f} {row['lowest_ratio']:7.2f}"
            under = "".join(f"{count:6} {count / passes:6.1%}" for count in row["under"].values())
            print(f"{kind:16} {passes:6} {speeds}{under} {row['on_general_solver']:15}")


def print_summary(report: Report) -> None:
    problems = report["problems"]
    print("\n" + printable(f"{report['workload']}: {sides_of(report)}"))
    print(
        f"Reached {report['reached_layers']} of {report['sampled_layers']} layers. "
        f"Of their {len(problems)} passes, both sides ran {report['compared']}.\n"
    )
    print_kinds(report)
    print("\nThe slowest passes:")
    for each in slowest_first(problems)[:WORST_SHOWN]:
        print(f"{speed(each):6.2f}  {each['solver']}, line {each['line']}: {each['command']}")
    for each in (*report["crashed"], *(each for each in problems if each["error"])):
        print(printable(f"FAILED  line {each['line']}: {each['command']}"))
    print(flush=True)
