"""Kernels whose Python runs once for each kind of call.

At batch 1 the host sets the pace, and a kernel has no more time than PyTorch's own in C++. So its
first call with some shapes, strides, types and numbers records a plan, which the extension replays
for later ones. A kernel takes the plan and then its operator's arguments. It must read each setting
and make each tensor through the plan, and note there each of its calls of the library.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, TypeAlias, TypeVar, cast

import torch
from torch import Tensor
from torch._dynamo.eval_frame import set_eval_frame, skip_code

from .. import _native

Kernel: TypeAlias = Callable[..., Any]
Recording: TypeAlias = tuple["Plan | None", Any]
_Optional = TypeVar("_Optional", bound=Tensor | None)


class Plan(_native.Plan):
    """Its steps are functions in C, which are quick, and which Dynamo does not see."""

    def empty(
        self,
        shape: Sequence[int],
        like: Tensor,
        layout: torch.memory_format = torch.contiguous_format,
        dtype: torch.dtype | None = None,
    ) -> Tensor:
        """A new tensor on the same device."""
        return self.apply(self._allocator(tuple(shape), like, layout, dtype or like.dtype))

    def placeholder(self, like: Tensor, dtype: torch.dtype) -> Tensor:
        """A result with no elements. Replays reuse it, unless autograd may give it a history."""
        make = self._allocator((0,), like, torch.contiguous_format, dtype)
        if self.read(torch.is_grad_enabled):
            return self.apply(make)
        # A tensor that is made in inference mode must not be given outside it.
        self.read(torch.is_inference_mode_enabled)
        return self.keep_placeholder(make)

    def _allocator(
        self, shape: tuple[int, ...], like: Tensor, layout: torch.memory_format, dtype: torch.dtype
    ) -> Callable[[], Tensor]:
        """Inductor's functions make a tensor without a dispatch."""
        strides = torch.empty(shape, device="meta", memory_format=layout).stride()
        guards: Any = torch._C._dynamo.guards
        if like.is_cpu:
            return partial(guards._empty_strided_cpu, shape, strides, dtype)
        if like.device.index == self.read(torch._C._cuda_getDevice):
            return partial(guards._empty_strided_cuda, shape, strides, dtype)
        return partial(torch.empty_strided, shape, strides, dtype=dtype, device=like.device)

    def method(self, tensor: Tensor, name: str, *constants: object, **options: object) -> Tensor:
        return cast(Tensor, self.apply(methodcaller(name, *constants, **options), tensor))

    def contiguous(
        self, tensor: _Optional, layout: torch.memory_format = torch.contiguous_format
    ) -> _Optional:
        if tensor is None or tensor.is_contiguous(memory_format=layout):
            return tensor
        return cast(_Optional, self.method(tensor, "contiguous", memory_format=layout))


def unseen_by_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    def unseen(*arguments: object) -> object:
        compiler = set_eval_frame(None)
        try:
            return function(*arguments)
        finally:
            set_eval_frame(compiler)

    skip_code(unseen.__code__)
    return unseen


def record(kernel: Kernel, *arguments: object) -> Recording:
    # A tensor that is given twice may be two tensors in a later call.
    arguments = tuple(
        each.detach()
        if isinstance(each, Tensor) and id(each) in map(id, arguments[:place])
        else each
        for place, each in enumerate(arguments)
    )
    plan = Plan(arguments)
    try:
        results = kernel(plan, *arguments)
    except MemoryError as error:
        raise torch.OutOfMemoryError(f"out of memory: {error}") from None
    plan.finish(results)
    return plan, results


def replaying(recorder: Callable[..., Recording]) -> Callable[..., Any]:
    """The function to register with PyTorch. `recorder` takes the calls that have no plan yet."""
    kernel = _native.Kernel(unseen_by_dynamo(recorder))
    # A forked process must find out again whether it can use a device.
    os.register_at_fork(after_in_child=kernel.clear)
    return kernel
