"""cuDNN at its best: through PyTorch, autotuned, and replayed from a graph so that Python's time
does not count. To add a family, write a function that gives its call, and list it in CALLS."""

import functools
import math
from collections.abc import Callable

import torch

from ...problem import BenchError, Convolution, Peer, Problem, Unsupported
from ..tensors import Call, random_tensor
from ..timing import median_milliseconds
from .memory_bound import activation_call, batch_norm_call, tensor_op_call

MOST_CALLS_IN_GRAPH = 20
GRAPH_MILLISECONDS = 2


def convolution_call(problem: Problem) -> Call:
    shape = Convolution.of(problem)
    x = random_tensor(problem, shape.x)
    w = random_tensor(problem, shape.w, math.sqrt(3 * shape.y[1] / math.prod(shape.w)))
    steps = (shape.strides, shape.pads, shape.dilations)
    geometry = (*steps, shape.transposed, shape.output_pads, shape.groups)
    if problem["direction"] == "fwd":
        return lambda: torch.convolution(x, w, None, *geometry)
    if problem["direction"] == "fused":
        if shape.transposed:
            raise Unsupported("a fused transposed convolution")
        bias = random_tensor(problem, [shape.y[1]])
        return lambda: torch.cudnn_convolution_relu(x, w, bias, *steps, shape.groups)
    dy = random_tensor(problem, shape.y)
    wanted = [problem["direction"] == "bwd", problem["direction"] == "wrw", False]
    return lambda: torch.ops.aten.convolution_backward(dy, x, w, None, *geometry, wanted)


CALLS: dict[str, Callable[[Problem], Call]] = {
    "conv": convolution_call,
    "CBAInfer": convolution_call,
    "bnorm": batch_norm_call,
    "activ": activation_call,
    "tensorop": tensor_op_call,
}


def elapsed_milliseconds(call: Call, repeats: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(repeats):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def replayed_milliseconds(call: Call) -> float:
    """Short calls share a graph, and with it the pause between replays. A GPU slows down under a
    long load, so the graph is about as long as on Tandem's side."""
    elapsed_milliseconds(call, 2)  # The first call tunes.
    calls = min(math.ceil(GRAPH_MILLISECONDS / elapsed_milliseconds(call, 1)), MOST_CALLS_IN_GRAPH)
    # torch.cuda.graph would collect garbage first, which takes longer than the measurement.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for _ in range(calls):
            call()
    finally:
        graph.capture_end()  # Or else the stream would be of no use to the next problem.
    time_batch = functools.partial(elapsed_milliseconds, graph.replay)
    time_batch(1)  # The first replay uploads the graph.
    return median_milliseconds(time_batch) / calls


def recurrent_milliseconds(problem: Problem) -> float:
    """PyTorch runs a pass only after those before it, so their time is subtracted."""
    flags = problem["flags"]
    if flags["inputmode"] or flags["use_dropout"] or not flags["batchsize"].isdigit():
        raise Unsupported("a network that skips or drops out, or ragged sequences")
    x = random_tensor(problem, [flags["seq_len"], int(flags["batchsize"]), flags["in_h"]])
    cell = flags["mode"]
    kind = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU}.get(cell)
    network = (kind or functools.partial(torch.nn.RNN, nonlinearity=cell))(
        flags["in_h"],
        flags["hid_h"],
        num_layers=flags["num_layer"],
        bias=bool(flags["bias"]),
        bidirectional=bool(flags["bidirection"]),
        device="cuda",
        dtype=x.dtype,
    ).train(not flags["fwdtype"])
    dy = torch.rand_like(network(x)[0])

    def up_to(passes: int) -> float:
        network.requires_grad_(passes == 3)
        wanted = [x.requires_grad_(), *(network.parameters() if passes == 3 else [])]
        if passes == 1:
            return replayed_milliseconds(lambda: network(x))
        return replayed_milliseconds(lambda: torch.autograd.grad(network(x)[0], wanted, dy))

    earlier = ["fwd", "bwd", "wrw"].index(problem["direction"])
    return up_to(earlier + 1) - (up_to(earlier) if earlier else 0)


def measure(problem: Problem) -> float:
    torch.backends.cudnn.allow_tf32 = problem["type"] == "tf32"
    if problem["family"] == "rnn":
        return recurrent_milliseconds(problem)
    if problem["family"] not in CALLS:
        raise Unsupported(f"the command {problem['family']}")
    try:
        return replayed_milliseconds(CALLS[problem["family"]](problem))
    except RuntimeError as error:  # Such as no memory, or no algorithm.
        raise Unsupported(str(error).partition("\n")[0]) from error
    finally:
        torch.cuda.empty_cache()  # Tandem's side runs next, in another process.


def start() -> Peer:
    if not torch.cuda.is_available() or torch.version.hip:
        raise BenchError("this peer needs an NVIDIA GPU and a PyTorch that was built for CUDA")
    torch.backends.cudnn.benchmark = True
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    version = torch.backends.cudnn.version()
    return Peer(f"cuDNN {version} on {torch.cuda.get_device_name()}", True, measure)
