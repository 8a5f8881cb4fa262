"""The window of `max_pool2d`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from .. import _native


def _pair(values: int | Sequence[int]) -> list[int]:
    values = [values] if isinstance(values, int) else list(values)
    return values * 2 if len(values) == 1 else values


class Window(NamedTuple):
    sizes: list[int]
    strides: list[int]
    pads: list[int]
    ceil_mode: bool

    @classmethod
    def of(
        cls,
        x: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
    ) -> Self | None:
        """From the arguments of max_pool2d. None if the window is dilated, or does not fit."""
        lists = (
            _pair(kernel_size),
            _pair(kernel_size if stride in (None, [], ()) else stride),
            _pair(padding),
        )
        if _pair(dilation) != [1, 1] or any(len(each) != 2 for each in lists):
            return None
        fits = all(
            0 < step < 2**31 and 0 < size < 2**31 and 0 <= 2 * pad <= size <= length + 2 * pad
            for length, size, step, pad in zip(x.shape[2:], *lists, strict=True)
        )
        return cls(*lists, ceil_mode) if fits else None

    def output_shape(self, x: Sequence[int]) -> list[int]:
        shape = list(x[:2])
        for length, size, stride, pad in zip(x[2:], *self[:3], strict=True):
            shape.append((length + 2 * pad - size) // stride + 1)
            if self.ceil_mode:
                # No window starts in the padding after the data.
                reach = torch.sym_min(length + 2 * pad - size + stride, length + pad) - 1
                shape[-1] = reach // stride + 1
        return shape

    def native(self, is_compact: bool = False) -> _native.Pooling:
        return _native.Pooling("max", self.sizes, self.strides, self.pads, is_compact)
