"""cuBLAS at its best: through PyTorch, with the bias and the activation in cuBLASLt's epilogue,
and replayed from a graph so that Python's time does not count."""

import math
import os

import torch

from ..problem import Matmul, Peer, Problem, Unsupported
from . import cudnn
from .tensors import TYPES, Call

RELU = 3
GELU_TANH = 1001


def calls_of(problem: Problem, device: str = "cuda") -> list[Call]:
    """The ways in which PyTorch can pose a problem as one call of cuBLAS. Each writes c, and
    returns it."""
    shape, flags = Matmul.of(problem), problem["flags"]
    if problem["type"] not in TYPES or flags["out_type"] or flags["residual"]:
        raise Unsupported("int8, a result type of its own, or a residual")

    def random_tensor(lengths: list[int], strides: list[int], reach: float = 1) -> torch.Tensor:
        """Uniform values, as Tandem's side has: a GPU's clock depends on the data."""
        tensor = torch.empty_strided(lengths, strides, dtype=TYPES[problem["type"]], device=device)
        return tensor.uniform_(-reach, reach)

    a = random_tensor(shape.a, shape.a_strides)
    b = random_tensor(shape.b, shape.b_strides, math.sqrt(3 / flags["a_w"]))
    c = random_tensor(shape.c, shape.c_strides)
    alpha, beta, activation = flags["alpha"], flags["beta"], flags["activMode"]
    if (
        len(b) == 1
        and len(a) == len(c)
        and (len(c) == 1 or (a.is_contiguous() and c.is_contiguous()))
    ):
        a, b, c = a.flatten(0, 1), b[0], c.flatten(0, 1)
    if not shape.bias and not activation:
        if c.dim() == 2:
            return [lambda: c.addmm_(a, b, beta=beta, alpha=alpha)]
        a, b = a.expand(len(c), -1, -1), b.expand(len(c), -1, -1)
        return [lambda: c.baddbmm_(a, b, beta=beta, alpha=alpha)]

    is_linear = flags["bias"] == "columns" and beta == 0 and c.dim() == 2 and c.is_contiguous()
    if not is_linear or activation not in (0, RELU, GELU_TANH):
        raise Unsupported("an epilogue that PyTorch does not fuse")
    bias = random_tensor([flags["b_w"]], [1])
    if activation:
        fused = torch.ops.aten._addmm_activation.out
        return [lambda: fused(bias, a, b, alpha=alpha, use_gelu=activation == GELU_TANH, out=c)]
    calls: list[Call] = [lambda: torch.addmm(bias, a, b, alpha=alpha, out=c)]
    if len(c) == 1:
        calls.append(lambda: torch.addmv(bias, b.T, a[0], alpha=alpha, out=c[0]))
    return calls


def measure(problem: Problem) -> float:
    if problem["family"] != "gemm":
        raise Unsupported(f"the command {problem['family']}")
    torch.backends.cuda.matmul.allow_tf32 = problem["type"] == "tf32"
    milliseconds = min(cudnn.replayed_milliseconds(call) for call in calls_of(problem))
    torch.cuda.empty_cache()  # Tandem's side runs next, in another process.
    return milliseconds


def start() -> Peer:
    # In KiB. PyTorch's default of 1 MiB rules out some of the kernels for Hopper.
    os.environ.setdefault("CUBLASLT_WORKSPACE_SIZE", "32768")
    cudnn.start()
    return Peer(
        f"cuBLAS of CUDA {torch.version.cuda} on {torch.cuda.get_device_name()}", True, measure
    )
