"""Times whole PyTorch models with Tandem and without it. It needs the `tandem` package."""

import argparse
import contextlib
import copy
import importlib
import json
import pkgutil
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tandem.torch
import torch
from torch.utils._pytree import tree_leaves

from .corpus import builders
from .corpus.catalogue import MODELS, Model
from .problem import BenchError
from .report import Report
from .turns import take_turns

TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": None}
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
ROUND_SECONDS = 0.1


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description=__doc__,
        epilog=f"The corpus has {', '.join(MODELS)}.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--model",
        nargs="+",
        required=True,
        help="a name of the corpus, torchvision or timm, or MODULE:FUNCTION",
    )
    add("--device", choices=("cuda", "cpu"), default="cuda")
    add("--batch", type=int, help="by default the corpus's, or else 256")
    add(
        "--shape",
        type=int,
        nargs="+",
        help="of one input; by default the corpus's, or else 3 224 224",
    )
    add("--type", choices=TYPES, default="bf16", help="autocast's")
    add("--layout", nargs="+", choices=("NCHW", "NHWC"), default=["NCHW", "NHWC"])
    add("--compile", action="store_true", help="set Tandem's backend against Inductor")
    add("--inference", action="store_true", help="time a forward pass, and not a training step")
    add("--json", action="store_true", help="print one JSON object")
    return parser.parse_args(arguments)


def build_by_name(name: str) -> Any:
    if ":" in name:
        return pkgutil.resolve_name(name)()
    if name in importlib.import_module("torchvision.models").list_models():
        return builders.torchvision()(name)
    if importlib.import_module("timm").is_model(name):
        return builders.timm(name)
    raise BenchError(f"neither the corpus, torchvision nor timm has a model {name}")


def model_and_input(name: str, layout: str, options: argparse.Namespace) -> tuple[Any, Any]:
    """PyTorch has no channels-last format for 1-D layers, so those stay as they are."""
    entry = MODELS.get(name) or Model(name, build_by_name, (3, 224, 224), 256)
    torch.manual_seed(0)
    model = entry.build().to(options.device)
    lengths = options.batch or entry.batch, *(options.shape or entry.shape)
    x = torch.randn(lengths, device=options.device)
    if layout == "NHWC":
        for tensor in (x, *model.parameters(), *model.buffers()):
            if tensor.dim() in CHANNELS_LAST:
                tensor.data = tensor.data.to(memory_format=CHANNELS_LAST[tensor.dim()])
    return model, x


def loss_of(y: Any) -> Any:
    """Cross entropy for a classifier's scores, and the mean square for any other output."""
    if y.dim() != 2:
        return y.square().mean()
    return torch.nn.functional.cross_entropy(y, torch.zeros_like(y[:, 0], dtype=torch.long))


@dataclass
class Side:
    """One copy of a model, and the way in which it runs."""

    model: Any
    x: Any
    options: argparse.Namespace
    uses_tandem: bool

    def __post_init__(self) -> None:
        self.model = copy.deepcopy(self.model).train(not self.options.inference)
        # With no learning rate, every step does the same work on the same numbers.
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0, momentum=0.9)
        self.forward = self.model
        if self.options.compile:
            self.forward = torch.compile(
                self.model, backend="tandem" if self.uses_tandem else "inductor"
            )

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        overrides = self.uses_tandem and not self.options.compile
        with tandem.torch.enable(self.options.device) if overrides else contextlib.nullcontext():
            yield

    def step(self) -> list[Any]:
        dtype = TYPES[self.options.type]
        with (
            torch.set_grad_enabled(self.model.training),
            torch.autocast(self.options.device, dtype, enabled=dtype is not None),
        ):
            outputs = [y for y in tree_leaves(self.forward(self.x)) if torch.is_tensor(y)]
        if self.model.training:
            self.optimizer.zero_grad()
            torch.stack([loss_of(y.float()) for y in outputs]).sum().backward()
            self.optimizer.step()
        return outputs

    def seconds(self, steps: int) -> float:
        """Of one step among so many."""
        wait = torch.get_device_module(self.options.device).synchronize
        with self.active():
            wait()
            start = time.perf_counter()
            for _ in range(steps):
                self.step()
            wait()
            return (time.perf_counter() - start) / steps

    def results(self) -> list[Any]:
        """The outputs, and in training all the gradients."""
        torch.manual_seed(0)
        with self.active():
            y = torch.cat([each.detach().float().flatten() for each in self.step()])
        gradients = [
            each.grad.flatten() for each in self.model.parameters() if each.grad is not None
        ]
        return [y, torch.cat(gradients)] if gradients else [y]


def in_more_precision(model: Any, x: Any, options: argparse.Namespace) -> list[Any]:
    """PyTorch's results in fp32, or in fp64 if the sides use fp32."""
    if options.type == "fp32":
        model, x = copy.deepcopy(model).double(), x.double()
    plain = argparse.Namespace(**vars(options) | {"type": "fp32", "compile": False})
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
        return Side(model, x, plain, uses_tandem=False).results()


def measure(name: str, layout: str, options: argparse.Namespace) -> Report:
    model, x = model_and_input(name, layout, options)
    torch.compiler.reset()
    tandem.torch.report(reset=True)
    sides = {
        "peer_": Side(model, x, options, uses_tandem=False),
        "": Side(model, x, options, uses_tandem=True),
    }
    row: Report = {"model": name, "layout": layout, "batch": len(x)}
    row |= {f"{prefix}first_step_s": side.seconds(1) for prefix, side in sides.items()}
    row["calls"] = [each._asdict() for each in tandem.torch.report()]
    steps = max(1, round(ROUND_SECONDS / max(side.seconds(2) for side in sides.values())))
    peer, ours = sides.values()
    times = take_turns([lambda: peer.seconds(steps), lambda: ours.seconds(steps)])
    exact = in_more_precision(model, x, options)
    for (prefix, side), seconds in zip(sides.items(), times, strict=True):
        row[f"{prefix}time_ms"] = 1000 * seconds
        row[f"{prefix}errors"] = [
            float((mine - other).norm() / other.norm())
            for mine, other in zip(side.results(), exact, strict=True)
        ]
    return row | {"speed_ratio": times[0] / times[1]}


def print_row(row: Report) -> None:
    def both(key: str, form: str) -> str:
        return f"{row[key]:{form}} against {row['peer_' + key]:{form}}"

    print(f"{row['model']} {row['layout']}: speed {row['speed_ratio']:.2f}")
    print(f"  step {both('time_ms', '.2f')} ms, and the first {both('first_step_s', '.1f')} s")
    errors = zip(("output", "gradients"), row["errors"], row["peer_errors"], strict=False)
    for what, ours, theirs in errors:
        print(f"  error of the {what} {ours:.1e} against {theirs:.1e}", flush=True)


def in_each_layout(name: str, options: argparse.Namespace) -> Iterator[Report]:
    for layout in options.layout:
        try:
            row = measure(name, layout, options)
        except (RuntimeError, ValueError) as error:  # Such as no memory, or a shape that is wrong.
            print(f"bench: {name} {layout} failed: {error}", file=sys.stderr)
            continue
        if not options.json:
            print_row(row)
        yield row


def benchmark(arguments: list[str]) -> bool:
    """Says whether every model ran."""
    options = parse_options(arguments)
    torch.backends.cudnn.benchmark = True
    rows = []
    in_better_layout = {}
    for name in options.model:
        own = list(in_each_layout(name, options))
        if not own:
            continue
        peer, ours = (min(row[key] for row in own) for key in ("peer_time_ms", "time_ms"))
        in_better_layout[name] = peer / ours
        if len(own) > 1 and not options.json:
            print(f"{name}, each side in its better layout: speed {peer / ours:.2f}")
        rows += own
    if options.json and rows:
        ratios = [row["speed_ratio"] for row in rows]
        totals = {"speed_ratio": statistics.geometric_mean(ratios), "lowest_ratio": min(ratios)}
        print(json.dumps(totals | {"in_better_layout": in_better_layout, "models": rows}, indent=2))
    return len(rows) == len(options.model) * len(options.layout)
