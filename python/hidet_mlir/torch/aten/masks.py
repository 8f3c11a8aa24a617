"""Ops whose sizes come from data, and what PyTorch asserts of such sizes."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported, get_expr, to_slack

aten = torch.ops.aten

ASSERTIONS = (aten._assert_scalar.default, aten.sym_constrain_range_for_size.default)


@lowers(aten._assert_scalar.default)
def _assert(g: Lowering, condition: Any, message: str) -> None:
    g.op("Require", g.dims([to_slack(get_expr(condition))]), reason=message)


@lowers(aten.sym_constrain_range_for_size.default)
def _assert_range(g: Lowering, size: Any, min: int | None = None, max: int | None = None) -> None:
    slacks = [size - (min or 0), *([] if max is None else [max - size])]
    g.op("Require", g.dims(slacks), reason="a size from data is out of its range")


@lowers(aten._local_scalar_dense.default)
def _item(g: Lowering, x: Operand) -> Value:
    if not g.get_new_symbol(g.result) or x.dtype == torch.uint64:
        raise Unsupported("a number from data that is no new integer")
    return g.reshape(g.use(x, torch.int64), [])


@lowers(aten.nonzero.default)
def _nonzero(g: Lowering, x: Operand) -> Value:
    if not x.rank:
        raise Unsupported("a scalar")
    return g.name_sizes(g.permute(g.op("NonZero", x.value), [1, 0]), g.result)


@lowers(aten.masked_select.default)
def _masked_select(g: Lowering, x: Operand, mask: Operand) -> Value:
    shape = torch.broadcast_shapes(x.fake.shape, mask.fake.shape)
    flat = (g.reshape(g.expand(each.value, shape), [math.prod(shape)]) for each in (x, mask))
    return g.name_sizes(g.op("Compress", *flat, axis=0), g.result)


class Masking:
    """A subscript that is one mask, which joins the axes that it covers into one."""

    def __init__(self, g: Lowering, x: Operand, axis: int, mask: Operand) -> None:
        self._g, self._axis, self._length = g, axis, math.prod(mask.shape)
        self._shape = [*x.shape[:axis], self._length, *x.shape[axis + mask.rank :]]
        self._x, self._flat = x, g.reshape(x.value, self._shape)
        self._mask = g.reshape(g.use(mask, torch.bool), [self._length])

    @staticmethod
    def find(g: Lowering, x: Operand, indices: Sequence[Operand | None]) -> "Masking | None":
        (axis, mask), *others = ((axis, index) for axis, index in enumerate(indices) if index)
        is_mask = mask.dtype in (torch.bool, torch.uint8) and mask.rank
        return Masking(g, x, axis, mask) if is_mask and not others else None

    def read(self) -> Value:
        picked = self._g.op("Compress", self._flat, self._mask, axis=self._axis)
        return self._g.name_sizes(picked, self._g.result)

    def _spread(self, values: Value, count: Any) -> Value:
        """Puts the `count` values where the mask is true, with no trip to the host."""
        g, axis, rank = self._g, self._axis, len(self._shape)
        flags, size = g.cast(self._mask, torch.int64), g.use(count, torch.int64)
        found = g.op("ReduceSum", flags, keepdims=0)
        one, zero = g.use(1, torch.int64), g.use(0, torch.int64)
        # One value serves any number of places.
        is_single = g.op("Equal", size, one)
        excess = g.op("Where", is_single, zero, g.op("Sub", size, found))
        user = "an assignment by a mask, as the excess of its values over its places"
        checked = g.op("Positions", excess, g.dims([1]), user=user)
        ranks = g.op("Add", g.op("CumSum", flags, g.dims([0]), exclusive=1), checked)
        ranks = g.op("Where", is_single, zero, g.op("Max", ranks, zero))
        # There may be no value at all.
        padded = g.op("Pad", values, g.dims([0] * rank + [int(x == axis) for x in range(rank)]))
        return g.op("Gather", padded, g.op("Min", ranks, g.reshape(g.dims([count]), [])), axis=axis)

    def write(self, values: Operand, accumulate: bool) -> Value:
        g, rank = self._g, len(self._shape)
        if values.rank > rank:
            raise Unsupported("values of a higher rank than the selection")
        shape = [1] * (rank - values.rank) + values.shape
        new = g.reshape(g.use(values), shape)
        if not statically_known_true(shape[self._axis] == 1):
            new = self._spread(new, shape[self._axis])
        if accumulate:
            new = g.op("Or" if self._x.dtype == torch.bool else "Add", self._flat, new)
        mask = g.reshape(self._mask, [self._length] + [1] * (rank - 1 - self._axis))
        return g.reshape(g.op("Where", mask, new, self._flat), self._x.shape)
