"""`torch.compile(model, backend="tandem")`."""

import copy

import pytest
import tandem.torch
import torch
from support import Block, assert_near, exact_step, relative_error, residual_network, served, step
from torch import nn
from torch.nn import functional
from torch.testing._internal.two_tensor import TwoTensor

pytestmark = pytest.mark.usefixtures("exact")


@pytest.fixture(autouse=True)
def forget_graphs():
    torch.compiler.reset()


def compiled(model, **options):
    return torch.compile(model, backend="tandem", fullgraph=True, **options)


def images(device, batch=8, side=24):
    return torch.randn(batch, 3, side, side, device=device).contiguous(
        memory_format=torch.channels_last
    )


@pytest.mark.parametrize(
    "layout", [torch.channels_last, pytest.param(torch.contiguous_format, marks=pytest.mark.slow)]
)
def test_training_is_fused(device, layout):
    model = residual_network().to(device, memory_format=layout)
    # As with torchvision's zero_init_residual, ReLU then meets many exact zeros.
    nn.init.zeros_(model[4].second[1].weight)
    x = images(device).contiguous(memory_format=layout)
    exact = exact_step(model, x)
    assert_near(step(compiled(model), x), exact)
    norms = {"batch norm": 1, "batch norm + relu": 3, "batch norm + add + relu": 2}
    assert served() == norms | {f"gradient of {name}": calls for name, calls in norms.items()} | {
        "convolution + statistics" if layout is torch.channels_last else "convolution": 6,
        "data gradient": 3,
        "data gradient + add": 2,
        "weight gradient": 6,
        "max pooling": 1,
        "gradient of max pooling": 1,
    }


@pytest.fixture
def as_on_matrix_cores(monkeypatch):
    monkeypatch.setattr("tandem.torch._ops.prefers_channels_last", lambda x: x.dim() == 4)
    with torch.compiler.config.patch(force_disable_caches=True):
        yield


@pytest.mark.slow
def test_channels_are_turned_last_and_masks_kept(device, as_on_matrix_cores):
    model = residual_network().to(device)
    x = images(device).contiguous()
    exact = exact_step(model, x)
    assert_near(step(compiled(model), x), exact)
    calls = served()
    assert (calls["convolution + statistics"], calls["data gradient + add"]) == (6, 2)


class SeesStrides(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU())

    def forward(self, x):
        y = self.layers(x)
        return y * y[1:].as_strided((5,), (3,)).sum() + y.view(len(y), -1)[:, 7].mean()


@pytest.mark.parametrize("training", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_model_sees_the_strides_that_it_had(device, training, as_on_matrix_cores):
    model = SeesStrides().to(device).train(training)
    x = images(device, 3, 6).contiguous()
    exact = exact_step(model, x)
    results = step(compiled(model), x)
    assert results[0].is_contiguous()
    # Before batch norm in training, the bias has no gradient but for rounding.
    del results[2], exact[2]
    assert_near(results, exact)


@torch.library.custom_op(
    "tests::first_in_memory", mutates_args=(), tags=[torch.Tag.needs_fixed_stride_order]
)
def first_in_memory(x: torch.Tensor) -> torch.Tensor:
    return x.as_strided((9,), (1,)).clone()


first_in_memory.register_fake(lambda x: x.new_empty(9))


@pytest.mark.slow
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "ending",
    [
        lambda y: (y[:, :3], y.flatten(1)),
        lambda y: [functional.pad(y, (1, 1))[:, 1:].as_strided((2, 4), (50, 3)).sin()],
        lambda y: [first_in_memory(y.detach())],
    ],
)
def test_views_and_foreign_operators_see_the_traced_strides(
    device, ending, dynamic, as_on_matrix_cores
):
    layer = nn.Conv2d(3, 8, 3).to(device)
    x = images(device, 2, 6).contiguous()
    fast = compiled(lambda x: ending(layer(x).relu()), dynamic=dynamic)
    assert_near(fast(x), ending(layer(x).relu()))


@pytest.mark.slow
def test_another_compiler_may_take_the_backward_graph(device, as_on_matrix_cores):
    norm = nn.BatchNorm2d(8).to(device)
    x = torch.randn(2, 8, 4, 6, device=device, requires_grad=True)
    (expected,) = torch.autograd.grad((norm(x) + x).relu().sum(), x)
    loss = compiled(lambda x: (norm(x) + x).relu().sum())(x)
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
    assert_near([x.grad], [expected])


@pytest.mark.slow
def test_a_subclass_stays_with_inductor(device):
    x = images(device, 2, 4)
    pooled = compiled(lambda x: functional.max_pool2d(x, 2))(TwoTensor(x, -x).requires_grad_())
    assert torch.equal(pooled.b, functional.max_pool2d(-x, 2))


def test_inference_folds_batch_norm(device):
    model = residual_network().to(device, memory_format=torch.channels_last)
    x = images(device)
    fast = compiled(model)
    with torch.no_grad():
        for _ in range(2):
            model.train()(3 * x + 1)
            model.eval()
            assert_near([fast(x)], [model(x)])
            assert served() == {
                "convolution": 1,
                "convolution + relu": 3,
                "convolution + add + relu": 2,
            }


@pytest.mark.slow
def test_autocast_errs_no_more_than_pytorch(device):
    model = residual_network().to(device, memory_format=torch.channels_last)
    x = images(device)
    exact = exact_step(model, x)
    theirs = step(copy.deepcopy(model), x, torch.bfloat16)
    ours = step(compiled(model), x, torch.bfloat16)
    assert [each.dtype for each in ours] == [each.dtype for each in theirs]
    assert sum(map(relative_error, ours, exact)) < 1.5 * sum(map(relative_error, theirs, exact))
    assert served()["batch norm + add + relu"] == 2


@pytest.mark.slow
def test_sizes_may_change(device):
    model = residual_network().to(device, memory_format=torch.channels_last)
    fast = compiled(model)
    for batch, side in [(8, 24), (6, 20), (5, 28)]:
        x = images(device, batch, side)
        exact = exact_step(model, x)
        assert_near(step(fast, x), exact)
        assert served()["data gradient + add"] == 2


@pytest.mark.slow
def test_a_deep_network_compiles(device):
    blocks = (Block(8, 8, 1) for _ in range(24))
    model = nn.Sequential(nn.Conv2d(3, 8, 1), nn.MaxPool2d(2), *blocks).to(device)
    step(compiled(model), images(device, 2, 8))
    assert served()["gradient of batch norm + add + relu"] == 24


class Awkward(nn.Module):
    """Each step would give another result if it were fused as it first appears."""

    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList(nn.BatchNorm1d(4) for _ in range(4))
        self.widen = nn.ConvTranspose1d(4, 4, 3, 2, output_padding=1, groups=2)

    def forward(self, x):
        first, second, third, fourth = self.norms
        # A second use of the running statistics comes between the first and its sum.
        x = (first(x) + first(x.sin())).relu()
        # The sum goes into the other summand, which is used again.
        kept = x.cos()
        alias = kept.view_as(kept)
        kept += second(x)
        # A summand is changed after the sum.
        summand = alias * 2
        x = (third(alias) + summand).relu()
        summand.sub_(5)
        # The value before the activation is used too, and the summand broadcasts.
        before = fourth(x) + summand[:1]
        return self.widen(before.relu() + before)


def test_what_cannot_be_fused_is_left_apart(device):
    model = Awkward().to(device, torch.float64)
    x = torch.randn(3, 4, 7, device=device, dtype=torch.float64)
    exact = exact_step(model, x)
    for ours, theirs in zip(step(compiled(model), x), exact, strict=True):
        torch.testing.assert_close(ours, theirs)
    assert served()["batch norm + add + relu"] == 2


def test_running_statistics_may_be_views(device):
    norm = nn.BatchNorm1d(4).to(device, torch.float64)
    norm.running_mean, norm.running_var = torch.ones(8, device=device, dtype=torch.float64).split(4)
    x = torch.randn(3, 4, 7, device=device, dtype=torch.float64)
    expected = 0.9 + 0.1 * x.var((0, 2))
    with torch.no_grad():
        compiled(norm)(x)
    torch.testing.assert_close(norm.running_var, expected)


@pytest.mark.slow
def test_a_functional_gradient_compiles(device):
    norm = nn.BatchNorm1d(4, track_running_stats=False).to(device, torch.float64)
    gradient = torch.func.grad(lambda x: norm(x).relu().sum())
    x = torch.randn(3, 4, 7, device=device, dtype=torch.float64)
    torch.testing.assert_close(compiled(gradient)(x), gradient(x))


def test_dynamo_does_not_trace_the_overrides(device):
    graphs = []
    x = torch.ones(1, 1, 3, 3, device=device, dtype=torch.float64)

    @torch.compile(backend=lambda module, inputs: graphs.append(module) or module)
    def broken_in_a_loop():
        for _ in range(2):
            torch._dynamo.graph_break()
            y = torch.conv2d(x, x)
        return y

    with tandem.torch.enable(device):
        assert broken_in_a_loop().item() == 9
    assert (graphs, served()) == ([], {"convolution": 2})
