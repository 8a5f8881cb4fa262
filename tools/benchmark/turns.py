"""On a CPU the sides take turns in short rounds, so that all of them meet the same noise."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .problem import Crash

MOST_ROUNDS = 15
LEAST_ROUNDS = 5
PATIENCE_SECONDS = 4
"""After this long, a problem gets no more than the least number of rounds."""


class Worker:
    """A program that answers each line with a line of JSON. Between its turns it is suspended,
    because idle threads may spin, and would take cores from the other side."""

    def __init__(self, words: Sequence[str | Path], defaults: dict[str, str] | None = None) -> None:
        self.name = Path(words[0]).name
        environment = (defaults or {}) | dict(os.environ)
        self.process = subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=0
        )

    def ask(self, request: str) -> dict[str, Any]:
        assert self.process.stdin
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(request.encode() + b"\n")
        line = self.process.stdout.readline()
        if not line:
            raise Crash(f"{self.name} ended with the status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        answer: dict[str, Any] = json.loads(line)
        return answer

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()


def take_turns(sides: Sequence[Callable[[], float]]) -> list[float]:
    """Gives the median of each side's rounds. The first round prepares the problem, so its length
    does not count against the patience."""
    rounds = [[side() for side in sides]]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while len(rounds) < (MOST_ROUNDS if time.monotonic() < deadline else LEAST_ROUNDS):
        rounds.append([side() for side in sides])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
