"""Rewrites batch norm in Dynamo's graph, before AOTAutograd takes it apart.

In training it becomes one operator with the sum and the activation after it. In inference it is
folded into the weights of the convolution before it.

Dynamo's graph has the model's own calls, in-place ones included. So a call moves only past others
that cannot see its tensors.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional

from ._graphs import is_served, lies_alike, only_user, replace, value_of
from ._kernels import layout_of
from ._ops import FusedBatchNorm

_CONVOLUTIONS: list[Callable[..., Tensor]] = [torch.conv1d, torch.conv2d, torch.conv3d]
_SUMS = {operator.add, torch.add, "add"}
_IN_PLACE_SUMS = {operator.iadd, "add_"}
# Only those whose gradients agree with PyTorch's at their corners too.
_ACTIVATIONS = {
    **dict.fromkeys([functional.relu, torch.relu, torch.relu_, "relu", "relu_"], "relu"),
    functional.silu: "silu",
}


class Norm(NamedTuple):
    """The arguments of torch.nn.functional.batch_norm."""

    input: Any
    running_mean: Any
    running_var: Any
    weight: Any = None
    bias: Any = None
    training: Any = False
    momentum: Any = 0.1
    eps: Any = 1e-5


def _memory_of(nodes: list[Node]) -> set[StorageWeakRef]:
    values = (value_of(node) for node in nodes)
    return {
        StorageWeakRef(value.untyped_storage())
        for value in values
        if value is not None and value.layout is torch.strided
    }


def _can_move(node: Node, place: Node, memory: set[StorageWeakRef]) -> bool:
    """Whether all the calls between the two nodes leave that memory, and the modes, alone."""
    while (node := node.next) is not place:
        changes_a_mode = node.op == "call_function" and node.meta.get("example_value") is None
        if changes_a_mode or memory & _memory_of(node.all_input_nodes):
            return False
    return True


def _residual_after(node: Node) -> Node | None:
    """The other summand, if all that happens to the node's value is a plain sum."""
    user = only_user(node)
    if user is None or user.kwargs or len(user.all_input_nodes) != 2 or len(user.args) != 2:
        return None
    if not (user.target in _SUMS or (user.target in _IN_PLACE_SUMS and user.args[0] is node)):
        return None
    other = next(each for each in user.all_input_nodes if each is not node)
    fits = lies_alike(value_of(other), value_of(node)) and _can_move(
        node, user, _memory_of(node.all_input_nodes)
    )
    return other if fits else None


def fused_batch_norm(*arguments: Any) -> Any:
    return FusedBatchNorm.apply(*arguments)  # type: ignore[no-untyped-call]


def _fuse_training(graph: Graph, node: Node, norm: Norm) -> None:
    x, weight, bias = value_of(norm.input), value_of(norm.weight), value_of(norm.bias)
    if x is None or weight is None or bias is None or x.dim() > 5 or layout_of(x) is None:
        return
    # Inductor loses the update of a running statistic that is a view into a larger tensor.
    parameters = [
        value_of(each) for each in (norm.running_mean, norm.running_var, norm.weight, norm.bias)
    ]
    whole = all(
        each is None or (each.is_contiguous() and each.storage_offset() == 0) for each in parameters
    )
    if weight.dtype is not bias.dtype or not whole:
        return
    if not all(isinstance(each, int | float) for each in (norm.momentum, norm.eps)):
        return
    chain = [node]
    if residual := _residual_after(node):
        chain += node.users
    place = chain[-1]
    user = only_user(place)
    activation = _ACTIVATIONS.get(user.target) if user and _can_move(place, user, set()) else None
    if activation:
        chain += place.users
    replace(
        graph,
        chain,
        place,
        fused_batch_norm,
        norm.input,
        norm.weight,
        norm.bias,
        norm.running_mean,
        norm.running_var,
        residual,
        None,
        norm.momentum,
        norm.eps,
        activation,
    )


def folded_convolution(
    norm: tuple[Any, ...], x: Tensor, w: Tensor, bias: Tensor | None = None, *rest: Any
) -> Tensor:
    """The weights are scaled in every call, so that they may change. Under autocast that is free,
    since Inductor does it in the kernel that casts them."""
    mean, variance, scale, shift, eps = norm
    wide = torch.promote_types(w.dtype, torch.float32)
    gain = torch.rsqrt(variance.to(wide) + eps) * (1 if scale is None else scale)
    offset = ((0 if bias is None else bias) - mean.to(wide)) * gain + (
        0 if shift is None else shift
    )
    scaled = w * gain.view(-1, *[1] * (w.dim() - 1))
    convolve = _CONVOLUTIONS[w.dim() - 3]
    return convolve(x, scaled.to(w.dtype), offset.to(w.dtype), *rest)


FUSIONS = fused_batch_norm, folded_convolution


def _fold_inference(graph: Graph, node: Node, norm: Norm) -> None:
    before = norm.input
    y = value_of(node)
    if before.target not in _CONVOLUTIONS or before.kwargs or only_user(before) is not node:
        return
    w = value_of(before.args[1])
    if y is None or w is None or y.requires_grad or y.dim() != w.dim():
        return
    if _can_move(before, node, _memory_of(before.all_input_nodes)):
        parameters = norm.running_mean, norm.running_var, norm.weight, norm.bias, norm.eps
        replace(graph, [before, node], node, folded_convolution, parameters, *before.args)


def rewrite(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=functional.batch_norm):
        norm = Norm(*node.args, **node.kwargs)
        if is_served(value_of(norm.input)):
            (_fuse_training if norm.training else _fold_inference)(graph, node, norm)
