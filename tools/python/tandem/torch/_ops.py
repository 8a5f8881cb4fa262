"""The operators that compiled graphs call, as `torch.ops.tandem`. Each is a kernel (_plans.py)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from . import _kernels
from ._kernels import CHANNELS_LAST, format_for, layer_of, statistics_shape, statistics_type
from ._plans import Kernel, Plan, record, replaying
from ._window import Window

_library = torch.library.Library("tandem", "DEF")
_LAYER = (
    "SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, "
    "SymInt[] output_padding, SymInt groups"
)
_WINDOW = "int[] sizes, int[] strides, int[] pads, bool ceil_mode"


def _define(schema: str, fake: Callable[..., object]) -> Callable[[Kernel], Kernel]:
    """Registers a kernel as the operator of its name. `fake` gives the results' metadata."""

    def register(kernel: Kernel) -> Kernel:
        name = kernel.__name__
        _library.define(name + schema, tags=torch.Tag.needs_exact_strides)
        _library.impl(name, replaying(partial(record, kernel)), "CompositeExplicitAutograd")
        torch.library.register_fake(f"tandem::{name}", fake, lib=_library)
        return kernel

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
    plan: Plan,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    activation: str | None,
    channels_last: bool,
    *arguments: Any,
) -> Tensor:
    layer = layer_of(x.dim() - 2, *arguments)
    shape, layout = layer.output_shape(x.shape, w.shape), _layout(x, channels_last)
    return _kernels.convolution(plan, layer, shape, layout, x, w, bias, residual, activation)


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
    plan: Plan, x: Tensor, w: Tensor, bias: Tensor | None, channels_last: bool, *arguments: Any
) -> tuple[Tensor, Tensor]:
    layer = layer_of(x.dim() - 2, *arguments)
    shape, layout = layer.output_shape(x.shape, w.shape), _layout(x, channels_last)
    return _kernels.convolution_with_statistics(plan, layer, shape, layout, x, w, bias)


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
    plan: Plan,
    dy: Tensor,
    w: Tensor,
    addend: Tensor | None,
    shape: Sequence[int],
    channels_last: bool,
    *arguments: Any,
) -> Tensor:
    layer, layout = layer_of(dy.dim() - 2, *arguments), _layout(dy, channels_last)
    return _kernels.data_gradient(plan, layer, shape, layout, dy, w, addend)


@_define(
    f"(Tensor dy, Tensor x, SymInt[] shape, bool channels_last, {_LAYER}) -> Tensor", _fake_gradient
)
def convolution_backward_weights(
    plan: Plan, dy: Tensor, x: Tensor, shape: Sequence[int], channels_last: bool, *arguments: Any
) -> Tensor:
    layer = layer_of(dy.dim() - 2, *arguments)
    return _kernels.weight_gradient(plan, layer, shape, _layout(dy, channels_last), dy, x)


def _is_in_masks_order(x: Tensor) -> bool:
    """A mask's bits have the channels last. A graph may have been compiled without turning x."""
    return x.is_contiguous(memory_format=CHANNELS_LAST[x.dim()])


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
def batch_norm(plan: Plan, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """Gives y, the mean, the inverse deviation, and a mask that is empty unless it is asked for."""
    weight, bias, *running, residual, statistics, momentum, eps, activation, masks = arguments
    if masks and not _is_in_masks_order(x):
        turned = plan.contiguous(x, _layout(x, True))
        return tuple(map(plan.contiguous, batch_norm(plan, turned, *arguments)))
    mask = plan.empty([x.numel() // 8 * masks], x, dtype=torch.int8)
    rest = momentum, eps, residual, activation, statistics, mask if masks else None
    saved_type = statistics_type(x)
    return *_kernels.batch_norm_training(plan, x, weight, bias, running, saved_type, *rest), mask


def _fake_norm_gradients(dy: Tensor, x: Tensor, weight: Tensor, *rest: object) -> list[Tensor]:
    adds = rest[-3] is not None or rest[-2] is not None
    return [_empty_like(each) for each in (x, weight, weight, x)[: 3 + adds]]


@_define(
    "(Tensor dy, Tensor x, Tensor weight, Tensor mean, Tensor rstd, Tensor bias, "
    "Tensor? residual, Tensor? mask, str? activation) -> Tensor[]",
    _fake_norm_gradients,
)
def batch_norm_backward(plan: Plan, dy: Tensor, x: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    *_, mask, _ = rest
    if mask is None or _is_in_masks_order(x):
        return _kernels.batch_norm_backward(plan, dy, x, *rest)
    turned = plan.contiguous(x, _layout(x, True))
    return tuple(map(plan.contiguous, _kernels.batch_norm_backward(plan, dy, turned, *rest)))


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
def max_pool(plan: Plan, x: Tensor, channels_last: bool, *arguments: Any) -> tuple[Tensor, Tensor]:
    window, layout = Window(*arguments), _layout(x, channels_last)
    shape = window.output_shape(x.shape)
    return _kernels.max_pool(plan, window.native(is_compact=True), shape, layout, x, torch.int8)


@_define(
    f"(Tensor dy, Tensor indices, SymInt[] shape, bool channels_last, {_WINDOW}) -> Tensor",
    _fake_gradient,
)
def max_pool_backward(
    plan: Plan,
    dy: Tensor,
    indices: Tensor,
    shape: Sequence[int],
    channels_last: bool,
    *arguments: Any,
) -> Tensor:
    window = Window(*arguments).native(is_compact=True)
    return _kernels.max_pool_backward(plan, window, shape, _layout(dy, channels_last), dy, indices)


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
