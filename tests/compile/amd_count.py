"""The other instructions that an AMD GPU executes for each useful 16x16x16 product of a network.

That is the nearest thing to a time that can be had without the card. All launches of a pass count,
from their first instruction to their last, and a product is useful if the plain formula has it.
The first group of each grid, which has a whole tile and a whole split of K, stands for the rest.
"""

import functools
import math
import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from amd_code import MULTIPLY, Listing
from amd_wave import Tracer, Wave
from compilers import largest_number, output_of
from plans import Launch, Plan

PRODUCT = 16**3
ARGUMENTS_ADDRESS = 1 << 40
PACKET_ADDRESS = 1 << 41


@dataclass(frozen=True)
class Kernel:
    tracer: Tracer
    wave_width: int
    arguments: list[tuple[int, str]]  # The offset and the kind of each.
    pointers: dict[int, int]  # The address in the pair of registers that starts at each number.
    group_registers: list[str]  # Those that may hold the group's coordinates.


def pointers_of(properties: int) -> dict[int, int]:
    """Each of the first properties asks for some registers, which follow one another."""
    pointers, register = {}, 0
    for bit, (size, address) in enumerate(
        ((4, 0), (2, PACKET_ADDRESS), (2, 0), (2, ARGUMENTS_ADDRESS))
    ):
        if properties >> bit & 1:
            pointers[register] = address
            register += size
    return pointers


@functools.cache
def kernel_of(source: Path, name: str) -> Kernel:
    """Reads the code object that compilers.py left beside the source. It must have one kernel."""
    code = source.with_suffix(".co")
    notes = output_of("llvm-readelf-22", "--notes", code)
    (address,) = re.findall(rf"(\w+) \w {name}\.kd", output_of("llvm-nm-22", code))
    # The layout of a kernel descriptor is in LLVM's "User Guide for AMDGPU Backend".
    resources, properties = struct.unpack_from("<IH", code.read_bytes(), int(address, 16) + 52)
    arguments = re.findall(r"\.offset: +(\d+)\s[^-]*?\.value_kind: +(\w+)", notes)
    return Kernel(
        Tracer(Listing(output_of("llvm-objdump-22", "-d", "--symbolize-operands", code))),
        largest_number(r"\.wavefront_size: +(\d+)", notes),
        [(int(offset), kind) for offset, kind in arguments],
        pointers_of(properties),
        [f"s{(resources >> 1 & 31) + axis}" for axis in range(3)],
    )


def argument_bytes(kernel: Kernel, launch: Launch) -> bytes:
    hidden = {"hidden_group_size_x": struct.pack("<3H", launch.threads, 1, 1)}
    hidden["hidden_block_count_x"] = struct.pack("<3I", *launch.groups)
    contents = bytearray(4096)
    for index, (offset, kind) in enumerate(kernel.arguments):
        value = launch.constants[index] if kind == "by_value" else hidden.get(kind, b"")
        contents[offset : offset + len(value)] = value
    return bytes(contents)


def packet_bytes(launch: Launch) -> bytes:
    """The start of HSA's dispatch packet, in which ROCm 5's kernels find the grid's size."""
    first, *others = launch.groups
    return struct.pack("<4x3H2x3I", launch.threads, 1, 1, first * launch.threads, *others)


def executed_by_group(launch: Launch, second: int) -> Counter[str]:
    """The group is at `second` along the grid's second axis, and at 0 along the others."""
    kernel = kernel_of(launch.source, launch.kernel)
    memory = {
        ARGUMENTS_ADDRESS: argument_bytes(kernel, launch),
        PACKET_ADDRESS: packet_bytes(launch),
    }
    executed: Counter[str] = Counter()
    for first_thread in range(0, launch.threads, kernel.wave_width):
        wave = Wave(kernel.wave_width, memory)
        for register, address in kernel.pointers.items():
            wave.write((f"s{register}", f"s{register + 1}"), address)
        # RDNA 4 has the group's coordinates in the last two instead.
        wave.write((*kernel.group_registers, "ttmp7", "ttmp9"), 0)
        for name in (kernel.group_registers[1], "ttmp7"):
            wave.write((name,), second)
        for lane in wave.lanes:
            wave.write(("v0",), first_thread + lane, lane)
        executed += kernel.tracer.executed_by(wave)
    return executed


def executed_by_launch(launch: Launch) -> Counter[str]:
    """One group stands for all, except that each phase of a data gradient has one of its own."""
    phases = launch.groups[1] if launch.kernel == "convolve_tile" else 1
    executed = sum((executed_by_group(launch, phase) for phase in range(phases)), Counter[str]())
    alike = math.prod(launch.groups) // phases
    return Counter({name: count * alike for name, count in executed.items()})


def other_instructions(plan: Plan) -> int:
    """Those that one run of the plan executes, beside its matrix instructions."""
    others = multiplications = 0
    for launch in plan.launches:
        for name, count in executed_by_launch(launch).items():
            if shape := re.match(rf"{MULTIPLY}.*?(\d+)x(\d+)x(\d+)", name):
                multiplications += count * math.prod(map(int, shape.groups()[-3:]))
            else:
                others += count
    # Tiles that overhang the problem multiply more than it needs.
    if not 1 <= multiplications / plan.multiplications < 2:
        raise ValueError(
            f"the waves went astray, in {multiplications} multiplications: {plan.problem}"
        )
    return others


def per_product(counts: dict[Plan, int]) -> float:
    others = sum(plan.occurrences * count for plan, count in counts.items())
    return others * PRODUCT / sum(plan.occurrences * plan.multiplications for plan in counts)
