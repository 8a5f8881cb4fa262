"""`tandem.torch.enable` under whole models, and in the surroundings that real training has."""

import copy
import importlib
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
import tandem.torch
import torch
from support import assert_near, exact_step, relative_error, residual_network, served, step
from tandem.torch._plans import record, replaying
from torch import nn
from torch.nn import functional

pytestmark = pytest.mark.usefixtures("exact")
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
EXAMPLE = Path(__file__).parents[2] / "tools/examples/pytorch/train.py"


def network_and_batch(device, layout=torch.channels_last):
    return residual_network().to(device, memory_format=layout), torch.randn(
        8, 3, 24, 24, device=device
    ).contiguous(memory_format=layout)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_training_step(device, layout):
    model, x = network_and_batch(device, layout)
    exact = exact_step(model, x)
    with tandem.torch.enable(device):
        assert_near(step(model, x), exact)
    assert served() == {
        "convolution": 6,
        "data gradient": 5,
        "weight gradient": 6,
        "batch norm": 6,
        "gradient of batch norm": 6,
        "max pooling": 1,
        "gradient of max pooling": 1,
    }


def test_inference(device):
    model, x = network_and_batch(device)
    model(x)
    with torch.inference_mode():
        theirs = model.eval()(x)
        with tandem.torch.enable(device):
            assert_near([model(x)], [theirs])
    assert served()["batch norm inference"] == 6


def test_autocast_errs_no_more_than_pytorch(device):
    model, x = network_and_batch(device)
    exact = exact_step(model, x)
    theirs = step(copy.deepcopy(model), x, torch.bfloat16)
    with tandem.torch.enable(device):
        ours = step(model, x, torch.bfloat16)
    assert [each.dtype for each in ours] == [each.dtype for each in theirs]
    our_error, their_error = (sum(map(relative_error, side, exact)) for side in (ours, theirs))
    # Rounding flips some ReLUs on either side, which moves these sums by chance.
    assert our_error < 1.5 * their_error
    assert served()["gradient of batch norm"] == 6


def test_parameters_of_16_bits(device):
    theirs = nn.BatchNorm2d(8).to(device, torch.bfloat16)
    ours = copy.deepcopy(theirs)
    x = torch.randn(4, 8, 5, 5, device=device, dtype=torch.bfloat16) + 3
    with tandem.torch.enable(device):
        # The second pass updates the statistics that autograd has saved for the first.
        (ours(x) + ours(x)).square().sum().backward()
    (theirs(x) + theirs(x)).square().sum().backward()
    assert_near([ours.weight.grad, *ours.buffers()], [theirs.weight.grad, *theirs.buffers()], 2e-2)
    assert served()["batch norm"] == 2


def test_an_expanded_gradient_and_a_frozen_weight(device):
    x = torch.randn(2, 4, 6, 6, device=device, requires_grad=True)
    w = torch.randn(5, 4, 3, 3, device=device)
    (theirs,) = torch.autograd.grad(functional.conv2d(x, w).sum(), x)
    with tandem.torch.enable(device):
        (ours,) = torch.autograd.grad(functional.conv2d(x, w).sum(), x)
    assert_near([ours], [theirs])
    assert served() == {"convolution": 1, "data gradient": 1}


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_an_image_of_one_point_keeps_its_format(device, layout):
    layers = nn.Sequential(nn.Conv2d(8, 8, 1), nn.BatchNorm2d(8)).to(device, memory_format=layout)
    x = torch.randn(2, 8, 1, 1, device=device).to(memory_format=layout)
    theirs = layers(x)
    with tandem.torch.enable(device):
        assert layers(x).stride() == theirs.stride()


def test_an_empty_batch(device):
    model, x = network_and_batch(device)
    with tandem.torch.enable(device):
        y = model(x[:0])
        y.sum().backward()
    assert y.shape == (0, 10)
    assert all(each.grad is None or not each.grad.any() for each in model.parameters())


def test_determinism(device):
    model, x = network_and_batch(device)
    with (
        torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        tandem.torch.enable(device),
    ):
        first, second = (step(copy.deepcopy(model), x) for _ in range(2))
    assert all(map(torch.equal, first, second))


def test_threads_share_the_weights(device):
    model, x = network_and_batch(device)
    theirs = model.eval()(x)
    with tandem.torch.enable(device), ThreadPoolExecutor(4) as pool:
        assert_near(list(pool.map(model, [x] * 8)), [theirs] * 8)


def test_blocks_nest_and_end(device):
    with tandem.torch.enable(device):
        with tandem.torch.enable(device):
            pass
        assert tandem.torch.is_enabled(device)
    functional.conv2d(torch.ones(1, 1, 3, 3, device=device), torch.ones(1, 1, 3, 3, device=device))
    assert not tandem.torch.is_enabled(device)
    assert not tandem.torch.report()


def test_the_report_says_why_pytorch_ran(device):
    with tandem.torch.enable(device):
        functional.max_pool2d(torch.ones(1, 2, 9, 9, device=device), 2, dilation=2)
    (row,) = tandem.torch.report()
    assert (row.operator, row.calls, row.solver) == ("max pooling", 1, None)
    assert f"PyTorch: {row.reason}" in str(tandem.torch.report())


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no tracer")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_model_keeps_its_convolutions(device):
    model, x = network_and_batch(device)
    theirs = model.eval()(x)
    with tandem.torch.enable(device):
        traced = torch.jit.trace(model, torch.randn_like(x), check_trace=False)
    assert_near([traced(x)], [theirs])


def test_batch_norm_of_one_permuted_image_has_pytorchs_format(device):
    norm = nn.BatchNorm2d(4).to(device)
    x = torch.randn(6, 6, 4, device=device).permute(2, 0, 1)[None]
    theirs = norm(x)
    with tandem.torch.enable(device):
        assert norm(x).stride() == theirs.stride()


def test_a_missing_driver_gives_one_warning_and_pytorchs_result(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    script = (
        "import torch, tandem.torch; tandem.torch.enable('cpu'); x = torch.ones(1, 1, 3, 3); "
        "print(torch.conv2d(x, x).item(), torch.conv2d(x, x).item())"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout == "9.0 9.0\n"
    assert run.stderr.count("Tandem leaves cpu to PyTorch: the opencl backend") == 1


def test_later_steps_run_no_python_of_tandems(device):
    model, x = network_and_batch(device)
    files = set()
    with tandem.torch.enable(device):
        step(model, x)
        x = torch.randn_like(x)
        with torch.autograd.set_multithreading_enabled(False):
            twin = copy.deepcopy(model)
            sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
            try:
                ours = step(model, x)
            finally:
                sys.setprofile(None)
    assert_near(ours, exact_step(twin, x))
    assert Path(tandem.torch.__file__).parent not in {each.parent for each in files}
    assert served()["weight gradient"] == 12


def test_a_plan_tells_apart_what_was_one_tensor(device):
    x, w = (torch.randn(3, 3, 2, 2, device=device) for _ in range(2))
    theirs = functional.conv2d(x, w)
    with tandem.torch.enable(device):
        functional.conv2d(x, x)
        assert_near([functional.conv2d(x, w)], [theirs])
    assert served() == {"convolution": 2}


def test_a_plan_keeps_no_tensor(device):
    x = torch.randn(2, 3, 7, 5, device=device)
    with tandem.torch.enable(device):
        y = functional.conv2d(x, torch.randn(2, 3, 2, 2, device=device))
    references = [weakref.ref(x), weakref.ref(y)]
    del x, y
    assert [each() for each in references] == [None, None]


def test_a_refusal_of_some_addresses_spares_the_next_call(device):
    x = torch.randn(4, 6, 3, 3, device=device)
    mean, variance = torch.ones(6, device=device), torch.ones(6, device=device)
    with tandem.torch.enable(device):
        for running in [(mean, mean), (mean, variance)] * 2:
            functional.batch_norm(x, *running, training=True)
    counts = {row.reason: row.calls for row in tandem.torch.report()}
    assert counts == {None: 2, "Tandem does not take such tensors": 2}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("eps", [1e-3, 1e-9])
def test_inference_gives_pytorchs_statistics(device, dtype, eps):
    x = torch.randn(2, 72, 16, 16, device=device, dtype=dtype).to(memory_format=torch.channels_last)
    for grad_mode in torch.no_grad, torch.no_grad, torch.enable_grad:
        arguments = x, *(torch.rand(4, 72, device=device) + 0.1), False, 0.1, eps
        y, *statistics = torch.native_batch_norm(*arguments)
        with tandem.torch.enable(device), grad_mode():
            ours = torch.native_batch_norm(*arguments)
        assert_near(ours[:1], [y], 1e-2)
        torch.testing.assert_close(ours[1:], statistics)
    assert served() == {"batch norm inference": 3}


def test_a_call_may_come_while_plans_are_freed():
    """A finalizer stands for another thread, which may run whenever a tensor is freed."""
    old_steps = [partial(str, "old") for _ in range(8)]
    results = []

    def kernel(plan, _):
        return plan.apply(old_steps.pop() if old_steps else partial(str, "new"))

    replayed = replaying(partial(record, kernel))
    for place in range(8):
        weakref.finalize(old_steps[place], lambda: results.extend(map(replayed, range(8))))
    assert list(map(replayed, range(8))) == ["old"] * 8
    replayed.clear()
    assert results == ["new"] * 64


def empty_mean():
    arguments = torch.randn(2, 4, 3, 3), *torch.ones(4, 4), False, 0.1, 1e-5
    return torch.native_batch_norm(*arguments)[1]


class WithHistory(torch.autograd.Function):
    @staticmethod
    def forward(_context, _x):
        return empty_mean()


@pytest.mark.parametrize(
    "change",
    [
        lambda: empty_mean().resize_(5),
        lambda: empty_mean().unsqueeze_(1),
        lambda: empty_mean().requires_grad_(),
        torch.enable_grad()(lambda: WithHistory.apply(torch.ones(1, requires_grad=True))),
    ],
)
def test_a_change_to_an_empty_result_reaches_no_other(change):
    with tandem.torch.enable("cpu"), torch.no_grad():
        earlier = empty_mean()
        change()
        for each in earlier, empty_mean():
            assert (each.shape, each.requires_grad) == ((0,), False)


def test_an_empty_result_is_used_again_only_in_its_own_mode():
    with tandem.torch.enable("cpu"):
        for mode in [torch.inference_mode, torch.no_grad] * 2:
            with mode():
                reference = weakref.ref(empty_mean())
                assert empty_mean() is reference()
            assert reference().is_inference() == (mode is torch.inference_mode)


def test_the_report_leaves_out_a_call_with_nothing_to_do(device):
    importlib.import_module("tandem.torch._ops")
    x, w = torch.ones(0, 2, 3, 3, device=device), torch.ones(2, 2, 1, 1, device=device)
    layer = [1], [0], [1], False, [0], 1
    for _ in range(2):
        assert torch.ops.tandem.convolution(x, w, None, None, None, False, *layer).numel() == 0
    assert not tandem.torch.report()


def test_a_plan_is_not_kept_past_its_settings():
    x = torch.randn(2, 4, 3, 3, 3).contiguous(memory_format=torch.channels_last_3d)
    w = torch.randn(4, 4, 1, 1, 1)
    usual = torch.get_num_threads()
    for threads in 2, 1, usual:
        torch.set_num_threads(threads)
        expected = functional.conv3d(x, w)
        with tandem.torch.enable("cpu"):
            assert functional.conv3d(x, w).stride() == expected.stride()


def test_other_devices_are_refused():
    with pytest.raises(ValueError, match="'meta'"):
        tandem.torch.enable("meta")


class Blurred(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return functional.conv2d(torch.ones(1, 3, 3), torch.ones(1, 1, 3, 3))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_fall_back():
    with tandem.torch.enable("cpu"):
        assert Blurred()[0].item() == 9
        loader = torch.utils.data.DataLoader(
            Blurred(), num_workers=1, multiprocessing_context="fork"
        )
        assert [each.item() for each in loader] == [9, 9]


def accuracy_of_example(device, *options):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    run = subprocess.run(
        [*launcher, EXAMPLE, "--device", device, *options],
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    assert ("Tandem:" in run.stdout) != ("--without-tandem" in options)
    return float(run.stdout.split("accuracy ")[-1].split("%")[0])


def test_two_ranks_train_together(device):
    assert accuracy_of_example(device, "--images", "1536", "--epochs", "1") > 40


@pytest.mark.slow
def test_accuracy_is_pytorchs(device):
    assert accuracy_of_example(device) == pytest.approx(
        accuracy_of_example(device, "--without-tandem"), abs=0.5
    )


@needs_a_gpu
def test_tf32_is_obeyed():
    x, w = torch.randn(8, 128, 28, 28, device="cuda"), torch.randn(128, 128, 1, 1, device="cuda")
    exact = functional.conv2d(x.double(), w.double())
    with tandem.torch.enable():
        assert relative_error(functional.conv2d(x, w), exact) < 1e-6
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=True):
            assert relative_error(functional.conv2d(x, w), exact) < 1e-3


@needs_a_gpu
def test_cudnn_takes_over_between_the_passes():
    norm = nn.BatchNorm2d(64).cuda()
    x = torch.randn(8, 64, 14, 14, device="cuda").half().to(memory_format=torch.channels_last)
    dy = torch.randn_like(x)
    theirs = torch.autograd.grad(norm(x.requires_grad_()), x, dy)
    with tandem.torch.enable():
        y = norm(x)
    assert_near(torch.autograd.grad(y, x, dy), theirs, 1e-2)


@needs_a_gpu
def test_streams_run_side_by_side():
    model, x = network_and_batch("cuda")
    with tandem.torch.enable():
        expected = step(copy.deepcopy(model), x)
        models = [copy.deepcopy(model) for _ in range(4)]
        results = []
        for each in models:
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.default_stream())
            with torch.cuda.stream(stream):
                # Work on any other stream would not wait for this input.
                torch.cuda._sleep(10**8)
                results.append(step(each, x.clone()))
        torch.cuda.synchronize()
    assert all(all(map(torch.equal, each, expected)) for each in results)


@needs_a_gpu
def test_a_graph_replays_beside_eager_work():
    model, x = network_and_batch("cuda")
    other = copy.deepcopy(model)
    side = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    with tandem.torch.enable():
        side.wait_stream(torch.cuda.default_stream())
        with torch.cuda.stream(side):
            step(copy.deepcopy(model), x)
        with torch.cuda.graph(graph):
            captured = step(model, x)
        x.normal_()
        side.wait_stream(torch.cuda.default_stream())
        with torch.cuda.stream(side):
            graph.replay()
        eager = step(other, x)
        torch.cuda.synchronize()
    assert all(map(torch.equal, captured, eager))
