"""`torch.compile(model, backend="tandem")`: a few rewrites, and Inductor for the rest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, exc, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

from . import _batch_norms, _convolutions, _layouts, _poolings

# For its log, Inductor spells out an unknown operator's inputs, and theirs, as far back as one of
# its own kernels. Among Tandem's operators that text doubles with each residual block.
exc.OperatorIssue.operator_str = staticmethod(lambda target, *_: f"target: {target}")  # type: ignore[assignment, method-assign]


class FunctionalPass(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        _layouts.rewrite(graph)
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
    # Each layer has tiny kernels that cast or fold its weights, and these share launches.
    has_layers = any(node.target in _batch_norms.FUSIONS for node in module.graph.nodes)
    settings: dict[str, Any] = (
        {"combo_kernels": True, "combo_kernels_pointwise_only": True} if has_layers else {}
    )
    settings |= (list_mode_options(mode) if mode else {}) | {
        name.replace("-", "_"): value for name, value in (options or {}).items()
    }
    if settings.get("post_grad_custom_pre_pass", config.post_grad_custom_pre_pass) is not None:
        raise ValueError(
            "the backend needs Inductor's post_grad_custom_pre_pass; use post_grad_custom_post_pass"
        )
    settings["post_grad_custom_pre_pass"] = FunctionalPass()
    return compile_fx(module, inputs, config_patches=settings)
