"""Rewrites max pooling in Dynamo's graph, where a gradient is wanted.

Inductor's kernel for that gradient is several times slower than memory allows.
"""

import math
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.nn import functional

from ._graphs import has_channels_last, replace, value_of
from ._ops import MaxPool
from ._window import Window

_POOLINGS = functional.max_pool2d, torch.max_pool2d
# An index has 8 bits, and one value marks a window with no data.
_MOST_POSITIONS = 254


def max_pool(*arguments: Any) -> Any:
    return MaxPool.apply(*arguments)  # type: ignore[no-untyped-call]


def _rewrite(graph: Graph, node: Node) -> None:
    arguments: tuple[Any, ...] = node.args
    settings: dict[str, Any] = {
        name: value for name, value in node.kwargs.items() if name != "return_indices"
    }
    x, y = value_of(node.args[0]) if node.args else None, value_of(node)
    if x is None or y is None or len(node.all_input_nodes) != 1 or not y.requires_grad:
        return
    channels_last = has_channels_last(x)
    if x.dim() != 4 or x.dtype is torch.float64 or channels_last is None:
        return
    window = Window.of(x, *arguments[1:6], **settings)
    if window is None or math.prod(window.sizes) > _MOST_POSITIONS:
        return
    if has_channels_last(y) == channels_last:
        replace(graph, [node], node, max_pool, node.args[0], channels_last, *window)


def rewrite(graph: Graph) -> None:
    for node in list(graph.nodes):
        if node.op == "call_function" and node.target in _POOLINGS:
            _rewrite(graph, node)
