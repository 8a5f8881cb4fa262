"""A copy on the GPU, as the peer of operators that are bound by memory. It moves the bytes that an
operator must read and write, so the ratio of speeds is the share of a copy's bandwidth."""

import torch

from ..problem import Peer, Problem
from . import cudnn


def measure(problem: Problem) -> float:
    source = torch.rand(int(problem["bytes"]) // 8, device="cuda")
    target = torch.empty_like(source)
    # A kernel, because a graph may give a plain copy to the copy engine.
    return cudnn.replayed_milliseconds(lambda: torch.neg(source, out=target))


def start() -> Peer:
    cudnn.start()
    return Peer(f"a copy on {torch.cuda.get_device_name()}", True, measure)
