"""Kernels for ATen's operators, below autograd and autocast, as planners (_plans.py).

A planner declines a call by raising, and PyTorch's own kernel then takes it. So a call that is not
valid meets PyTorch's own error. Results have the strides that PyTorch's would: later operators
choose their kernels by them, and compiled code asserts them.

The kernels are in Python because the stable C ABI turns an error into a bare failure, and shows
neither `allow_tf32` nor `deterministic`. Tensors reach the library through DLPack's C functions.
"""

import functools
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from .. import _native
from .._convolution import Layer
from . import _kernels
from ._devices import name_for, obstacle_on
from ._kernels import REAL_TYPES, layer_of, layout_of
from ._plans import Planner, Run, allocator, kernel_of
from ._report import calls
from ._window import Window

Gradients: TypeAlias = tuple[Tensor | None, Tensor | None, Tensor | None]


class DeclinedError(Exception):
    """Its text is the reason, for the report."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise DeclinedError(reason)


def require_data(x: Tensor, *others: Tensor | None) -> None:
    require(x.dtype in REAL_TYPES, "the data is not of a real floating-point type")
    require(x.numel(), "the data is empty")
    require(all(each is None or each.dtype is x.dtype for each in others), "the types differ")
    if obstacle := obstacle_on(x.device):
        raise DeclinedError(obstacle)


class Examined(NamedTuple):
    """A convolution that Tandem serves, with its output's shape and its results' format."""

    layer: Layer
    shape: list[int]
    layout: torch.memory_format


def _examine(x: Tensor, w: Tensor, bias: Tensor | None, *arguments: object) -> Examined:
    """PyTorch's own choice of a backend checks the shapes, and decides the results' format."""
    require_data(x, w, bias)
    rank = x.dim() - 2
    layer = layer_of(rank, *arguments[: len(Layer._fields)])
    lists = layer.stride, layer.padding, layer.dilation, layer.output_padding
    usual = all(len(each) == rank and max(each) < 2**31 for each in lists)
    require(1 <= rank <= 3 and usual and w.numel(), "the shapes are unusual")
    if layer.transposed:
        axes = zip(layer.output_padding, layer.stride, layer.dilation, strict=True)
        require(all(extra < max(steps) for extra, *steps in axes), "the call is not valid")
    try:
        backend = torch._C._select_conv_backend(x, w, bias, *layer)
    except RuntimeError:
        raise DeclinedError("the call is not valid") from None
    shape = layer.output_shape(x.shape, w.shape)
    require(min(shape) > 0, "the output is empty")
    if rank > 1:
        return Examined(layer, shape, torch._C._conv_determine_backend_memory_format(x, w, backend))
    # PyTorch makes 1-D data contiguous, but weights that lie otherwise still sway it.
    require(w.is_contiguous(), "1-D weights are not contiguous")
    return Examined(layer, shape, torch.contiguous_format)


def convolution(x: Tensor, w: Tensor, bias: Tensor | None, *arguments: object) -> Run:
    layer, shape, layout = _examine(x, w, bias, *arguments)
    # A CPU's driver builds one program at a time.
    if x.is_cuda and torch.is_grad_enabled() and (x.requires_grad or w.requires_grad):
        _kernels.expect_gradients(layer, x, w, shape, layout)
    return _kernels.convolution(layer, x, shape, layout)


def convolution_backward(dy: Tensor, x: Tensor, w: Tensor, _: object, *arguments: Any) -> Run:
    require_data(x, dy)
    layer, shape, layout = _examine(x, w, None, *arguments)
    require(list(dy.shape) == shape, "the call is not valid")
    # Where x is contiguous in both formats, cuDNN's weight gradient may not follow the weights.
    is_both = x.is_contiguous() and x.is_contiguous(memory_format=layout)
    follows = layout is torch.contiguous_format or suggest_memory_format(x) is layout
    require(follows or not is_both, "the layout is ambiguous")
    wants_dx, wants_dw, wants_dbias = arguments[-1]
    data_gradient = _kernels.data_gradient(layer, x, x.shape, layout)
    weight_gradient = _kernels.weight_gradient(layer, x, w.shape, layout)
    summed = [0, *range(2, dy.dim())]

    def run(dy: Tensor, x: Tensor, w: Tensor, *_: object) -> Gradients:
        dy = dy.contiguous(memory_format=layout)
        return (
            data_gradient(dy, w, None) if wants_dx else None,
            weight_gradient(dy, x) if wants_dw else None,
            dy.sum(summed, dtype=dy.dtype) if wants_dbias else None,
        )

    return run


def _parameter_type(x: Tensor, *parameters: Tensor | None) -> torch.dtype:
    """Checks a batch norm's tensors."""
    require_data(x)
    require(x.dim() >= 2 and layout_of(x) is not None, "the data is not contiguous")
    # PyTorch's kernels disagree on the strides that they then give.
    require(
        x.dim() < 4 or (x.shape[1] > 1 and x.numel() > x.shape[0] * x.shape[1]),
        "the layout is ambiguous",
    )
    types = {each.dtype for each in parameters if each is not None} or {x.dtype}
    require(
        types == {x.dtype} or (types == {torch.float32} and x.itemsize == 2), "the types differ"
    )
    return types.pop()


def _constant(value: float, x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.new_full(x.shape[1:2], value, dtype=dtype)


def _estimating(x: Tensor, dtype: torch.dtype, eps: float, saves: bool) -> Run:
    """Batch norm's inference, which gives empty statistics unless it `saves` them."""
    # The library takes the power of a base as small as fp32's epsilon for 0.
    is_plain = eps >= 1e-6 and dtype is _kernels.statistics_type(x)
    require(is_plain or not saves, "its own inference is as fast")
    infer, device = _kernels.batch_norm_inference(x, eps), name_for(x)
    new_saved = allocator(x.shape[1:2] if saves else [0], x, dtype=dtype)

    def run(x: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> tuple[Tensor, Tensor, Tensor]:
        y, mean, rstd = infer(x, weight, bias, rest[0], rest[1]), new_saved(), new_saved()
        if saves:
            _native.save_estimates(rest[0], rest[1], eps, mean, rstd, device)
        return y, mean, rstd

    return run


def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    saves_estimates: bool = False,
) -> Run:
    dtype = _parameter_type(x, weight, bias, mean, variance)
    if training:
        saved_type = torch.float32 if x.is_cuda and x.itemsize == 2 else dtype
        normalize = _kernels.batch_norm_training(x, dtype, saved_type, momentum, eps)
    else:
        require(mean is not None and variance is not None, "the call is not valid")
        normalize = _estimating(x, dtype, eps, saves_estimates)

    def run(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *_: object) -> Any:
        weight = _constant(1, x, dtype) if weight is None else weight
        bias = _constant(0, x, dtype) if bias is None else bias
        return normalize(x, weight, bias, mean, variance)

    return run


def native_batch_norm(x: Tensor, *arguments: Any) -> Run:
    """On a GPU it gives statistics in inference too."""
    return batch_norm(x, *arguments, saves_estimates=x.is_cuda)  # type: ignore[misc]


def batch_norm_without_statistics(x: Tensor, weight: Any, bias: Any, *settings: Any) -> Run:
    run = native_batch_norm(x, weight, bias, None, None, *settings)
    return lambda x, weight, bias, *_: run(x, weight, bias, None, None)


def cudnn_batch_norm(x: Tensor, *arguments: Any) -> Run:
    """cuDNN's also gives a reserve space."""
    run, new_reserve = batch_norm(x, *arguments), allocator([0], x, dtype=torch.uint8)
    return lambda *arguments: (*run(*arguments), new_reserve())


def _norm_gradients(dy: Tensor, x: Tensor, weight: Tensor | None, *saved: Tensor | None) -> Run:
    require(all(each is not None for each in saved), "the statistics are frozen")
    require_data(x, dy)
    require(dy.shape == x.shape, "the call is not valid")
    dtype = _parameter_type(x, weight)
    run = _kernels.batch_norm_backward(x, dtype)
    if weight is not None:
        return run
    return lambda dy, x, _, mean, rstd: run(dy, x, _constant(1, x, dtype), mean, rstd)


def native_batch_norm_backward(
    dy: Tensor, x: Tensor, weight: Tensor | None, *arguments: Any
) -> Run:
    _, _, mean, rstd, training, _, wanted = arguments
    require(training, "the statistics are frozen")
    require(weight is not None or not any(wanted[1:]), "the call is not valid")
    differentiate = _norm_gradients(dy, x, weight, mean, rstd)

    def run(dy: Tensor, x: Tensor, weight: Tensor | None, *rest: object) -> Gradients:
        dx, dweight, dbias = differentiate(dy, x, weight, rest[2], rest[3])
        return (
            dx if wanted[0] else None,
            dweight if wanted[1] else None,
            dbias if wanted[2] else None,
        )

    return run


def vendor_batch_norm_backward(x: Tensor, dy: Tensor, weight: Tensor, *rest: Any) -> Run:
    """The running statistics come next, and then the saved ones."""
    run = _norm_gradients(dy, x, weight, rest[2], rest[3])
    return lambda x, dy, weight, *rest: run(dy, x, weight, rest[2], rest[3])


def _pooling_of(
    x: Tensor, *arguments: Any
) -> tuple[_native.Pooling, list[int], torch.memory_format]:
    """Gives the window, and the shape and the format of the result."""
    require_data(x)
    require(x.dtype is not torch.float64, "the data is fp64")
    layout = layout_of(x)
    if layout is None or x.dim() != 4 or suggest_memory_format(x) is not layout:
        raise DeclinedError("the data is not a contiguous batch of images")
    window = Window.of(x, *arguments)
    if window is None:
        raise DeclinedError("the window is dilated, or does not fit")
    return window.native(), window.output_shape(x.shape), layout


def max_pool(x: Tensor, *arguments: Any) -> Run:
    window, shape, layout = _pooling_of(x, *arguments)
    return _kernels.max_pool(window, x, shape, layout, torch.int64)


def max_pool_backward(dy: Tensor, x: Tensor, *arguments: Any) -> Run:
    window, shape, layout = _pooling_of(x, *arguments[:-1])
    is_valid = list(dy.shape) == list(arguments[-1].shape) == shape and dy.dtype is x.dtype
    require(is_valid, "the call is not valid")
    run = _kernels.max_pool_backward(window, x, x.shape, layout)
    return lambda dy, *rest: run(dy, rest[-1])


# By ATen's name: the operator's name in a report, and the planner. aten::convolution calls
# _convolution, which is also what torch.jit.trace records.
_PLANNERS: dict[str, tuple[str, Planner]] = {
    "_convolution": ("convolution", convolution),
    "convolution_backward": ("gradients of convolution", convolution_backward),
    "native_batch_norm": ("batch norm", native_batch_norm),
    "_native_batch_norm_legit": ("batch norm", native_batch_norm),
    "_native_batch_norm_legit.no_stats": ("batch norm", batch_norm_without_statistics),
    "native_batch_norm_backward": ("gradient of batch norm", native_batch_norm_backward),
    "max_pool2d_with_indices": ("max pooling", max_pool),
    "max_pool2d_with_indices_backward": ("gradient of max pooling", max_pool_backward),
}
_GPU_PLANNERS: dict[str, tuple[str, Planner]] = {
    "cudnn_batch_norm": ("batch norm", cudnn_batch_norm),
    "cudnn_batch_norm_backward": ("gradient of batch norm", vendor_batch_norm_backward),
    "miopen_batch_norm": ("batch norm", batch_norm),
    "miopen_batch_norm_backward": ("gradient of batch norm", vendor_batch_norm_backward),
}


def _or_original(name: str, dispatch_key: str, operator: str, planner: Planner) -> Run:
    original: Any = torch.library.get_kernel(f"aten::{name}", dispatch_key)
    keyset = torch.DispatchKeySet(getattr(torch.DispatchKey, dispatch_key))

    def leave(reason: str, *arguments: object) -> object:
        calls[operator, reason] += 1
        return original.call_boxed(keyset, *arguments)

    def plan(*arguments: object) -> Run:
        try:
            return planner(*arguments)
        except DeclinedError as declined:
            return functools.partial(leave, str(declined))

    def fall_back(error: Exception, *arguments: object) -> object:
        if isinstance(error, NotImplementedError):
            return leave("Tandem cannot do this on the device", *arguments)
        return leave("Tandem does not take such tensors", *arguments)

    return kernel_of(plan, fall_back)


@functools.cache
def _kernels_for(dispatch_key: str) -> dict[str, Run]:
    """They keep their plans from one `enable` to the next."""
    planners = _PLANNERS | _GPU_PLANNERS if dispatch_key == "CUDA" else _PLANNERS
    return {name: _or_original(name, dispatch_key, *entry) for name, entry in planners.items()}


def override(dispatch_key: str) -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for name, kernel in _kernels_for(dispatch_key).items():
        library.impl(name, kernel, dispatch_key)
    return library
