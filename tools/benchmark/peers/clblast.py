"""CLBlast's convgemm, on the OpenCL device that Tandem ran on. It is called through ctypes, so that
only the library itself need be installed."""

import array
import ctypes
import functools
import math
import random
import time
from contextlib import ExitStack
from ctypes import byref, c_int, c_size_t, c_uint, c_ulong, c_void_p

from ..problem import BenchError, Convolution, Peer, Problem, Unsupported
from .timing import BATCHES, median_milliseconds

ALL_DEVICE_TYPES = 0xFFFFFFFF
DEVICE_NAME = 0x102B
COPY_HOST_POINTER = 1 << 5
CROSS_CORRELATION = 151


@functools.cache
def library(name: str, package: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name)
    except OSError as error:
        raise BenchError(f"this peer needs {name}, from the package {package}") from error


def opencl() -> ctypes.CDLL:
    return library("libOpenCL.so.1", "ocl-icd-libopencl1")


def clblast() -> ctypes.CDLL:
    return library("libclblast.so.1", "libclblast1")


def check(status: int, action: str) -> None:
    if status != 0:
        raise BenchError(f"{action} failed with status {status}")


def create(function: str, *arguments: object) -> c_void_p:
    status = c_int()
    creator = getattr(opencl(), function)
    creator.restype = c_void_p
    created = c_void_p(creator(*arguments, byref(status)))
    check(status.value, function)
    return created


def listed(function: str, *arguments: object) -> list[c_void_p]:
    found, count = (c_void_p * 64)(), c_uint()
    getattr(opencl(), function)(*arguments, len(found), found, byref(count))
    return [c_void_p(each) for each in found[: count.value]]


@functools.cache
def context_and_queue(model: str) -> tuple[c_void_p, c_void_p]:
    for platform in listed("clGetPlatformIDs"):
        for device in listed("clGetDeviceIDs", platform, c_ulong(ALL_DEVICE_TYPES)):
            name = ctypes.create_string_buffer(1024)
            opencl().clGetDeviceInfo(device, DEVICE_NAME, c_size_t(len(name)), name, None)
            if name.value.decode() == model:
                context = create("clCreateContext", None, 1, byref(device), None, None)
                return context, create("clCreateCommandQueue", context, device, c_ulong(0))
    raise BenchError(f"OpenCL has no device named {model}")


def random_buffer(context: c_void_p, lengths: list[int], owner: ExitStack) -> c_void_p:
    block = array.array("f", (random.uniform(-1, 1) for _ in range(10_007)))
    contents = (block * math.ceil(math.prod(lengths) / len(block))).tobytes()
    size = c_size_t(math.prod(lengths) * block.itemsize)
    buffer = create("clCreateBuffer", context, c_ulong(COPY_HOST_POINTER), size, contents)
    owner.callback(opencl().clReleaseMemObject, buffer)
    return buffer


def plain_convolution(problem: Problem) -> Convolution:
    posed = [problem[key] for key in ("family", "direction", "type", "layout")]
    if posed != ["conv", "fwd", "fp32", "NCHW"]:
        raise Unsupported("anything but a plain forward convolution in fp32 NCHW")
    shape = Convolution.of(problem)
    if shape.transposed or shape.groups > 1:
        raise Unsupported("a transposed or grouped convolution")
    return shape


def measure(problem: Problem) -> float:
    shape = plain_convolution(problem)
    context, queue = context_and_queue(problem["model"])
    geometry = [*shape.x[1:], *shape.w[2:], *shape.pads, *shape.strides, *shape.dilations]
    arguments: list[object] = [c_size_t(size) for size in (*geometry, shape.w[0], shape.x[0])]
    with ExitStack() as owner:
        for lengths in (shape.x, shape.w, shape.y):
            arguments += [random_buffer(context, lengths, owner), c_size_t(0)]

        def time_batch(calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls):
                status = clblast().CLBlastSconvgemm(
                    CROSS_CORRELATION, *arguments, byref(queue), None
                )
                check(status, "CLBlastSconvgemm")
            check(opencl().clFinish(queue), "clFinish")
            return (time.perf_counter() - start) * 1000

        time_batch(1)  # The first call compiles.
        return median_milliseconds(time_batch, BATCHES if problem["gpu"] else 1)


def start() -> Peer:
    clblast()
    return Peer("CLBlast's convgemm", None, measure)
