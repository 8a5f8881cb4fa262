"""The plans that list_programs.cpp prints."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from compilers import output_of


@dataclass(frozen=True)
class Launch:
    source: Path
    kernel: str
    groups: tuple[int, ...]
    threads: int
    constants: tuple[bytes, ...]  # For each argument; empty unless the plan fixes it.


@dataclass(frozen=True)
class Plan:
    device: str
    compute_units: int
    local_bytes: int
    solver: str
    problem: str
    use: str
    needs_matrix_instructions: bool
    occurrences: int  # Of a workload's layer, but 0 for its stem.
    multiplications: float
    launches: tuple[Launch, ...]

    @property
    def sources(self) -> frozenset[Path]:
        return frozenset(launch.source for launch in self.launches)

    @property
    def operation(self) -> str:
        return self.problem.partition(":")[0]

    @property
    def gemm_groups(self) -> int:
        """The most groups in a launch of the mainloop that any GPU has."""
        grids = (launch.groups for launch in self.launches if launch.kernel.endswith("_tile"))
        return max(map(math.prod, grids))


def plan_of(line: str) -> Plan:
    fields = json.loads(line)
    launches = tuple(
        Launch(
            Path(each["source"]),
            each["kernel"],
            tuple(each["groups"]),
            each["threads"],
            tuple(map(bytes.fromhex, each["constants"])),
        )
        for each in fields.pop("launches")
    )
    return Plan(**fields, launches=launches)


def list_plans(build: Path, folder: Path, workloads: list[Path]) -> list[Plan]:
    lines = output_of(build / "tests/list_programs", folder, *workloads).splitlines()
    return [plan_of(line) for line in lines]
