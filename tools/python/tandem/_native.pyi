"""The extension module. Each operator writes into arrays that it is given, and returns the id of
the solver that ran, or 0 if the result has no elements. None leaves an optional array out."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

_Fields: TypeAlias = tuple[str, str, str, bool, int, int, bool, str | None]
_Ints: TypeAlias = Sequence[int]
_Name: TypeAlias = str | None

version: str

class RefusalError(ValueError):
    """The library does not allow a call, and has written nothing."""

class Convolution:
    def __init__(
        self,
        stride: _Ints,
        padding: _Ints,
        dilation: _Ints,
        groups: int,
        transposed: bool = False,
        allow_tf32: bool = False,
        deterministic: bool = False,
    ) -> None: ...
    def forward(
        self,
        x: object,
        w: object,
        y: object,
        bias: object = None,
        residual: object = None,
        activation: _Name = None,
        device: _Name = None,
    ) -> int: ...
    def forward_with_statistics(
        self, x: object, w: object, y: object, bias: object, statistics: object, device: _Name
    ) -> int: ...
    def backward_data(self, dy: object, w: object, dx: object, device: _Name) -> int: ...
    def backward_weights(self, dy: object, x: object, dw: object, device: _Name) -> int: ...
    def gradient_builder(
        self, x: object, w: object, y: object, of_weights: bool, device: _Name
    ) -> Callable[[], None]: ...

class Pooling:
    def __init__(
        self,
        mode: Literal["max", "mean", "mean_with_padding"],
        window: _Ints,
        stride: _Ints,
        padding: _Ints,
        is_compact: bool = False,
    ) -> None: ...
    def forward(self, x: object, y: object, indices: object, device: _Name) -> int: ...
    def backward(self, dy: object, dx: object, indices: object, device: _Name) -> int: ...

def devices() -> list[_Fields]: ...
def open_device(name: _Name, /) -> _Fields: ...
def solver_name(solver: int, /) -> str: ...
def signature_of(arguments: tuple[object, ...], /) -> bytes | None: ...
def matmul(
    a: object,
    b: object,
    c: object,
    bias: object,
    residual: object,
    activation: _Name,
    alpha: float,
    allow_tf32: bool,
    device: _Name,
) -> int: ...
def batch_norm_inference(
    x: object,
    y: object,
    weight: object,
    bias: object,
    running_mean: object,
    running_var: object,
    eps: float,
    activation: _Name,
    device: _Name,
) -> int: ...
def save_estimates(
    running_mean: object, running_var: object, eps: float, mean: object, rstd: object, device: _Name
) -> int: ...
def batch_norm_training(
    x: object,
    y: object,
    weight: object,
    bias: object,
    running_mean: object,
    running_var: object,
    momentum: float,
    eps: float,
    residual: object,
    activation: _Name,
    mean: object,
    rstd: object,
    device: _Name,
    statistics: object = None,
    mask: object = None,
) -> int: ...
def batch_norm_backward(
    dy: object,
    x: object,
    weight: object,
    mean: object,
    rstd: object,
    dx: object,
    dweight: object,
    dbias: object,
    bias: object,
    residual: object,
    dresidual: object,
    activation: _Name,
    device: _Name,
    mask: object,
) -> int: ...
def layer_norm(
    x: object, y: object, weight: object, bias: object, axis: int, eps: float, device: _Name
) -> int: ...
def group_norm(
    x: object, y: object, weight: object, bias: object, groups: int, eps: float, device: _Name
) -> int: ...
def rms_norm(x: object, y: object, weight: object, eps: float, device: _Name) -> int: ...
def activate(x: object, y: object, activation: str, device: _Name) -> int: ...
def softmax(x: object, y: object, axis: int, logarithm: bool, device: _Name) -> int: ...
def reduce(x: object, y: object, operation: str, device: _Name) -> int: ...
