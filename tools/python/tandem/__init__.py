"""Deep-learning primitives on any OpenCL or HIP device, for NumPy, PyTorch and other arrays.

An operator takes any arrays that DLPack can describe, and returns a new array of the same library
unless it is given `out`. Arrays on a GPU are used where they lie. Those on the host go to `device`,
such as "opencl:cpu" or "hip:0", and by default to the best that `devices()` lists.

`tandem.torch` puts these operators under unchanged PyTorch models.
"""

import importlib
from types import ModuleType

from . import _native
from ._arrays import Activation
from ._attention import attention
from ._convolution import conv, conv_backward_data, conv_backward_weights, conv_transpose
from ._devices import Device, default_device, devices
from ._matmul import matmul
from ._norms import batch_norm, group_norm, layer_norm, rms_norm
from ._operators import activate, avg_pool, log_softmax, max_pool, reduce, softmax

__version__: str = _native.version
__all__ = [
    "Activation",
    "Device",
    "activate",
    "attention",
    "avg_pool",
    "batch_norm",
    "conv",
    "conv_backward_data",
    "conv_backward_weights",
    "conv_transpose",
    "default_device",
    "devices",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "matmul",
    "max_pool",
    "reduce",
    "rms_norm",
    "softmax",
]


def __getattr__(name: str) -> ModuleType:
    """Only a program that names `tandem.torch` imports PyTorch."""
    if name != "torch":
        raise AttributeError(f"module 'tandem' has no attribute {name!r}")
    return importlib.import_module(".torch", __name__)
