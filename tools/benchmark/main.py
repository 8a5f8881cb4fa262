"""Times a workload on Tandem and on a vendor's library, and prints the ratio of their speeds."""

import argparse
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

from .problem import BenchError, Peer, Problem, Unsupported
from .report import Report, compare, print_table

TOOLS = Path(__file__).resolve().parent.parent


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    """Gives this script's options, and those that are left for `tandem run`."""
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        usage="%(prog)s FILE --peer {onednn,cudnn} [OPTION]...",
        description=__doc__,
        epilog="FILE and other options, such as --batch, --type, --layout, --direction and "
        "--no-verify, go to `tandem run`.",
        allow_abbrev=False,
    )
    parser.add_argument("--peer", required=True, choices=("onednn", "cudnn"))
    parser.add_argument("--device", action="append", help="repeat it to compare several devices")
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        type=int,
        metavar="LINE",
        help="report this line of FILE beside the total, not in it; repeatable",
    )
    parser.add_argument("--build", type=Path, metavar="DIR", help="use this build as it is")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser.parse_known_args()


def find_program(build: Path | None) -> Path:
    if build is None:
        subprocess.run([TOOLS / "setup", "tandem_program"], check=True)
        build = Path(os.environ.get("TANDEM_BUILD_DIR") or TOOLS.parent / "build")
    return build / "bin/tandem"


def start_peer(name: str) -> tuple[str, Peer]:
    """A peer's module is imported only when it is asked for, because PyTorch may be absent."""
    try:
        started: tuple[str, Peer] = importlib.import_module(f".{name}", __package__).start()
    except ModuleNotFoundError as error:
        raise BenchError(f"this peer needs the Python package {error.name}") from error
    return started


def run_tandem(command: list[str], workload: bytes | None) -> Report:
    # Unpinned, PoCL's threads lose about a quarter of their speed. The peer's are pinned too.
    environment = {"POCL_AFFINITY": "1"} | dict(os.environ)
    run = subprocess.run(
        command, input=workload, env=environment, stdout=subprocess.PIPE, check=False
    )
    if not run.stdout:
        raise BenchError("`tandem run` gave no results")
    report: Report = json.loads(run.stdout)
    return report


def time_on_peer(peer: Peer, problems: list[Problem]) -> list[float | None]:
    times: list[float | None] = []
    for problem in problems:
        if sys.stderr.isatty():
            print(f"[{len(times) + 1}/{len(problems)}] timing the peer", end="\r", file=sys.stderr)
        try:
            times.append(peer(problem))
        except Unsupported as reason:
            print(f"bench: line {problem['line']} is left out: {reason}", file=sys.stderr)
            times.append(None)
    return times


def benchmark(options: argparse.Namespace, run_arguments: list[str]) -> bool:
    """Says whether every problem was right, and there was something to compare."""
    on_gpu = options.peer == "cudnn"
    default_device = os.environ.get("TANDEM_DEVICE") or ("opencl:gpu" if on_gpu else "opencl:cpu")
    command = [str(find_program(options.build)), "run", *run_arguments, "--json"]
    peer_name, peer = start_peer(options.peer)
    workload = sys.stdin.buffer.read() if "-" in run_arguments else None

    runs = []
    for device in options.device or [default_device]:
        runs.append(run_tandem([*command, "--device", device], workload))
        if runs[-1]["gpu"] != on_gpu:
            raise BenchError(f"{device} is not the kind of device that {options.peer} runs on")
    problems = runs[0]["problems"]
    for line in set(options.skip) - {problem["line"] for problem in problems}:
        raise BenchError(f"--skip {line}: no problem starts on that line")

    peer_times = time_on_peer(peer, problems)
    first, *others = reports = [compare(run, peer_times, options.skip) for run in runs]
    if options.json:
        print(json.dumps({"peer": peer_name} | first | {"other_devices": others}, indent=2))
    else:
        for report in reports:
            print_table(report, peer_name)
    return all(report["compared"] and not report["failures"] for report in reports)


def main() -> int:
    try:
        return 0 if benchmark(*parse_options()) else 1
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
