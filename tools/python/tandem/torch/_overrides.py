"""Kernels (_plans.py) for ATen's operators, below autograd and autocast.

A kernel declines a call by raising, and PyTorch's own kernel then takes it. So a call that is not
valid meets PyTorch's own error. Results have the strides that PyTorch's would: later operators
choose their kernels by them, and compiled code asserts them.

The kernels are registered through Python because the stable C ABI loses an error's type, and shows
neither `allow_tf32` nor `deterministic`. Tensors reach the library through DLPack's C functions.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from .. import _native
from .._convolution import Layer
from . import _kernels
from ._devices import obstacle_on
from ._kernels import REAL_TYPES, layer_of, layout_of
from ._plans import Kernel, Plan, Recording, record, replaying, unseen_by_dynamo
from ._report import declined_calls
from ._window import Window

Gradients: TypeAlias = tuple[Tensor | None, Tensor | None, Tensor | None]

# The settings by which PyTorch chooses a convolution's backend.
_GPU_CHOICES = (torch._C._get_cudnn_enabled,)
_CPU_CHOICES = torch._C._get_mkldnn_enabled, torch._C._get_nnpack_enabled, torch.get_num_threads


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


def _examine(plan: Plan, x: Tensor, w: Tensor, bias: Tensor | None, *arguments: object) -> Examined:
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
    for setting in _GPU_CHOICES if x.is_cuda else _CPU_CHOICES:
        plan.read(setting)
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


def convolution(
    plan: Plan, x: Tensor, w: Tensor, bias: Tensor | None, *arguments: object
) -> Tensor:
    examined = _examine(plan, x, w, bias, *arguments)
    # A CPU's driver builds one program at a time.
    if x.is_cuda and plan.read(torch.is_grad_enabled) and (x.requires_grad or w.requires_grad):
        _kernels.expect_gradients(plan, *examined, x, w)
    return _kernels.convolution(plan, *examined, x, w, bias)


def convolution_backward(
    plan: Plan, dy: Tensor, x: Tensor, w: Tensor, _: object, *arguments: Any
) -> Gradients:
    require_data(x, dy)
    layer, shape, layout = _examine(plan, x, w, None, *arguments)
    require(list(dy.shape) == shape, "the call is not valid")
    # Where x is contiguous in both formats, cuDNN's weight gradient may not follow the weights.
    is_both = x.is_contiguous() and x.is_contiguous(memory_format=layout)
    follows = layout is torch.contiguous_format or suggest_memory_format(x) is layout
    require(follows or not is_both, "the layout is ambiguous")
    wants_dx, wants_dw, wants_dbias = arguments[-1]
    dy = plan.contiguous(dy, layout)
    return (
        _kernels.data_gradient(plan, layer, x.shape, layout, dy, w) if wants_dx else None,
        _kernels.weight_gradient(plan, layer, w.shape, layout, dy, x) if wants_dw else None,
        plan.method(dy, "sum", [0, *range(2, dy.dim())], dtype=dy.dtype) if wants_dbias else None,
    )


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


def _or_constant(
    plan: Plan, parameter: Tensor | None, value: float, x: Tensor, dtype: torch.dtype
) -> Tensor:
    if parameter is not None:
        return parameter
    return plan.method(x, "new_full", x.shape[1:2], value, dtype=dtype)


def batch_norm(
    plan: Plan,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    saves_estimates: bool = False,
) -> tuple[Tensor, ...]:
    """Inference gives empty statistics unless it saves its estimates."""
    dtype = _parameter_type(x, weight, bias, mean, variance)
    saved_type = torch.float32 if x.is_cuda and x.itemsize == 2 else dtype
    affine = _or_constant(plan, weight, 1, x, dtype), _or_constant(plan, bias, 0, x, dtype)
    if training:
        running = mean, variance
        return _kernels.batch_norm_training(plan, x, *affine, running, saved_type, momentum, eps)
    if mean is None or variance is None:
        raise DeclinedError("the call is not valid")
    if not saves_estimates:
        y = _kernels.batch_norm_inference(plan, x, *affine, mean, variance, eps)
        return y, plan.placeholder(x, dtype), plan.placeholder(x, dtype)
    require(dtype is saved_type, "its own inference is as fast")
    saved = [plan.empty(x.shape[1:2], x, dtype=dtype) for _ in range(2)]
    return _kernels.batch_norm_inference(plan, x, *affine, mean, variance, eps, saved), *saved


def native_batch_norm(plan: Plan, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """On a GPU it gives statistics in inference too."""
    return batch_norm(plan, x, *arguments, saves_estimates=x.is_cuda)  # type: ignore[misc]


def batch_norm_without_statistics(
    plan: Plan, x: Tensor, weight: Any, bias: Any, *settings: Any
) -> tuple[Tensor, ...]:
    return native_batch_norm(plan, x, weight, bias, None, None, *settings)


def cudnn_batch_norm(plan: Plan, x: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """cuDNN's also gives a reserve space."""
    return *batch_norm(plan, x, *arguments), plan.placeholder(x, torch.uint8)


def _norm_gradients(
    plan: Plan, dy: Tensor, x: Tensor, weight: Tensor | None, mean: Any, rstd: Any
) -> tuple[Tensor, ...]:
    require(mean is not None and rstd is not None, "the statistics are frozen")
    require_data(x, dy)
    require(dy.shape == x.shape, "the call is not valid")
    weight = _or_constant(plan, weight, 1, x, _parameter_type(x, weight))
    return _kernels.batch_norm_backward(plan, dy, x, weight, mean, rstd)


def native_batch_norm_backward(
    plan: Plan, dy: Tensor, x: Tensor, weight: Tensor | None, *arguments: Any
) -> tuple[Tensor | None, ...]:
    _, _, mean, rstd, training, _, wanted = arguments
    require(training, "the statistics are frozen")
    require(weight is not None or not any(wanted[1:]), "the call is not valid")
    gradients = _norm_gradients(plan, dy, x, weight, mean, rstd)
    return tuple(each if wants else None for each, wants in zip(gradients, wanted, strict=True))


def vendor_batch_norm_backward(
    plan: Plan, x: Tensor, dy: Tensor, weight: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    """The running statistics come next, and then the saved ones."""
    return _norm_gradients(plan, dy, x, weight, rest[2], rest[3])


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


def max_pool(plan: Plan, x: Tensor, *arguments: Any) -> tuple[Tensor, Tensor]:
    return _kernels.max_pool(plan, *_pooling_of(x, *arguments), x, torch.int64)


def max_pool_backward(plan: Plan, dy: Tensor, x: Tensor, *arguments: Any) -> Tensor:
    *settings, indices = arguments
    window, shape, layout = _pooling_of(x, *settings)
    is_valid = list(dy.shape) == list(indices.shape) == shape and dy.dtype is x.dtype
    require(is_valid, "the call is not valid")
    return _kernels.max_pool_backward(plan, window, x.shape, layout, dy, indices)


# By ATen's name: the operator's name in a report, and the kernel. aten::convolution calls
# _convolution, which is also what torch.jit.trace records.
_KERNELS: dict[str, tuple[str, Kernel]] = {
    "_convolution": ("convolution", convolution),
    "convolution_backward": ("gradients of convolution", convolution_backward),
    "native_batch_norm": ("batch norm", native_batch_norm),
    "_native_batch_norm_legit": ("batch norm", native_batch_norm),
    "_native_batch_norm_legit.no_stats": ("batch norm", batch_norm_without_statistics),
    "native_batch_norm_backward": ("gradient of batch norm", native_batch_norm_backward),
    "max_pool2d_with_indices": ("max pooling", max_pool),
    "max_pool2d_with_indices_backward": ("gradient of max pooling", max_pool_backward),
}
_GPU_KERNELS: dict[str, tuple[str, Kernel]] = {
    "cudnn_batch_norm": ("batch norm", cudnn_batch_norm),
    "cudnn_batch_norm_backward": ("gradient of batch norm", vendor_batch_norm_backward),
    "miopen_batch_norm": ("batch norm", batch_norm),
    "miopen_batch_norm_backward": ("gradient of batch norm", vendor_batch_norm_backward),
}


def _or_original(name: str, dispatch_key: str, operator: str, kernel: Kernel) -> Callable[..., Any]:
    original: Any = torch.library.get_kernel(f"aten::{name}", dispatch_key)
    keyset = torch.DispatchKeySet(getattr(torch.DispatchKey, dispatch_key))

    @unseen_by_dynamo
    def leave(reason: str, *arguments: object) -> object:
        declined_calls[operator, reason] += 1
        return original.call_boxed(keyset, *arguments)

    def kernel_or_original(plan: Plan, *arguments: object) -> object:
        try:
            return kernel(plan, *arguments)
        except DeclinedError as declined:
            reason = str(declined)
        except NotImplementedError:
            reason = "Tandem cannot do this on the device"
        plan.drop_steps()
        return plan.apply(functools.partial(leave, reason), *arguments)

    def recorder(*arguments: object) -> Recording:
        # The library may refuse the addresses, and the next call has others.
        with contextlib.suppress(_native.RefusalError):
            return record(kernel_or_original, *arguments)
        return None, leave("Tandem does not take such tensors", *arguments)

    return replaying(recorder)


@functools.cache
def _kernels_for(dispatch_key: str) -> dict[str, Callable[..., Any]]:
    """They keep their plans from one `enable` to the next."""
    kernels = _KERNELS | _GPU_KERNELS if dispatch_key == "CUDA" else _KERNELS
    return {name: _or_original(name, dispatch_key, *entry) for name, entry in kernels.items()}


def override(dispatch_key: str) -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    for name, kernel in _kernels_for(dispatch_key).items():
        library.impl(name, kernel, dispatch_key)
    return library
