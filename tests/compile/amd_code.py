"""What an AMD code object says of its kernels' speed, where there is no card to time them on."""

import re
from dataclasses import dataclass

SIMDS_PER_UNIT = 4

MULTIPLY = r"v_(mfma|wmma)_"
# Before gfx940, buffer loads of one word serve scratch memory. No tensor is read that way.
LOAD = r"global_load_|buffer_load_(?!dword )"
SCRATCH_ACCESS = r"\b(scratch|flat)_(load|store)|\bbuffer_store"
MOVE_OF_SUMS = r"v_accvgpr_"
WAIT_FOR_LOADS = r"s_waitcnt .*vmcnt|s_wait_loadcnt"


@dataclass(frozen=True)
class Unit:
    """What the resident waves share. On RDNA, a unit is a pair of compute units."""

    registers: int  # For each lane of a SIMD.
    register_granule: int
    most_waves: int
    local_bytes: int


UNITS = {
    "gfx906": Unit(256, 4, 10, 64 << 10),
    "gfx90a": Unit(512, 8, 8, 64 << 10),
    "gfx942": Unit(512, 8, 8, 64 << 10),
    "gfx950": Unit(512, 8, 8, 160 << 10),
    "gfx1030": Unit(1024, 16, 16, 128 << 10),
    "gfx1100": Unit(1536, 24, 16, 128 << 10),
    "gfx1201": Unit(1536, 24, 16, 128 << 10),
}


def divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


def resident_waves(notes: str, target: str) -> float:
    """The waves that fit on a SIMD at once, for the kernel that has the fewest."""
    unit = UNITS[target]
    fields = ("vgpr_count", "group_segment_fixed_size", "max_flat_workgroup_size", "wavefront_size")
    columns = (map(int, re.findall(rf"\.{field}: +(\d+)", notes)) for field in fields)
    counts = []
    for registers, local_bytes, threads, wave_width in zip(*columns, strict=True):
        granules = divide_up(max(registers, 1), unit.register_granule)
        slots = min(unit.registers // unit.register_granule // granules, unit.most_waves)
        waves = divide_up(threads, wave_width)
        groups = min(slots * SIMDS_PER_UNIT // waves, unit.local_bytes // max(local_bytes, 1))
        counts.append(groups * waves / SIMDS_PER_UNIT)
    return min(counts)


class Listing:
    """The instructions of `llvm-objdump --symbolize-operands`, and the ways between them."""

    def __init__(self, text: str) -> None:
        self.lines: list[str] = []
        self._labels: dict[str, int] = {}
        for line in text.splitlines():
            if label := re.search(r"<(\w+)>:$", line):
                self._labels[label[1]] = len(self.lines)
            elif line.startswith("\t"):
                self.lines.append(line.partition("//")[0].strip())

    def successors(self, index: int) -> list[int]:
        name, _, operand = self.lines[index].partition(" ")
        ends = name in ("s_branch", "s_endpgm", "s_setpc_b64") or index + 1 == len(self.lines)
        jumps = name.startswith(("s_branch", "s_cbranch"))
        return [index + 1] * (not ends) + ([self._labels[operand]] if jumps else [])

    def reached_from(self, start: int, stop: str = "$^") -> set[int]:
        """The instructions that may follow `start` before one that matches `stop`."""
        reached: set[int] = set()
        pending = self.successors(start)
        while pending:
            index = pending.pop()
            if index not in reached and not re.match(stop, self.lines[index]):
                reached.add(index)
                pending += self.successors(index)
        return reached

    def loop_around(self, start: int) -> set[int]:
        """The instructions on any way from `start` back to it."""
        sources: dict[int, list[int]] = {}
        for index in self.reached_from(start):
            for successor in self.successors(index):
                sources.setdefault(successor, []).append(index)
        loop: set[int] = set()
        pending = [start]
        while pending:
            found = set(sources.get(pending.pop(), [])) - loop
            loop |= found
            pending += found
        return loop

    def matching(self, pattern: str, among: set[int]) -> list[int]:
        return [index for index in sorted(among) if re.match(pattern, self.lines[index])]


def faults_of_multiply(listing: Listing) -> list[str]:
    """What would keep the matrix unit waiting, in the loop that holds its first instruction."""
    multiplies = listing.matching(MULTIPLY, set(range(len(listing.lines))))
    if not multiplies:
        return []
    loop = listing.loop_around(multiplies[0])
    loads = listing.matching(LOAD, loop)
    if not loads:
        return ["loads nothing in the loop that multiplies"]
    faults = []
    if moves := listing.matching(MOVE_OF_SUMS, loop):
        faults.append(f"moves sums between registers {len(moves)} times a step")
    awaited = [
        load for load in loads if listing.reached_from(load, WAIT_FOR_LOADS).isdisjoint(multiplies)
    ]
    if awaited:
        faults.append(f"waits for {len(awaited)} of its {len(loads)} loads before it multiplies")
    return faults
