"""Ops that pick and place elements by their indices."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported, invert
from . import positions
from .masks import Masking

aten = torch.ops.aten


def as_vector(g: Lowering, x: Operand, dtype: torch.dtype | None = None) -> Value:
    """PyTorch lets a scalar have the axis 0."""
    value = g.use(x, dtype or x.dtype)
    return value if x.rank else g.reshape(value, [1])


def _check_axis(size: Any, index: Operand) -> None:
    """No kernel writes an empty tensor, so none would report the index. PyTorch does."""
    if statically_known_true(size == 0) and index.fake.numel() != 0:
        raise Unsupported("an index into an empty axis")


def as_positions(g: Lowering, index: Operand, x: Operand, dim: int, user: str) -> Value:
    """Only in a subscript does a negative index count from the end."""
    return _positions(g, index, (x.shape or [1])[dim], user)


@lowers(positions.OP)
def _positions(g: Lowering, indices: Operand, size: Any, user: str) -> Value:
    _check_axis(size, indices)
    return g.op("Positions", as_vector(g, indices), g.dims([size]), user=user)


@lowers(aten.embedding.default)
def _embedding(g: Lowering, weight: Operand, indices: Operand, *_: Any) -> Value:
    return g.op("Gather", weight.value, as_positions(g, indices, weight, 0, "embedding"))


@lowers(aten.index_select.default)
def _index_select(g: Lowering, x: Operand, dim: int, index: Operand) -> Value:
    checked = as_positions(g, index, x, dim, "index_select")
    return g.op("Gather", as_vector(g, x), checked, axis=dim)


@lowers(aten.gather.default)
def _gather(g: Lowering, x: Operand, dim: int, index: Operand, sparse_grad: bool = False) -> Value:
    checked = as_positions(g, index, x, dim, "gather")
    return g.op("GatherElements", as_vector(g, x), checked, axis=dim)


def as_updates(g: Lowering, source: Any, index: Operand) -> Value:
    """A number, or the corner of a tensor, in the shape of `index`."""
    shape = index.shape or [1]
    if not isinstance(source, Operand):
        return g.expand(g.use(source), shape)
    updates = as_vector(g, source)
    for axis, size in enumerate(shape):
        updates = g.narrow(updates, axis, 0, size)
    return updates


@lowers(aten.scatter.src, aten.scatter.value)
def _scatter(g: Lowering, x: Operand, dim: int, index: Operand, source: Any) -> Value:
    updates = as_updates(g, source, index)
    checked = as_positions(g, index, x, dim, "scatter")
    return g.op("ScatterElements", as_vector(g, x), checked, updates, axis=dim)


class _Selection:
    """NumPy's advanced indexing, as tuples that index the leading axes of a transpose."""

    def __init__(self, g: Lowering, x: Operand, indices: Sequence[Operand | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index}
        if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
            raise Unsupported("a mask beside another index")
        for axis, index in given.items():
            _check_axis(x.shape[axis], index)
        axes, rest = list(given), [axis for axis in range(x.rank) if axis not in given]
        shape = list(torch.broadcast_shapes(*(index.fake.shape for index in given.values())))
        parts = (g.expand(g.use(index, torch.int64), shape) for index in given.values())
        self.tuples = g.op("Concat", *(g.reshape(x, [*shape, 1]) for x in parts), axis=-1)
        self.order = axes + rest
        # Indices that stand side by side keep their place among the other axes.
        skipped = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        self.shape = shape + [x.shape[axis] for axis in rest]
        moved = list(range(len(self.shape)))
        front = moved[len(shape) : len(shape) + skipped]
        self.placement = front + [axis for axis in moved if axis not in front]


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def _index(g: Lowering, x: Operand, indices: Sequence[Operand | None]) -> Value:
    if masking := Masking.find(g, x, indices):
        return masking.read()
    *skipped, last = indices
    if last and not any(skipped) and last.dtype in (torch.int32, torch.int64):
        _check_axis(x.shape[len(skipped)], last)
        return g.op("Gather", x.value, last.value, axis=len(skipped))
    selection = _Selection(g, x, indices)
    picked = g.op("GatherND", g.permute(x.value, selection.order), selection.tuples)
    return g.permute(picked, selection.placement)


@lowers(aten.index_put.default)
def _index_put(
    g: Lowering,
    x: Operand,
    indices: Sequence[Operand | None],
    values: Operand,
    accumulate: bool = False,
) -> Value:
    if masking := Masking.find(g, x, indices):
        return masking.write(values, accumulate)
    selection = _Selection(g, x, indices)
    if values.rank > len(selection.shape):
        raise Unsupported("values of a higher rank than the selection")
    updates = g.expand(g.use(values), [selection.shape[axis] for axis in selection.placement])
    operands = (
        g.permute(x.value, selection.order),
        selection.tuples,
        g.permute(updates, invert(selection.placement)),
    )
    reduction = "none" if not accumulate else "max" if x.dtype == torch.bool else "add"
    return g.permute(g.op("ScatterND", *operands, reduction=reduction), invert(selection.order))
