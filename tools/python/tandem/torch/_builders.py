"""Builds programs on spare cores, ahead of the calls that will need them."""

import contextlib
import os
import threading
from collections.abc import Callable

_cores = threading.Semaphore(max((os.cpu_count() or 1) // 2, 1))


def build_ahead(builder: Callable[[], None]) -> None:
    def build() -> None:
        # The call that needs the program will meet any failure again, and can report it.
        with _cores, contextlib.suppress(Exception):
            if threading.main_thread().is_alive():
                builder()

    # Under this variable a build may search, and would be timed against the caller's own work.
    if "MIOPEN_FIND_ENFORCE" not in os.environ:
        threading.Thread(target=build, name="tandem-builder", daemon=False).start()
