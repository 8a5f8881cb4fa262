"""Orders a workload's layers so that the first N of them, for any N, are a sample of the whole."""

import hashlib
import itertools
import re
from collections import defaultdict
from typing import NamedTuple

CONVOLUTION = re.compile(r"\s*conv\w*\s+-")


class Line(NamedTuple):
    """A line of a workload that holds one convolution."""

    number: int
    text: str

    @property
    def command(self) -> str:
        return self.text.partition("#")[0].strip()

    @property
    def kind(self) -> str:
        """Such as "1-D depthwise". A layer is of the first kind that fits it."""
        values = dict(itertools.pairwise(self.command.split()))

        def flag(letter: str, name: str, default: int) -> int:
            value = values.get(f"-{letter}") or values.get(f"--{name}", "")
            return int(value) if value.isdecimal() else default  # `tandem` reports what is faulty.

        channels, filters = flag("c", "in_channels", 3), flag("k", "out_channels", 32)
        groups = flag("g", "group_count", 1)
        window = [flag("@", "fil_d", 3), flag("y", "fil_h", 3), flag("x", "fil_w", 3)]
        axes = flag("_", "spatial_dim", 2)
        kinds = {
            "transposed": "trans" in values.values(),
            "depthwise": groups == channels > 1,
            "grouped": groups > 1,
            "odd channels": bool(channels % 8 or filters % 8),
            "1x1": set(window[-axes:]) == {1},
            "dense": True,
        }
        is_row = axes == 2 and flag("H", "in_h", 32) == 1 < flag("W", "in_w", 32)
        return f"{1 if is_row else axes}-D {next(kind for kind, fits in kinds.items() if fits)}"


def sampled(workload: str, size: int | None = None) -> list[Line]:
    """Gives one layer of each kind, and then the kinds in proportion. Within a kind the order is
    that of a hash, which is the same everywhere and has nothing to do with a layer's network."""
    lines = [Line(*each) for each in enumerate(workload.split("\n"), start=1)]
    by_kind = defaultdict(list)
    for line in sorted(lines, key=lambda line: hashlib.sha256(line.command.encode()).digest()):
        if CONVOLUTION.match(line.text):
            by_kind[line.kind].append(line)
    places = {line: rank / len(kind) for kind in by_kind.values() for rank, line in enumerate(kind)}
    return sorted(places, key=places.__getitem__)[:size]


def workload_of(lines: list[Line]) -> bytes:
    """A workload of only these lines, each under its own number."""
    texts = dict(lines)
    return "".join(texts.get(number, "") + "\n" for number in range(1, max(texts) + 1)).encode()
