#!/usr/bin/env python3
"""Checks the example's logits against PyTorch's, for the same input tensor and weights.

In fp32 they must agree within 1e-3 of the largest logit, and in fp16 on the likeliest class.
PyTorch runs unfused, in double precision on the CPU, and needs no other package.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import torch
from torch.nn import functional

TOLERANCE = 1e-3
TYPES = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
Weights = dict[str, torch.Tensor]


def load_weights(path: Path) -> Weights:
    contents = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(contents[:8], "little")
    weights = {}
    for name, entry in json.loads(contents[8:start]).items():
        if entry.get("dtype") in TYPES:
            first, end = (start + offset for offset in entry["data_offsets"])
            values = torch.frombuffer(contents[first:end], dtype=TYPES[entry["dtype"]])
            weights[name] = values.double().reshape(entry["shape"])
    return weights


def resnet50(weights: Weights, image: torch.Tensor) -> torch.Tensor:
    def convolve(x: torch.Tensor, convolution: str, norm: str, stride: int = 1) -> torch.Tensor:
        w = weights[f"{convolution}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, scale, bias = (weights[f"{norm}.{part}"] for part in parts)
        y = functional.conv2d(x, w, stride=stride, padding=w.shape[-1] // 2)
        return functional.batch_norm(y, mean, variance, scale, bias)

    x = functional.max_pool2d(convolve(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for stage, blocks in enumerate((3, 4, 6, 3), start=1):
        for block in range(blocks):
            name = f"layer{stage}.{block}"
            stride = 2 if stage > 1 and block == 0 else 1
            y = convolve(x, f"{name}.conv1", f"{name}.bn1").relu()
            y = convolve(y, f"{name}.conv2", f"{name}.bn2", stride).relu()
            if block == 0:
                x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = (convolve(y, f"{name}.conv3", f"{name}.bn3") + x).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", metavar="PHOTO")
    parser.add_argument("--weights", type=Path, required=True, metavar="DIR")
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--device")
    options = parser.parse_args()

    weights = load_weights(options.weights / "model.safetensors")
    command = [options.build / "bin/tandem-classify", options.photo, "--weights", options.weights]
    command += ["--json", *(["--device", options.device] if options.device else [])]
    failures = 0
    for data_type in ("fp32", "fp16"):
        report = json.loads(subprocess.check_output([*command, "--type", data_type]))
        image = torch.tensor(report["input"], dtype=torch.float64).reshape(1, 3, 224, 224)
        expected = resnet50(weights, image)
        logits = torch.tensor(report["logits"], dtype=torch.float64)
        error = float((logits - expected).abs().max() / expected.abs().max())
        ours, theirs = int(logits.argmax()), int(expected.argmax())
        passed = error <= TOLERANCE if data_type == "fp32" else ours == theirs
        failures += not passed
        print(
            f"{report['device']} ({report['model']}) {data_type}: off by {error:.1e} of the "
            f"largest logit; class {ours}, PyTorch's {theirs}: {'ok' if passed else 'FAILED'}"
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
