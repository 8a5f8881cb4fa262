"""Times a workload on Tandem and on a vendor's library, and prints the ratio of their speeds."""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

from .chart import draw_chart
from .options import Case, parse_options
from .problem import BenchError, Peer
from .report import Report, print_table, printable
from .sides import compare_case
from .survey.chart import draw_spread
from .survey.run import Survey
from .survey.summary import print_summary

TOOLS = Path(__file__).resolve().parent.parent


def find_program(build: Path | None) -> Path:
    if build is None:
        subprocess.run([TOOLS / "setup", "tandem_program"], check=True)
        build = Path(os.environ.get("TANDEM_BUILD_DIR") or TOOLS.parent / "build")
    return build / "bin/tandem"


def load(module: str) -> ModuleType:
    """A module is imported only when it is asked for, because PyTorch may be absent."""
    return importlib.import_module(module, __package__)


def benchmark(options: argparse.Namespace, cases: list[Case]) -> bool:
    """Says whether every problem was right, and there was something to compare."""
    # Unpinned, PoCL's threads lose about a quarter of their speed. The peer's are pinned too.
    os.environ.setdefault("POCL_AFFINITY", "1")
    program = find_program(options.build)
    deadline = time.monotonic() + options.deadline
    peer: Peer = load(f".peers.{options.peer}").start()
    reports: list[Report] = []
    show, draw = (print_summary, draw_spread) if options.survey else (print_table, draw_chart)
    for index, case in enumerate(cases):
        if options.survey:
            share = (deadline - time.monotonic()) / (len(cases) - index)
            on_each_device = Survey(program, peer, case, options, share).run()
        else:
            on_each_device = compare_case(program, peer, case, options)
        reports += on_each_device
        if not options.json:
            for report in on_each_device:
                show(report)
        if case.chart:
            case.chart.write_bytes(draw(on_each_device))
    if options.json:
        print(json.dumps(reports[0] | {"others": reports[1:]}, indent=2))
    return all(report["compared"] and not report["failures"] for report in reports)


def main() -> int:
    arguments = sys.argv[1:]
    try:
        if any(word.partition("=")[0] == "--model" for word in arguments):
            return 0 if load(".models").benchmark(arguments) else 1
        return 0 if benchmark(*parse_options(arguments)) else 1
    except ModuleNotFoundError as error:
        print(f"bench: this needs the Python package {error.name}", file=sys.stderr)
        return 1
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        print(printable(f"bench: {error}"), file=sys.stderr)
        return 1
