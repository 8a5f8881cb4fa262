"""Builds the libraries' models from their configurations: with random weights, with no download,
and as modules that take one tensor. A library is imported only when one of its models is built."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

Builder = Callable[[str], Any]
"""Makes a module, given the model's name."""

Forward = Callable[[Any, Any], Any]
"""Runs a module on a tensor."""


class Adapted(torch.nn.Module):  # type: ignore[misc]
    """A module that is run by another function than its own `forward`."""

    def __init__(self, module: Any, run: Forward) -> None:
        super().__init__()
        self.module = module
        self.run = run

    def forward(self, x: Any) -> Any:
        return self.run(self.module, x)


def timm(name: str) -> Any:
    return importlib.import_module("timm").create_model(name)


def torchvision(**settings: Any) -> Builder:
    return lambda name: importlib.import_module("torchvision.models").get_model(name, **settings)


def torchvision_segmenter(name: str) -> Any:
    return torchvision(weights_backbone=None)(name)


def torchvision_detector(name: str) -> Any:
    """The backbone and the heads, without the matching of boxes, whose shapes depend on data."""

    def run(detector: Any, x: Any) -> Any:
        return detector.head(list(detector.backbone(x).values()))

    return Adapted(torchvision(weights_backbone=None)(name), run)


def transformers(architecture: str, run: Forward | None = None, **settings: Any) -> Builder:
    """`settings` change the architecture's default configuration."""

    def build(_name: str) -> Any:
        kind = getattr(importlib.import_module("transformers"), architecture)
        module = kind(kind.config_class(**settings))
        return Adapted(module, run) if run else module

    return build
