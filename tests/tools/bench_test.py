"""The arithmetic of tools/bench, which needs neither a device nor a peer."""

import io
import sys
import time
import unittest
from contextlib import closing, redirect_stdout
from pathlib import Path
from xml.etree import ElementTree

from benchmark.chart import PEER_COLOUR, WIDTH, draw_chart
from benchmark.options import parse_options
from benchmark.problem import BenchError, Convolution, Matmul, Problem, Unsupported
from benchmark.report import Peak, compare, print_table
from benchmark.turns import MOST_ROUNDS, Worker, take_turns

SPINNING_WORKER = """
import sys, threading, time
def spin():
    while True: pass
threading.Thread(target=spin, daemon=True).start()
for line in sys.stdin: print('{"busy": %f}' % time.process_time(), flush=True)
"""


def row(line: int, weight: int, time_ms: float) -> Problem:
    return {"line": line, "weight": weight, "time_ms": time_ms, "direction": "fwd"}


def convolution(**changes: int | str) -> Convolution:
    spatial = {"in": 7, "fil": 3, "pad": 1, "conv_stride": 2, "dilation": 1, "trans_output_pad": 1}
    flags = {f"{name}_{axis}": value for name, value in spatial.items() for axis in "hw"}
    sizes = {"batchsize": 2, "in_channels": 4, "out_channels": 6, "group_count": 2}
    modes = {"spatial_dim": 2, "mode": "conv", "pad_mode": "default"}
    return Convolution.of({"family": "conv", "flags": {**flags, **sizes, **modes, **changes}})


class BenchTest(unittest.TestCase):
    def test_ratio_is_of_weighted_times_that_both_sides_have(self) -> None:
        run = {"problems": [row(1, 1, 10), row(2, 3, 1), row(3, 1, 2), row(4, 1, 99)]}
        report = compare(run, [1, 2, 4, None], skipped_lines=[1])
        self.assertEqual(report["speed_ratio"], (3 * 2 + 4) / (3 * 1 + 2))
        self.assertEqual(report["lowest_ratio"], 2)
        self.assertEqual(report["compared"], 2)
        self.assertEqual(report["skipped"]["speed_ratio"], 0.1)

    def test_geometric_mean_counts_each_line_once(self) -> None:
        report = compare({"problems": [row(1, 9, 1), row(2, 1, 100)]}, [8, 50], [])
        self.assertAlmostEqual(report["geometric_mean_ratio"], 2)

    def test_sides_alternate_and_each_gets_its_median(self) -> None:
        order: list[float] = []

        def side(usual: float) -> float:
            order.append(usual)
            return 1000 if len(order) < 4 else usual

        self.assertEqual(take_turns([lambda: side(1), lambda: side(2)]), [1, 2])
        self.assertEqual(order, [1, 2] * MOST_ROUNDS)

    def test_worker_does_not_spin_between_its_turns(self) -> None:
        with closing(Worker([sys.executable, "-c", SPINNING_WORKER])) as worker:
            before = worker.ask("")["busy"]
            time.sleep(0.5)
            self.assertLess(worker.ask("")["busy"] - before, 0.1)

    def test_worker_that_ends_is_an_error(self) -> None:
        with closing(Worker([sys.executable, "-c", "raise SystemExit(3)"])) as worker:
            self.assertRaisesRegex(BenchError, "status 3", worker.ask, "")

    def test_further_case_is_the_first_with_changes(self) -> None:
        first = ["a.txt", "--peer=cudnn", "--type=fp16", "--skip", "2", "--chart=a.svg"]
        _, cases = parse_options(
            [*first, "--also=--type bf16 --pack-weights", "--also=b.txt --batch 1 --skip"]
        )
        self.assertEqual(
            [(case.arguments(), case.skip, case.chart) for case in cases],
            [
                (["a.txt", "--type=fp16"], [2], Path("a.svg")),
                (["a.txt", "--type=bf16", "--pack-weights"], [2], None),
                (["b.txt", "--batch=1", "--type=fp16"], [], None),
            ],
        )

    def test_chart_draws_times_and_floors_to_one_scale(self) -> None:
        layer = {"shape": "a<b", "type": "fp32", "layout": "NCHW", "flops": 4e6, "bytes": 1e6}
        names = {"workload": "w.txt", "device": "opencl:0", "model": "CPU", "peer": "peer"}
        report = compare(names | {"problems": [row(1, 1, 4) | layer]}, [2], [], Peak(8, 1))
        self.assertEqual(report["problems"][0]["floor_ms"], 1)
        *_, ours, theirs, floor = ElementTree.fromstring(draw_chart([report])).findall("{*}rect")
        self.assertEqual(float(ours.attrib["width"]), WIDTH)
        self.assertEqual(float(theirs.attrib["width"]), WIDTH / 2)
        self.assertEqual(theirs.attrib["fill"], PEER_COLOUR)
        self.assertAlmostEqual(
            float(floor.attrib["x"]) - float(ours.attrib["x"]), WIDTH / 4, delta=1
        )

    def test_workloads_name_stays_text(self) -> None:
        layer = {"family": "conv", "shape": "1", "type": "fp32", "layout": "NCHW"}
        problem = row(1, 1, 4) | layer | {"solver": None, "error": None}
        name = "<a&\x01\x1b\udcff\uffff é"
        names = {"workload": name, "device": "opencl:0", "model": "CPU", "peer": "peer"}
        report = compare(names | {"problems": [problem]}, [2], [])
        shown = "<a&\ufffd\ufffd\ufffd\ufffd é"
        self.assertIn(shown, "".join(ElementTree.fromstring(draw_chart([report])).itertext()))
        with redirect_stdout(io.StringIO()) as table:
            print_table(report)
        self.assertIn(shown, table.getvalue())

    def test_peer_gets_the_same_shapes(self) -> None:
        plain, transposed = convolution(), convolution(mode="trans")
        self.assertEqual((plain.w, plain.y), ([6, 2, 3, 3], [2, 6, 4, 4]))
        self.assertEqual((transposed.w, transposed.y), ([4, 3, 3, 3], [2, 6, 14, 14]))

    def test_peer_gets_the_same_matrices(self) -> None:
        sizes = {"a_h": 2, "b_w": 3, "a_w": 5, "batch_count": 7, "broadcast": "b", "bias": "rows"}
        shape = Matmul.of({"flags": sizes | {"transA": 0, "transB": 1, "isColMajor": 1}})
        self.assertEqual((shape.a, shape.a_strides), ([7, 2, 5], [10, 1, 2]))
        self.assertEqual((shape.b, shape.b_strides), ([1, 5, 3], [15, 3, 1]))
        self.assertEqual((shape.c, shape.c_strides, shape.bias), ([7, 2, 3], [6, 1, 2], [1, 2, 1]))

    def test_problem_without_an_equal_is_not_approximated(self) -> None:
        self.assertRaises(Unsupported, convolution, bias=1)


if __name__ == "__main__":
    unittest.main()
