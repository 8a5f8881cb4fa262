"""The layer norms. PyTorch has no single CPU kernel for the norm of a sum or for T5's norm, so
those are also given to `torch.compile`, which fuses them."""

import functools
import math
from collections.abc import Callable

import torch

from ...problem import Problem
from ..tensors import Call, random_tensor
from .data import random_data


def eager_and_compiled(function: Callable[..., object], *arguments: object) -> list[Call]:
    torch.compiler.reset()  # After a few shapes, Dynamo would stop compiling the function.
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    return [functools.partial(way, *arguments) for way in (function, compiled)]


def parameter(problem: Problem, length: int) -> torch.Tensor | None:
    """A gradient always has parameters, because Tandem's side always gives their gradients."""
    is_used = problem["flags"]["mode"] or problem["direction"] == "bwd"
    return random_tensor(problem, [length]) if is_used else None


def random_rows(problem: Problem, first_axis: int) -> torch.Tensor:
    x = random_data(problem)
    return x.reshape(-1, math.prod(x.shape[first_axis:]))


def norm_of_sum(x: torch.Tensor, addend: torch.Tensor, *arguments: object) -> object:
    return torch.native_layer_norm(x + addend, *arguments)


def layer_norm_calls(problem: Problem) -> list[Call]:
    x, second = (random_rows(problem, problem["flags"]["normalized_dim"]) for _ in range(2))
    row = [x.shape[1]]
    weight, bias = (parameter(problem, *row) for _ in range(2))
    arguments = (row, weight, bias, problem["flags"]["eps"])
    if problem["family"] == "addlayernorm":
        return eager_and_compiled(norm_of_sum, x, second, *arguments)
    if problem["direction"] == "fwd":
        return [functools.partial(torch.native_layer_norm, x, *arguments)]
    _, mean, rstd = torch.native_layer_norm(x, *arguments)
    backward = torch.ops.aten.native_layer_norm_backward.default
    return [functools.partial(backward, second, x, row, mean, rstd, weight, bias, [True] * 3)]


def t5_norm(
    x: torch.Tensor, weight: torch.Tensor | None, epsilon: float
) -> tuple[torch.Tensor, torch.Tensor]:
    rstd = torch.rsqrt(x.square().mean(-1, keepdim=True) + epsilon)
    return x * rstd if weight is None else x * rstd * weight, rstd


def t5_norm_backward(
    dy: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, rstd: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    normalized, scaled = x * rstd, dy * weight
    slope = (scaled * normalized).mean(-1, keepdim=True)
    return rstd * (scaled - normalized * slope), (dy * normalized).sum(0)


def t5_norm_calls(problem: Problem) -> list[Call]:
    x, dy = (random_rows(problem, -1) for _ in range(2))
    weight, epsilon = parameter(problem, x.shape[1]), problem["flags"]["eps"]
    if problem["direction"] == "fwd":
        return eager_and_compiled(t5_norm, x, weight, epsilon)
    return eager_and_compiled(t5_norm_backward, dy, x, weight, t5_norm(x, weight, epsilon)[1])


def group_norm_calls(problem: Problem) -> list[Call]:
    x, flags = random_data(problem), problem["flags"]
    weight, bias = (parameter(problem, x.shape[1]) for _ in range(2))
    return [functools.partial(torch.group_norm, x, flags["num_groups"], weight, bias, flags["eps"])]
