"""Times a workload on Tandem and on a vendor's library, and prints the ratio of their speeds."""

import argparse
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

from .options import Case, parse_options
from .problem import BenchError, Peer, Problem, Unsupported
from .report import Report, compare, print_table

TOOLS = Path(__file__).resolve().parent.parent


def find_program(build: Path | None) -> Path:
    if build is None:
        subprocess.run([TOOLS / "setup", "tandem_program"], check=True)
        build = Path(os.environ.get("TANDEM_BUILD_DIR") or TOOLS.parent / "build")
    return build / "bin/tandem"


def start_peer(name: str) -> Peer:
    """A peer's module is imported only when it is asked for, because PyTorch may be absent."""
    try:
        peer: Peer = importlib.import_module(f".{name}", __package__).start()
    except ModuleNotFoundError as error:
        raise BenchError(f"this peer needs the Python package {error.name}") from error
    return peer


def run_tandem(program: Path, case: Case, device: str, verify: bool) -> Report:
    command = [str(program), "run", *case.arguments(), "--device", device, "--json"]
    if not verify:
        command.append("--no-verify")
    # Unpinned, PoCL's threads lose about a quarter of their speed. The peer's are pinned too.
    environment = {"POCL_AFFINITY": "1"} | dict(os.environ)
    run = subprocess.run(
        command, input=case.piped, env=environment, stdout=subprocess.PIPE, check=False
    )
    if not run.stdout:
        raise BenchError("`tandem run` gave no results")
    report: Report = json.loads(run.stdout)
    return {"workload": case.file} | report


def time_on_peer(peer: Peer, problems: list[Problem]) -> list[float | None]:
    times: list[float | None] = []
    for problem in problems:
        if sys.stderr.isatty():
            print(f"[{len(times) + 1}/{len(problems)}] timing the peer", end="\r", file=sys.stderr)
        try:
            times.append(peer.measure(problem))
        except Unsupported as reason:
            print(f"bench: line {problem['line']} is left out: {reason}", file=sys.stderr)
            times.append(None)
    return times


def compare_case(
    program: Path, peer: Peer, case: Case, options: argparse.Namespace
) -> list[Report]:
    """Gives a report for each of Tandem's devices, against one measurement of the peer."""
    default_device = "opencl:gpu" if peer.on_gpu else "opencl:cpu"
    devices = options.device or [os.environ.get("TANDEM_DEVICE") or default_device]
    runs = [run_tandem(program, case, device, options.verify) for device in devices]
    for run in runs:
        if run["gpu"] != peer.on_gpu:
            raise BenchError(f"{run['device']} is not the kind of device that {peer.name} runs on")
    problems = runs[0]["problems"]
    for line in set(case.skip) - {problem["line"] for problem in problems}:
        raise BenchError(f"--skip {line}: no problem starts on that line of {case.file}")
    peer_times = time_on_peer(peer, problems)
    return [{"peer": peer.name} | compare(run, peer_times, case.skip) for run in runs]


def benchmark(options: argparse.Namespace, cases: list[Case]) -> bool:
    """Says whether every problem was right, and there was something to compare."""
    program = find_program(options.build)
    peer = start_peer(options.peer)
    reports: list[Report] = []
    for case in cases:
        for report in compare_case(program, peer, case, options):
            reports.append(report)
            if not options.json:
                print_table(report)
    if options.json:
        print(json.dumps(reports[0] | {"others": reports[1:]}, indent=2))
    return all(report["compared"] and not report["failures"] for report in reports)


def main() -> int:
    try:
        return 0 if benchmark(*parse_options(sys.argv[1:])) else 1
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
