"""PyTorch's global settings that the compiled code follows. They are read at each call."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import fx

from .. import _runtime
from .config import Options
from .lowering import get_fake, walk

# The values of the compiler's options `mma` and `conv-mma`.
Precision = tuple[str, str]

_get_precision = torch._C._get_fp32_precision_getter


@functools.cache
def _open_host() -> _runtime.Device:
    """A device of our own, since the graph API keeps all cores."""
    return _runtime.Device("cpu")


def _follow_threads() -> Precision:
    _open_host().set_threads(torch.get_num_threads())
    return "mma", "mma"


def _read_for_products() -> Precision:
    return ("tf32", "tf32") if _get_precision("cuda", "matmul") == "tf32" else ("mma", "mma")


def _read_for_convolutions() -> Precision:
    """Without cuDNN, PyTorch makes products of them."""
    products, convolutions = _read_for_products()
    if torch._C._get_cudnn_enabled():
        convolutions = "tf32" if _get_precision("cuda", "conv") == "tf32" else "mma"
    return products, convolutions


def open_device(device: torch.device, options: Options) -> _runtime.Device:
    if device.type == "cuda":
        with torch.cuda.device(device):
            return _runtime.open_device(str(device))
    return _runtime.open_device("sim") if options.simulate else _open_host()


def make_follower(
    nodes: Sequence[fx.Node], device: torch.device, options: Options
) -> Callable[[], Precision]:
    """The function to call before `nodes` run. It gives the precision of their f32 products."""
    if device.type != "cuda" and not options.simulate:
        return _follow_threads
    if options.use_tensor_core is not True:
        forced = options.use_tensor_core or "simt"
        return lambda: (forced, forced)
    convolves = any(
        node.target is torch.ops.aten.convolution.default and get_fake(node).dtype == torch.float32
        for node in walk(nodes)
    )
    return _read_for_convolutions if convolves else _read_for_products
