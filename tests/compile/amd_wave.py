"""Follows one wave through an AMD kernel's machine code, to count the instructions it executes.

Only what decides the branches is computed: integers, in the scalar registers and in the wave's
first and last lanes. Tensors and local memory read as zeros. Any other instruction's result is
unknown, and a branch on an unknown value is an error, so a count is never a guess.
"""

import ctypes
import operator
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from amd_code import Listing

WORD = 0xFFFF_FFFF
MOST_INSTRUCTIONS = 2_000_000

# The 32-bit registers of an operand, lowest first; a literal; or None if it is neither.
Operand = tuple[str, ...] | int | None
Formula = Callable[..., int]


def signed(word: int) -> int:
    return (word & WORD ^ 1 << 31) - (1 << 31)


def bit_field(word: int, start: int, width: int) -> int:
    return word >> (start & 31) & (1 << (width & 63)) - 1


def float_of(word: int) -> float:
    return ctypes.c_float.from_buffer_copy(word.to_bytes(4, "little")).value


def word_of(value: float) -> int:
    return int.from_bytes(bytes(ctypes.c_float(value)), "little")


# By an instruction's name without its prefix. Results are cut to the destination's width.
FORMULAS: list[tuple[str, Formula]] = [
    (r"mov_b(32|64)|movk_i32|readfirstlane_b32", lambda a: a),
    (r"add(_nc|_co)?_[iu](32|64)|addk(_co)?_i32", operator.add),
    (r"sub(_nc|_co)?_[iu](32|64)", operator.sub),
    (r"subrev(_nc|_co)?_u32", lambda a, b: b - a),
    (r"add3_u32", lambda a, b, c: a + b + c),
    (r"mul(_lo|k)?_[iu]32|mul_u32_u24|mul_u64", operator.mul),
    (r"mul_hi_u32", lambda a, b: a * b >> 32),
    (r"mul_hi_i32", lambda a, b: signed(a) * signed(b) >> 32),
    (r"mad_u32_u24|mad(_co)?_u64_u32", lambda a, b, c: a * b + c),
    (r"and_b(32|64)", operator.and_),
    (r"or_b(32|64)", operator.or_),
    (r"xor_b(32|64)", operator.xor),
    (r"not_b(32|64)", operator.invert),
    (r"bf?rev_b32", lambda a: int(f"{a:032b}"[::-1], 2)),
    (r"(andn2|and_not1)_b(32|64)", lambda a, b: a & ~b),
    (r"(orn2|or_not1)_b(32|64)", lambda a, b: a | ~b),
    (r"or3_b32", lambda a, b, c: a | b | c),
    (r"and_or_b32", lambda a, b, c: a & b | c),
    (r"xad_u32", lambda a, b, c: (a ^ b) + c),
    (r"lshl_b(32|64)", lambda a, b: a << (b & 63)),
    (r"lshr_b(32|64)", lambda a, b: a >> (b & 63)),
    (r"ashr_i32", lambda a, b: signed(a) >> (b & 31)),
    (r"lshlrev_b32", lambda a, b: b << (a & 31)),
    (r"lshrrev_b32", lambda a, b: b >> (a & 31)),
    (r"ashrrev_i32", lambda a, b: signed(b) >> (a & 31)),
    (r"lshl_add_u32", lambda a, b, c: (a << (b & 31)) + c),
    (r"add_lshl_u32", lambda a, b, c: a + b << (c & 31)),
    (r"lshl_or_b32", lambda a, b, c: a << (b & 31) | c),
    (r"bfe_u32", lambda a, b, c=None: bit_field(a, b, b >> 16 if c is None else c)),
    (r"min_u32", min),
    (r"max_u32", max),
    (r"min_i32", lambda a, b: min(signed(a), signed(b))),
    (r"max_i32", lambda a, b: max(signed(a), signed(b))),
    # These four make the reciprocal by which integers are divided.
    (r"cvt_f32_u32", word_of),
    (r"rcp_iflag_f32", lambda a: word_of(1 / (float_of(a) or 1))),
    (r"mul_f32", lambda a, b: word_of(float_of(a) * float_of(b))),
    (r"cvt_u32_f32", lambda a: int(min(WORD, max(0, float_of(a))))),
    (r"pk_(mul|fma)_f16", lambda *words: 0),  # Of tensors' zeros, in gfx90a's scaling.
    (r"bitcmp1_b32", lambda a, b: a >> (b & 31) & 1),
    (r"bitcmp0_b32", lambda a, b: ~a >> (b & 31) & 1),
]

LEAVES_REGISTERS = r"s_(wait|nop|barrier|delay|clause|sendmsg|set_?prio|set_inst|inst_prefetch)"
LEAVES_REGISTERS += r"|\w+_(store|write|inv|gl[01]_inv|wb)"
LEAVES_SCC = r"s_(mov|mul|brev)"


def formula_of(name: str) -> Formula | None:
    if comparison := re.fullmatch(r"cmp[kx]?_(eq|lg|ne|lt|le|gt|ge)_([iu])(32|64)", name):
        relation = getattr(operator, comparison[1].replace("lg", "ne"))
        if comparison[2] == "u":
            return lambda a, b: int(relation(a, b))
        return lambda a, b: int(relation(signed(a), signed(b)))
    return next((formula for pattern, formula in FORMULAS if re.fullmatch(pattern, name)), None)


def on_parts_of_words(formula: Formula, modifiers: str) -> Formula | None:
    """An SDWA instruction takes a byte or a half of each source."""
    if re.search(r"dst_sel:(BYTE|WORD)|sext", modifiers):
        return None
    sizes = {"BYTE": 8, "WORD": 16, "DWORD": 32}
    parts = [
        (sizes[kind] * int(place or 0), sizes[kind])
        for kind, place in re.findall(r"src\d_sel:([A-Z]+)_?(\d)?", modifiers)
    ]
    return lambda *words: formula(
        *(bit_field(word, *part) for word, part in zip(words, parts, strict=True))
    )


def by_truth_table(table: int) -> Formula:
    """Three sources' bits, the first highest, number the table's bit that is the result."""
    return lambda a, b, c: sum(
        (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) & WORD
        for row in range(8)
        if table >> row & 1
    )


def operand_of(text: str) -> Operand:
    if span := re.fullmatch(r"([sv]|ttmp)\[(\d+):(\d+)\]", text):
        return tuple(f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1))
    if text in ("vcc", "exec"):
        return (f"{text}_lo", f"{text}_hi")
    if re.fullmatch(r"([sv]|ttmp)\d+|(vcc|exec)_(lo|hi)", text):
        return (text,)
    if text == "null":
        return 0
    return int(text, 0) if re.fullmatch(r"-?(\d+|0x[\da-f]+)", text) else None


@dataclass(frozen=True)
class Operation:
    name: str
    operands: tuple[Operand, ...]
    formula: Formula | None
    run: Callable[["Wave", "Operation"], None]


class Wave:
    def __init__(self, width: int, memory: dict[int, bytes]) -> None:
        """`memory` has what scalar loads can read, by its address."""
        self.lanes = (0, width - 1)
        self.exec = ("exec_lo", "exec_hi")[: width // 32]
        self.vcc = ("vcc_lo", "vcc_hi")[: width // 32]
        self._memory = memory
        # A vector register has an entry for each lane, and any other for lane 0 alone.
        self._registers: dict[tuple[str, int], int | None] = {}
        self.write(self.exec, sum(1 << lane for lane in self.lanes))

    def read(self, operand: Operand, lane: int = 0, bits: int = 32) -> int | None:
        if not isinstance(operand, tuple):
            return operand if operand is None else operand & (1 << bits) - 1
        value = 0
        for name in reversed(operand):
            word = self._registers.get((name, lane if name[1].isdigit() and name[0] == "v" else 0))
            if word is None:
                return None
            value = value << 32 | word
        return value

    def write(self, operand: Operand, value: int | None, lane: int = 0) -> None:
        for index, name in enumerate(operand if isinstance(operand, tuple) else ()):
            self._registers[name, lane] = None if value is None else value >> 32 * index & WORD

    def known(self, operand: Operand) -> int:
        value = self.read(operand)
        if value is None:
            raise ValueError(f"the wave's way depends on {operand}, which is unknown")
        return value

    def active_lanes(self) -> list[int]:
        mask = self.known(self.exec)
        return [lane for lane in self.lanes if mask >> lane & 1]

    def compute(self, step: Operation, sources: tuple[Operand, ...], lane: int = 0) -> int | None:
        if step.formula is None:
            return None
        bits = 64 if step.name.endswith("64") else 32
        values = [self.read(source, lane, bits) for source in sources]
        return None if None in values else step.formula(*values)

    def scalar(self, step: Operation) -> None:
        result, *sources = step.operands
        if re.match(r"s_(addk|mulk)", step.name):
            sources.insert(0, result)
        value = self.compute(step, tuple(sources))
        self.write(result, value)
        if re.match(r"s_(add|sub)\w*_u32", step.name):
            self.write(("scc",), None if value is None else int(value >> 32 != 0))
        elif not re.match(LEAVES_SCC, step.name):
            stored = self.read(result) if re.search(r"_b\d\d|bfe|ashr", step.name) else None
            self.write(("scc",), None if stored is None else int(stored != 0))

    def scalar_carry(self, step: Operation) -> None:
        result, first, second = step.operands
        terms = [self.read(operand) for operand in (first, second, ("scc",))]
        kept, *added = (term or 0 for term in terms)
        value = kept - sum(added) if "sub" in step.name else kept + sum(added)
        self.write(result, None if None in terms else value)
        self.write(("scc",), None)

    def scalar_compare(self, step: Operation) -> None:
        self.write(("scc",), self.compute(step, step.operands))

    def scalar_select(self, step: Operation) -> None:
        condition = self.read(("scc",))
        chosen = None if condition is None else step.operands[2 - condition]
        self.write(step.operands[0], self.read(chosen, bits=64))

    def scalar_load(self, step: Operation) -> None:
        result, *parts = step.operands
        terms = [self.read(part) for part in parts]
        address = -1 if None in terms else sum(term or 0 for term in terms)
        value = None
        for start, contents in self._memory.items():
            if start <= address < start + len(contents):
                value = int.from_bytes(contents[address - start :][:64], "little")
        self.write(result, value)

    def save_exec(self, step: Operation) -> None:
        mask = self.compute(step, (step.operands[1], self.exec))
        self.write(step.operands[0], self.read(self.exec))
        self.write(self.exec, mask)

    def vector(self, step: Operation) -> None:
        result, *sources = step.operands
        has_carry = re.search(r"_co_|mad_[iu]64|div_scale", step.name)
        carry = sources.pop(0) if has_carry else None
        values = {lane: self.compute(step, tuple(sources), lane) for lane in self.active_lanes()}
        for lane, value in values.items():
            self.write(result, value, lane)
        if has_carry:
            carries = sum(((value or 0) >> 32 != 0) << lane for lane, value in values.items())
            self.write(carry, None if None in values.values() or "64" in step.name else carries)

    def vector_compare(self, step: Operation) -> None:
        outcomes = {
            lane: self.compute(step, step.operands[-2:], lane) for lane in self.active_lanes()
        }
        mask = sum((outcome or 0) << lane for lane, outcome in outcomes.items())
        result = self.exec if "cmpx" in step.name else step.operands[0]
        self.write(result, None if None in outcomes.values() else mask)

    def vector_select(self, step: Operation) -> None:
        mask = self.read(step.operands[3] if len(step.operands) > 3 else self.vcc)
        for lane in self.active_lanes():
            chosen = None if mask is None else step.operands[1 + (mask >> lane & 1)]
            self.write(step.operands[0], self.read(chosen, lane), lane)

    def vector_load(self, step: Operation) -> None:
        for lane in self.lanes:
            self.write(step.operands[0], None if "scratch" in step.name else 0, lane)

    def move_lane(self, step: Operation) -> None:
        result, source, *chosen = step.operands
        lane = self.known(chosen[0]) if chosen else (self.active_lanes() or [0])[0]
        self.write(result, self.read(source, lane), lane if "write" in step.name else 0)

    def jumps(self, name: str) -> bool:
        condition = name.removeprefix("s_cbranch_")
        register = {"scc": ("scc",), "vcc": self.vcc, "exe": self.exec}[condition[:3]]
        return (self.known(register) != 0) == condition.endswith(("1", "nz"))


KINDS = [
    (r"v_(read|write)(first)?lane", Wave.move_lane),
    (LEAVES_REGISTERS + r"|s_(c?branch|endpgm)", None),
    (r"s_load", Wave.scalar_load),
    (r"s_(bit)?cmp", Wave.scalar_compare),
    (r"s_cselect", Wave.scalar_select),
    (r"s_(addc|subb|(add|sub)_co_ci)_u32", Wave.scalar_carry),
    (r"s_\w+_saveexec", Wave.save_exec),
    (r"s_", Wave.scalar),
    (r"v_cmp", Wave.vector_compare),
    (r"v_cndmask_b32$", Wave.vector_select),
    (r"v_", Wave.vector),
    (r"\w+_(load|read)", Wave.vector_load),
]


def operations_of(line: str) -> list[Operation]:
    """RDNA may issue two independent operations as one instruction."""
    operations = []
    for text in line.replace("v_dual_", "v_").split(" :: "):
        name, _, rest = text.partition(" ")
        name = re.sub(r"_e(32|64)$", "", name)
        run = next(run for pattern, run in KINDS if re.match(pattern, name))
        if run is not None:
            operands = tuple(operand_of(each.split()[0]) for each in rest.split(", "))
            if re.fullmatch(r"s_[a-z]+k_\w*i32", name) and isinstance(short := operands[1], int):
                operands = (operands[0], (short & 0xFFFF ^ 0x8000) - 0x8000)
            formula = formula_of(re.sub(r"_saveexec|_sdwa", "", name[2:]))
            if formula and name.endswith("_sdwa"):
                formula = on_parts_of_words(formula, rest)
            if name == "v_bitop3_b32":
                formula = by_truth_table(int(rest.partition("bitop3:")[2] or "0", 0))
            operations.append(Operation(name, operands, formula, run))
    return operations


class Tracer:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._names = [line.partition(" ")[0] for line in listing.lines]
        self._operations: dict[int, list[Operation]] = {}

    def executed_by(self, wave: Wave) -> Counter[str]:
        """How often the wave executes an instruction of each name."""
        executed: Counter[str] = Counter()
        index = 0
        for _ in range(MOST_INSTRUCTIONS):
            name = self._names[index]
            executed[name] += 1
            if name == "s_endpgm":
                return executed
            if name == "s_branch" or (name.startswith("s_cbranch") and wave.jumps(name)):
                index = self._listing.successors(index)[-1]
                continue
            if index not in self._operations:
                self._operations[index] = operations_of(self._listing.lines[index])
            for operation in self._operations[index]:
                operation.run(wave, operation)
            index += 1
        raise ValueError("the wave does not end")
