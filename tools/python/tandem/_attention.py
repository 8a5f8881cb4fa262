"""Fused attention."""

from typing import Literal

from . import _native
from ._arrays import Array, given, result


def attention(
    q: Array,
    k: Array,
    v: Array,
    bias: Array = None,
    *,
    scale: float | None = None,
    causal: bool | Literal["top_left", "bottom_right"] = False,
    key_lengths: Array = None,
    out: Array = None,
    device: str | None = None,
) -> Array:
    """Computes softmax(scale * q @ k.T + bias) @ v, without storing the scores.

    The axes are batch, head, position and element. k and v may have fewer heads than q, which
    neighbouring heads of q then share. The scale is by default 1 / sqrt(q.shape[-1]).

    With `causal` as True or "top_left", query i sees the keys 0 to i. With "bottom_right" the last
    query sees all the keys, as when they are a cache. `key_lengths` has an int32 for each sequence,
    and the keys past it are not read. A query that sees no key gives zeros.
    """
    q, k, v = given(q), given(k), given(v)
    for name, array in ("q", q), ("k", k), ("v", v):
        if len(array.shape) != 4:
            raise ValueError(
                f"{name} has the shape {tuple(array.shape)}, but needs four axes: batch, head, "
                "position and element"
            )
    o = result(out, q, [*q.shape[:3], v.shape[3]])
    mask = causal if isinstance(causal, str) else "top_left" if causal else None
    _native.attention(q, k, v, o, given(bias), given(key_lengths), scale, mask, device)
    return o
