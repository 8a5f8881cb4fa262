"""The data that the calls of the peers in PyTorch work on."""

from collections.abc import Callable

import torch

from ..problem import Problem, Unsupported, channels_last

Call = Callable[[], object]

TYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp64": torch.float64,
}


def random_tensor(problem: Problem, lengths: list[int], reach: float = 1) -> torch.Tensor:
    """Uniform values, as Tandem's side has: a GPU's clock depends on the data."""
    if problem["type"] not in TYPES:
        raise Unsupported(f"the type {problem['type']}")
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(len(lengths))
    layout = last if last and channels_last(problem) else torch.contiguous_format
    device = "cuda" if problem["gpu"] else "cpu"
    tensor = torch.empty(lengths, dtype=TYPES[problem["type"]], device=device, memory_format=layout)
    return tensor.uniform_(-reach, reach)
