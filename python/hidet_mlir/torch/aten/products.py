"""The products of mixtures of experts, and distances between rows."""

from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported

aten = torch.ops.aten


@lowers(aten._grouped_mm.default)
def _grouped_mm(
    g: Lowering,
    x: Operand,
    y: Operand,
    offs: Operand | None = None,
    bias: Operand | None = None,
    out_dtype: torch.dtype | None = None,
) -> Value:
    """PyTorch leaves the rows after the last offset undefined."""
    if bias is not None or out_dtype not in (None, x.dtype):
        raise Unsupported("a bias or another type of result")
    if offs is None:
        return g.op("MatMul", x.value, y.value)
    if (x.rank, y.rank) != (2, 3):
        raise Unsupported("groups of columns, or of the terms of the sums")
    return g.op("GroupedMatMul", x.value, y.value, offs.value)


@lowers("transformers.grouped_mm_fallback.default")
def _grouped_mm_of_any_type(g: Lowering, x: Operand, y: Operand, offs: Operand) -> Value:
    """What transformers calls where `_grouped_mm` refuses. It zeroes the rows of no group."""
    bounds = (g.use(each, torch.int64) for each in (0, x.shape[0], 1))
    rows = g.reshape(g.op("Range", *bounds), [x.shape[0], 1])
    end = g.cast(g.narrow(offs.value, 0, offs.shape[0] - 1, 1), torch.int64)
    return g.op("Where", g.op("Less", rows, end), _grouped_mm(g, x, y, offs), g.use(0))


def _cdist(x: torch.Tensor, y: torch.Tensor, p: float, compute_mode: int | None) -> Any:
    """The differences are never stored: they are the prologue of the reduction."""
    if x.shape[-1] == 0 or x.dtype not in (torch.float32, torch.float64):
        return NotImplemented
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, dim=-1)


TABLE = {aten._cdist_forward.default: _cdist}
