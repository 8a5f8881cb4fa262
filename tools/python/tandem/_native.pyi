"""The extension module. Each operator writes into arrays that it is given, and returns the call,
which a plan can repeat. None leaves an optional array out."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

_Fields: TypeAlias = tuple[str, str, str, bool, int, int, bool, str | None]
_Ints: TypeAlias = Sequence[int]
_Name: TypeAlias = str | None
_Value = TypeVar("_Value")

version: str

class RefusalError(ValueError):
    """The library does not allow a call, and has written nothing."""

class Call: ...

class Plan:
    """Records a kernel's work as it is done. Values are told apart by their identity, and each must
    be None, one of the arguments, or the result of a step."""

    def __init__(self, arguments: tuple[object, ...], /) -> None: ...
    def read(self, getter: Callable[[], _Value], /) -> _Value:
        """Gives a setting. The plan is replayed only while the getter gives the same."""

    def apply(self, function: Callable[..., _Value], /, *operands: object) -> _Value: ...
    def keep_placeholder(self, make: Callable[[], _Value], /) -> _Value:
        """Like `apply`, for a tensor of the shape (0,). A replay calls `make` only if the previous
        tensor is still in use, has been resized, or requires a gradient."""

    def note(self, label: str, call: Call, /) -> None: ...
    def drop_steps(self) -> None:
        """Forgets the values that were made and the calls that were noted, but not the settings."""

    def finish(self, results: object, /) -> None:
        """Takes a value or a tuple of values, and lets go of them all."""

class Kernel:
    def __init__(self, record: Callable[..., tuple[Plan | None, object]], /) -> None:
        """`record` takes a call that has no plan yet, or that the library fails in a replay. It
        gives any finished plan for calls like it, and the results."""

    def __call__(self, *arguments: object) -> Any: ...
    def clear(self) -> None: ...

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
    ) -> Call: ...
    def forward_with_statistics(
        self, x: object, w: object, y: object, bias: object, statistics: object, device: _Name
    ) -> Call: ...
    def backward_data(self, dy: object, w: object, dx: object, device: _Name) -> Call: ...
    def backward_weights(self, dy: object, x: object, dw: object, device: _Name) -> Call: ...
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
    def forward(self, x: object, y: object, indices: object, device: _Name) -> Call: ...
    def backward(self, dy: object, dx: object, indices: object, device: _Name) -> Call: ...

def devices() -> list[_Fields]: ...
def open_device(name: _Name, /) -> _Fields: ...
def solver_name(solver: int, /) -> str: ...
def solver_calls(reset: bool, /) -> dict[str, dict[int, int]]:
    """How many of the plans' calls each solver has run, by their label and its id."""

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
) -> Call: ...
def attention(
    q: object,
    k: object,
    v: object,
    o: object,
    bias: object,
    key_lengths: object,
    scale: float | None,
    causal: _Name,
    device: _Name,
) -> Call: ...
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
    mean: object = None,
    rstd: object = None,
) -> Call: ...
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
) -> Call: ...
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
) -> Call: ...
def layer_norm(
    x: object, y: object, weight: object, bias: object, axis: int, eps: float, device: _Name
) -> Call: ...
def group_norm(
    x: object, y: object, weight: object, bias: object, groups: int, eps: float, device: _Name
) -> Call: ...
def rms_norm(x: object, y: object, weight: object, eps: float, device: _Name) -> Call: ...
def activate(x: object, y: object, activation: str, device: _Name) -> Call: ...
def softmax(x: object, y: object, axis: int, logarithm: bool, device: _Name) -> Call: ...
def reduce(x: object, y: object, operation: str, device: _Name) -> Call: ...
