"""Softmax and reductions."""

import functools
import math

import torch

from ...problem import Problem, Unsupported, channels_last
from ..tensors import Call, random_tensor
from .data import lengths_of, random_data

LOG_SOFTMAX = 2
MINIMUM, MAXIMUM = 2, 3
REDUCTIONS = {
    0: torch.sum,
    MINIMUM: torch.amin,
    MAXIMUM: torch.amax,
    4: functools.partial(torch.linalg.vector_norm, ord=math.inf),
    5: torch.mean,
    6: functools.partial(torch.linalg.vector_norm, ord=1),
    7: functools.partial(torch.linalg.vector_norm, ord=2),
}
"""By miopenReduceTensorOp_t."""


def softmax_lengths(problem: Problem) -> list[int]:
    """In the order of memory, with the rows along the second axis. PyTorch's fastest kernel is for
    the last axis, so no axis of length 1 follows."""
    images, channels, *image = lengths_of(problem)
    pixels = math.prod(image)
    if problem["flags"]["mode"] == 0:
        return [images, channels * pixels]
    if pixels == 1 or channels_last(problem):
        return [images * pixels, channels]
    return [images, channels, pixels]


def softmax_calls(problem: Problem) -> list[Call]:
    x, dy = (random_tensor(problem, softmax_lengths(problem), 5) for _ in range(2))
    forward, backward = (
        (torch.log_softmax, torch._log_softmax_backward_data)
        if problem["flags"]["algorithm"] == LOG_SOFTMAX
        else (torch.softmax, torch._softmax_backward_data)
    )
    if problem["direction"] == "fwd":
        return [functools.partial(forward, x, 1)]
    return [functools.partial(backward, dy, forward(x, 1), 1, x.dtype)]


def reduction_calls(problem: Problem) -> list[Call]:
    a, flags = random_data(problem), problem["flags"]
    operation = flags["ReduceOp"]
    axes = sorted({int(axis) for axis in flags["DimsToReduce"].split(",")})
    if operation not in REDUCTIONS:
        raise Unsupported("a product")
    if not flags["IndicesUsed"]:
        return [functools.partial(REDUCTIONS[operation], a, dim=axes)]
    if operation not in (MINIMUM, MAXIMUM) or axes[-1] - axes[0] >= len(axes):
        raise Unsupported("indices other than of a minimum or a maximum along neighbouring axes")
    extreme = torch.min if operation == MINIMUM else torch.max
    return [functools.partial(extreme, a.flatten(axes[0], axes[-1]), axes[0])]
