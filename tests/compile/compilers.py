"""hipRTC and NVRTC, called as the HIP backend calls them, and what their code objects hold.

Neither needs a GPU. Two releases of hipRTC cannot share a process, and one that is given an
instruction it lacks kills the process, so call these from workers that each keep to one compiler.
"""

import ctypes
import hashlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from amd_code import MULTIPLY, SCRATCH_ACCESS, Listing, faults_of_multiply, resident_waves

CLANG = "clang-22"
AMD_LOCAL_BYTES = r"\.group_segment_fixed_size: +(\d+)"


class BuildError(Exception):
    """Holds the compiler's log."""


@dataclass(frozen=True)
class Findings:
    local_bytes: int  # The most that one of the program's kernels declares.
    has_matrix_instructions: bool = False
    spilled_bytes: int = 0
    code: str = ""  # The count and a digest of its instructions, where they can be read.
    # These are found only for AMD's GPUs, on which nothing can be timed.
    resident_waves: float | None = None
    faults_of_multiply: tuple[str, ...] = ()


class Compiler(Protocol):
    @property
    def name(self) -> str: ...

    def examine(self, source: Path, target: str) -> Findings: ...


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


def build(*command: str | Path) -> str:
    """Runs a compiler that is a program, and returns what it wrote."""
    run = subprocess.run(command, check=False, capture_output=True, text=True, errors="replace")
    if run.returncode != 0:
        raise BuildError(run.stdout + run.stderr)
    return run.stdout + run.stderr


def largest_number(pattern: str, text: str) -> int:
    """Fails if there is none, so that a change of format cannot pass for a zero."""
    return max(int(number) for number in re.findall(pattern, text))


def summary_of(instructions: list[str]) -> str:
    digest = hashlib.sha256("\n".join(instructions).encode()).hexdigest()
    return f"{len(instructions)} instructions ({digest[:8]})"


def scratch_bytes(source: str, notes: str, instructions: str) -> int:
    """Scratch memory holds spills, and arrays that could not be kept in registers.

    The compiler sometimes reserves a few bytes of it that no instruction touches. A program that
    promotes its accumulators keeps their totals there on purpose, so only its spills count.
    """
    if "#define PROMOTES 1" in source:
        return 4 * largest_number(r"\.vgpr_spill_count: +(\d+)", notes)
    reserved = largest_number(r"\.private_segment_fixed_size: +(\d+)", notes)
    return reserved if re.search(SCRATCH_ACCESS, instructions) else 0


def examine_amd_code(code: Path, source: Path, target: str) -> Findings:
    instructions = output_of("llvm-objdump-22", "--disassemble", "--symbolize-operands", code)
    notes = output_of("llvm-readelf-22", "--notes", code)
    return Findings(
        has_matrix_instructions=re.search(MULTIPLY, instructions) is not None,
        spilled_bytes=scratch_bytes(source.read_text(), notes, instructions),
        code=summary_of(re.findall(r"^\t(.+?) *//", instructions, re.MULTILINE)),
        resident_waves=resident_waves(notes, target),
        faults_of_multiply=tuple(faults_of_multiply(Listing(instructions))),
        local_bytes=largest_number(AMD_LOCAL_BYTES, notes),
    )


@dataclass(frozen=True)
class HipRtc:
    name: str
    library: str

    def examine(self, source: Path, target: str) -> Findings:
        options = [f"--offload-arch={target}", "-O3", "-std=c++17"]
        code = source.with_suffix(".co")
        code.write_bytes(Compilation(self.library, "hiprtc", source, options).fetch("Code"))
        return examine_amd_code(code, source, target)


@dataclass(frozen=True)
class HipClang:
    """Does what hipRTC does, for a target that is newer than any packaged hipRTC."""

    name: str
    builtins_library: str
    device_libraries: str

    def examine(self, source: Path, target: str) -> Findings:
        builtins = ctypes.CDLL(self.builtins_library)
        text = ctypes.c_char.in_dll(builtins, "__hipRTC_header")
        size = ctypes.c_uint.in_dll(builtins, "__hipRTC_header_size").value
        header = source.with_suffix(".h")
        header.write_bytes(ctypes.string_at(ctypes.addressof(text), size).rstrip(b"\0"))
        code = source.with_suffix(".co")
        options = (
            f"-x hip --offload-arch={target} -O3 -std=c++17 -w --offload-device-only -nogpuinc "
            "--no-gpu-bundle-output -D__HIPCC_RTC__ -D__AMDGCN_WAVEFRONT_SIZE=64"
        )
        libraries = f"--rocm-device-lib-path={self.device_libraries}"
        build(CLANG, *options.split(), libraries, "-include", header, source, "-o", code)
        header.unlink()
        return examine_amd_code(code, source, target)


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
        instructions = output_of(self.disassembler, "--print-code", code)
        wanted = "HGMMA" if target == "sm_90a" else "HMMA"
        return Findings(
            has_matrix_instructions=f" {wanted}." in instructions,
            code=summary_of(re.findall(r"/\*[0-9a-f]{4,}\*/ +(.+);", instructions)),
            spilled_bytes=largest_number(r"(\d+) bytes spill stores", compilation.log()),
            local_bytes=max(
                map(int, re.findall(r"(\d+) bytes smem", compilation.log())), default=0
            ),
        )
