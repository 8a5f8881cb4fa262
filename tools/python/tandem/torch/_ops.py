"""The operators that compiled graphs call, as `torch.ops.tandem`. Each is a planner (_plans.py)."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from . import _kernels
from ._kernels import CHANNELS_LAST, format_for, layer_of, statistics_shape, statistics_type
from ._plans import Planner, Run, allocator, kernel_of
from ._window import Window

_library = torch.library.Library("tandem", "DEF")
_LAYER = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
    "SymInt[] output_padding, SymInt groups"
)
_WINDOW = "int[] sizes, int[] strides, int[] pads, bool ceil_mode"


def _define(schema: str, fake: Callable[..., object]) -> Callable[[Planner], Planner]:
    """Registers a planner as the operator of its name. `fake` gives the results' metadata."""

    def register(planner: Planner) -> Planner:
        _library.define(planner.__name__ + schema, tags=torch.Tag.needs_exact_strides)
        _library.impl(planner.__name__, kernel_of(planner), "CompositeExplicitAutograd")
        torch.library.register_fake(f"tandem::{planner.__name__}", fake, lib=_library)
        return planner

    return register


def _layout(like: Tensor, channels_last: bool) -> torch.memory_format:
    return CHANNELS_LAST[like.dim()] if channels_last else torch.contiguous_format


def _empty(shape: Sequence[int], like: Tensor, channels_last: bool) -> Tensor:
    layout = _layout(like, channels_last)
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=layout)


def _empty_like(x: Tensor) -> Tensor:
    """Unlike PyTorch's, it gives axes of length 1 the strides of a new tensor."""
    return torch.empty_like(x, memory_format=format_for(x))


def _fake_output(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    channels_last, *layer = rest[-7:]
    return _empty(layer_of(x.dim() - 2, *layer).output_shape(x.shape, w.shape), x, channels_last)


@_define(
    "(Tensor x, Tensor w, Tensor? bias, Tensor? residual, str? activation, bool channels_last, "
    f"{_LAYER}) -> Tensor",
    _fake_output,
)
def convolution(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    activation: str | None,
    channels_last: bool,
    *arguments: Any,
) -> Run:
    layer = layer_of(x.dim() - 2, *arguments)
    shape, layout = layer.output_shape(x.shape, w.shape), _layout(x, channels_last)
    return _kernels.convolution(layer, x, shape, layout, residual is not None, activation)


def fake_statistics(y: Tensor) -> Tensor:
    return y.new_empty(statistics_shape(y.shape), dtype=statistics_type(y))


def _fake_measured(*arguments: Any) -> tuple[Tensor, Tensor]:
    y = _fake_output(*arguments)
    return y, fake_statistics(y)


@_define(
    f"(Tensor x, Tensor w, Tensor? bias, bool channels_last, {_LAYER}) -> (Tensor, Tensor)",
    _fake_measured,
)
def convolution_with_statistics(
    x: Tensor, w: Tensor, bias: Tensor | None, channels_last: bool, *arguments: Any
) -> Run:
    layer = layer_of(x.dim() - 2, *arguments)
    shape, layout = layer.output_shape(x.shape, w.shape), _layout(x, channels_last)
    return _kernels.convolution_with_statistics(layer, x, shape, layout)


def _fake_gradient(
    dy: Tensor, other: Tensor, shape: Any, channels_last: bool, *_: object
) -> Tensor:
    return _empty(shape, dy, channels_last)


@_define(
    "(Tensor dy, Tensor w, Tensor? addend, SymInt[] shape, bool channels_last, "
    f"{_LAYER}) -> Tensor",
    lambda dy, w, addend, *rest: _fake_gradient(dy, w, *rest),
)
def convolution_backward_data(
    dy: Tensor,
    w: Tensor,
    addend: Tensor | None,
    shape: Sequence[int],
    channels_last: bool,
    *arguments: Any,
) -> Run:
    layer, layout = layer_of(dy.dim() - 2, *arguments), _layout(dy, channels_last)
    run = _kernels.data_gradient(layer, dy, shape, layout, addend is not None)
    return lambda dy, w, addend, *_: run(dy, w, None, addend)


@_define(
    f"(Tensor dy, Tensor x, SymInt[] shape, bool channels_last, {_LAYER}) -> Tensor", _fake_gradient
)
def convolution_backward_weights(
    dy: Tensor, x: Tensor, shape: Sequence[int], channels_last: bool, *arguments: Any
) -> Run:
    layer = layer_of(dy.dim() - 2, *arguments)
    return _kernels.weight_gradient(layer, dy, shape, _layout(dy, channels_last))


def _is_in_masks_order(x: Tensor) -> bool:
    """A mask's bits have the channels last. A graph may have been compiled without turning x."""
    return x.is_contiguous(memory_format=CHANNELS_LAST[x.dim()])


def _with_x_turned(planner: Planner, place: int, arguments: tuple[Any, ...]) -> Run:
    def turned(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        x = arguments[place]
        return (
            *arguments[:place],
            x.contiguous(memory_format=_layout(x, True)),
            *arguments[place + 1 :],
        )

    run = planner(*turned(arguments))
    return lambda *arguments: [each.contiguous() for each in run(*turned(arguments))]


def _fake_norm(x: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    mean = x.new_empty(x.shape[1], dtype=statistics_type(x))
    mask = x.new_empty(x.numel() // 8 if rest[-1] else 0, dtype=torch.int8)
    return _empty_like(x), mean, torch.empty_like(mean), mask


@_define(
    "(Tensor x, Tensor weight, Tensor bias, Tensor(a!)? running_mean, Tensor(b!)? running_var, "
    "Tensor? residual, Tensor? statistics, float momentum, float eps, str? activation, "
    "bool masks) -> (Tensor, Tensor, Tensor, Tensor)",
    _fake_norm,
)
def batch_norm(x: Tensor, *arguments: Any) -> Run:
    """Gives y, the mean, the inverse deviation, and a mask that is empty unless it is asked for."""
    _, _, running_mean, _, residual, _, momentum, eps, activation, masks = arguments
    if masks and not _is_in_masks_order(x):
        return _with_x_turned(batch_norm, 0, (x, *arguments))
    running_type = None if running_mean is None else running_mean.dtype
    normalize = _kernels.batch_norm_training(
        x, running_type, statistics_type(x), momentum, eps, residual is not None, activation
    )
    new_mask = allocator([x.numel() // 8 * masks], x, dtype=torch.int8)

    def run(*arguments: Any) -> tuple[Tensor, ...]:
        mask = new_mask()
        return *normalize(*arguments[:7], mask if masks else None), mask

    return run


def _fake_norm_gradients(dy: Tensor, x: Tensor, weight: Tensor, *rest: object) -> list[Tensor]:
    adds = rest[-3] is not None or rest[-2] is not None
    return [_empty_like(each) for each in (x, weight, weight, x)[: 3 + adds]]


@_define(
    "(Tensor dy, Tensor x, Tensor weight, Tensor mean, Tensor rstd, Tensor bias, "
    "Tensor? residual, Tensor? mask, str? activation) -> Tensor[]",
    _fake_norm_gradients,
)
def batch_norm_backward(dy: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Run:
    residual, mask, activation = rest[-3:]
    if mask is not None and not _is_in_masks_order(x):
        return _with_x_turned(batch_norm_backward, 1, (dy, x, weight, *rest))
    adds = residual is not None or mask is not None
    run = _kernels.batch_norm_backward(x, weight.dtype, adds, activation)
    return lambda *arguments: list(run(*arguments[:-1]))


def prefers_channels_last(x: Tensor) -> bool:
    """Whether a compiled graph turns such data (_layouts.py), as matrix cores want it."""
    return x.is_cuda and x.itemsize == 2 and x.dim() in CHANNELS_LAST


def _is_quick_to_mask(x: Tensor) -> bool:
    """Whether the kernel that writes y can write the mask too."""
    return prefers_channels_last(x) and bool(statically_known_true(x.shape[1] % 8 == 0))


class FusedBatchNorm(torch.autograd.Function):
    """activation(batch norm of x + residual), with the arguments of torch.ops.tandem.batch_norm up
    to the activation."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> Tensor:
        x, weight, bias, _, _, residual, *_, context.activation = arguments
        masks = residual is not None and context.activation == "relu" and _is_quick_to_mask(x)
        y, mean, rstd, mask = torch.ops.tandem.batch_norm(*arguments, masks)
        # A model may change a summand afterwards, since a plain sum saves none. Inductor drops
        # the clone if it does not.
        kept = None if residual is None or masks else residual.clone()
        context.save_for_backward(x, weight, mean, rstd, bias, kept, mask if masks else None)
        return cast(Tensor, y)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        dx, dweight, dbias, *dresidual = torch.ops.tandem.batch_norm_backward(
            dy, *context.saved_tensors, context.activation
        )
        return dx, dweight, dbias, None, None, dresidual[0] if dresidual else None, *[None] * 4


def _fake_pooled(x: Tensor, channels_last: bool, *window: Any) -> tuple[Tensor, Tensor]:
    y = _empty(Window(*window).output_shape(x.shape), x, channels_last)
    return y, torch.empty_like(y, dtype=torch.int8)


@_define(f"(Tensor x, bool channels_last, {_WINDOW}) -> (Tensor, Tensor)", _fake_pooled)
def max_pool(x: Tensor, channels_last: bool, *arguments: Any) -> Run:
    window, layout = Window(*arguments), _layout(x, channels_last)
    shape = window.output_shape(x.shape)
    return _kernels.max_pool(window.native(is_compact=True), x, shape, layout, torch.int8)


@_define(
    f"(Tensor dy, Tensor indices, SymInt[] shape, bool channels_last, {_WINDOW}) -> Tensor",
    _fake_gradient,
)
def max_pool_backward(
    dy: Tensor, indices: Tensor, shape: Sequence[int], channels_last: bool, *arguments: Any
) -> Run:
    window = Window(*arguments).native(is_compact=True)
    return _kernels.max_pool_backward(window, dy, shape, _layout(dy, channels_last))


class MaxPool(torch.autograd.Function):
    """With the arguments of torch.ops.tandem.max_pool. It saves a byte for each output."""

    @staticmethod
    def forward(context: Any, x: Tensor, *settings: Any) -> Tensor:
        y, indices = torch.ops.tandem.max_pool(x, *settings)
        context.save_for_backward(indices)
        context.rest = x.shape, *settings
        return cast(Tensor, y)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        dx = torch.ops.tandem.max_pool_backward(dy, *context.saved_tensors, *context.rest)
        return dx, *[None] * 5
