"""The operators on NumPy's arrays, against plain formulas. Nothing here needs PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tandem
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

generator = np.random.default_rng(1)


def random(*shape, dtype=np.float32):
    return generator.standard_normal(shape).astype(dtype)


def assert_near(result, expected):
    assert result.shape == expected.shape
    assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max())


def windows(x, size, stride=1, padding=0, fill=0):
    spatial = range(2, x.ndim)
    x = np.pad(
        x.astype(np.float64),
        [(0, 0)] * 2 + [(padding, padding)] * len(spatial),
        constant_values=fill,
    )
    return sliding_window_view(x, size, tuple(spatial))[
        :, :, *[slice(None, None, stride)] * len(spatial)
    ]


def convolved(x, w, stride=1, padding=0):
    taps = "uvw"[: x.ndim - 2]
    return np.einsum(f"nc...{taps},kc{taps}->nk...", windows(x, w.shape[2:], stride, padding), w)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv(rank):
    x, w = random(2, 3, *[7] * rank), random(4, 3, *[3] * rank)
    assert_near(tandem.conv(x, w, stride=2, padding=1), convolved(x, w, 2, 1))


def test_conv_fuses_and_keeps_channels_last():
    x, w, bias = random(2, 6, 6, 8).transpose(0, 3, 1, 2), random(8, 8, 3, 3), random(8)
    y = tandem.conv(x, w, bias, padding=1, residual=x, activation="relu")
    assert_near(y, np.maximum(convolved(x, w, 1, 1) + bias[:, None, None] + x, 0))
    assert y.strides == x.strides


def test_gradients_and_the_transpose_are_adjoint():
    x, w, dy = (
        random(2, 4, 8, 8, dtype=float),
        random(6, 2, 3, 3, dtype=float),
        random(2, 6, 4, 4, dtype=float),
    )
    layer = {"stride": 2, "padding": 1, "groups": 2}
    product = np.vdot(tandem.conv(x, w, **layer), dy)
    assert np.vdot(tandem.conv_backward_data(dy, w, x.shape, **layer), x) == pytest.approx(product)
    assert np.vdot(tandem.conv_backward_weights(dy, x, w.shape, **layer), w) == pytest.approx(
        product
    )
    assert np.vdot(tandem.conv_transpose(dy, w, output_padding=1, **layer), x) == pytest.approx(
        product
    )


def test_matmul_broadcasts():
    a, b, bias = random(2, 1, 5, 7), random(3, 6, 7).swapaxes(1, 2), random(6)
    assert_near(tandem.matmul(a, b, bias, alpha=2, activation="tanh"), np.tanh(2 * a @ b + bias))


def test_matmul_takes_its_result_type_from_out():
    a = generator.integers(-128, 128, (5, 40), dtype=np.int8)
    out = np.empty((5, 5), np.int32)
    assert tandem.matmul(a, a.T, out=out) is out
    assert (out == a.astype(int) @ a.T).all()


def attended(scores, v):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


def test_attention_takes_heads_in_place():
    q, k, v = random(2, 9, 3, 4, 16).transpose(2, 0, 3, 1, 4)
    scores = np.where(np.tri(9), q @ k.swapaxes(2, 3) / 4, -np.inf)
    assert_near(tandem.attention(q, k, v, causal=True), attended(scores, v))


def test_attention_on_a_cache():
    q, k, v, bias = random(2, 4, 2, 8), random(2, 1, 7, 8), random(2, 1, 7, 5), random(2, 7)
    lengths = np.array([7, 4], np.int32)
    is_seen = np.arange(7) <= lengths.reshape(2, 1, 1, 1) - [[2], [1]]
    scores = np.where(is_seen, 0.5 * q @ k.swapaxes(2, 3) + bias, -np.inf)
    result = tandem.attention(q, k, v, bias, scale=0.5, causal="bottom_right", key_lengths=lengths)
    assert_near(result, attended(scores, v))


def test_attention_names_what_is_wrong():
    x = random(1, 1, 2, 4)
    with pytest.raises(ValueError, match="needs four axes"):
        tandem.attention(x[0], x, x)
    with pytest.raises(ValueError, match="there is no causal mask 'left'"):
        tandem.attention(x, x, x, causal="left")


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def test_batch_norm():
    x, weight, bias = random(9, 4), random(4), random(4)
    mean, variance = np.zeros(4, np.float32), np.ones(4, np.float32)
    y = tandem.batch_norm(
        x, mean, variance, weight, bias, training=True, momentum=1, residual=x, activation="relu"
    )
    assert_near(y, np.maximum(standardised(x, 0) * weight + bias + x, 0))
    assert_near(variance, x.var(0, ddof=1))
    assert_near(
        tandem.batch_norm(x, mean, variance, weight, bias),
        (x - mean) / np.sqrt(variance + 1e-5) * weight + bias,
    )


def test_the_other_norms():
    x, weight, bias = random(2, 6, 6), random(6), random(6)
    assert_near(tandem.layer_norm(x, weight, bias), standardised(x, 2) * weight + bias)
    assert_near(
        tandem.rms_norm(x, weight), x / np.sqrt((x * x).mean(2, keepdims=True) + 1e-5) * weight
    )
    groups = standardised(x.reshape(2, 3, 12), 2).reshape(x.shape)
    assert_near(tandem.group_norm(x, 3, weight, bias), groups * weight[:, None] + bias[:, None])


def test_a_norms_parameters_are_each_optional():
    x, weight = random(5, 6), random(6)
    assert_near(tandem.layer_norm(x, weight), standardised(x, 1) * weight)
    assert_near(tandem.batch_norm(x, None, None, training=True), standardised(x, 0))


def test_a_residual_may_lie_in_any_way():
    x, w, residual = random(2, 3, 7, 7), random(4, 3, 3, 3), random(2, 4, 4, 8)[..., ::2]
    assert_near(
        tandem.conv(x, w, stride=2, padding=1, residual=residual), convolved(x, w, 2, 1) + residual
    )


def test_softmax_and_reductions():
    x = random(3, 4, 5)
    expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    assert_near(tandem.softmax(x, 1), expected)
    assert_near(tandem.log_softmax(x, -2), np.log(expected))
    assert_near(tandem.reduce(x, "mean", (0, -1)), x.mean((0, 2), keepdims=True))
    assert_near(tandem.reduce(x, "abs_max"), np.abs(x).max(keepdims=True))


def test_pooling():
    x = random(2, 3, 9, 8)
    assert_near(tandem.max_pool(x, 3, 2, 1), windows(x, (3, 3), 2, 1, -np.inf).max((4, 5)))
    assert_near(tandem.avg_pool(x, 3, 2, 1), windows(x, (3, 3), 2, 1).mean((4, 5)))
    assert_near(tandem.avg_pool(x[0:1, :, 0], 2), windows(x[0:1, :, 0], (2,), 2).mean(3))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("relu6", lambda x: x.clip(0, 6)),
        ("leaky_relu", lambda x: np.maximum(x, x / 100)),
        ("elu", lambda x: np.where(x > 0, x, np.expm1(x))),
        ("silu", lambda x: x / (1 + np.exp(-x))),
        ("hardswish", lambda x: x * (x + 3).clip(0, 6) / 6),
        ("softplus", lambda x: np.log1p(np.exp(x))),
    ],
)
def test_activations(name, formula):
    x = 4 * random(50)
    assert_near(tandem.activate(x, name), formula(x))


class Foreign:
    """Has DLPack's two methods and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def misaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        Foreign,
        read_only,
        misaligned,
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f4"),
        lambda x: np.repeat(x, 2, 1)[:, ::2],
    ],
)
def test_an_input_may_lie_in_any_way(disguise):
    x = random(4, 6)
    assert_near(tandem.activate(disguise(x), "abs"), np.abs(x))


def test_an_output_may_have_gaps_or_be_the_input():
    x = random(4, 6)
    expected = np.abs(x)
    expected[:, 1::2] = expected[:, ::2]
    tandem.activate(x[:, ::2], "abs", out=x[:, 1::2])
    tandem.activate(x, "abs", out=x)
    assert_near(x, expected)


def test_an_empty_batch_gives_an_empty_result():
    assert tandem.conv(random(0, 3, 5, 5), random(4, 3, 3, 3)).shape == (0, 4, 3, 3)


X, W = random(1, 3, 5, 5), random(4, 3, 3, 3)


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (ValueError, "channels", lambda: tandem.conv(X[:, :2], W)),
        (ValueError, "leaves no output", lambda: tandem.conv(X[..., :2], W)),
        (ValueError, "stride is 0", lambda: tandem.conv(X, W, stride=0)),
        (ValueError, "padding is 'same'", lambda: tandem.conv(X, W, padding="same")),
        (ValueError, "does not suit", lambda: tandem.max_pool(X, 2, padding=2)),
        (TypeError, "needs `out`", lambda: tandem.conv(X.astype("i1"), W.astype("i1"))),
        (TypeError, "None", lambda: tandem.batch_norm(X, None, None, training=True, momentum=None)),
        (ValueError, "^[^:]*fp64", lambda: tandem.conv(X, W.astype(float))),
        (ValueError, "4 channels, but a parameter has 3", lambda: tandem.conv(X, W, random(3))),
        (ValueError, "out has the shape", lambda: tandem.conv(X, W, out=X)),
        (ValueError, "out is read-only", lambda: tandem.activate(X, "relu", out=read_only(X))),
        (ValueError, "overlap", lambda: tandem.activate(X[:, :2], "relu", out=X[:, 1:])),
        (ValueError, "no activation 'Relu'", lambda: tandem.activate(X, "Relu")),
        (ValueError, "not a device name", lambda: tandem.conv(X, W, device="abacus")),
        (ValueError, "cannot be multiplied", lambda: tandem.matmul(X, W)),
        (TypeError, "x must hold", lambda: tandem.softmax(X.astype(complex))),
    ],
)
def test_a_mistake_raises_and_prints_nothing(error, cause, call, capfd):
    with pytest.raises(error, match=cause):
        call()
    assert capfd.readouterr().err == ""


def test_devices_are_those_of_the_program():
    listing = subprocess.run(
        [Path(sys.executable).with_name("tandem"), "devices"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert tandem.default_device() in tandem.devices()
    assert all(each.name in listing.stdout for each in tandem.devices())
