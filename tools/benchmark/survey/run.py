"""Measures a sample of a workload in steps of a few layers, each step in a process of its own.

So results appear as they come, a crash costs one step, and what is done at the deadline is still a
sample of the whole."""

import argparse
import contextlib
import math
import os
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ..options import Case
from ..problem import BenchError, Crash, Peer
from ..report import Report, printable
from ..sides import compare_case, devices_for
from .sample import Line, sampled, workload_of
from .summary import PASS_HEADING, pass_row, summarise

LAYERS_IN_GPU_STEP = 12
"""A process is slow to open a GPU. On a CPU the layers are the slower, and a step has one."""

BUILDERS = 8
"""`tandem run` builds in threads, which a driver's compiler may serialise, and takes at most an
eighth of the device's memory to do so."""

SHARE_FOR_BUILDING = 1 / 3
"""Of the time. What is not built by then is built in its step."""


def in_parts(lines: list[Line], size: int) -> list[list[Line]]:
    return [lines[start : start + size] for start in range(0, len(lines), size)]


class Survey:
    def __init__(
        self, program: Path, peer: Peer, case: Case, options: argparse.Namespace, seconds: float
    ) -> None:
        self.program, self.peer, self.case, self.options = program, peer, case, options
        self.deadline = time.monotonic() + seconds
        workload = Path(case.file).read_bytes() if case.piped is None else case.piped
        self.lines = sampled(workload.decode(errors="replace"), options.sample)
        if not self.lines:
            raise BenchError(f"no line of {case.file} starts with a convolution's command")
        self.steps: list[list[Report]] = []
        """The reports of each step that is done, one a device."""
        self.crashed: list[Line] = []
        self.progress = sys.stderr if options.json else sys.stdout

    def run(self) -> list[Report]:
        """Gives a report for each of Tandem's devices."""
        if self.peer.on_gpu:
            self.build_ahead()
        print(PASS_HEADING, file=self.progress, flush=True)
        waiting = deque(in_parts(self.lines, LAYERS_IN_GPU_STEP if self.peer.on_gpu else 1))
        with contextlib.suppress(subprocess.TimeoutExpired):
            while waiting and time.monotonic() < self.deadline:
                waiting.extendleft([line] for line in self.take_step(waiting.popleft()))
        if not self.steps:
            raise BenchError(f"no layer of {self.case.file} was measured")
        name = os.fsencode(self.case.file).decode(errors="replace")
        return [
            summarise(steps, self.lines, self.crashed) | {"workload": name}
            for steps in zip(*self.steps, strict=True)
        ]

    def timeout(self, share: float = 1) -> float | None:
        left = self.deadline - time.monotonic()
        return share * left if math.isfinite(left) else None

    def case_of(self, lines: list[Line]) -> Case:
        return replace(self.case, file="-", piped=workload_of(lines))

    def build_ahead(self) -> None:
        """Fills the kernel cache. Layers of a kind share programs, so they share a process too."""
        # These processes disturb each other, so none may time solvers and store the winner.
        environment = os.environ | {"MIOPEN_FIND_MODE": "FAST"}

        def build(lines: list[Line], timeout: float | None) -> None:
            case = self.case_of(lines)
            for device in devices:
                words = ["run", *case.arguments(), "--no-verify", "--device", device]
                with contextlib.suppress(subprocess.TimeoutExpired):
                    subprocess.run(
                        [self.program, *words],
                        input=case.piped,
                        capture_output=True,
                        env=environment,
                        timeout=timeout,
                        check=False,
                    )

        devices = devices_for(self.peer, self.options)
        by_kind = sorted(self.lines, key=lambda line: line.kind)
        parts = in_parts(by_kind, math.ceil(len(by_kind) / BUILDERS))
        timeout = self.timeout(SHARE_FOR_BUILDING / len(devices))
        started = time.monotonic()
        with ThreadPoolExecutor(BUILDERS) as pool:
            list(pool.map(build, parts, [timeout] * len(parts)))
        print(f"bench: building ahead took {time.monotonic() - started:.0f} s", file=sys.stderr)

    def take_step(self, lines: list[Line]) -> list[Line]:
        """Gives the lines to try again alone: a fault on a GPU also fails the layers after it."""
        case = self.case_of(lines)
        try:
            reports = compare_case(self.program, self.peer, case, self.options, self.timeout())
        except Crash as crash:
            if len(lines) > 1:
                return lines
            print(printable(f"bench: line {lines[0].number}: {crash}"), file=sys.stderr)
            self.crashed += lines
            return []
        passes = (problem for report in reports for problem in report["problems"])
        again = {each["line"] for each in passes if each["error"] and len(lines) > 1}
        for report in reports:
            report["problems"] = [each for each in report["problems"] if each["line"] not in again]
            for problem in report["problems"]:
                print(pass_row(problem, report["device"]), file=self.progress, flush=True)
        self.steps.append(reports)
        return [line for line in lines if line.number in again]
