"""A convolution of a network, and the driver command that runs it."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

Axes = tuple[int, ...]
"""A value for each spatial axis."""


class Passes(enum.IntFlag):
    """The bits of the driver's -F."""

    FORWARD = 1
    DATA_GRADIENT = 2
    WEIGHT_GRADIENT = 4
    FIRST_LAYER = FORWARD | WEIGHT_GRADIENT
    FIXED_FILTER = FORWARD | DATA_GRADIENT
    ALL = FORWARD | DATA_GRADIENT | WEIGHT_GRADIENT


@dataclass(frozen=True)
class Layer:
    """It has two or three spatial axes, as the driver does: a 1-D layer is one row high."""

    batch: int
    channels: int
    image: Axes
    filters: int
    window: Axes
    pads: Axes
    strides: Axes
    dilations: Axes
    output_pads: Axes
    groups: int
    transposed: bool
    passes: Passes

    def geometry(self) -> "Layer":
        """What two networks share if they have the same layer, however they are trained."""
        return replace(self, batch=1, passes=Passes.ALL)

    def command(self) -> str:
        return " ".join(["conv", *(f"{flag} {value}" for flag, value in self.flags())])

    def flags(self) -> Iterator[tuple[str, int | str]]:
        """The sizes, and whatever else differs from the driver's default."""

        def spatial(names: str, values: Axes, default: int = -1) -> list[tuple[str, int]]:
            flags = zip(names.split()[-len(values) :], values, strict=True)
            return [(name, value) for name, value in flags if value != default]

        if len(self.image) == 3:
            yield "--spatial_dim", 3
        yield "-n", self.batch
        yield "-c", self.channels
        yield from spatial("--in_d -H -W", self.image)
        yield "-k", self.filters
        yield from spatial("--fil_d -y -x", self.window)
        yield from spatial("--pad_d -p -q", self.pads, default=0)
        yield from spatial("--conv_stride_d -u -v", self.strides, default=1)
        yield from spatial("--dilation_d -l -j", self.dilations, default=1)
        if self.groups > 1:
            yield "-g", self.groups
        if self.transposed:
            yield "-m", "trans"
            yield from spatial("--trans_output_pad_d -Y -X", self.output_pads, default=0)
        if self.passes != Passes.ALL:
            yield "-F", self.passes.value


def layer(
    x: Sequence[int],
    filters: int,
    window: int | Sequence[int],
    *,
    pad: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
    dilation: int | Sequence[int] = 1,
    output_pad: int | Sequence[int] = 0,
    groups: int = 1,
    transposed: bool = False,
    passes: Passes = Passes.ALL,
) -> Layer:
    """A layer on an input of the lengths `x`. As in PyTorch, one number serves every axis."""
    batch, channels, *image = x

    def axes(values: int | Sequence[int], of_a_row: int) -> Axes:
        given = (values,) if isinstance(values, int) else tuple(values)
        each = given * (len(image) // len(given))
        return (of_a_row, *each) if len(image) == 1 else each

    return Layer(
        batch,
        channels,
        axes(image, 1),
        filters,
        axes(window, 1),
        axes(pad, 0),
        axes(stride, 1),
        axes(dilation, 1),
        axes(output_pad, 0),
        groups,
        transposed,
        passes,
    )
