"""The corpus's halves and a survey of them, with a made-up `tandem` program and a made-up peer."""

import io
import os
import sys
import tempfile
import unittest
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from xml.etree import ElementTree

from benchmark.chart import PEER_COLOUR
from benchmark.corpus.halves import Network, split, workload_lines
from benchmark.corpus.layer import Passes, layer
from benchmark.options import parse_options
from benchmark.problem import Peer, Problem, Unsupported
from benchmark.report import Report
from benchmark.survey.chart import draw_spread
from benchmark.survey.run import LAYERS_IN_GPU_STEP, Survey
from benchmark.survey.sample import Line, sampled
from benchmark.survey.summary import print_summary

WORKLOADS = Path(__file__).resolve().parents[2] / "tools/workloads"

MADE_UP_TANDEM = """
import json, os, signal, sys, time
problems, is_faulted = [], False
for line, text in enumerate(sys.stdin, 1):
    command, _, comment = (part.strip() for part in text.partition("#"))
    if comment == "crash": os.kill(os.getpid(), signal.SIGKILL)
    if comment == "hang": time.sleep(600)
    is_faulted |= comment == "fault"
    if command: problems.append({
        "line": line, "command": command, "shape": command, "weight": 1, "direction": "fwd",
        "type": "fp32", "layout": "NCHW", "error": "a fault" if is_faulted else None,
        "time_ms": None if is_faulted else float(comment),
        "solver": "ConvGeneral" if comment == "8" else "ConvFast"})
print(json.dumps({"device": "hip:0", "model": "GPU", "gpu": True, "problems": problems}))
"""


def peer_time(problem: Problem) -> float:
    if problem["time_ms"] == 99:
        raise Unsupported("out of memory")
    return 1


def survey(lines: list[str], seconds: float = 600) -> Report:
    """A line's comment is Tandem's time, or what goes wrong. The peer takes a millisecond."""
    with tempfile.TemporaryDirectory() as folder:
        program, workload = Path(folder, "tandem"), Path(folder, "layers.txt")
        program.write_text(f"#!{sys.executable}{MADE_UP_TANDEM}")
        program.chmod(0o755)
        workload.write_text("\n".join(lines))
        options, (case,) = parse_options([os.fspath(workload), "--peer=cudnn", "--survey"])
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            (report,) = Survey(program, Peer("peer", True, peer_time), case, options, seconds).run()
    return report


def commented(*comments: object) -> list[str]:
    return [f"conv -n {batch} # {comment}" for batch, comment in enumerate(comments, start=1)]


class CorpusTest(unittest.TestCase):
    def test_1d_layer_is_one_row_high(self) -> None:
        up = layer((2, 8, 50), 4, 16, pad=4, stride=8, output_pad=1, transposed=True)
        self.assertEqual(
            up.command(), "conv -n 2 -c 8 -H 1 -W 50 -k 4 -y 1 -x 16 -q 4 -v 8 -m trans -X 1"
        )

    def test_3d_first_layer_has_no_data_gradient(self) -> None:
        stem = layer((1, 3, 4, 5, 6), 8, (1, 3, 3), stride=(2, 1, 1), passes=Passes.FIRST_LAYER)
        self.assertEqual(
            stem.command(),
            "conv --spatial_dim 3 -n 1 -c 3 --in_d 4 -H 5 -W 6 -k 8 --fil_d 1 -y 3 -x 3 "
            "--conv_stride_d 2 -F 5",
        )

    def test_layer_of_both_halves_is_not_held_out_at_any_batch(self) -> None:
        shared, rebatched, own = (layer((n, 8, 9, 9), k, 1) for n, k in ((1, 8), (2, 8), (2, 4)))
        tuning, held_out = split([[Network("a", [shared]), Network("b", [own, rebatched, own])]])
        self.assertEqual(workload_lines(tuning), [f"{shared.command()}  # x1 a"])
        self.assertEqual(workload_lines(held_out), [f"{own.command()}  # x2 b"])

    def test_both_halves_have_every_kind_and_no_layer_in_common(self) -> None:
        halves = [sampled(path.read_text()) for path in WORKLOADS.glob("corpus-*.txt")]
        first, second = ({line.kind for line in half} for half in halves)
        self.assertEqual(first, second)
        first, second = ({line.command for line in half} for half in halves)
        self.assertFalse(first & second)


class SurveyTest(unittest.TestCase):
    def test_layer_is_of_the_first_kind_that_fits(self) -> None:
        kinds = {
            "-c 8 -g 8 -H 1 -m trans": "1-D transposed",
            "--in_channels 6 --group_count 6 --spatial_dim 3": "3-D depthwise",
            "-c 12 -g 2": "2-D grouped",
            "-c 8 -k 255 -y 1 -x 1": "2-D odd channels",
            "-c 8 -H 1 -W 1 -y 1 -x 1": "2-D 1x1",
            "-c 8 -y 1 -x 1 --spatial_dim 3": "3-D dense",
        }
        self.assertEqual({flags: Line(1, f"conv {flags}").kind for flags in kinds}, kinds)

    def test_sample_has_every_kind_in_proportion_whatever_the_order(self) -> None:
        sizes = {"-c 8": 90, "-c 8 -g 8": 30, "-m trans": 1}
        lines = [f"conv -n {n + 1} {flags}" for flags, size in sizes.items() for n in range(size)]
        sample = sampled("\n".join(["# conv -n 1", *lines]), 13)
        self.assertEqual(
            Counter(line.kind for line in sample),
            {"2-D dense": 9, "2-D depthwise": 3, "2-D transposed": 1},
        )
        self.assertEqual([lines[line.number - 2] for line in sample], [each for _, each in sample])
        backwards = sampled("\n".join(reversed(lines)), 13)
        self.assertEqual([line.text for line in backwards], [line.text for line in sample])

    def test_summary_and_chart_show_the_losses(self) -> None:
        report = survey(commented(0.125, 0.5, 2, 8, 99))
        self.assertEqual((report["compared"], report["on_general_solver"]), (4, 1))
        self.assertAlmostEqual(report["geometric_mean_ratio"], 1)
        self.assertEqual(report["under"], {"0.7": 2, "0.5": 1})
        with redirect_stdout(io.StringIO()) as text:
            print_summary(report)
        self.assertIn("passes:\n  0.12  ConvGeneral, line 4: conv -n 4\n", text.getvalue())
        boxes = ElementTree.fromstring(draw_spread([report])).findall("{*}rect")
        cliff, loss = (
            float(box.get("height", 0)) for box in boxes if box.get("fill") == PEER_COLOUR
        )
        self.assertAlmostEqual(cliff, 3 * loss)

    def test_failure_costs_only_its_own_layer(self) -> None:
        for failure in ("crash", "fault"):
            with self.subTest(failure):
                report = survey(commented(1, 1, 1, failure, 1, 1, 1))
                counts = [report[key] for key in ("reached_layers", "compared", "failures")]
                self.assertEqual(counts, [7, 6, 1])

    def test_deadline_keeps_the_steps_that_are_done(self) -> None:
        lines = commented(*[1] * (LAYERS_IN_GPU_STEP + 1))
        last = sampled("\n".join(lines))[-1]
        lines[last.number - 1] = f"{last.command} # hang"
        report = survey(lines, seconds=6)
        self.assertEqual(report["reached_layers"], LAYERS_IN_GPU_STEP)
        self.assertEqual(report["sampled_layers"], LAYERS_IN_GPU_STEP + 1)


if __name__ == "__main__":
    unittest.main()
