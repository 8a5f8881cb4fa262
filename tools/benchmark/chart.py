"""Draws each problem's time on Tandem and on the peer as bars, with its floor across them.

The SVG is written directly, because a machine that is borrowed for a benchmark seldom has a
plotting package."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

from .problem import Problem
from .report import Report, printable

LEFT, WIDTH, RIGHT, TOP = 240, 520, 110, 78
BAR, GAP = 7, 7
OUR_COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#cc79a7")
PEER_COLOUR = "#e69f00"


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    microseconds: list[float]


class Drawing:
    def __init__(self, width: int, height: int) -> None:
        style = "font: 11px sans-serif"
        namespace = "http://www.w3.org/2000/svg"
        self.root = ElementTree.Element(
            "svg", xmlns=namespace, width=str(width), height=str(height), style=style
        )
        self.box(0, 0, width, height, "white")

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        sizes = {"x": x, "y": y, "width": width, "height": height}
        attributes = {name: f"{size:.1f}" for name, size in sizes.items()}
        ElementTree.SubElement(self.root, "rect", attributes, fill=colour)

    def text(self, x: float, y: float, words: str, anchor: str = "start") -> None:
        attributes = {"x": f"{x:.1f}", "y": f"{y:.1f}", "text-anchor": anchor}
        ElementTree.SubElement(self.root, "text", attributes).text = printable(words)

    def svg(self) -> bytes:
        ElementTree.indent(self.root, "")
        return bytes(ElementTree.tostring(self.root)) + b"\n"


def series_of(reports: list[Report]) -> list[Series]:
    def times(report: Report, key: str) -> list[float]:
        return [1000 * (problem[key] or 0) for problem in report["problems"]]

    ours = [
        Series(f"Tandem on {report['device']}", colour, times(report, "time_ms"))
        for report, colour in zip(reports, OUR_COLOURS * len(reports), strict=False)
    ]
    return [*ours, Series(reports[0]["peer"], PEER_COLOUR, times(reports[0], "peer_time_ms"))]


def tick_step(longest: float) -> float:
    """A round number that divides the axis into ten parts at most."""
    power: float = 10 ** math.floor(math.log10(longest / 10))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit * 10 >= longest)


def draw_heading(drawing: Drawing, report: Report, series: list[Series]) -> None:
    problems = report["problems"]
    kinds = (f"{each['direction']} {each['type']} {each['layout']}" for each in problems)
    name = report["workload"].rsplit("/", 1)[-1]
    drawing.text(10, 18, f"{name}, {', '.join(dict.fromkeys(kinds))}, on {report['model']}")
    legend = [(each.name, each.colour) for each in series]
    if problems[0]["floor_ms"]:
        legend.append(("floor", "black"))
    x = 10.0
    for label, colour in legend:
        drawing.box(x, 30, 10, 10, colour)
        drawing.text(x + 14, 39, label)
        x += 30 + 6.5 * len(label)
    drawing.text(LEFT - 20, TOP - 10, "microseconds", "end")
    drawing.text(LEFT + WIDTH + 20, TOP - 10, "speed ratio")


def label_of(problem: Problem) -> str:
    return f"{problem['shape']} {problem['direction']} (x{problem['weight']})"


def draw_chart(reports: list[Report]) -> bytes:
    """The reports are of one workload, on each of Tandem's devices."""
    problems = reports[0]["problems"]
    series = series_of(reports)
    floors = [1000 * (problem["floor_ms"] or 0) for problem in problems]
    longest = max(*floors, *(max(each.microseconds) for each in series), 1)
    bars = BAR * len(series)
    height = (bars + GAP) * len(problems)
    drawing = Drawing(LEFT + WIDTH + RIGHT, TOP + height + 10)
    draw_heading(drawing, reports[0], series)

    step, scale = tick_step(longest), WIDTH / longest
    for tick in range(int(longest / step) + 1):
        drawing.box(LEFT + tick * step * scale, TOP - 5, 1, height + 5, "#dddddd")
        drawing.text(LEFT + tick * step * scale, TOP - 10, f"{tick * step:g}", "middle")
    for row, problem in enumerate(problems):
        top = TOP + row * (bars + GAP)
        drawing.text(LEFT - 8, top + bars / 2 + 4, label_of(problem), "end")
        *ours, theirs = times = [each.microseconds[row] for each in series]
        for place, (each, time) in enumerate(zip(series, times, strict=True)):
            drawing.box(LEFT, top + place * BAR, time * scale, BAR - 1, each.colour)
        if floors[row]:
            drawing.box(LEFT + floors[row] * scale - 1, top - 1, 2, bars + 1, "black")
        ratios = (f"{theirs / time:.2f}" if theirs and time else "-" for time in ours)
        drawing.text(LEFT + WIDTH + 20, top + bars / 2 + 4, " / ".join(ratios))
    return drawing.svg()
