#!/usr/bin/env python3
"""Runs the commands of the README and the manual in their order, in a copy of the checkout.

A command is a line of a `sh` block, or a code span that starts with one of the project's programs.
A block that starts with a path in a comment is written there, and a `diff` block is applied. If the
build tree was made through ccache, as .ci/run makes it, almost nothing is compiled again.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from props import write_photo, write_weights

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = re.compile(r"(tandem|cmake|cpack|apt|pkg-config) |(tools|tests|build/tests)/")

# samples_test.cpp runs the C and C++ samples, and tests/python/test_manual.py those in Python. The
# rest are pictures and data.
CHECKED_ELSEWHERE = {"c", "cpp", "python", "", "text", "json"}
NEEDS_A_GPU = re.compile(r"gpu-check|compute-sanitizer|--device hip:0|--peer (cudnn|cublas|copy)")
# These install a peer or another compiler, or take minutes.
SLOW = re.compile(
    r"--peer onednn|check-references|pytorch|bench-start-up|fuzz/run|check-drivers|kernels --all"
    r"|^pip |check-python|bench --model|tools/corpus"
)

# What a reader would put in the place of a synopsis's words.
SMALL_CONVOLUTION = "conv -n 1 -c 8 -H 8 -W 8 -k 8 -F 1"
FILLERS = {
    r" \[[^]]*\]": "",
    r"^tandem (run|tune)( --again)?$": r"\g<0> FILE",
    r"COMMAND --help": "pool --help",
    r"COMMAND|conv \.\.\.": SMALL_CONVOLUTION,
    r"ARGUMENT\.\.\.": "devices",
    r"--peer NAME": "--peer onednn",
    r"fuzz/run NAME": "fuzz/run dataset 5",
    r"DEVICE TYPE LAYOUT BATCH": "opencl:cpu fp32 NHWC 1",
    r"\bFILE\b": "network.txt",
    r"\bPHOTO\b": "photo.png",
    r"\bDIR\b": "~/hub/timm/resnet50.a1_in1k/resolve/main",
    r"^apt install": "apt-get install --simulate",
}


@dataclass(frozen=True)
class Step:
    page: str = field(compare=False)
    command: str
    given: str = ""
    """Its standard input."""


def steps_of_block(page: str, language: str, text: str) -> Iterator[Step]:
    if language == "sh":
        for line in text.replace("\\\n", "").splitlines():
            yield Step(page, re.sub(r"\s+#.*", "", line))
    elif language == "diff":
        yield Step(page, "git apply", text)
    elif path := re.match(r"(?://|#) (\S+)\n", text):
        yield Step(page, f"install -D -m 644 /dev/stdin {path[1]}", text)
    elif language not in CHECKED_ELSEWHERE:
        sys.exit(f"{page}: nothing runs the {language} block that starts {text[:40]!r}")


def step_of_span(page: str, span: str) -> Step:
    """A path that is no program only has to exist."""
    is_program = (ROOT / span).is_file() and os.access(ROOT / span, os.X_OK)
    if " " not in span and not is_program:
        return Step(page, f"ls -d {span.replace('NAME', '*')}")
    for words, filler in FILLERS.items():
        span = re.sub(words, filler, span)
    return Step(page, span)


def steps_of(page: Path) -> Iterator[Step]:
    for found in re.finditer(r"```(\S*)\n(.*?)```|`([^`\n]+)`", page.read_text(), re.DOTALL):
        language, block, span = found.groups()
        if block:
            yield from steps_of_block(page.name, language, block)
        elif PROGRAM.match(span):
            yield step_of_span(page.name, span)


def all_steps() -> list[Step]:
    """The page that changes the source comes last."""
    pages = sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.stem == "extending", page))
    steps = (step for page in (ROOT / "README.md", *pages) for step in steps_of(page))
    return list(dict.fromkeys(steps))


def environment_for(checkout: Path, home: Path, build: Path) -> dict[str, str]:
    """The user's own folders stay as they are, but for the compilers' caches."""
    inherited = {key: value for key, value in os.environ.items() if key != "TANDEM_BUILD_DIR"}
    python = [str(Path(os.environ["PYTHON"]).parent)] if "PYTHON" in os.environ else []
    caches = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    return inherited | {
        "HOME": str(home),
        "XDG_CACHE_HOME": caches,
        "POCL_CACHE_DIR": os.environ.get("POCL_CACHE_DIR", f"{caches}/pocl/kcache"),
        "PATH": os.pathsep.join([str(checkout / "build/bin"), *python, os.environ["PATH"]]),
        "PKG_CONFIG_PATH": str(home / ".local/lib/pkgconfig"),
        "CCACHE_BASEDIR": str(checkout),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_TOOLCHAIN_FILE": str(build / "tests/packaging/settings.cmake"),
        "HF_ENDPOINT": (home / "hub").as_uri(),
        "MIOPEN_TUNING_TIME_MS_MAX": "0",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }


def set_the_stage(checkout: Path, home: Path) -> None:
    files = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    for name in files.decode().splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, checkout / name, follow_symlinks=False)
    manual = (ROOT / "docs/command-line.md").read_text()
    (checkout / "network.txt").write_text(manual.split("```text\n")[1].split("```")[0])
    (checkout / "my-program").symlink_to("build/examples/portable")
    write_photo(checkout / "photo.png")
    write_weights(home / "hub")


def run(step: Step, checkout: Path, environment: dict[str, str]) -> str:
    started = time.monotonic()
    if "classify" in step.command:
        # The made-up weights must not reach the user's cache.
        environment = environment | {"XDG_CACHE_HOME": environment["HOME"]}
    outcome = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", step.command],
        cwd=checkout,
        env=environment,
        input=step.given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if outcome.returncode != 0:
        sys.exit(f"{outcome.stdout[-4000:]}\n{step.page}: `{step.command}` failed")
    if not step.command.startswith("ls "):
        print(f"{time.monotonic() - started:4.0f} s  {step.command}", flush=True)
    return outcome.stdout


def check_results(outputs: dict[str, str]) -> None:
    """What the manual promises beyond a status of 0."""
    alone, together = (
        float(re.findall(r"test accuracy ([\d.]+)%", outputs[command])[-1])
        for command in ("tools/run train", "mpirun -n 2 --bind-to none build/bin/tandem-train")
    )
    print(f"The trainer reached {alone}% alone, and {together}% on two ranks")
    if min(alone, together) < 88 or abs(alone - together) > 1:
        sys.exit("It must reach 88%, and the same within a point on two ranks")
    if not any(re.search(r"ConvDense .* ok", output) for output in outputs.values()):
        sys.exit("The manual's new solver was not verified")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=ROOT / "build")
    parser.add_argument("--all", action="store_true", help="the slow ones too; they need PYTHON")
    options = parser.parse_args()
    lines = re.findall(r"^  ((?:tools|tests)/.+)", (ROOT / ".ci/run").read_text(), re.M)
    run_by_ci = {*lines, *(line.split()[0] for line in lines)}

    with tempfile.TemporaryDirectory() as scratch:
        checkout, home = Path(scratch, "tandem"), Path(scratch, "home")
        set_the_stage(checkout, home)
        environment = environment_for(checkout, home, options.build.resolve())
        outputs = {}
        for step in all_steps():
            if NEEDS_A_GPU.search(step.command):
                print(f"   GPU  {step.command}")
            elif step.command in run_by_ci:
                print(f"    CI  {step.command}")
            elif SLOW.search(step.command) and not options.all:
                print(f" --all  {step.command}")
            else:
                outputs[step.command] = run(step, checkout, environment)
        check_results(outputs)


if __name__ == "__main__":
    main()
