"""The command line. It may hold several cases, because starting a peer can take longer than
measuring with it."""

import argparse
import math
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from .report import Peak

PEERS = ("onednn", "pytorch", "cudnn", "cublas", "clblast", "copy")
RUN_OPTIONS = ("batch", "type", "layout", "direction")


@dataclass(frozen=True)
class Case:
    """One workload, with the options of `tandem run` that change its problems."""

    file: str
    run_options: dict[str, str]
    pack_weights: bool
    skip: list[int]
    peak: Peak | None
    chart: Path | None
    piped: bytes | None
    """The workload itself, if it came from standard input."""

    def arguments(self) -> list[str]:
        options = [f"--{name}={value}" for name, value in self.run_options.items()]
        return [self.file, *options, *(["--pack-weights"] if self.pack_weights else [])]


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def add_case_options(parser: argparse.ArgumentParser) -> None:
    for name in RUN_OPTIONS:
        parser.add_argument(f"--{name}", help="as for `tandem run`")
    parser.add_argument(
        "--pack-weights",
        action=argparse.BooleanOptionalAction,
        help="pack the weights once on both sides, as inference does",
    )
    parser.add_argument(
        "--skip",
        nargs="*",
        default=[],
        type=int,
        metavar="LINE",
        help="report these lines of FILE beside the total, not in it",
    )
    parser.add_argument(
        "--peak",
        nargs=2,
        type=positive,
        metavar=("GFLOP/S", "GB/S"),
        help="the device's limits, from which each problem's floor follows",
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw each problem's times")


def main_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Times a workload on Tandem and on a vendor's library.",
        epilog="For whole PyTorch models, see `tools/bench --help --model`.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="driver commands or a log of them; - is standard input")
    add("--peer", required=True, choices=PEERS)
    add("--device", action="append", help="Tandem's; repeat it to compare several")
    add_case_options(parser)
    add(
        "--also",
        action="append",
        default=[],
        metavar="'[FILE] [OPTION]...'",
        help="a further case: the first, with these changes; repeatable",
    )
    add("--survey", action="store_true", help="sum up many convolutions; no failure ends it")
    add("--sample", type=count, metavar="N", help="survey N layers, spread over their kinds")
    add(
        "--deadline",
        type=positive,
        default=math.inf,
        metavar="SECONDS",
        help="end the survey after this long",
    )
    add("--tune", action="store_true", help="run `tandem tune` first")
    add("--no-verify", dest="verify", action="store_false", help="only time Tandem's side")
    add("--build", type=Path, metavar="DIR", help="use this build as it is")
    add("--json", action="store_true", help="print one JSON object")
    return parser


def changed(first: argparse.Namespace, changes: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench --also", add_help=False, allow_abbrev=False)
    parser.add_argument("file", metavar="FILE", nargs="?", default=first.file)
    add_case_options(parser)
    try:
        words = shlex.split(changes)
    except ValueError as error:
        parser.error(f"{error} in {changes}")
    return parser.parse_args(words, argparse.Namespace(**vars(first) | {"chart": None}))


def parse_options(arguments: list[str]) -> tuple[argparse.Namespace, list[Case]]:
    parser = main_parser()
    options = parser.parse_args(arguments)
    settings = [options, *(changed(options, changes) for changes in options.also)]
    options.survey |= bool(options.sample) or math.isfinite(options.deadline)
    if options.survey and any(each.skip or each.peak for each in settings):
        parser.error("a survey takes neither --skip nor --peak")
    piped = sys.stdin.buffer.read() if any(each.file == "-" for each in settings) else None
    return options, [
        Case(
            each.file,
            {name: value for name in RUN_OPTIONS if (value := getattr(each, name)) is not None},
            bool(each.pack_weights),
            each.skip,
            Peak(*each.peak) if each.peak else None,
            each.chart,
            piped if each.file == "-" else None,
        )
        for each in settings
    ]
