"""Draws the spread of a survey: a bar for each pass, slowest first, up or down from a speed of 1.
The scale is logarithmic, so a loss looks as large as the gain that would make up for it."""

import math

from ..chart import OUR_COLOURS, PEER_COLOUR, Drawing
from ..report import Report, sides_of
from .summary import BOUNDS, slowest_first, speed

LEFT, WIDTH, RIGHT = 60, 780, 20
TOP, HEIGHT, BOTTOM = 54, 300, 34
PANEL = TOP + HEIGHT + BOTTOM


def draw_heading(drawing: Drawing, report: Report, top: int) -> None:
    forms = dict.fromkeys(each["type"] + " " + each["layout"] for each in report["problems"])
    name = report["workload"].rsplit("/", 1)[-1]
    drawing.text(10, top + 18, f"{name}, {', '.join(sorted(forms))}: {sides_of(report)}")
    if passes := report["compared"]:
        under = (f"{count / passes:.1%} under {bound}" for bound, count in report["under"].items())
        mean = f"Geometric mean {report['geometric_mean_ratio']:.2f}"
        drawing.text(
            10, top + 36, f"{mean}, lowest {report['lowest_ratio']:.2f}, {', '.join(under)}"
        )
    drawing.text(LEFT + WIDTH / 2, top + PANEL - 14, f"{passes} passes, by speed", "middle")


def draw_bars(drawing: Drawing, speeds: list[float], top: int) -> None:
    lowest = math.floor(math.log2(min(*speeds, *BOUNDS)))
    highest = math.ceil(math.log2(max([*speeds, 2])))

    def level(ratio: float) -> float:
        return top + TOP + HEIGHT * (highest - math.log2(ratio)) / (highest - lowest)

    for tick in sorted({*BOUNDS, *(2.0**power for power in range(lowest, highest + 1))}):
        drawing.box(LEFT, level(tick), WIDTH, 1, "black" if tick == 1 else "#dddddd")
        drawing.text(LEFT - 6, level(tick) + 4, f"{tick:.3g}x", "end")
    for place, ratio in enumerate(speeds):
        width = WIDTH / len(speeds)
        upper, lower = sorted([level(1), level(ratio)])
        colour = OUR_COLOURS[0] if ratio >= 1 else PEER_COLOUR
        drawing.box(LEFT + place * width, upper, width, lower - upper, colour)


def draw_spread(reports: list[Report]) -> bytes:
    """Each of Tandem's devices has a panel."""
    drawing = Drawing(LEFT + WIDTH + RIGHT, PANEL * len(reports))
    for index, report in enumerate(reports):
        draw_heading(drawing, report, index * PANEL)
        draw_bars(
            drawing, [speed(each) for each in slowest_first(report["problems"])], index * PANEL
        )
    return drawing.svg()
