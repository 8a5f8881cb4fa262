"""Compiles Tandem's kernels with the vendors' compilers. tools/check-kernels runs this.

Every program of every operator (operators.cpp) must build for each made-up OpenCL device and for
gfx950, within its local memory. On HIP, the programs that the solvers choose for the workloads must
also not spill registers, and must hold matrix instructions wherever 16-bit data meets a GPU that
has them. On AMD, the loop around those must keep them fed: see amd_code.py.

A program takes about a second. So unless --all is given, every GPU gets all the workloads' programs
of fused inference in fp16 NHWC, and they share out the others, which mostly come from the same
kernel files. Each compiler then gets one program of every other kernel file, and the plain OpenCL
GPU, whose compiler is quick, gets every solver's best guesses.

To see what a change does to the machine code, run with `--code FILE` before and after it, and diff
the two files. Each line is a plan, with the count and a digest of each program's instructions.
"""

import argparse
import ctypes.util
import functools
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from compilers import BuildError, Compiler, Findings, HipClang, HipRtc, NvRtc, output_of
from opencl_compilers import AmdClang, Ocloc, PlainClang, structs_with_trailing_padding

# Debian's hipRTC is ROCm 5.2's, the oldest that Tandem supports, and knows no later target.
OLD_AMD_TARGETS = {"gfx906", "gfx90a", "gfx1030"}
# hipRTC 6.3, the newest that is packaged, crashes on these.
NEW_AMD_TARGETS = {"gfx950"}
SHARERS = 8
# The uses of the plans that come from operators.cpp, and not from a workload.
BEST_GUESS = "best guess"
OFFERS = {BEST_GUESS, "other configuration"}
THOROUGH_DEVICE = "plain_gpu"
# A wave that is alone on its SIMD leaves it idle at every barrier.
FEWEST_MATRIX_WAVES = 2


@dataclass(frozen=True)
class Plan:
    device: str
    local_bytes: int
    solver: str
    problem: str
    use: str
    needs_matrix_instructions: bool
    sources: tuple[Path, ...]


def target_of(source: Path) -> str:
    return source.name.partition("-")[0]


@functools.cache
def kernel_file_of(source: Path) -> str:
    """Included files come in the middle, so the last one named is the program's own."""
    return str(re.findall(r'^#line \d+ "(.+)"', source.read_text(), re.MULTILINE)[-1])


def describe(source: Path) -> str:
    return f"{kernel_file_of(source)} for {target_of(source)} ({source})"


def list_plans(build: Path, folder: Path, workloads: list[Path]) -> list[Plan]:
    lines = output_of(build / "tests/list_programs", folder, *workloads).splitlines()
    rows = (line.split("\t") for line in lines)
    return [
        Plan(device, int(local), solver, problem, use, need == "matrix", tuple(map(Path, sources)))
        for device, local, solver, problem, use, need, *sources in rows
    ]


def sources_of(plans: list[Plan]) -> set[Path]:
    return {source for plan in plans for source in plan.sources}


def grouped(plans: list[Plan], key: Callable[[Plan], str]) -> dict[str, list[Plan]]:
    groups: dict[str, list[Plan]] = {}
    for plan in plans:
        groups.setdefault(key(plan), []).append(plan)
    return groups


def share_out(plans: list[Plan]) -> list[Plan]:
    """Of each use but the first, a GPU keeps every few plans, starting where the others do not."""
    kept = [plan for plan in plans if plan.use == "fp16 inference, channels last"]
    for start, own in enumerate(grouped(plans, lambda plan: plan.device).values()):
        for alike in grouped(own, lambda plan: plan.use).values():
            distinct = list({plan.sources: plan for plan in alike}.values())
            kept += distinct[start % min(SHARERS, len(distinct)) :: SHARERS]
    return list(dict.fromkeys(kept))


def is_checked_in_whole(device: str) -> bool:
    """The other HIP GPUs share these programs' source, and have the workloads' programs besides."""
    return device in NEW_AMD_TARGETS or not device.startswith(("gfx", "sm_"))


def sample(offers: list[Plan], built: set[Path], prefix: Path) -> list[Plan]:
    """The best guesses that bring a compiler a new kernel file. Its devices take turns at them."""

    def files_of(sources: Iterable[Path]) -> set[tuple[Compiler, str]]:
        return {(compiler_for(target_of(path), prefix), kernel_file_of(path)) for path in sources}

    guesses = [plan for plan in offers if plan.use == BEST_GUESS]
    kept = [plan for plan in guesses if plan.device == THOROUGH_DEVICE]
    covered = files_of(built)
    for plan in sorted(
        guesses, key=lambda plan: zlib.crc32(f"{plan.device}{plan.problem}".encode())
    ):
        if new := files_of(plan.sources) - covered:
            covered |= new
            kept.append(plan)
    return kept


@functools.cache
def compiler_for(target: str, prefix: Path) -> Compiler:
    device_libraries = str(prefix / "device-libs/lib/amdgcn/bitcode")
    if target.startswith("plain_"):
        return PlainClang("Clang, as plain OpenCL C")
    if target.startswith("amd_"):
        return AmdClang("Clang, as AMD's OpenCL compiler", device_libraries)
    if target.startswith("intel_"):
        return Ocloc("Intel's ocloc", prefix / "intel")
    if target.startswith("sm_"):
        return NvRtc("NVRTC", str(prefix / "lib/libnvrtc.so.13"), str(prefix / "bin/nvdisasm"))
    if target in NEW_AMD_TARGETS:
        builtins = str(prefix / "lib/libhiprtc-builtins.so.6")
        return HipClang("Clang, as hipRTC", builtins, device_libraries)
    installed = ctypes.util.find_library("hiprtc") or ctypes.util.find_library("amdhip64")
    if target in OLD_AMD_TARGETS and installed:
        return HipRtc("the system's hipRTC", installed)
    return HipRtc("conda-forge's hipRTC", str(prefix / "lib/libhiprtc.so.6"))


def assign_compilers(sources: Iterable[Path], prefix: Path) -> dict[Compiler, list[Path]]:
    work: dict[Compiler, list[Path]] = {}
    for source in sorted(sources):
        work.setdefault(compiler_for(target_of(source), prefix), []).append(source)
    return work


def compile_all(work: dict[Compiler, list[Path]], jobs: int) -> dict[Path, Findings]:
    findings = {}
    for compiler, sources in work.items():
        print(f"Compiling {len(sources)} programs with {compiler.name}", flush=True)
        with ProcessPoolExecutor(jobs) as pool:
            runs = {path: pool.submit(compiler.examine, path, target_of(path)) for path in sources}
            for source, run in runs.items():
                try:
                    findings[source] = run.result()
                except BuildError as error:
                    pool.shutdown(cancel_futures=True)
                    sys.exit(f"{describe(source)} does not build:\n{error}")
                except BrokenProcessPool:
                    sys.exit(f"{compiler.name} crashed on {describe(source)} or just after it")
    return findings


def faults_of_program(found: Findings) -> list[str]:
    faults = list(found.faults_of_multiply)
    if found.spilled_bytes:
        faults.append(f"spills {found.spilled_bytes} bytes")
    waves = found.resident_waves
    if found.has_matrix_instructions and waves is not None and waves < FEWEST_MATRIX_WAVES:
        faults.append(f"leaves room for only {waves:g} waves on a SIMD")
    return faults


def faults_of(plans: list[Plan], findings: dict[Path, Findings]) -> set[str]:
    faults = set()
    for plan in plans:
        for source in plan.sources:
            for fault in faults_of_program(findings[source]):
                faults.add(f"{describe(source)} {fault}")
        multiplies = any(findings[source].has_matrix_instructions for source in plan.sources)
        if plan.needs_matrix_instructions and not multiplies:
            faults.add(f"{plan.solver} has no matrix instruction on {plan.device}: {plan.problem}")
    return faults


def excesses_of(plans: list[Plan], findings: dict[Path, Findings]) -> set[str]:
    return {
        f"{describe(source)} has {used} bytes of local memory, of {plan.local_bytes}"
        for plan in plans
        for source in plan.sources
        if (used := findings[source].local_bytes) > plan.local_bytes
    }


def with_waves(solver: str, plans: list[Plan], findings: dict[Path, Findings]) -> str:
    waves = [findings[source].resident_waves for plan in plans for source in plan.sources]
    known = [count for count in waves if count is not None]
    return f"{solver} ({min(known):g})" if known else solver


def print_summary(plans: list[Plan], findings: dict[Path, Findings]) -> None:
    print("In brackets, the fewest waves that fit on a SIMD")
    for device, own in grouped(plans, lambda plan: plan.device).items():
        sources = sources_of(own)
        with_matrix = sum(findings[source].has_matrix_instructions for source in sources)
        by_solver = sorted(grouped(own, lambda plan: plan.solver).items())
        solvers = ", ".join(with_waves(name, alike, findings) for name, alike in by_solver)
        print(
            f"{device:8} {len(own)} plans, {len(sources)} programs, "
            f"{with_matrix} with matrix instructions: {solvers}"
        )


def write_code(path: Path, plans: list[Plan], findings: dict[Path, Findings]) -> None:
    lines = (
        f"{plan.device} {plan.solver} {plan.problem}: "
        + ", ".join(sorted(findings[source].code for source in plan.sources))
        for plan in plans
    )
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-kernels", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build tree")
    parser.add_argument("--compilers", type=Path, required=True, help="their conda environment")
    parser.add_argument("--only", default="", help="a regular expression for the devices")
    parser.add_argument("--all", action="store_true", help="every program for every GPU")
    parser.add_argument("--code", type=Path, help="a file for a summary of the machine code")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("workloads", type=Path, nargs="+")
    options = parser.parse_args()

    folder = options.build / "tests/compile/programs"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    listed = list_plans(options.build, folder, options.workloads)
    offers = [plan for plan in listed if plan.use in OFFERS]
    choices = [plan for plan in listed if plan.use not in OFFERS]
    choices = choices if options.all else share_out(choices)
    choices, offers = (
        [plan for plan in plans if re.search(options.only, plan.device)]
        for plans in (choices, offers)
    )
    if not offers:
        parser.error(f"no device matches {options.only}")
    whole = [plan for plan in offers if options.all and is_checked_in_whole(plan.device)]
    offers = whole + sample(offers, sources_of(choices + whole), options.compilers)

    work = assign_compilers(sources_of(choices + offers), options.compilers)
    findings = compile_all(work, options.jobs)
    print_summary(choices, findings)
    if options.code:
        write_code(options.code, choices + offers, findings)
    faults = faults_of(choices, findings) | excesses_of(choices + offers, findings)
    root = Path(__file__).resolve().parents[2]
    faults |= {
        f"the struct at {place} ends in padding" for place in structs_with_trailing_padding(root)
    }
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
