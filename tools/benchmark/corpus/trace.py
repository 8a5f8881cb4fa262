"""Finds a model's convolutions by running it on meta tensors, which have shapes and no data."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .catalogue import Model
from .layer import Layer, Passes, layer


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """The dispatcher sees functional calls as well as modules, all as one operator."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[Layer] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        y = func(*args, **(kwargs or {}))
        if func is torch.ops.aten.convolution.default:
            x, w, _, stride, pad, dilation, transposed, output_pad, groups = args
            passes = (
                Passes.FORWARD
                | Passes.DATA_GRADIENT * x.requires_grad
                | Passes.WEIGHT_GRADIENT * w.requires_grad
            )
            steps = {"pad": pad, "stride": stride, "dilation": dilation, "output_pad": output_pad}
            kind = {"groups": groups, "transposed": transposed, "passes": passes}
            self.layers.append(layer(x.shape, y.shape[1], w.shape[2:], **steps, **kind))
        return y


def trace(model: Model) -> list[Layer]:
    """The layers at the training batch, with the gradients that training needs."""
    recorder = Recorder()
    with torch.device("meta"):
        network = model.build().to("meta").eval().requires_grad_()
        with recorder:
            network(torch.empty(model.batch, *model.shape))
    return recorder.layers
