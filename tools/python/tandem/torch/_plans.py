"""Kernels that check and decide once for each kind of call, and not in every call.

At batch 1 the host sets the pace, and a kernel has no more time than PyTorch's own in C++. So it
is written as a planner: given a call's arguments, that returns the function which runs every call
with the same signature, under the same settings. The function must keep none of the tensors.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch._dynamo.eval_frame import set_eval_frame, skip_code

from .. import _native

Run: TypeAlias = Callable[..., Any]
Planner: TypeAlias = Callable[..., Run]

_MOST_PLANS = 4096


def _settings(x: Tensor) -> tuple[object, ...]:
    """All that a planner may read besides its arguments."""
    state = torch._C
    deterministic = state._get_cudnn_deterministic() or state._get_deterministic_algorithms()
    if not x.is_cuda:
        libraries = state._get_mkldnn_enabled(), state._get_nnpack_enabled()
        return deterministic, libraries, torch.get_num_threads() > 1
    precision = x.dtype is torch.float32 and state._get_fp32_precision_getter("cuda", "conv")
    return (
        deterministic,
        state._get_cudnn_enabled(),
        precision,
        state._cuda_getDevice(),
        torch.is_grad_enabled(),
    )


def kernel_of(planner: Planner, fall_back: Callable[..., Any] | None = None) -> Run:
    """The first argument is a tensor. `fall_back` takes the error and the arguments of a call that
    the library refuses. Dynamo sees nothing of the kernel."""
    plans: dict[object, Run] = {}
    # A forked process must find out again whether it can use a device.
    os.register_at_fork(after_in_child=plans.clear)

    def kernel(*arguments: Any) -> Any:
        compiler = set_eval_frame(None)
        try:
            key = _native.signature_of(arguments), _settings(arguments[0])
            if (run := plans.get(key)) is None:
                if len(plans) >= _MOST_PLANS:
                    plans.clear()
                run = planner(*arguments)
                if key[0] is not None:
                    plans[key] = run
            return run(*arguments)
        except (_native.RefusalError, NotImplementedError) as error:
            if fall_back is None:
                raise
            return fall_back(error, *arguments)
        except MemoryError as error:
            raise torch.OutOfMemoryError(f"out of memory: {error}") from None
        finally:
            set_eval_frame(compiler)

    skip_code(kernel.__code__)
    return kernel


def allocator(
    shape: Sequence[int],
    like: Tensor,
    layout: torch.memory_format = torch.contiguous_format,
    dtype: torch.dtype | None = None,
) -> Callable[[], Tensor]:
    """Makes new tensors on the same device. Inductor's functions do so without a dispatch."""
    shape, dtype = tuple(shape), dtype or like.dtype
    strides = torch.empty(shape, device="meta", memory_format=layout).stride()
    guards: Any = torch._C._dynamo.guards
    if like.is_cpu:
        return partial(guards._empty_strided_cpu, shape, strides, dtype)
    if like.device.index == torch.cuda.current_device():
        return partial(guards._empty_strided_cuda, shape, strides, dtype)
    return partial(torch.empty_strided, shape, strides, dtype=dtype, device=like.device)
