"""A problem's first tensor, which the report's `shape` starts with."""

import torch

from ...problem import Problem
from ..tensors import random_tensor


def lengths_of(problem: Problem) -> list[int]:
    return [int(length) for length in problem["shape"].split()[0].split("x")]


def random_data(problem: Problem) -> torch.Tensor:
    """A tensor that was given no layout is in row-major order."""
    return random_tensor(problem | {"layout": problem["layout"] or "NCHW"}, lengths_of(problem))
