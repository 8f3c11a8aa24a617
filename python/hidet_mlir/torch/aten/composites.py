"""Decompositions that PyTorch lacks, or in which it differs from its own kernels.

One that returns `NotImplemented` leaves its op as it is.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._prims_common import (
    ELEMENTWISE_TYPE_PROMOTION_KIND,
    canonicalize_dims,
    elementwise_dtypes,
)
from torch.nn import functional
from torch.utils import _pytree as pytree

from ..attention import OP
from ..lowering import NARROW

aten = torch.ops.aten
# Batch, position, head, element, from batch, head, position, element; and back.
_SWAP_HEADS = [0, 2, 1, 3]
# The kernels for a GPU take it in f32, also for tensors of f64.
_SIXTH = float.fromhex("0x1.555556p-3")


def _encoder_layer(x: torch.Tensor, width: int, heads: int, *arguments: Any) -> Any:
    """What `nn.TransformerEncoderLayer` calls for inference with `batch_first`."""
    if x.is_nested:
        return NotImplemented
    qkv, out, (uses_gelu, norms_first, epsilon) = arguments[:2], arguments[2:4], arguments[4:7]
    norms, up, down = (arguments[7:9], arguments[9:11]), arguments[11:13], arguments[13:15]
    mask, mask_type = (*arguments[15:], None, None)[:2]
    if mask is not None:
        # Anything but zero hides a key. Type 1 has one row for each sequence.
        mask = (mask[:, None, None] if mask_type == 1 else mask) == 0

    def attend(y: torch.Tensor) -> torch.Tensor:
        projected = functional.linear(y, *qkv).unflatten(-1, (3 * heads, width // heads))
        operands = projected.permute(_SWAP_HEADS).split(heads, 1)
        attended = OP(*operands, mask, False, None, False, _SWAP_HEADS)
        return functional.linear(attended.flatten(2), *out)

    def feed(y: torch.Tensor) -> torch.Tensor:
        y = functional.linear(y, *up)
        # On a GPU, PyTorch's op has cuBLASLt's GELU, which is the approximate one.
        form = "tanh" if y.is_cuda else "none"
        y = functional.gelu(y, approximate=form) if uses_gelu else functional.relu(y)
        return functional.linear(y, *down)

    def normalize(y: torch.Tensor, weights: Sequence[torch.Tensor]) -> torch.Tensor:
        return functional.layer_norm(y, [width], weights[0], weights[1], epsilon)

    for branch, norm in zip((attend, feed), norms, strict=True):
        x = x + branch(normalize(x, norm)) if norms_first else normalize(x + branch(x), norm)
    return x.contiguous()


def _in_f32(decompose: Callable[..., Any], x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """For a kernel that rounds only its results."""

    def widen(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.float() if tensor.dtype in NARROW else tensor

    wide, args, kwargs = pytree.tree_map_only(torch.Tensor, widen, (x, args, kwargs))
    return pytree.tree_map(lambda y: y.to(x.dtype), decompose(wide, *args, **kwargs))


def _weight_norm(
    decompose: Callable[..., Any], v: torch.Tensor, g: torch.Tensor, dim: int = 0
) -> Any:
    dtype = torch.promote_types(g.dtype, torch.float32)
    weight, norm = decompose(v.to(dtype), g.to(dtype), dim)
    return weight.to(v.dtype), norm


def _linspace(
    decompose: Callable[..., Any], start: Any, end: Any, steps: Any, **kwargs: Any
) -> Any:
    """For a result of integers, the kernels truncate the ends first. The CPU's steps in f64."""
    dtype = kwargs.get("dtype")
    if dtype is None or dtype.is_floating_point or dtype.is_complex:
        return decompose(start, end, steps, **kwargs)
    is_cpu = torch.device(kwargs.get("device") or "cpu").type == "cpu"
    wide = kwargs | {"dtype": torch.float64 if is_cpu else torch.float32}
    ends = (x.long() if isinstance(x, torch.Tensor) else torch.sym_int(x) for x in (start, end))
    return decompose(*ends, steps, **wide).to(dtype)


def _add_scaled(
    combine: Callable[..., Any], decompose: Callable[..., Any], *tensors: Any, value: Any = 1
) -> Any:
    """For `addcmul` and `addcdiv`. The CPU scales the first factor, and a GPU the product."""
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    wide, dtype = elementwise_dtypes(*tensors, type_promotion_kind=kind)
    if not (dtype.is_floating_point and any(each.is_cuda for each in tensors)):
        return decompose(*tensors, value=value)
    x, y, z = (each.to(wide) for each in tensors)
    return (x + combine(y, z) * value).to(dtype)


def _hardsigmoid(decompose: Callable[..., Any], x: torch.Tensor) -> Any:
    return (x + 3).clamp(0, 6) * _SIXTH if x.is_cuda and x.dtype == torch.float64 else decompose(x)


def _vector_norm(
    decompose: Callable[..., Any],
    x: torch.Tensor,
    order: Any = 2,
    dims: Sequence[int] | None = None,
    *rest: Any,
    **named: Any,
) -> Any:
    """PyTorch 2.11 keeps a dim of size 1 if it is counted from the end."""
    return decompose(x, order, dims and canonicalize_dims(x.dim(), dims), *rest, **named)


def _hardswish(x: torch.Tensor) -> Any:
    return (
        x * (x + 3).clamp(0, 6) * _SIXTH
        if x.is_cuda and x.dtype == torch.float64
        else NotImplemented
    )


def _index_fill(x: torch.Tensor, dim: int, index: torch.Tensor, value: Any) -> Any:
    """PyTorch 2.11 restores the strides by a write, which a functional graph may not have."""
    if not isinstance(value, torch.Tensor):
        value = torch.scalar_tensor(value, dtype=x.dtype, device=x.device)
    rows = torch.atleast_1d(x)
    indices = [*[None] * (dim % rows.dim()), index.flatten()]
    filled = aten.index_put(rows, indices, value.to(x.dtype))
    return filled if x.dim() else filled.squeeze(0)


def _arange(start: Any, end: Any, step: Any = 1, **placement: Any) -> Any:
    """PyTorch divides by the step for the length, and simplifies as if that were positive."""
    kinds = {type(each) for each in (start, end, step)}
    if kinds - {int} != {torch.SymInt} or not step < 0:
        return NotImplemented
    counted = torch.arange((start - end - step - 1) // -step, device=placement.get("device"))
    return (counted * step + start).to(placement.get("dtype") or torch.int64)


def correct(theirs: Mapping[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    overloads = ("default", "Scalar_Tensor", "Tensor_Scalar", "Tensor_Tensor")
    corrections: dict[Any, Callable[..., Any]] = {
        aten._weight_norm_interface.default: _weight_norm,
        aten.addcdiv.default: functools.partial(_add_scaled, operator.truediv),
        aten.addcmul.default: functools.partial(_add_scaled, operator.mul),
        aten.hardsigmoid.default: _hardsigmoid,
        **{getattr(aten.linspace, name): _linspace for name in overloads},
        aten.linalg_vector_norm.default: _vector_norm,
        aten.nll_loss_forward.default: _in_f32,
        aten.nll_loss2d_forward.default: _in_f32,
    }
    return {op: functools.partial(each, theirs[op]) for op, each in corrections.items()}


TABLE: dict[Any, Callable[..., Any]] = {
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
    aten.arange.start_step: _arange,
    aten.hardswish.default: _hardswish,
    aten.index_fill.int_Scalar: _index_fill,
    aten.index_fill.int_Tensor: _index_fill,
}
