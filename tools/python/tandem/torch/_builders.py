"""Builds programs on spare cores, ahead of the calls that will need them."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable

_waiting: deque[Callable[[], None]] = deque()
_cores = threading.Semaphore(max((os.cpu_count() or 1) // 2, 1))


def _build_waiting() -> None:
    while _waiting and threading.main_thread().is_alive():
        # The call that needs the program will meet any failure again, and can report it.
        with contextlib.suppress(Exception):
            _waiting.popleft()()
    _cores.release()


def build_ahead(builder: Callable[[], None]) -> None:
    # Under this variable a build may search, and would be timed against the caller's own work.
    if "MIOPEN_FIND_ENFORCE" in os.environ:
        return
    _waiting.append(builder)
    if _cores.acquire(blocking=False):
        threading.Thread(target=_build_waiting, name="tandem-builder", daemon=False).start()
