"""Problems as `tandem run --json` reports them, and what a peer needs to know of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Problem = dict[str, Any]
"""One entry of the report's `problems`. A peer also finds the device's `model` and `gpu` in it."""


@dataclass(frozen=True)
class Peer:
    """What the `start` of a peer's module gives."""

    name: str
    on_gpu: bool | None
    """None if it runs on whatever device Tandem does."""
    measure: Callable[[Problem], float]
    """Gives the milliseconds that a problem takes, or raises Unsupported. On a CPU that is the
    time of one short round, and the same problem comes again."""


class BenchError(Exception):
    """A failure that the user can put right."""


class Crash(BenchError):
    """A side's process ended in the middle of its work."""


class Unsupported(Exception):
    """The peer has no equal of a problem, so it is left out of the comparison."""


def channels_last(problem: Problem) -> bool:
    """Tells the two layouts apart that both peers have."""
    if problem["layout"] not in ("NCHW", "NCDHW", "NHWC", "NDHWC"):
        raise Unsupported(f"the layout {problem['layout']}")
    return bool(problem["layout"].endswith("C"))


@dataclass(frozen=True)
class Convolution:
    """A pass of `conv`, or `CBAInfer` as convolution, bias and ReLU. Lengths are N, C, spatial."""

    x: list[int]
    w: list[int]
    y: list[int]
    pads: list[int]
    strides: list[int]
    dilations: list[int]
    output_pads: list[int]
    groups: int
    transposed: bool

    @staticmethod
    def of(problem: Problem) -> "Convolution":
        flags = problem["flags"]
        if problem["family"] == "CBAInfer" and (flags["fusion_mode"], flags["activMode"]) != (4, 3):
            raise Unsupported("a chain other than convolution, bias and ReLU")
        if flags.get("bias"):
            raise Unsupported("a bias in a separate call")
        if flags["pad_mode"] in ("same", "valid"):
            raise Unsupported("derived pads")

        def spatial(prefix: str) -> list[int]:
            return [flags[f"{prefix}_{axis}"] for axis in "dhw"[-flags["spatial_dim"] :]]

        transposed = flags["mode"] == "trans"

        def output_length(axis: int) -> int:
            image, stride = spatial("in")[axis], spatial("conv_stride")[axis]
            lost = spatial("dilation")[axis] * (spatial("fil")[axis] - 1) - 2 * spatial("pad")[axis]
            if transposed:
                return (image - 1) * stride + lost + spatial("trans_output_pad")[axis] + 1
            return (image - 1 - lost) // stride + 1

        images, groups = flags["batchsize"], flags["group_count"]
        channels = [flags["out_channels"], flags["in_channels"]]
        filters, filter_channels = reversed(channels) if transposed else channels
        return Convolution(
            x=[images, flags["in_channels"], *spatial("in")],
            w=[filters, filter_channels // groups, *spatial("fil")],
            y=[images, flags["out_channels"], *map(output_length, range(flags["spatial_dim"]))],
            pads=spatial("pad"),
            strides=spatial("conv_stride"),
            dilations=spatial("dilation"),
            output_pads=spatial("trans_output_pad"),
            groups=groups,
            transposed=transposed,
        )


@dataclass(frozen=True)
class Matmul:
    """The tensors of `gemm`. Lengths and strides are those of batch, rows and columns."""

    a: list[int]
    b: list[int]
    c: list[int]
    bias: list[int]
    """Empty if there is none."""
    a_strides: list[int]
    b_strides: list[int]
    c_strides: list[int]
    bias_strides: list[int]

    @staticmethod
    def of(problem: Problem) -> "Matmul":
        flags = problem["flags"]
        m, n, k, count = (flags[name] for name in ("a_h", "b_w", "a_w", "batch_count"))
        a = [1 if flags["broadcast"] == "a" else count, m, k]
        b = [1 if flags["broadcast"] == "b" else count, k, n]
        c = [count, m, n]
        bias = {"none": [], "columns": [1, 1, n], "rows": [1, m, 1], "full": [1, m, n]}[
            flags["bias"]
        ]

        def strides(lengths: list[int], is_column_major: bool) -> list[int]:
            _, rows, columns = lengths
            return [rows * columns, 1, rows] if is_column_major else [rows * columns, columns, 1]

        return Matmul(
            a,
            b,
            c,
            bias,
            a_strides=strides(a, flags["transA"] != flags["isColMajor"]),
            b_strides=strides(b, flags["transB"] != flags["isColMajor"]),
            c_strides=strides(c, flags["isColMajor"] != 0),
            bias_strides=strides(bias, False) if bias else [],
        )
