"""Plans (_plans.py) for Tandem's operators, which both the overrides and compiled graphs use.

A plan allocates its results through PyTorch, in the memory format that it is told or that x has,
and copies any input that lies otherwise. None records a gradient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._convolution import Layer
from ._builders import build_ahead
from ._devices import name_for
from ._plans import Run, allocator
from ._report import calls

REAL_TYPES = frozenset({torch.float32, torch.float16, torch.bfloat16, torch.float64})
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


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


def _allocator_like(x: Tensor) -> Callable[[], Tensor]:
    return allocator(x.shape, x, format_for(x))


def layer_of(rank: int, *arguments: Any) -> Layer:
    """From ATen's arguments, in which one value may stand for every axis."""
    lists = (
        tuple(each) * (rank if len(each) == 1 else 1) if isinstance(each, list | tuple) else each
        for each in arguments
    )
    return Layer._make(lists)


def _under_settings(layer: Layer, like: Tensor) -> _native.Convolution:
    cudnn: Any = torch.backends.cudnn
    may_round = like.dtype is torch.float32 and like.is_cuda
    deterministic = cudnn.deterministic or torch.are_deterministic_algorithms_enabled()
    return layer.native(may_round and cudnn.conv.fp32_precision == "tf32", deterministic)


def convolution(
    layer: Layer,
    like: Tensor,
    shape: Sequence[int],
    layout: torch.memory_format,
    adds: bool = False,
    activation: str | None = None,
    operator: str = "convolution",
) -> Run:
    forward, device = _under_settings(layer, like).forward, name_for(like)
    new_y = allocator(shape, like, layout)
    label = _label(operator, adds, activation)

    def run(x: Tensor, w: Tensor, bias: Tensor | None, residual: Any = None, *_: object) -> Tensor:
        x, w = x.contiguous(memory_format=layout), w.contiguous(memory_format=layout)
        bias = bias if bias is None else bias.contiguous()
        residual = residual.contiguous(memory_format=layout) if adds else None
        y = new_y()
        calls[label, forward(x, w, y, bias, residual, activation, device)] += 1
        return y

    return run


def convolution_with_statistics(
    layer: Layer, like: Tensor, shape: Sequence[int], layout: torch.memory_format
) -> Run:
    forward, device = _under_settings(layer, like).forward_with_statistics, name_for(like)
    new_y = allocator(shape, like, layout)
    new_statistics = allocator(statistics_shape(shape), like, dtype=statistics_type(like))

    def run(x: Tensor, w: Tensor, bias: Tensor | None, *_: object) -> tuple[Tensor, Tensor]:
        x, w = x.contiguous(memory_format=layout), w.contiguous(memory_format=layout)
        bias = bias if bias is None else bias.contiguous()
        y, statistics = new_y(), new_statistics()
        calls["convolution + statistics", forward(x, w, y, bias, statistics, device)] += 1
        return y, statistics

    return run


def data_gradient(
    layer: Layer,
    like: Tensor,
    shape: Sequence[int],
    layout: torch.memory_format,
    adds: bool = False,
) -> Run:
    """The forward pass of the opposite convolution, which can also add."""
    opposite = layer._replace(transposed=not layer.transposed)
    return convolution(opposite, like, shape, layout, adds, operator="data gradient")


def weight_gradient(
    layer: Layer, like: Tensor, shape: Sequence[int], layout: torch.memory_format
) -> Run:
    backward, device = _under_settings(layer, like).backward_weights, name_for(like)
    new_dw = allocator(shape, like, layout)

    def run(dy: Tensor, x: Tensor, *_: object) -> Tensor:
        dy, x = dy.contiguous(memory_format=layout), x.contiguous(memory_format=layout)
        dw = new_dw()
        calls["weight gradient", backward(dy, x, dw, device)] += 1
        return dw

    return run


def expect_gradients(
    layer: Layer, x: Tensor, w: Tensor, shape: Sequence[int], layout: torch.memory_format
) -> None:
    """Has the programs of a convolution's gradients built while the forward pass builds its own."""
    native = _under_settings(layer, x)
    new_x, new_w = (each.contiguous(memory_format=layout) for each in (x, w))
    y = allocator(shape, x, layout)()
    for operand, of_weights in (x, False), (w, True):
        if operand.requires_grad:
            build_ahead(native.gradient_builder(new_x, new_w, y, of_weights, name_for(x)))


def batch_norm_inference(like: Tensor, eps: float) -> Run:
    new_y, device = _allocator_like(like), name_for(like)

    def run(x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        y = new_y()
        solver = _native.batch_norm_inference(x, y, weight, bias, mean, variance, eps, None, device)
        calls["batch norm inference", solver] += 1
        return y

    return run


def batch_norm_training(
    like: Tensor,
    running_type: torch.dtype | None,
    saved_type: torch.dtype,
    momentum: float,
    eps: float,
    adds: bool = False,
    activation: str | None = None,
) -> Run:
    """Gives y, the mean and the inverse deviation."""
    new_y, new_saved = _allocator_like(like), allocator(like.shape[1:2], like, dtype=saved_type)
    layout, device = format_for(like), name_for(like)
    label = _label("batch norm", adds, activation)

    def run(
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        running_mean: Tensor | None,
        running_var: Tensor | None,
        residual: Any = None,
        statistics: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        y, mean, rstd = new_y(), new_saved(), new_saved()
        residual = residual.contiguous(memory_format=layout) if adds else None
        rest = momentum, eps, residual, activation, mean, rstd, device, statistics, mask
        solver = _native.batch_norm_training(x, y, weight, bias, running_mean, running_var, *rest)
        calls[label, solver] += 1
        return y, mean, rstd

    return (
        run if running_type in (None, saved_type) else functools.partial(_widened, run, saved_type)
    )


def _widened(run: Run, dtype: torch.dtype, *arguments: Any) -> Any:
    """The library's running and saved statistics have one type."""
    running = arguments[3:5]
    wide = [each if each is None else each.to(dtype) for each in running]
    results = run(*arguments[:3], *wide, *arguments[5:])
    for kept, updated in zip(running, wide, strict=True):
        if kept is not None:
            kept.data.copy_(updated)
    return results


def batch_norm_backward(
    like: Tensor, parameter_type: torch.dtype, adds: bool = False, activation: str | None = None
) -> Run:
    """The gradients of x, the weight, the bias and any residual. Only a fusion reads the bias."""
    new_dx = _allocator_like(like)
    new_gradient = allocator(like.shape[1:2], like, dtype=parameter_type)
    layout, device = format_for(like), name_for(like)
    label = _label("gradient of batch norm", adds, activation)

    def run(
        dy: Tensor,
        x: Tensor,
        weight: Tensor,
        mean: Tensor,
        rstd: Tensor,
        bias: Tensor | None = None,
        residual: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        dy = dy.contiguous(memory_format=layout)
        gradients = new_dx(), new_gradient(), new_gradient()
        residual = residual if residual is None else residual.contiguous(memory_format=layout)
        dresidual = new_dx() if adds else None
        solver = _native.batch_norm_backward(
            dy,
            x,
            weight,
            mean,
            rstd,
            *gradients,
            bias,
            residual,
            dresidual,
            activation,
            device,
            mask,
        )
        calls[label, solver] += 1
        return gradients if dresidual is None else (*gradients, dresidual)

    return run


def max_pool(
    window: _native.Pooling,
    like: Tensor,
    shape: Sequence[int],
    layout: torch.memory_format,
    index_type: torch.dtype,
) -> Run:
    new_y, new_indices = (allocator(shape, like, layout, dtype) for dtype in (None, index_type))
    device = name_for(like)

    def run(x: Tensor, *_: object) -> tuple[Tensor, Tensor]:
        y, indices = new_y(), new_indices()
        calls["max pooling", window.forward(x, y, indices, device)] += 1
        return y, indices

    return run


def max_pool_backward(
    window: _native.Pooling, like: Tensor, shape: Sequence[int], layout: torch.memory_format
) -> Run:
    new_dx, device = allocator(shape, like, layout), name_for(like)

    def run(dy: Tensor, indices: Tensor, *_: object) -> Tensor:
        dy, indices = dy.contiguous(memory_format=layout), indices.contiguous(memory_format=layout)
        dx = new_dx()
        calls["gradient of max pooling", window.backward(dy, dx, indices, device)] += 1
        return dx

    return run
