#!/usr/bin/env python3
"""Checks dinov2_block against transformers, on each block of the pretrained DINOv2-small.

Both run in fp32, and each block takes the input that it has in PyTorch's own pass over an image.
Each step is compared on the same input, and then the whole block. All must agree within 1e-5 of
their largest output. The script needs torch and transformers, and for a photo also pillow.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import Dinov2Model

TOLERANCE = 1e-5
MODEL = "facebook/dinov2-small"
HEADS = 6
SIDE = 224
Tensors = dict[str, torch.Tensor]


def load_image(photo: Path | None) -> torch.Tensor:
    """A photo as the model wants it, or else noise of the same spread."""
    if photo is None:
        return torch.randn(1, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    from PIL import Image

    pixels = bytearray(Image.open(photo).convert("RGB").resize((SIDE, SIDE)).tobytes())
    image = torch.frombuffer(pixels, dtype=torch.uint8).reshape(1, SIDE, SIDE, 3) / 255
    image = (image - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return image.permute(0, 3, 1, 2)


def run_example(command: list[str], files: Tensors) -> tuple[str, Tensors]:
    """Gives the device's name, and each step's result with a row for each token."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in files.items():
            Path(folder, name).write_bytes(values.numpy().tobytes())
        device = subprocess.check_output([command[0], folder, *command[1:]], text=True).strip()
        results = {file.stem: bytearray(file.read_bytes()) for file in Path(folder).glob("*.out")}
    return device, {
        step: torch.frombuffer(contents, dtype=torch.float32).reshape(*files["input"].shape[:2], -1)
        for step, contents in results.items()
    }


def pytorch_steps(block: torch.nn.Module, x: torch.Tensor, ours: Tensors) -> Tensors:
    """What the block's own modules make of the example's previous step."""
    *qkv, dense, fc1, fc2 = (each for each in block.modules() if isinstance(each, torch.nn.Linear))
    q, k, v = ours["qkv"].unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
    attended = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    return {
        "norm1": block.norm1(x),
        "qkv": torch.cat([linear(ours["norm1"]) for linear in qkv], dim=-1),
        "attention": attended.transpose(1, 2).flatten(2),
        "projection": x + block.layer_scale1(dense(ours["attention"])),
        "norm2": block.norm2(ours["projection"]),
        "fc1": fc1(ours["norm2"]),
        "gelu": torch.nn.functional.gelu(ours["fc1"]),
        "fc2": ours["projection"] + block.layer_scale2(fc2(ours["gelu"])),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--device", default="")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    model = Dinov2Model.from_pretrained(MODEL).eval()
    checkpoint = load_file(hf_hub_download(MODEL, "model.safetensors"))
    x = model.embeddings(load_image(options.photo))
    command = [str(options.build / "examples/dinov2_block"), options.device]
    worst: dict[str, tuple[float, float]] = {}
    for number, block in enumerate(model.encoder.layer):
        prefix = f"encoder.layer.{number}."
        files = {
            key.removeprefix(prefix): each for key, each in checkpoint.items() if prefix in key
        }
        device, ours = run_example(command, files | {"input": x})
        expected = pytorch_steps(block, x, ours)
        x = block(x)
        ours["block"], expected["block"] = ours["fc2"], x
        for step, theirs in expected.items():
            error = float((ours[step] - theirs).abs().nan_to_num(torch.inf).max())
            absolute, relative = worst.get(step, (0, 0))
            worst[step] = max(absolute, error), max(relative, error / float(theirs.abs().max()))

    print(f"The largest errors in {len(model.encoder.layer)} blocks, on {device}")
    for step, (absolute, relative) in worst.items():
        verdict = "ok" if relative <= TOLERANCE else "FAILED"
        print(f"{step:12}{absolute:.1e} absolute, {relative:.1e} of the largest output: {verdict}")
    return 0 if all(relative <= TOLERANCE for _, relative in worst.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
