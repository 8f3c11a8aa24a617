"""Asks PyTorch's own kernels, while a graph is traced, what its formulas for them do not tell."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch._dispatch.python import no_python_dispatcher
from torch.utils._python_dispatch import _disable_current_modes

from .symbols import get_hint


@contextlib.contextmanager
def outside_tracing() -> Iterator[None]:
    with _disable_current_modes(), no_python_dispatcher():
        yield


def realize(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return get_hint(x)
    return torch.zeros(list(map(get_hint, x.shape)), dtype=x.dtype, device=x.device)


def skips_product(bias: torch.Tensor, x: torch.Tensor, y: torch.Tensor, beta: float) -> bool:
    """Whether `alpha=0` keeps NaN out of a product's sum. That depends on the kernel that
    PyTorch chooses, and on a GPU the bias and `beta` have a say in that."""
    op = (torch.addmv, torch.addmm, torch.baddbmm)[y.dim() - 1]
    with outside_tracing():
        x, y = (realize(each).fill_(math.nan) for each in (x, y))
        return not op(realize(bias), x, y, alpha=0, beta=beta).isnan().all()


def wraps_bounds(device: torch.device) -> bool:
    """Whether `clamp` takes -1 for 255 in `uint8`, as PyTorch 2.11 does."""
    with outside_tracing():
        return bool(torch.zeros((), dtype=torch.uint8, device=device).clamp(min=-1))


def ignores_nan_bound(name: str, device: torch.device) -> bool:
    """Whether `clamp` with only a `min` or a `max` passes over NaN there, as PyTorch 2.11 does."""
    with outside_tracing():
        return not torch.zeros((), device=device).clamp(**{name: math.nan}).isnan()


def rounds_twice(dtype: torch.dtype, device: torch.device) -> bool:
    """Whether f64 becomes a float of 16 bits by way of f32, as in PyTorch 2.11."""
    above_a_tie = 1 + torch.finfo(dtype).eps / 2 + 2**-40
    with outside_tracing():
        return bool(torch.full((), above_a_tie, dtype=torch.float64, device=device).to(dtype) == 1)
