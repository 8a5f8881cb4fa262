"""Turns images to channels last inside the functional graphs that AOTAutograd gives Inductor.

Only the noted strides change. Inductor then has its own kernels write each operator's inputs with
those, and gives the model's outputs the strides that they had.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order
from torch.fx import Graph, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map_only

from . import _ops
from ._graphs import is_served, value_of
from ._kernels import CHANNELS_LAST

aten, tandem = torch.ops.aten, torch.ops.tandem

# The place of the argument `channels_last`, for the operators that have one.
_LEADERS = {
    aten.convolution.default: None,
    aten.convolution_backward.default: None,
    tandem.batch_norm.default: None,
    tandem.batch_norm_backward.default: None,
    tandem.max_pool.default: 1,
    tandem.max_pool_backward.default: 3,
}
_FOLLOWERS = operator.getitem, aten.cat.default, torch.ops.prims.convert_element_type.default


def _operator_of(node: Node) -> Any:
    """One that updates its arguments is wrapped."""
    return (
        node.args[0]
        if isinstance(node.target, torch._ops.HigherOrderOperator) and node.args
        else node.target
    )


def _turned(values: Any) -> Any:
    def turn(value: Any) -> Any:
        if value.dim() not in CHANNELS_LAST:
            return value
        with value.fake_mode:
            return torch.empty_like(value, memory_format=CHANNELS_LAST[value.dim()])

    return tree_map_only(Tensor, turn, values)


def note_inputs(node: Node, channels_last: bool) -> None:
    """Inductor gives an operator the strides that are noted here for its inputs."""
    inputs = map_arg((node.args, node.kwargs), lambda each: each.meta["val"])
    node.meta["eager_input_vals"] = _turned(inputs) if channels_last else inputs


def _leads(node: Node) -> bool:
    if (
        not isinstance(_operator_of(node), torch._ops.OpOverload)
        or _operator_of(node) not in _LEADERS
    ):
        return False
    data = value_of(node.kwargs.get("x", node.args[0]))
    return data is not None and is_served(data) and _ops.prefers_channels_last(data)


def _follows(node: Node) -> bool:
    return node.target in _FOLLOWERS or torch.Tag.pointwise in getattr(node.target, "tags", ())


def _sees_strides(node: Node) -> bool:
    """A view does, for `as_strided` or the model may come after it. So may any foreign operator."""
    target = _operator_of(node)
    if not isinstance(target, torch._ops.OpOverload):
        return node.op != "output" and target is not operator.getitem
    is_foreign = target.namespace not in ("aten", "prims", "tandem")
    return (
        is_foreign or target.is_view or any(word in target.name() for word in ("strided", "resize"))
    )


def _as_arguments(graph: Graph, numbers: Sequence[Any]) -> list[Any]:
    """Later releases of PyTorch want a node for each symbolic number."""
    return list(getattr(graph, "materialize_symints", list)(numbers))


def _is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False))


def _spell_out_offset(graph: Graph, node: Node) -> None:
    """In PyTorch 2.11, `as_strided` loses the offset of a view into an operator's result."""
    view = base = node.all_input_nodes[0]
    while _is_view(base):
        base = base.all_input_nodes[0]
    viewed, whole = value_of(view), value_of(base)
    if len(node.args) > 3 or node.kwargs or base.op == "placeholder" or base is view:
        return
    if viewed is not None and whole is not None and viewed.dtype is whole.dtype:
        with graph.inserting_before(node):
            node.args = base, *node.args[1:], *_as_arguments(graph, [viewed.storage_offset()])


def _restore(graph: Graph, node: Node, traced: Tensor) -> None:
    """AOTAutograd makes the views that a graph returns from their base, which is an output too."""
    with graph.inserting_before(node.next):
        restored = graph.call_function(
            force_stride_order, (node, _as_arguments(graph, traced.stride()))
        )
    restored.meta["val"] = traced
    node.replace_all_uses_with(restored, lambda user: _sees_strides(user) or user.op == "output")


def rewrite(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.as_strided.default):
        _spell_out_offset(graph, node)
    # Inductor gives any result the layout of its inputs, whatever is noted for it.
    reached: set[Node] = set()
    for node in list(graph.nodes):
        leads, traced = _leads(node), value_of(node)
        if not (leads or reached.intersection(node.all_input_nodes)) or node.op == "output":
            continue
        if leads:
            if (place := _LEADERS[_operator_of(node)]) is not None:
                node.update_arg(place, True)
            note_inputs(node, channels_last=True)
        if leads or _follows(node):
            node.meta["val"] = _turned(node.meta["val"])
        if isinstance(node.meta.get("val"), list | tuple):
            reached.add(node)
        elif traced is not None and traced.dim() in CHANNELS_LAST:
            reached.add(node)
            if any(map(_sees_strides, node.users)):
                _restore(graph, node, traced)
