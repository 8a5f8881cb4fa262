"""The kernels (_plans.py) of Tandem's operators, which both the overrides and compiled graphs use.

A kernel allocates its results through PyTorch, in the memory format that it is told or that x has,
and copies any input that lies otherwise. None records a gradient.
"""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._convolution import Layer
from ._builders import build_ahead
from ._devices import name_for
from ._plans import Plan

REAL_TYPES = frozenset({torch.float32, torch.float16, torch.bfloat16, torch.float64})
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
_fp32_precision = partial(torch._C._get_fp32_precision_getter, "cuda", "conv")


def _label(operator: str, adds: bool, activation: str | None) -> str:
    return " + ".join(filter(None, [operator, "add" if adds else None, activation]))


def layout_of(x: Tensor) -> torch.memory_format | None:
    """The format in which a tensor is contiguous, if any. Where both fit, it is the default one."""
    if x.is_contiguous():
        return torch.contiguous_format
    last = CHANNELS_LAST.get(x.dim())
    return last if last is not None and x.is_contiguous(memory_format=last) else None


def format_for(x: Tensor) -> torch.memory_format:
    """That of results which are like x."""
    return layout_of(x) or torch.contiguous_format


def statistics_type(x: Tensor) -> torch.dtype:
    return torch.promote_types(x.dtype, torch.float32)


def statistics_shape(shape: Sequence[int]) -> list[int]:
    """For the means of a tensor's channels, and then their standard deviations."""
    return [2, shape[1], *[1] * (len(shape) - 2)]


def _empty_like(plan: Plan, x: Tensor) -> Tensor:
    return plan.empty(x.shape, x, format_for(x))


def _per_channel(plan: Plan, x: Tensor, dtype: torch.dtype) -> Tensor:
    return plan.empty(x.shape[1:2], x, dtype=dtype)


def layer_of(rank: int, *arguments: Any) -> Layer:
    """From ATen's arguments, in which one value may stand for every axis."""
    lists = (
        tuple(each) * (rank if len(each) == 1 else 1) if isinstance(each, list | tuple) else each
        for each in arguments
    )
    return Layer._make(lists)


def _under_settings(plan: Plan, layer: Layer, like: Tensor) -> _native.Convolution:
    rounds = like.dtype is torch.float32 and like.is_cuda and plan.read(_fp32_precision) == "tf32"
    switches = torch._C._get_cudnn_deterministic, torch._C._get_deterministic_algorithms
    return layer.native(rounds, deterministic=any(map(plan.read, switches)))


def convolution(
    plan: Plan,
    layer: Layer,
    shape: Sequence[int],
    layout: torch.memory_format,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    residual: Tensor | None = None,
    activation: str | None = None,
    operator: str = "convolution",
) -> Tensor:
    x, w = plan.contiguous(x, layout), plan.contiguous(w, layout)
    bias, residual = plan.contiguous(bias), plan.contiguous(residual, layout)
    y = plan.empty(shape, x, layout)
    call = _under_settings(plan, layer, x).forward(x, w, y, bias, residual, activation, name_for(x))
    plan.note(_label(operator, residual is not None, activation), call)
    return y


def convolution_with_statistics(
    plan: Plan,
    layer: Layer,
    shape: Sequence[int],
    layout: torch.memory_format,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
) -> tuple[Tensor, Tensor]:
    x, w, bias = plan.contiguous(x, layout), plan.contiguous(w, layout), plan.contiguous(bias)
    y = plan.empty(shape, x, layout)
    statistics = plan.empty(statistics_shape(shape), x, dtype=statistics_type(x))
    forward = _under_settings(plan, layer, x).forward_with_statistics
    plan.note("convolution + statistics", forward(x, w, y, bias, statistics, name_for(x)))
    return y, statistics


def data_gradient(
    plan: Plan,
    layer: Layer,
    shape: Sequence[int],
    layout: torch.memory_format,
    dy: Tensor,
    w: Tensor,
    addend: Tensor | None = None,
) -> Tensor:
    """The forward pass of the opposite convolution, which can also add."""
    opposite = layer._replace(transposed=not layer.transposed)
    return convolution(plan, opposite, shape, layout, dy, w, None, addend, operator="data gradient")


def weight_gradient(
    plan: Plan,
    layer: Layer,
    shape: Sequence[int],
    layout: torch.memory_format,
    dy: Tensor,
    x: Tensor,
) -> Tensor:
    dy, x = plan.contiguous(dy, layout), plan.contiguous(x, layout)
    dw = plan.empty(shape, x, layout)
    backward = _under_settings(plan, layer, x).backward_weights
    plan.note("weight gradient", backward(dy, x, dw, name_for(x)))
    return dw


def expect_gradients(
    plan: Plan,
    layer: Layer,
    shape: Sequence[int],
    layout: torch.memory_format,
    x: Tensor,
    w: Tensor,
) -> None:
    """Has the programs of a convolution's gradients built while the forward pass builds its own."""
    native = _under_settings(plan, layer, x)
    new_x, new_w = (each.contiguous(memory_format=layout) for each in (x, w))
    y = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)
    for operand, of_weights in (x, False), (w, True):
        if operand.requires_grad:
            build_ahead(native.gradient_builder(new_x, new_w, y, of_weights, name_for(x)))


def batch_norm_inference(
    plan: Plan,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    eps: float,
    saved: Sequence[Tensor] = (),
) -> Tensor:
    """Writes the mean and the inverse deviation to `saved`, if that is given."""
    y = _empty_like(plan, x)
    parameters = weight, bias, running_mean, running_var
    call = _native.batch_norm_inference(x, y, *parameters, eps, None, name_for(x), *saved)
    plan.note("batch norm inference", call)
    return y


def batch_norm_training(
    plan: Plan,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running: Sequence[Tensor | None],
    saved_type: torch.dtype,
    momentum: float,
    eps: float,
    residual: Tensor | None = None,
    activation: str | None = None,
    statistics: Tensor | None = None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives y, the mean and the inverse deviation."""
    y = _empty_like(plan, x)
    mean, rstd = _per_channel(plan, x, saved_type), _per_channel(plan, x, saved_type)
    residual = plan.contiguous(residual, format_for(x))
    # The library's running and saved statistics have one type.
    wide_mean, wide_var = wide = [
        each if each is None or each.dtype is saved_type else plan.method(each, "to", saved_type)
        for each in running
    ]
    rest = momentum, eps, residual, activation, mean, rstd, name_for(x), statistics, mask
    call = _native.batch_norm_training(x, y, weight, bias, wide_mean, wide_var, *rest)
    plan.note(_label("batch norm", residual is not None, activation), call)
    for kept, updated in zip(running, wide, strict=True):
        if updated is not kept:
            plan.apply(Tensor.copy_, plan.apply(attrgetter("data"), kept), updated)
    return y, mean, rstd


def batch_norm_backward(
    plan: Plan,
    dy: Tensor,
    x: Tensor,
    weight: Tensor,
    mean: Tensor,
    rstd: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    mask: Tensor | None = None,
    activation: str | None = None,
) -> tuple[Tensor, ...]:
    """The gradients of x, the weight, the bias and any residual. Only a fusion reads the bias."""
    adds = residual is not None or mask is not None
    dy, residual = plan.contiguous(dy, format_for(x)), plan.contiguous(residual, format_for(x))
    dweight, dbias = _per_channel(plan, x, weight.dtype), _per_channel(plan, x, weight.dtype)
    dx, dresidual = _empty_like(plan, x), _empty_like(plan, x) if adds else None
    rest = bias, residual, dresidual, activation, name_for(x), mask
    call = _native.batch_norm_backward(dy, x, weight, mean, rstd, dx, dweight, dbias, *rest)
    plan.note(_label("gradient of batch norm", adds, activation), call)
    return (dx, dweight, dbias) if dresidual is None else (dx, dweight, dbias, dresidual)


def max_pool(
    plan: Plan,
    window: _native.Pooling,
    shape: Sequence[int],
    layout: torch.memory_format,
    x: Tensor,
    index_type: torch.dtype,
) -> tuple[Tensor, Tensor]:
    y, indices = plan.empty(shape, x, layout), plan.empty(shape, x, layout, index_type)
    plan.note("max pooling", window.forward(x, y, indices, name_for(x)))
    return y, indices


def max_pool_backward(
    plan: Plan,
    window: _native.Pooling,
    shape: Sequence[int],
    layout: torch.memory_format,
    dy: Tensor,
    indices: Tensor,
) -> Tensor:
    dy, indices = plan.contiguous(dy, layout), plan.contiguous(indices, layout)
    dx = plan.empty(shape, dy, layout)
    plan.note("gradient of max pooling", window.backward(dy, dx, indices, name_for(dy)))
    return dx
