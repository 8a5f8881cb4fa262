"""cuDNN's batch norm, activations and tensor operations. PyTorch has kernels of its own for the
last two, so those are called in the library that it has loaded."""

import ctypes
import functools
from ctypes import byref, c_double, c_float, c_int, c_void_p

import torch

from ...problem import Problem, Unsupported
from ..memory_bound import OneTensor
from ..tensors import Call, random_tensor

EPSILON = 1e-3
TYPES = {torch.float32: 0, torch.float16: 2}
ACTIVATIONS = {1: 0, 2: 2, 3: 1, 7: 3, 9: 4}
"""From miopenActivationMode_t to cudnnActivationMode_t."""
PROPAGATE_NAN = 1


def batch_norm_call(problem: Problem) -> Call:
    if problem["flags"]["activ_mode"] or problem["type"] == "bf16":
        raise Unsupported("bf16 or a fused activation, for which PyTorch does not call cuDNN")
    x = random_tensor(problem, OneTensor.of_batch_norm(problem).x)
    wide = torch.promote_types(x.dtype, torch.float32)
    scale, bias, *running = (x.new_empty(x.shape[1], dtype=wide).uniform_(0.5, 2) for _ in range(4))
    trains = problem["direction"] != "infer"
    forward = functools.partial(
        torch.ops.aten.cudnn_batch_norm, x, scale, bias, *running, trains, 0.1, EPSILON
    )
    if problem["direction"] != "bwd":
        return forward
    _, *saved, reserve = forward()
    dy = random_tensor(problem, list(x.shape))
    return lambda: torch.ops.aten.cudnn_batch_norm_backward(
        x, dy, scale, *running, *saved, EPSILON, reserve
    )


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(f"libcudnn.so.{(torch.backends.cudnn.version() or 0) // 10_000}")


def cudnn(function: str, *arguments: object) -> None:
    if status := getattr(library(), f"cudnn{function}")(*arguments):
        raise Unsupported(f"cudnn{function} gave the status {status}")


def create(kind: str) -> c_void_p:
    created = c_void_p()
    cudnn(f"Create{kind}", byref(created))
    return created


@functools.cache
def handle() -> c_void_p:
    created = create("")
    cudnn("SetStream", created, c_void_p(torch.cuda.current_stream().cuda_stream))
    return created


def bound(function: str, *arguments: object) -> Call:
    """A tensor stands for its descriptor and its data, and a float for a pointer to it."""

    @functools.cache
    def spelled() -> list[object]:
        return [word for argument in arguments for word in spell(argument)]

    return lambda: cudnn(function, handle(), *spelled())


def spell(argument: object) -> list[object]:
    if isinstance(argument, float):
        return [byref(c_float(argument))]
    if not isinstance(argument, torch.Tensor):
        return [argument]
    if argument.dtype not in TYPES:
        raise Unsupported(f"the type {argument.dtype}")
    descriptor, rank = create("TensorDescriptor"), argument.dim()
    lengths, strides = (c_int * rank)(*argument.shape), (c_int * rank)(*argument.stride())
    cudnn("SetTensorNdDescriptor", descriptor, TYPES[argument.dtype], rank, lengths, strides)
    return [descriptor, c_void_p(argument.data_ptr())]


def activation_call(problem: Problem) -> Call:
    flags = problem["flags"]
    if flags["mode"] not in ACTIVATIONS:
        raise Unsupported("this activation")
    function = create("ActivationDescriptor")
    mode = ACTIVATIONS[flags["mode"]]
    cudnn("SetActivationDescriptor", function, mode, PROPAGATE_NAN, c_double(flags["alpha"]))
    x, y, dy, dx = (random_tensor(problem, OneTensor.of(problem).x) for _ in range(4))
    if problem["direction"] == "fwd":
        return bound("ActivationForward", function, 1.0, x, 0.0, y)
    return bound("ActivationBackward", function, 1.0, y, dy, x, 0.0, dx)


def tensor_op_call(problem: Problem) -> Call:
    flags, lengths = problem["flags"], OneTensor.of(problem).x
    alpha1, alpha2, beta = (float(flags[name]) for name in ("alpha1", "alpha2", "beta"))
    a = random_tensor(problem, lengths)
    if problem["direction"] in ("set", "scale"):
        return bound(f"{problem['direction'].title()}Tensor", a, float(flags["tensor_val"]))
    c = random_tensor(problem | {"layout": flags["out_layout"] or problem["layout"]}, lengths)
    if problem["direction"] == "trans":
        return bound("TransformTensor", alpha1, a, beta, c)
    operation = create("OpTensorDescriptor")
    number = ("add", "mul", "min", "max").index(problem["direction"])
    cudnn("SetOpTensorDescriptor", operation, number, TYPES[torch.float32], PROPAGATE_NAN)
    per_channel = [1, lengths[1]] + [1] * (len(lengths) - 2)
    b = random_tensor(problem, per_channel if flags["broadcast"] else lengths)
    return bound("OpTensor", operation, alpha1, a, alpha2, b, beta, c)
