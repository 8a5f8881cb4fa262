"""Compiles Tandem's kernels with the vendors' compilers. tools/check-kernels runs this.

The programs that the solvers choose for the workloads must build, must not spill registers, and
must hold matrix instructions wherever 16-bit data meets a GPU that has them. On AMD, the loop
around those must keep them fed: see amd_code.py. Each other kernel file that the corpus has run on
the stand-in must build with hipRTC, the compiler that no test meets.

A program takes about a second. So unless --all is given, every GPU gets all the programs of fused
inference in fp16 NHWC, and they share out the others, which mostly come from the same kernel files.
"""

import argparse
import ctypes.util
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from compilers import BuildError, Compiler, Findings, HipRtc, NvRtc, output_of

# Debian's hipRTC is ROCm 5.2's, the oldest that Tandem supports, and knows no later target.
OLD_AMD_TARGETS = {"gfx906", "gfx90a", "gfx1030"}
SHARERS = 8
# A wave that is alone on its SIMD leaves it idle at every barrier.
FEWEST_MATRIX_WAVES = 2


@dataclass(frozen=True)
class Plan:
    architecture: str
    solver: str
    problem: str
    use: str
    needs_matrix_instructions: bool
    sources: tuple[Path, ...]


def target_of(source: Path) -> str:
    return source.name.partition("-")[0]


def kernel_file_of(text: str) -> str:
    """Included files come in the middle, so the last one named is the program's own."""
    return str(re.findall(r'^#line \d+ "(.+)"', text, re.MULTILINE)[-1])


def describe(source: Path) -> str:
    return f"{kernel_file_of(source.read_text())} for {target_of(source)} ({source})"


def list_plans(build: Path, folder: Path, workloads: list[Path]) -> list[Plan]:
    lines = output_of(build / "tests/list_programs", folder, *workloads).splitlines()
    rows = (line.split("\t") for line in lines)
    return [
        Plan(architecture, solver, problem, use, need == "matrix", tuple(map(Path, sources)))
        for architecture, solver, problem, use, need, *sources in rows
    ]


def grouped(plans: list[Plan], key: Callable[[Plan], str]) -> dict[str, list[Plan]]:
    groups: dict[str, list[Plan]] = {}
    for plan in plans:
        groups.setdefault(key(plan), []).append(plan)
    return groups


def share_out(plans: list[Plan]) -> list[Plan]:
    """Of each use but the first, a GPU keeps every few plans, starting where the others do not."""
    kept = [plan for plan in plans if plan.use == "fp16 inference, channels last"]
    for start, own in enumerate(grouped(plans, lambda plan: plan.architecture).values()):
        for alike in grouped(own, lambda plan: plan.use).values():
            distinct = list({plan.sources: plan for plan in alike}.values())
            kept += distinct[start % min(SHARERS, len(distinct)) :: SHARERS]
    return list(dict.fromkeys(kept))


def sample_corpus(build: Path, folder: Path, covered: set[str]) -> set[Path]:
    """The latest program of each other kernel file, from those that the stand-in has kept."""
    kept = (build / "tests/hip_stand_in/kernels").glob("gfx90a-*.hip")
    texts = ((path, path.read_text()) for path in sorted(kept, key=os.path.getmtime))
    latest = {kernel_file_of(text): path for path, text in texts if "#line" in text}
    return {Path(shutil.copy(path, folder)) for file, path in latest.items() if file not in covered}


def assign_compilers(sources: Iterable[Path], prefix: Path) -> dict[Compiler, list[Path]]:
    installed = ctypes.util.find_library("hiprtc") or ctypes.util.find_library("amdhip64")
    recent = HipRtc("conda-forge's hipRTC", str(prefix / "lib/libhiprtc.so.6"))
    old = HipRtc("the system's hipRTC", installed) if installed else recent
    nvidia = NvRtc("NVRTC", str(prefix / "lib/libnvrtc.so.13"), str(prefix / "bin/nvdisasm"))
    work: dict[Compiler, list[Path]] = {}
    for source in sorted(sources):
        target = target_of(source)
        amd = old if target in OLD_AMD_TARGETS else recent
        work.setdefault(nvidia if target.startswith("sm_") else amd, []).append(source)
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
            faults.add(
                f"{plan.solver} has no matrix instruction on {plan.architecture}: {plan.problem}"
            )
    return faults


def with_waves(solver: str, plans: list[Plan], findings: dict[Path, Findings]) -> str:
    waves = [findings[source].resident_waves for plan in plans for source in plan.sources]
    known = [count for count in waves if count is not None]
    return f"{solver} ({min(known):g})" if known else solver


def print_summary(plans: list[Plan], findings: dict[Path, Findings]) -> None:
    print("In brackets, the fewest waves that fit on a SIMD")
    for architecture, own in grouped(plans, lambda plan: plan.architecture).items():
        sources = {source for plan in own for source in plan.sources}
        with_matrix = sum(findings[source].has_matrix_instructions for source in sources)
        by_solver = sorted(grouped(own, lambda plan: plan.solver).items())
        solvers = ", ".join(with_waves(name, alike, findings) for name, alike in by_solver)
        print(
            f"{architecture:8} {len(own)} plans, {len(sources)} programs, "
            f"{with_matrix} with matrix instructions: {solvers}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-kernels", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build tree")
    parser.add_argument("--compilers", type=Path, required=True, help="their conda environment")
    parser.add_argument("--only", default="", help="a regular expression for the architectures")
    parser.add_argument("--all", action="store_true", help="every program for every GPU")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("workloads", type=Path, nargs="+")
    options = parser.parse_args()

    folder = options.build / "tests/compile/programs"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    plans = list_plans(options.build, folder, options.workloads)
    plans = plans if options.all else share_out(plans)
    plans = [plan for plan in plans if re.search(options.only, plan.architecture)]
    if not plans:
        parser.error(f"no architecture matches {options.only}")
    sources = {source for plan in plans for source in plan.sources}
    covered = {kernel_file_of(source.read_text()) for source in sources}
    samples = set() if options.only else sample_corpus(options.build, folder, covered)

    findings = compile_all(assign_compilers(sources | samples, options.compilers), options.jobs)
    print_summary(plans, findings)
    print(f"{len(samples)} programs of the corpus's other kernel files built")
    faults = faults_of(plans, findings)
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
