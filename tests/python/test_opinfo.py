"""PyTorch's own samples for the served operators, with Tandem and without it."""

import contextlib

import pytest
import tandem.torch
import torch
from support import served
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

pytestmark = pytest.mark.usefixtures("exact")

CONVOLUTIONS = [
    f"nn.functional.conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)
]
NORMS = [
    "nn.functional.batch_norm",
    "nn.functional.instance_norm",
    "native_batch_norm",
    "_native_batch_norm_legit",
]
POOLINGS = ["nn.functional.max_pool2d"]
OPERATORS = {
    op.name: op
    for op in op_db
    if op.name in CONVOLUTIONS + NORMS + POOLINGS and not op.variant_test_name
}
LAYOUTS = {4: torch.channels_last, 5: torch.channels_last_3d}


def outcome(function):
    try:
        return function()
    except Exception as error:
        return type(error), str(error)


def derivatives(op, sample, channels_last):
    """The results, the inputs afterwards, and the first and second gradients."""

    def fresh(tensor):
        layout = LAYOUTS.get(tensor.dim()) if channels_last else None
        return (
            tensor.detach()
            .clone(memory_format=layout or torch.preserve_format)
            .requires_grad_(tensor.requires_grad)
        )

    def gradients(outputs):
        outputs = [each for each in outputs if each is not None and each.requires_grad]
        if not outputs:
            return []
        weights = [
            torch.linspace(-1, 2, each.numel()).to(each).view(each.shape) for each in outputs
        ]
        return torch.autograd.grad(
            outputs, variables, weights, create_graph=True, allow_unused=True
        )

    args, kwargs = tree_map_only(torch.Tensor, fresh, ((sample.input, *sample.args), sample.kwargs))
    inputs = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    variables = [each for each in inputs if each.requires_grad]
    results = tree_leaves(op(*args, **kwargs))
    first = gradients(results[:1])
    return [*results, *inputs, *first, *gradients(first)]


def assert_same(ours, theirs, tolerance):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, tuple):
        assert ours == theirs
        return
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine is None) == (other is None)
        if other is not None and other.numel():
            size = max(other.abs().nan_to_num(0, 0).max().item(), 1)
            torch.testing.assert_close(mine, other, rtol=0, atol=tolerance * size, equal_nan=True)
            assert meaningful_strides(mine) == meaningful_strides(other)


def meaningful_strides(tensor):
    """Those of axes with one position count only as far as they tell PyTorch a format."""
    strides = [
        stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True) if length > 1
    ]
    return strides, torch._prims_common.suggest_memory_format(tensor)


def check_samples(device, name, dtype, channels_last, tolerance):
    op = OPERATORS[name]
    for sample in op.sample_inputs(device, dtype, requires_grad=True):
        theirs = outcome(lambda sample=sample: derivatives(op, sample, channels_last))
        with tandem.torch.enable(device):
            recorded = outcome(lambda sample=sample: derivatives(op, sample, channels_last))
            replayed = outcome(lambda sample=sample: derivatives(op, sample, channels_last))
        with noting(sample.summary()):
            assert_same(recorded, theirs, tolerance)
            assert_same(replayed, theirs, tolerance)
    assert served(), "no sample reached Tandem"


@contextlib.contextmanager
def noting(text):
    try:
        yield
    except AssertionError as error:
        error.add_note(text)
        raise


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("name", CONVOLUTIONS + NORMS)
def test_samples_in_fp64(device, name, channels_last):
    check_samples(device, name, torch.float64, channels_last, 1e-10)


@pytest.mark.parametrize("channels_last", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CONVOLUTIONS + NORMS)
def test_samples_in_fp32(device, name, channels_last):
    check_samples(device, name, torch.float32, channels_last, 1e-4)


@pytest.mark.parametrize("channels_last", [pytest.param(False, marks=pytest.mark.slow), True])
def test_samples_of_pooling(device, channels_last):
    check_samples(device, POOLINGS[0], torch.float32, channels_last, 1e-6)


@pytest.mark.parametrize("name", [name for name, op in OPERATORS.items() if op.error_inputs_func])
def test_errors_are_pytorchs(device, name):
    op = OPERATORS[name]
    for case in op.error_inputs(device):
        sample = case.sample_input
        theirs = outcome(lambda sample=sample: op(sample.input, *sample.args, **sample.kwargs))
        with tandem.torch.enable(device):
            ours = outcome(lambda sample=sample: op(sample.input, *sample.args, **sample.kwargs))
        assert issubclass(theirs[0], case.error_type)
        assert ours == theirs
