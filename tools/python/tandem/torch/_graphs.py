"""What the rewrites ask of a graph, and do to it."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from ._devices import obstacle_on
from ._kernels import CHANNELS_LAST, REAL_TYPES


def value_of(node: object) -> Tensor | None:
    """The fake tensor that a node gives, as Dynamo or AOTAutograd has noted it."""
    value = node.meta.get("val", node.meta.get("example_value")) if isinstance(node, Node) else None
    return value if isinstance(value, Tensor) else None


def only_user(node: Node) -> Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def lies_alike(first: Tensor | None, second: Tensor | None) -> bool:
    """Whether two tensors have the same device, type, shape and strides, at any dynamic size."""
    if (
        first is None
        or second is None
        or (first.device, first.dtype) != (second.device, second.dtype)
    ):
        return False
    return bool(
        statically_known_true(
            sym_eq((*first.shape, *first.stride()), (*second.shape, *second.stride()))
        )
    )


def is_served(value: Tensor | None) -> bool:
    # The operators have no rules for a subclass, or for the transforms of torch.func.
    if not isinstance(value, FakeTensor):
        return False
    if value.dtype not in REAL_TYPES or value.layout is not torch.strided:
        return False
    return bool(statically_known_true(value.numel() > 0)) and not obstacle_on(value.device)


def has_channels_last(value: Tensor | None) -> bool | None:
    """None unless the strides are those of a new tensor in one of the two formats."""
    if value is None or not is_served(value) or not 3 <= value.dim() <= 5:
        return None
    with cast(FakeTensor, value).fake_mode:
        for layout in (torch.contiguous_format, CHANNELS_LAST.get(value.dim())):
            if layout is not None and lies_alike(
                value, torch.empty_like(value, memory_format=layout)
            ):
                return layout is not torch.contiguous_format
    return None


def replace(
    graph: Graph, chain: list[Node], place: Node, function: Callable[..., Tensor], *arguments: Any
) -> Node:
    """Puts one call in the place of a chain of them."""
    with graph.inserting_before(place):
        fused = graph.call_function(function, arguments)
    fused.meta.update(chain[-1].meta)
    chain[-1].replace_all_uses_with(fused)
    for node in reversed(chain):
        graph.erase_node(node)
    return fused
