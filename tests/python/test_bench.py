"""The parts of `tools/bench` that need PyTorch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_a_model_is_timed_and_checked_on_both_sides(device, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=":")
    options = f"--device {device} --batch 8 --shape 3 24 24 --type fp32 --layout NHWC --json"
    words = [sys.executable, HERE.parents[1] / "tools/bench", "--model", "support:residual_network"]
    report = json.loads(
        subprocess.run([*words, *options.split()], capture_output=True, check=True).stdout
    )
    (row,) = report["models"]
    assert report["speed_ratio"] == pytest.approx(row["peer_time_ms"] / row["time_ms"])
    assert max(row["errors"]) < 0.1
    assert sum(each["calls"] for each in row["calls"] if each["solver"]) == 31


def test_pytorch_is_a_peer_for_each_kind_of_operator(monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    workload = """
        layernorm -X 8x96 -o 1 -m 1
        groupnorm -X 1x8x9x9 -g 2 -m 1 --layout NHWC
        softmax -n 8 -c 96 -H 1 -W 1 -F 2
        reduce -D 8,96 -R 1 -O 3 -I 1
        pool -W 1x8x9x9,NHWC -y 3 -x 3 -u 2 -v 2 -F 2
        reduce -D 8,96 -R 1 -O 1
    """
    words = [sys.executable, HERE.parents[1] / "tools/bench", "-", "--peer", "pytorch", "--json"]
    run = subprocess.run(words, input=workload, capture_output=True, text=True, check=True)
    *posed, product = json.loads(run.stdout)["problems"]
    assert all(problem["peer_time_ms"] > 0 for problem in posed)
    assert product["peer_time_ms"] is None
