"""Rewrites convolutions in the functional graphs that AOTAutograd gives Inductor.

A forward pass takes in the sum and the ReLU after it, or gives a batch norm its statistics. A data
gradient takes in the sum by which autograd adds it to another branch's. Each result keeps the
strides that were traced for it.
"""

import operator
from typing import Any, cast

import torch
from torch.fx import Graph, Node

from ._graphs import has_channels_last, is_served, lies_alike, only_user, replace, value_of
from ._layouts import note_inputs
from ._ops import fake_statistics

aten = torch.ops.aten


def _take_sum(chain: list[Node]) -> Node | None:
    """Extends a chain by the plain sum that follows it, and gives the other summand."""
    user = only_user(chain[-1])
    if (
        user is None
        or user.target is not aten.add.Tensor
        or user.kwargs
        or len(user.all_input_nodes) != 2
    ):
        return None
    other = next(each for each in user.all_input_nodes if each is not chain[-1])
    if not all(lies_alike(value_of(each), value_of(chain[-1])) for each in (other, user)):
        return None
    chain.append(user)
    return other


def _take_activation(chain: list[Node]) -> str | None:
    user = only_user(chain[-1])
    if (
        user is None
        or user.target is not aten.relu.default
        or not lies_alike(value_of(user), value_of(chain[-1]))
    ):
        return None
    chain.append(user)
    return "relu"


def _replace(graph: Graph, chain: list[Node], function: Any, *arguments: Any) -> None:
    channels_last = bool(has_channels_last(value_of(chain[-1])))
    note_inputs(replace(graph, chain, chain[-1], function, *arguments), channels_last)


def _shape_of(graph: Graph, tensor: Node, place: Node) -> list[Any]:
    shape: list[Any] = []
    for axis, length in enumerate(tensor.meta["val"].shape):
        if isinstance(length, int):
            shape.append(length)
            continue
        with graph.inserting_before(place):
            shape.append(graph.call_function(aten.sym_size.int, (tensor, axis)))
        shape[-1].meta["val"] = length
    return shape


def _batch_norm_after(node: Node) -> Node | None:
    """It updates its running statistics, and so is wrapped in a functional graph."""
    norms = (
        user
        for user in node.users
        if user.args[:1] == (torch.ops.tandem.batch_norm.default,) and user.kwargs["x"] is node
    )
    return next(norms, None)


def _give_statistics(graph: Graph, node: Node, norm: Node) -> None:
    x, w, bias, *layer = node.args
    y = node.meta["val"]
    with y.fake_mode:
        values = y, fake_statistics(y)
    function = torch.ops.tandem.convolution_with_statistics.default
    with graph.inserting_before(node):
        both = graph.call_function(function, (x, w, bias, True, *layer))
        results = [graph.call_function(operator.getitem, (both, index)) for index in range(2)]
    for each, value in zip((both, *results), (values, *values), strict=True):
        each.meta = {"val": value}
    node.replace_all_uses_with(results[0])
    graph.erase_node(node)
    norm.update_kwarg("statistics", results[1])
    note_inputs(both, channels_last=True)
    note_inputs(norm, channels_last=True)


def _rewrite_forward(graph: Graph, node: Node) -> None:
    x, w, bias, *layer = node.args
    channels_last = has_channels_last(value_of(node))
    if channels_last is None or not is_served(value_of(x)):
        return
    # With channels first no kernel takes statistics as it stores, so nothing would be gained.
    if channels_last and (norm := _batch_norm_after(node)):
        return _give_statistics(graph, node, norm)
    chain = [node]
    residual = _take_sum(chain)
    activation = _take_activation(chain)
    _replace(
        graph,
        chain,
        torch.ops.tandem.convolution.default,
        x,
        w,
        bias,
        residual,
        activation,
        channels_last,
        *layer,
    )


def _rewrite_backward(graph: Graph, node: Node) -> None:
    dy, x, w, _, *layer, _ = cast(tuple[Any, ...], node.args)
    if not all(is_served(value_of(each)) for each in (dy, x, w)):
        return
    rank = dy.meta["val"].dim() - 2
    for result in list(node.users):
        if result.target is not operator.getitem:
            continue
        chain = [result]
        channels_last = has_channels_last(value_of(result))
        if result.args[1] == 2 and result.users:
            _replace(graph, chain, aten.sum.dim_IntList, dy, [0, *range(2, rank + 2)])
        elif channels_last is None:
            continue
        elif result.args[1] == 0:
            addend = _take_sum(chain)
            function = torch.ops.tandem.convolution_backward_data.default
            _replace(
                graph,
                chain,
                function,
                dy,
                w,
                addend,
                _shape_of(graph, x, node),
                channels_last,
                *layer,
            )
        else:
            function = torch.ops.tandem.convolution_backward_weights.default
            _replace(
                graph, chain, function, dy, x, _shape_of(graph, w, node), channels_last, *layer
            )


def rewrite(graph: Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.convolution.default):
        _rewrite_forward(graph, node)
    for node in graph.find_nodes(op="call_function", target=aten.convolution_backward.default):
        _rewrite_backward(graph, node)
    graph.eliminate_dead_code()
