"""Keeps the errors of ops whose indices may not count from the end.

PyTorch decomposes some into a subscript or a comparison, which would accept such an index, and
would broadcast the rows that go with it.
"""

import math
from collections.abc import Callable
from typing import Any

import torch

aten = torch.ops.aten

_PLACE_ROWS = (aten.index_add, aten.index_add_, aten.index_copy, aten.index_copy_)


@torch.library.custom_op("hidet_mlir::positions", mutates_args=())  # type: ignore[untyped-decorator]
def _positions(indices: torch.Tensor, size: int, user: str) -> torch.Tensor:
    """The indices, if all lie within `size`. `user` names the op in an error."""
    every = torch.arange(size, dtype=indices.dtype, device=indices.device)
    return every.index_select(0, indices.flatten()).view(indices.shape)


@_positions.register_fake  # type: ignore[untyped-decorator]
def _infer(indices: torch.Tensor, size: int, user: str) -> torch.Tensor:
    return indices.new_empty(indices.shape)


OP = torch.ops.hidet_mlir.positions.default


def _check_rows(name: str, x: torch.Tensor, dim: int, count: Any, rows: torch.Tensor) -> None:
    wanted, given = list(x.shape or [1]), list(rows.shape or [1])
    wanted[dim] = count

    def explain() -> str:
        return f"the source of {name} must have the shape {wanted}, not {given}"

    torch._check(len(wanted) == len(given), explain)
    for first, second in zip(wanted, given, strict=True):
        torch._check(first == second, explain)


def check_positions(op: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments with which to decompose `op`."""
    name = op.overloadpacket.__name__
    if op.overloadpacket in _PLACE_ROWS:
        x, dim, index, *rest = args
        _check_rows(name, x, dim, index.numel(), rest[0])
        return x, dim, OP(index, (x.shape or [1])[dim], name), *rest
    if op.overloadpacket in (aten.max_unpool2d, aten.max_unpool3d):
        x, index, sizes, *rest = args
        return x, OP(index, math.prod(sizes), name), sizes, *rest
    return args


def _one_hot(x: torch.Tensor, num_classes: Any = -1) -> torch.Tensor:
    if not isinstance(num_classes, int) or num_classes > 0:
        x = OP(x, num_classes, "one_hot")
    return aten.one_hot.default._op_dk(
        torch._C.DispatchKey.CompositeImplicitAutograd, x, num_classes
    )


STAND_INS: dict[Any, Callable[..., Any] | None] = {aten.one_hot.default: _one_hot}
