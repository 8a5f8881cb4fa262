"""Splits networks into a half to tune on and a half to report, and writes each as a workload.

The split is by network, since the layers of one network resemble each other. The networks of a
family go to the halves in turn, so both halves have every family, and adding a network at the end
of its family moves no other."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from .layer import Layer


class Network(NamedTuple):
    name: str
    layers: list[Layer]
    """In the order of a forward pass, with their repeats."""


def split(families: Iterable[list[Network]]) -> tuple[list[Network], list[Network]]:
    """Gives the tuning half and the held-out half, which has no layer of the other at any batch."""
    tuning, held_out = [], []
    for family in families:
        tuning += family[0::2]
        held_out += family[1::2]
    tuned = {layer.geometry() for network in tuning for layer in network.layers}
    return tuning, [
        Network(name, [layer for layer in layers if layer.geometry() not in tuned])
        for name, layers in held_out
    ]


def workload_lines(networks: list[Network]) -> list[str]:
    """Each distinct layer once, with the name of the first network that has it, and its count."""
    lines: dict[Layer, str] = {}
    for name, layers in networks:
        for layer, count in Counter(layers).items():
            lines.setdefault(layer, f"{layer.command()}  # x{count} {name}")
    return list(lines.values())
