"""Made-up inputs for the manual's commands, so that they download nothing."""

import json
import math
import random
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

Shapes = Iterator[tuple[str, list[int]]]


def write_photo(path: Path) -> None:
    """A grey PNG that grows lighter to the right."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    side = 256
    rows = (b"\0" + bytes(range(side))) * side
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def convolution_and_norm(convolution: str, norm: str, shape: list[int]) -> Shapes:
    yield f"{convolution}.weight", shape
    for part in ("weight", "bias", "running_mean", "running_var"):
        yield f"{norm}.{part}", shape[:1]


def resnet50_shapes() -> Shapes:
    yield from convolution_and_norm("conv1", "bn1", [64, 3, 7, 7])
    channels = 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            at = f"layer{stage + 1}.{block}."
            shapes = [[width, channels, 1, 1], [width, width, 3, 3], [4 * width, width, 1, 1]]
            for number, shape in enumerate(shapes, 1):
                yield from convolution_and_norm(f"{at}conv{number}", f"{at}bn{number}", shape)
            if block == 0:
                shape = [4 * width, channels, 1, 1]
                yield from convolution_and_norm(f"{at}downsample.0", f"{at}downsample.1", shape)
            channels = 4 * width
    yield "fc.weight", [1000, channels]
    yield "fc.bias", [1000]


def values_for(shape: list[int], generator: random.Random) -> bytes:
    """Halves, which repeat after a prime number of them. Variances must be positive."""
    spread = 1 / math.sqrt(math.prod(shape[1:]))
    low, high = (0.5, 1.0) if len(shape) == 1 else (-spread, spread)
    period = struct.pack("<1009e", *(generator.uniform(low, high) for _ in range(1009)))
    size = 2 * math.prod(shape)
    return (period * (size // len(period) + 1))[:size]


def write_weights(hub: Path) -> None:
    """Random weights for ResNet-50, where a download from `hub` finds them."""
    generator = random.Random(1)
    header, data = {}, bytearray()
    for name, shape in resnet50_shapes():
        start = len(data)
        data += values_for(shape, generator)
        header[name] = {"dtype": "F16", "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    folder = hub / "timm/resnet50.a1_in1k/resolve/main"
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
