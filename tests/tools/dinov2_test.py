"""The DINOv2 example on random weights, against the same block in plain double precision.

Usage: dinov2_test.py PROGRAM
"""

import math
import random
import subprocess
import sys
import tempfile
import unittest
from array import array
from operator import mul
from pathlib import Path

WIDTH, HEADS, TOKENS = 384, 6, 5
HEAD = WIDTH // HEADS
QKV = [f"attention.attention.{part}" for part in ("query", "key", "value")]
DENSE = "attention.output.dense"


def random_files():
    generator = random.Random(1)

    def draw(count, spread=1.0):
        return array("f", (generator.uniform(-spread, spread) for _ in range(count)))

    files = {"input": draw(TOKENS * WIDTH, 3)}
    for name in ("norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias"):
        files[name] = draw(WIDTH, 2)
    for name in ("layer_scale1.lambda1", "layer_scale2.lambda1"):
        files[name] = draw(WIDTH)
    layers = dict.fromkeys([*QKV, DENSE], (WIDTH, WIDTH))
    layers |= {"mlp.fc1": (WIDTH, 4 * WIDTH), "mlp.fc2": (4 * WIDTH, WIDTH)}
    for name, (inputs, outputs) in layers.items():
        files[f"{name}.weight"] = draw(inputs * outputs, math.sqrt(3 / inputs))
        files[f"{name}.bias"] = draw(outputs)
    return files


def rows_of(values, length):
    return [values[start : start + length] for start in range(0, len(values), length)]


def dot(a, b):
    return sum(map(mul, a, b))


def attend(qkv, row):
    output = []
    for head in range(HEADS):
        q = rows_of(row, HEAD)[head]
        keys = [rows_of(other, HEAD)[HEADS + head] for other in qkv]
        values = [rows_of(other, HEAD)[2 * HEADS + head] for other in qkv]
        weights = [math.exp(dot(q, k) / math.sqrt(HEAD)) for k in keys]
        output += [dot(weights, column) / sum(weights) for column in zip(*values, strict=True)]
    return output


def expected_steps(files):
    def norm(name, row):
        centred = [value - sum(row) / WIDTH for value in row]
        deviation = math.sqrt(dot(centred, centred) / WIDTH + 1e-6)
        terms = zip(centred, files[f"{name}.weight"], files[f"{name}.bias"], strict=True)
        return [value / deviation * weight + bias for value, weight, bias in terms]

    def linear(name, row):
        terms = zip(rows_of(files[f"{name}.weight"], len(row)), files[f"{name}.bias"], strict=True)
        return [dot(row, weights) + bias for weights, bias in terms]

    def branch(name, scale, rows, residuals):
        lambdas = files[f"{scale}.lambda1"]
        return [
            [y * factor + x for y, factor, x in zip(linear(name, row), lambdas, old, strict=True)]
            for row, old in zip(rows, residuals, strict=True)
        ]

    x = rows_of(files["input"], WIDTH)
    steps = {"norm1": [norm("norm1", row) for row in x]}
    steps["qkv"] = [[y for name in QKV for y in linear(name, row)] for row in steps["norm1"]]
    steps["attention"] = [attend(steps["qkv"], row) for row in steps["qkv"]]
    steps["projection"] = branch(DENSE, "layer_scale1", steps["attention"], x)
    steps["norm2"] = [norm("norm2", row) for row in steps["projection"]]
    steps["fc1"] = [linear("mlp.fc1", row) for row in steps["norm2"]]
    steps["gelu"] = [
        [y * (1 + math.erf(y / math.sqrt(2))) / 2 for y in row] for row in steps["fc1"]
    ]
    steps["fc2"] = branch("mlp.fc2", "layer_scale2", steps["gelu"], steps["projection"])
    return {name: [value for row in rows for value in row] for name, rows in steps.items()}


class Block(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.files = random_files()

    def run_on(self, files):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for name, values in files.items():
            (self.folder / name).write_bytes(values.tobytes())
        return subprocess.run([PROGRAM, self.folder], capture_output=True, text=True, check=False)

    def test_every_step_is_within_1e_5_of_its_largest_output(self):
        outcome = self.run_on(self.files)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        for name, expected in expected_steps(self.files).items():
            with self.subTest(name):
                actual = array("f", (self.folder / f"{name}.out").read_bytes())
                self.assertTrue(all(map(math.isfinite, actual)))
                error = max(abs(a - b) for a, b in zip(actual, expected, strict=True))
                self.assertLess(error, 1e-5 * max(map(abs, expected)))

    def test_a_file_of_the_wrong_size_is_named_and_nothing_is_written(self):
        outcome = self.run_on(self.files | {f"{QKV[1]}.bias": array("f", [1])})
        self.assertEqual(outcome.returncode, 1)
        self.assertIn("key.bias does not hold 384 floats", outcome.stderr)
        self.assertEqual(list(self.folder.glob("*.out")), [])


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
