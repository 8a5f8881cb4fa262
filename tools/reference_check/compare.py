"""Compares the cases of print_references.cpp, read from stdin, with PyTorch on the CPU.

Each function computes a case's outputs from its inputs. The gradient named dx is that of x, and so
on, for the loss that weights each output y by the case's dy."""

import sys
from collections import defaultdict
from collections.abc import Callable

import torch
from torch.nn import functional
from torch.nn.utils import rnn as packing

Tensors = dict[str, torch.Tensor]

TOLERANCE = 1e-11
REDUCTIONS = ("none", "sum", "mean")


def pooling(given: Tensors, mode: int) -> Tensors:
    geometry = (given["x"], (2, 3, 3), (1, 2, 2), (1, 0, 1))
    if mode == 0:
        y, indices = functional.max_pool3d(*geometry, return_indices=True)
        return {"y": y, "indices": indices}
    return {"y": functional.avg_pool3d(*geometry, count_include_pad=mode == 2)}


def softmax(given: Tensors, variant: int) -> Tensors:
    rows = given["x"] if variant % 2 else given["x"].flatten(1)
    return {"y": rows.log_softmax(1) if variant // 2 else rows.softmax(1)}


def reduction(given: Tensors, operation: int) -> Tensors:
    rows = given["x"].permute(1, 3, 0, 2).flatten(2)
    extremes = {2: rows.min(2), 3: rows.max(2), 4: rows.abs().max(2)}
    if operation in extremes:
        return {"y": extremes[operation].values, "indices": extremes[operation].indices}
    others = {
        0: rows.sum(2),
        1: rows.prod(2),
        5: rows.mean(2),
        6: rows.norm(1, 2),
        7: rows.norm(2, 2),
    }
    return {"y": others[operation]}


def lrn(given: Tensors, across_channels: int) -> Tensors:
    x = given["x"]
    if across_channels:
        return {"y": functional.local_response_norm(x, 3, alpha=2, beta=0.75, k=1.5)}
    return {"y": x / (1.5 + 2 * functional.avg_pool2d(x * x, 3, 1, 1)) ** 0.75}


def dropout(given: Tensors, _: int) -> Tensors:
    return {"y": torch.ops.aten.native_dropout_backward(given["x"], given["mask"].bool(), 1 / 0.75)}


def norm(given: Tensors, variant: int) -> Tensors:
    x, w, b = given["x"], given["w"], given["b"]
    if variant == 0:
        return {"y": functional.layer_norm(x, (5, 4), w.view(5, 4), b.view(5, 4))}
    if variant == 1:
        return {"y": functional.rms_norm(x, (4,), w, 1e-5) + b}
    return {"y": functional.group_norm(x, 3, w, b)}


def ctc(given: Tensors, _: int) -> Tensors:
    labels = torch.tensor([1, 1, 3, 4, 0])
    return {
        "y": functional.ctc_loss(given["x"].log_softmax(2), labels, (7, 2, 5), (3, 0, 2), 2, "none")
    }


def rnn_parameters(weights: torch.Tensor, network: torch.nn.Module, order: list[int]) -> Tensors:
    """Cuts the weights up in their documented order, and puts the gates in PyTorch's."""
    names = [
        f"{kind}_{side}_l{layer}{direction}"
        for kind in ("weight", "bias")
        for layer in range(2)
        for side in ("ih", "hh")
        for direction in ("", "_reverse")
    ]
    models = [getattr(network, name) for name in names]
    parts = weights.split([model.numel() for model in models])
    return {
        name: part.view(len(order), -1)[order].view_as(model)
        for name, part, model in zip(names, parts, models, strict=True)
    }


def rnn(given: Tensors, cell: int) -> Tensors:
    kind, order = {2: (torch.nn.LSTM, [0, 1, 3, 2]), 3: (torch.nn.GRU, [1, 0, 2])}.get(
        cell, (torch.nn.RNN, [0])
    )
    options = {"nonlinearity": "relu"} if cell == 0 else {}
    network = kind(5, 3, num_layers=2, bidirectional=True, dtype=torch.float64, **options)
    x = packing.pack_padded_sequence(given["x"], [2, 4, 3], enforce_sorted=False)
    states = (given["hx"], given["cx"]) if cell == 2 else given["hx"]
    y, states = torch.func.functional_call(
        network, rnn_parameters(given["w"], network, order), (x, states)
    )
    hy, cy = states if cell == 2 else (states, given["cx"])
    return {"y": packing.pad_packed_sequence(y)[0], "hy": hy, "cy": cy}


def matmul(given: Tensors, _: int) -> Tensors:
    sums = 0.5 * given["a"] @ given["b"] - 2 * given["c"] + given["bias"] + given["residual"]
    return {"y": functional.leaky_relu(sums, 0.25)}


def attention(given: Tensors, causal: int) -> Tensors:
    q, k, v = given["q"], given["k"].repeat_interleave(2, 1), given["v"].repeat_interleave(2, 1)
    if causal < 2:
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=causal == 1, scale=0.7)
        return {"y": y}
    last_keys = torch.tensor([7, 2]).view(2, 1, 1, 1) - 3 + torch.arange(3).view(3, 1)
    bias = torch.where(torch.arange(8) <= last_keys, given["bias"], -torch.inf)
    identity = torch.eye(8, dtype=torch.float64).expand(2, 4, 8, 8)
    weights = functional.scaled_dot_product_attention(q, k, identity, bias, scale=0.7)
    return {"y": (weights * given["mask"] / 0.75) @ v}


def cat(given: Tensors, _: int) -> Tensors:
    return {"y": torch.cat([given["a"], given["b"]], 2)}


def glu(given: Tensors, _: int) -> Tensors:
    return {"y": functional.glu(given["x"], 1)}


def rope(given: Tensors, _: int) -> Tensors:
    x = given["x"]
    turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    return {"y": x * given["cos"] + turned * given["sin"]}


def along_axis(given: Tensors, variant: int) -> Tensors:
    x = given["x"]
    if variant >= 3:
        return {"y": x.nansum(1) if variant == 3 else x.prod(1)}
    values, indices = (x.kthvalue(3, 1), x.min(1), x.max(1))[variant]
    return {"y": values, "indices": indices}


def prelu(given: Tensors, _: int) -> Tensors:
    return {"y": functional.prelu(given["x"], given["w"].flatten())}


def getitem(given: Tensors, _: int) -> Tensors:
    x = torch.zeros(2, 6, 5, 4, dtype=torch.float64, requires_grad=True)
    taken = x[:, given["i"].long(), given["j"].long(), ::2]
    return {"y": torch.autograd.grad(taken, x, given["gradient"])[0]}


def soft_margin(given: Tensors, variant: int) -> Tensors:
    target = given["target"].detach()
    return {"y": functional.soft_margin_loss(given["x"], target, reduction=REDUCTIONS[variant])}


def multi_margin(given: Tensors, variant: int) -> Tensors:
    options = (1 + variant // 3, 0.75, given["w"].detach())
    target = given["target"].long()
    kind = REDUCTIONS[variant % 3]
    return {"y": functional.multi_margin_loss(given["x"], target, *options, reduction=kind)}


def adam(given: Tensors, variant: int) -> Tensors:
    """PyTorch lacks the AdamW of Transformers. That is its Adam with another epsilon, and without
    bias correction at a very late step, followed by the decay."""
    x, m, v, u, gradient = (given[role].detach().clone() for role in "xmvug")
    kind, is_other = variant // 2, variant % 2 == 1
    step, epsilon, decay = 3, 0.125, 0.5
    if kind == 2:
        step = 10_000 if is_other else step
        epsilon, decay, is_other = epsilon / (1 - 0.875**step) ** 0.5, 0, False
    optimiser = (torch.optim.AdamW if kind == 1 else torch.optim.Adam)(
        [x], 0.25, (0.75, 0.875), epsilon, decay, amsgrad=is_other, maximize=is_other
    )
    steps = torch.tensor(step - 1.0)
    optimiser.state[x] = {"step": steps, "exp_avg": m, "exp_avg_sq": v, "max_exp_avg_sq": u}
    x.grad = gradient
    optimiser.step()
    results = {"y": x * (1 - 0.25 * 0.5) if kind == 2 else x, "next_m": m, "next_v": v}
    return results | ({"next_u": u} if is_other else {})


def unary(given: Tensors, operation: int) -> Tensors:
    names = "abs neg sign floor ceil round reciprocal sqrt exp log sin cos erf"
    return {"y": getattr(torch, names.split()[operation])(given["x"])}


def binary(given: Tensors, operation: int) -> Tensors:
    names = "add sub mul div pow minimum maximum prelu eq lt le"
    name, a, b = names.split()[operation], given["a"], given["b"]
    y = torch.where(a < 0, a * b, a) if name == "prelu" else getattr(torch, name)(a, b)
    return {"y": y.double()}


def selection(given: Tensors, variant: int) -> Tensors:
    x, picks = given["x"], given["i"].long()
    if variant < 2:
        return {"y": x[:, picks] if variant else torch.where(picks != 0, x, given["b"])}
    return {"y": (64 * x).to(torch.bfloat16 if variant == 2 else torch.int32).double()}


def pad(given: Tensors, mode: int) -> Tensors:
    name = ("constant", "replicate", "reflect", "circular")[mode]
    return {"y": functional.pad(given["x"], (3, 2, 2, 1), name, None if mode else 1.5)}


def resize(given: Tensors, variant: int) -> Tensors:
    x = given["x"]
    if variant == 4:
        return {"y": functional.interpolate(x, scale_factor=(1.75, 0.875), mode="bilinear")}
    mode = ("bilinear", "bilinear", "nearest", "nearest-exact")[variant]
    return {"y": functional.interpolate(x, (8, 3), mode=mode, align_corners=variant == 1 or None)}


OPERATIONS: dict[str, Callable[[Tensors, int], Tensors]] = {
    operation.__name__: operation
    for operation in (
        *(pooling, softmax, reduction, lrn, dropout, norm, ctc, rnn, matmul, attention),
        *(cat, glu, rope, along_axis, prelu, getitem, soft_margin, multi_margin, adam),
        *(unary, binary, selection, pad, resize),
    )
}


def read_cases() -> dict[str, Tensors]:
    cases: dict[str, Tensors] = defaultdict(dict)
    for line in sys.stdin:
        case, role, lengths, *values = line.split()
        tensor = torch.tensor([float(value) for value in values], dtype=torch.float64)
        cases[case][role] = tensor.view(
            [int(length) for length in lengths.split("x")]
        ).requires_grad_()
    return cases


def errors_of(case: str, given: Tensors) -> dict[str, float]:
    operation, variant = case.split(":")
    results = OPERATIONS[operation](given, int(variant))
    inputs = [role for role in given if role not in results and f"d{role}" in given]
    if inputs:
        loss = sum(
            (result.flatten() * given.get(f"d{role}", torch.ones(1)).flatten()).sum()
            for role, result in results.items()
            if role != "indices"
        )
        gradients = torch.autograd.grad(loss, [given[role] for role in inputs])
        results |= {f"d{role}": gradient for role, gradient in zip(inputs, gradients, strict=True)}
    return {
        role: (result.flatten() - given[role].flatten()).abs().max().item()
        for role, result in results.items()
    }


def main() -> int:
    cases = read_cases()
    failures = 0
    for case, given in cases.items():
        errors = errors_of(case, given)
        agrees = all(error <= TOLERANCE for error in errors.values())
        failures += not agrees
        listed = ", ".join(f"{role} {error:.0e}" for role, error in errors.items())
        print(f"{case:14} {'agrees ' if agrees else 'DIFFERS'} {listed}")
    print(f"{len(cases) - failures} of {len(cases)} cases agree with PyTorch {torch.__version__}")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
