"""hipRTC and NVRTC, called as the HIP backend calls them, and what their code objects hold.

Neither needs a GPU. Two releases of hipRTC cannot share a process, and one that is given an
instruction it lacks kills the process, so call these from workers that each keep to one compiler.
"""

import ctypes
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from amd_code import MULTIPLY, Listing, faults_of_multiply, resident_waves


class BuildError(Exception):
    """Holds the compiler's log."""


@dataclass(frozen=True)
class Findings:
    has_matrix_instructions: bool
    spilled_bytes: int
    # These are found only for AMD's GPUs, on which nothing can be timed.
    resident_waves: float | None = None
    faults_of_multiply: tuple[str, ...] = ()


class Compilation:
    """One run of either compiler, whose calls differ only in their prefix."""

    def __init__(self, library: str, prefix: str, source: Path, options: list[str]) -> None:
        self._library = ctypes.CDLL(library)
        self._prefix = prefix
        self._program = ctypes.c_void_p()
        text = source.read_bytes()
        self._call("CreateProgram", ctypes.byref(self._program), text, b"tandem.hip", 0, None, None)
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        if self._call("CompileProgram", self._program, len(options), words) != 0:
            raise BuildError(self.log())

    def fetch(self, product: str) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"Get{product}Size", self._program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        self._call(f"Get{product}", self._program, buffer)
        return buffer.raw[: size.value]

    def log(self) -> str:
        return self.fetch("ProgramLog").decode(errors="replace").rstrip("\0")

    def _call(self, name: str, *arguments: object) -> int:
        return int(getattr(self._library, self._prefix + name)(*arguments))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def largest_number(pattern: str, text: str) -> int:
    """Fails if there is none, so that a change of format cannot pass for a zero."""
    return max(int(number) for number in re.findall(pattern, text))


def scratch_bytes(source: str, notes: str, instructions: str) -> int:
    """Scratch memory holds spills, and arrays that could not be kept in registers.

    The compiler sometimes reserves a few bytes of it that no instruction touches. A program that
    promotes its accumulators keeps their totals there on purpose, so only its spills count.
    """
    if "#define PROMOTES 1" in source:
        return 4 * largest_number(r"\.vgpr_spill_count: +(\d+)", notes)
    reserved = largest_number(r"\.private_segment_fixed_size: +(\d+)", notes)
    return reserved if re.search(r"\b(scratch|buffer|flat)_(load|store)", instructions) else 0


@dataclass(frozen=True)
class HipRtc:
    name: str
    library: str

    def examine(self, source: Path, target: str) -> Findings:
        options = [f"--offload-arch={target}", "-O3", "-std=c++17"]
        code = source.with_suffix(".co")
        code.write_bytes(Compilation(self.library, "hiprtc", source, options).fetch("Code"))
        instructions = output_of("llvm-objdump-19", "--disassemble", "--symbolize-operands", code)
        notes = output_of("llvm-readelf-19", "--notes", code)
        return Findings(
            has_matrix_instructions=re.search(MULTIPLY, instructions) is not None,
            spilled_bytes=scratch_bytes(source.read_text(), notes, instructions),
            resident_waves=resident_waves(notes, target),
            faults_of_multiply=tuple(faults_of_multiply(Listing(instructions))),
        )


@dataclass(frozen=True)
class NvRtc:
    name: str
    library: str
    disassembler: str

    def examine(self, source: Path, target: str) -> Findings:
        options = [f"--gpu-architecture={target}", "-std=c++17", "--ptxas-options=--verbose"]
        compilation = Compilation(self.library, "nvrtc", source, options)
        code = source.with_suffix(".cubin")
        code.write_bytes(compilation.fetch("CUBIN"))
        # Disassembling is slow, and finds nothing that the source does not name.
        names_them = re.search(r"mma(_async)?\.sync", source.read_text()) is not None
        instructions = output_of(self.disassembler, "--print-code", code) if names_them else ""
        wanted = "HGMMA" if target == "sm_90a" else "HMMA"
        return Findings(
            has_matrix_instructions=f" {wanted}." in instructions,
            spilled_bytes=largest_number(r"(\d+) bytes spill stores", compilation.log()),
        )


Compiler = HipRtc | NvRtc
