#!/usr/bin/env python3
"""Checks that the library's exports, its headers and docs/compatibility.md name the same
functions, and that the tests call each of them.

Usage: check_exports.py PROJECT LIBRARY TEST_OBJECT...
"""

import re
import subprocess
import sys
from pathlib import Path

FUNCTION = r"(?:miopen|tandem)[A-Z]\w*"


def symbols(option: str, *files: str) -> set[str]:
    listing = subprocess.run(
        ["nm", *option.split(), *files], check=True, capture_output=True, text=True
    )
    return set(re.findall(rf" [TU] ({FUNCTION})\b", listing.stdout))


def declared(project: Path) -> set[str]:
    text = "".join(header.read_text() for header in (project / "core/include").rglob("*.h"))
    return set(re.findall(rf"^MIOPEN_EXPORT\s[^(;]*?({FUNCTION})\(", text, re.MULTILINE))


def listed(page: str, heading: str) -> set[str]:
    """The functions in the tables under a heading."""
    section = page.split(f"\n## {heading}\n")[1].split("\n## ", maxsplit=1)[0]
    rows = "".join(line for line in section.splitlines() if line.startswith("|"))
    return set(re.findall(f"`({FUNCTION})`", rows))


def main(project: Path, library: str, test_objects: list[str]) -> int:
    page = (project / "docs/compatibility.md").read_text()
    exported = symbols("--dynamic --defined-only", library)
    present = listed(page, "Functions")
    in_headers = declared(project)
    hidden = {name for name in exported if name.startswith("miopenHidden")}
    faults = {
        "exported, but in no header": exported - in_headers - hidden,
        "declared, but not exported": in_headers - exported,
        "exported, but not listed in docs/compatibility.md": exported - present,
        "listed in docs/compatibility.md, but not exported": present - exported,
        "listed as missing, but exported": listed(page, "Missing functions") & exported,
        "exported, but called by no test": exported - symbols("--undefined-only", *test_objects),
    }
    for fault, names in faults.items():
        if names:
            print(f"{fault}: {', '.join(sorted(names))}")
    print(f"{len(exported)} functions are exported")
    return 1 if any(faults.values()) or not exported else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
