"""The runtime's own copy from one buffer to another, of as many bytes as a problem must move. The
ratio of speeds is then the share of the device's bandwidth that Tandem reaches."""

import functools
import json
import subprocess

from .problem import BenchError, Peer, Problem

ROW_BYTES = 1024


@functools.cache
def time_copy(program: str, device: str, rows: int) -> float:
    command = f"tensorop --tensor_op 7 -n {rows} -c 1 -H 1 -W {ROW_BYTES // 4}"
    words = [program, "run", "-", "--device", device, "--json", "--no-verify"]
    run = subprocess.run(words, input=command, stdout=subprocess.PIPE, text=True, check=False)
    if run.returncode != 0:
        raise BenchError(f"`tandem {command}` failed")
    return float(json.loads(run.stdout)["time_ms"])


def measure(problem: Problem) -> float:
    # A copy moves each byte twice: it reads it, and writes it.
    rows = max(1, round(problem["bytes"] / 2 / ROW_BYTES))
    return time_copy(problem["program"], problem["device"], rows)


def start() -> Peer:
    return Peer("a copy of as many bytes", None, measure)
