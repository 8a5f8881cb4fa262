"""The problems of `bnorm`, `activ` and `tensorop`, as a peer needs them."""

from dataclasses import dataclass

from ..problem import Problem, Unsupported

RELU = 3


@dataclass(frozen=True)
class OneTensor:
    """The lengths of the data, as N, C, spatial. All else is in the problem's flags."""

    x: list[int]

    @staticmethod
    def of(problem: Problem) -> "OneTensor":
        names = ("batchsize", "in_channels", "in_d", "in_h", "in_w")
        return OneTensor([problem["flags"][name] for name in names if problem["flags"][name]])

    @staticmethod
    def of_batch_norm(problem: Problem) -> "OneTensor":
        flags = problem["flags"]
        if flags["mode"] == 0:
            raise Unsupported("per-activation mode")
        if problem["command"].split()[0].endswith("fp32"):
            raise Unsupported("mixed types")
        if flags["activ_mode"] not in (0, RELU):
            raise Unsupported("a fused activation other than ReLU")
        if not {"fwd": True, "bwd": flags["save"], "infer": flags["run"]}[problem["direction"]]:
            raise Unsupported("statistics that are recomputed")
        return OneTensor.of(problem)
