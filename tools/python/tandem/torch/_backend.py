"""`torch.compile(model, backend="tandem")`: three rewrites, and Inductor for the rest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

from . import _batch_norms, _convolutions, _poolings


class ConvolutionPass(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        _convolutions.rewrite(graph)

    def uuid(self) -> bytes:
        """Inductor's cache keeps a graph for as long as this stays the same."""
        return bytes(
            get_hash_for_files(tuple(sorted(map(str, Path(__file__).parent.glob("*.py")))))
        )


def backend(
    module: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """`mode` and `options` are Inductor's."""
    _batch_norms.rewrite(module.graph)
    _poolings.rewrite(module.graph)
    module.recompile()
    # Folding takes two tiny kernels a layer, whose launches would set the pace unless combined.
    folds = module.graph.find_nodes(op="call_function", target=_batch_norms.folded_convolution)
    settings: dict[str, Any] = {"combo_kernels": True} if folds else {}
    settings |= (list_mode_options(mode) if mode else {}) | {
        name.replace("-", "_"): value for name, value in (options or {}).items()
    }
    if settings.get("post_grad_custom_pre_pass", config.post_grad_custom_pre_pass) is not None:
        raise ValueError(
            "the backend needs Inductor's post_grad_custom_pre_pass; use post_grad_custom_post_pass"
        )
    settings["post_grad_custom_pre_pass"] = ConvolutionPass()
    return compile_fx(module, inputs, config_patches=settings)
