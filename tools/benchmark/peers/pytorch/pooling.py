"""Pooling, in two or three dimensions."""

import functools
import math
from typing import Any

import torch

from ...problem import Problem, Unsupported
from ..tensors import Call, random_tensor
from .data import lengths_of

Geometry = list[list[int]]
"""The window, the strides and the pads."""


def operator(name: str, x: torch.Tensor) -> Any:
    """The name has a place for the number of spatial axes."""
    return getattr(torch.ops.aten, name.format(x.dim() - 2)).default


def maximum_calls(problem: Problem, x: torch.Tensor, geometry: Geometry) -> list[Call]:
    forward = functools.partial(operator("max_pool{}d_with_indices", x), x, *geometry)
    if problem["direction"] == "fwd":
        return [forward]
    y, indices = forward()
    dy, dilations = torch.rand_like(y), [1] * len(geometry[0])
    backward = operator("max_pool{}d_with_indices_backward", x)
    return [functools.partial(backward, dy, x, *geometry, dilations, False, indices)]


def average_calls(problem: Problem, x: torch.Tensor, geometry: Geometry) -> list[Call]:
    """A global average is also posed as the mean that adaptive pooling makes of it."""
    window, _, pads = geometry
    is_global = window == list(x.shape[2:]) and not any(pads)
    arguments = (*geometry, False, problem["flags"]["mode"] == "avg_in", None)
    forward = functools.partial(operator("avg_pool{}d", x), x, *arguments)
    if problem["direction"] == "fwd":
        mean = functools.partial(torch.mean, x, list(range(2, x.dim())))
        return [forward, mean] if is_global else [forward]
    dy, dx, size = torch.rand_like(forward()), torch.empty_like(x), math.prod(window)
    backward = functools.partial(operator("avg_pool{}d_backward", x), dy, x, *arguments)
    return [backward, lambda: dx.copy_(dy / size)] if is_global else [backward]


def pooling_calls(problem: Problem) -> list[Call]:
    flags = problem["flags"]
    if flags["pad_mode"] != "default" or flags["dinput"] or flags["output"] or flags["doutput"]:
        raise Unsupported("derived pads, or tensors that are described apart")
    x = random_tensor(problem, lengths_of(problem))
    axes = "dhw"[2 - x.dim() :]
    geometry = [
        [flags[f"{name}_{axis}"] for axis in axes] for name in ("win", "pool_stride", "pad")
    ]
    return (maximum_calls if flags["mode"] == "max" else average_calls)(problem, x, geometry)
