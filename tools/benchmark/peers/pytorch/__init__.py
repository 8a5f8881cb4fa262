"""PyTorch's own kernels on a CPU. This finds or installs PyTorch, and drives worker.py."""

import os
import subprocess
import sys
from pathlib import Path

from ...problem import BenchError, Peer
from ..process import served_by

TOOLS = Path(__file__).resolve().parents[3]

# PyTorch allocates every result. By default glibc maps a large one afresh in each call, and the
# page faults take longer than the operator.
REUSE_FREED_MEMORY = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}"


def find_or_install() -> str | Path:
    """The interpreter that tools/check-python takes too."""
    if named := os.environ.get("PYTHON"):
        return named
    prefix = Path(os.environ.get("TANDEM_BUILD_DIR") or TOOLS.parent / "build") / "pytorch"
    packages = ["pytorch-cpu=2.13", "numpy", "pip"]
    subprocess.run([TOOLS / "install-conda", prefix, *packages], check=True, stdout=sys.stderr)
    return prefix / "bin/python"


def start() -> Peer:
    python = find_or_install()
    query = "import torch; print(torch.__version__, 'on', torch.get_num_threads(), 'threads')"
    found = subprocess.run([python, "-c", query], capture_output=True, text=True, check=False)
    if found.returncode != 0:
        raise BenchError(f"{python} cannot import PyTorch")
    serve = f"import sys; sys.path[0] = sys.argv[1]; from {__name__}.worker import serve; serve()"
    measure = served_by([python, "-c", serve, TOOLS], {"GLIBC_TUNABLES": REUSE_FREED_MEMORY})
    return Peer(f"PyTorch {found.stdout.strip()}", False, measure)
