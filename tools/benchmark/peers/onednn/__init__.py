"""oneDNN 3 through its C++ API. This finds or installs it, and builds and drives main.cpp."""

import dataclasses
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...problem import BenchError, Convolution, Matmul, Peer, Problem, Unsupported, channels_last
from ..memory_bound import OneTensor
from ..process import served_by

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[2]
SOURCES = [HERE / "main.cpp", *sorted(HERE.glob("*.hpp")), TOOLS / "driver/stopwatch.hpp"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tandem"

SHAPES: dict[str, Callable[[Problem], Any]] = {
    "conv": Convolution.of,
    "CBAInfer": Convolution.of,
    "gemm": Matmul.of,
    "bnorm": OneTensor.of_batch_norm,
    "activ": OneTensor.of,
    "tensorop": OneTensor.of,
}
"""For each family, the dataclass whose fields the C++ side reads."""


def version_in(prefix: Path) -> str | None:
    """The version of a oneDNN 3 installed under a prefix. Debian 12's is 2.6, and slower."""
    header = prefix / "include/oneapi/dnnl/dnnl_version.h"
    text = header.read_text() if header.exists() else ""
    numbers = re.findall(r"#define DNNL_VERSION_(?:MAJOR|MINOR|PATCH)\s+(\d+)", text)
    return ".".join(numbers) if numbers[:1] == ["3"] else None


def find_or_install() -> Path:
    own = CACHE / "onednn"
    named = [Path(os.environ[name]) for name in ("DNNLROOT", "CONDA_PREFIX") if name in os.environ]
    for prefix in (*named, own, Path("/usr/local"), Path("/usr")):
        if version_in(prefix):
            return prefix
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not installer:
        raise BenchError("set DNNLROOT to a oneDNN 3, or install micromamba so that one is fetched")
    print(f"Installing oneDNN from conda-forge in {own}", file=sys.stderr)
    package = ["--override-channels", "-c", "conda-forge", "onednn=3.*=omp*"]
    subprocess.run([installer, "create", "-qy", "-p", own, *package], check=True, stdout=sys.stderr)
    return own


def build(prefix: Path) -> Path:
    """Gives the peer's program, which is cached under a digest of what it is made from."""
    digest = hashlib.sha256(bytes(prefix) + b"".join(source.read_bytes() for source in SOURCES))
    program = CACHE / f"onednn_peer-{digest.hexdigest()[:16]}"
    if not program.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = program.with_suffix(f".{os.getpid()}")
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O1", f"-I{TOOLS}"]
        onednn = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ldnnl"]
        subprocess.run([*compiler, SOURCES[0], *onednn, "-o", draft], check=True)
        draft.replace(program)
    return program


def start() -> Peer:
    prefix = find_or_install()
    ask = served_by([build(prefix)], {})

    def measure(problem: Problem) -> float:
        if problem["family"] not in SHAPES:
            raise Unsupported(f"the command {problem['family']}")
        shape = dataclasses.asdict(SHAPES[problem["family"]](problem))
        if problem["family"] != "gemm":
            shape["channels_last"] = channels_last(problem)
        return ask(problem | shape)

    return Peer(f"oneDNN {version_in(prefix)}", False, measure)
