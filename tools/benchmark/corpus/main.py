"""Writes the corpus's two workloads. It needs PyTorch, torchvision, timm and transformers, and
neither weights nor a GPU."""

import argparse
from pathlib import Path

from . import catalogue, excerpts
from .halves import Network, split, workload_lines
from .trace import trace

WORKLOADS = Path(__file__).resolve().parents[2] / "workloads"
PURPOSES = {
    "corpus-tuning.txt": "The half of the corpus to tune on.",
    "corpus-held-out.txt": "The half of the corpus to report. Fit no kernel or constant to it.",
}
LEGEND = "Written by tools/corpus. A comment gives the first network with the layer, and its count."


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/corpus", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=WORKLOADS, help="tools/workloads by default"
    )
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    traced = [
        [Network(model.name, trace(model)) for model in family]
        for family in catalogue.FAMILIES.values()
    ]
    halves = split([*traced, *excerpts.FAMILIES.values()])
    for (name, purpose), networks in zip(PURPOSES.items(), halves, strict=True):
        lines = workload_lines(networks)
        (folder / name).write_text("\n".join([f"# {purpose}", f"# {LEGEND}", *lines, ""]))
        print(f"{folder / name}: {len(lines)} layers of {len(networks)} networks")
