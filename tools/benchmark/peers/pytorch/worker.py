"""The process that times PyTorch. It answers each problem on its standard input with the time of
one round. To add a family, write a function that gives its calls, and list it in CALLS."""

import functools
import json
import sys
from collections.abc import Callable

import torch

from ...problem import Problem, Unsupported
from ..tensors import Call
from ..timing import round_milliseconds
from .norms import group_norm_calls, layer_norm_calls, t5_norm_calls
from .pooling import pooling_calls
from .rows import reduction_calls, softmax_calls

CALLS: dict[str, Callable[[Problem], list[Call]]] = {
    "layernorm": layer_norm_calls,
    "addlayernorm": layer_norm_calls,
    "t5layernorm": t5_norm_calls,
    "groupnorm": group_norm_calls,
    "softmax": softmax_calls,
    "reduce": reduction_calls,
    "pool": pooling_calls,
}
"""For each family, the ways in which PyTorch can solve a problem."""

TRIAL_ROUNDS = 3


@functools.lru_cache(maxsize=1)
def fastest_call(request: str) -> Call:
    problem = json.loads(request)
    if problem["family"] not in CALLS:
        raise Unsupported(f"the command {problem['family']}")
    if (problem["flags"].get("alpha", 1), problem["flags"].get("beta", 0)) != (1, 0):
        raise Unsupported("a result that is scaled or blended")
    calls = CALLS[problem["family"]](problem)
    for call in calls:
        call()  # The first call may compile.
    if len(calls) == 1:
        return calls[0]
    return min(calls, key=lambda call: min(round_milliseconds(call) for _ in range(TRIAL_ROUNDS)))


def answer(request: str) -> dict[str, float | str]:
    try:
        return {"time_ms": round_milliseconds(fastest_call(request))}
    except (Unsupported, RuntimeError) as reason:
        return {"unsupported": str(reason).partition("\n")[0]}


def serve() -> None:
    with torch.inference_mode():
        for request in sys.stdin:
            print(json.dumps(answer(request)), flush=True)
