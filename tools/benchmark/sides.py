"""Runs one case on both sides: on each of Tandem's devices, and on the peer."""

import argparse
import contextlib
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from .options import Case
from .problem import BenchError, Crash, Peer, Problem, Unsupported
from .report import Report, compare
from .turns import Worker, take_turns


def devices_for(peer: Peer, options: argparse.Namespace) -> list[str]:
    default = {True: "opencl:gpu", False: "opencl:cpu", None: "opencl"}[peer.on_gpu]
    return options.device or [os.environ.get("TANDEM_DEVICE") or default]


def run_tandem(
    program: Path, case: Case, device: str, options: argparse.Namespace, timeout: float | None
) -> Report:
    def tandem(command: str, *flags: str, stdout: int) -> subprocess.CompletedProcess[bytes]:
        words = [str(program), command, *case.arguments(), "--device", device, *flags]
        return subprocess.run(words, input=case.piped, stdout=stdout, timeout=timeout, check=False)

    flags = [] if options.verify else ["--no-verify"]
    if options.tune and tandem("tune", *flags, stdout=sys.stderr.fileno()).returncode != 0:
        raise BenchError("`tandem tune` failed")
    run = tandem("run", "--json", *flags, stdout=subprocess.PIPE)
    if run.returncode < 0:
        raise Crash(f"`tandem run` ended with the signal {-run.returncode}")
    if not run.stdout:
        raise BenchError("`tandem run` gave no results")
    report: Report = json.loads(run.stdout)
    # A file's name may be any bytes, but JSON holds only Unicode.
    return {"workload": os.fsencode(case.file).decode(errors="replace")} | report


def time_on_tandem(worker: Worker, problem: Problem) -> float:
    answer = worker.ask(problem["command"])
    problem["solver"] = answer["solver"]
    return float(answer["time_ms"])


def time_in_turns(peer: Peer, posed: Problem, ours: list[tuple[Worker, Problem]]) -> float:
    """Gives the peer's time, and replaces Tandem's with those from the same rounds."""
    ran = [(worker, problem) for worker, problem in ours if problem["time_ms"]]
    sides = [functools.partial(time_on_tandem, *each) for each in ran]
    peer_time, *times = take_turns([functools.partial(peer.measure, posed), *sides])
    for (_, problem), time in zip(ran, times, strict=True):
        problem["time_ms"] = time
    return peer_time


def time_on_peer(program: Path, peer: Peer, runs: list[Report]) -> list[float | None]:
    first = runs[0]
    times: list[float | None] = []
    with contextlib.ExitStack() as owner:
        workers = [
            owner.enter_context(contextlib.closing(Worker([program, "time", "--device", device])))
            for device in ([] if first["gpu"] else [run["device"] for run in runs])
        ]
        for index, problem in enumerate(first["problems"]):
            if sys.stderr.isatty():
                print(f"[{index + 1}/{len(first['problems'])}] timing", end="\r", file=sys.stderr)
            posed = problem | {"model": first["model"], "gpu": first["gpu"]}
            ours = list(zip(workers, (run["problems"][index] for run in runs), strict=False))
            try:
                times.append(time_in_turns(peer, posed, ours) if ours else peer.measure(posed))
            except Unsupported as reason:
                print(f"bench: line {problem['line']} is left out: {reason}", file=sys.stderr)
                times.append(None)
    return times


def compare_case(
    program: Path, peer: Peer, case: Case, options: argparse.Namespace, timeout: float | None = None
) -> list[Report]:
    """Gives a report for each of Tandem's devices, against one measurement of the peer.
    `timeout` limits each run of the `tandem` program."""
    devices = devices_for(peer, options)
    runs = [run_tandem(program, case, device, options, timeout) for device in devices]
    for run in runs:
        if peer.on_gpu not in (None, run["gpu"]):
            raise BenchError(f"{run['device']} is not the kind of device that {peer.name} runs on")
    problems = runs[0]["problems"]
    for line in set(case.skip) - {problem["line"] for problem in problems}:
        raise BenchError(f"--skip {line}: no problem starts on that line of {case.file}")
    peer_times = time_on_peer(program, peer, runs)
    return [{"peer": peer.name} | compare(run, peer_times, case.skip, case.peak) for run in runs]
