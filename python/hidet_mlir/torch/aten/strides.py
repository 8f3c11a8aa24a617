"""Views whose elements lie at computed positions, and pools whose windows do."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

from ..._builder import Value
from ..layouts import is_strided
from ..lowering import Lowering, Operand, get_arguments, get_fake, is_view, lowers
from ..symbols import Unsupported, find_dense_order, invert
from .terms import Term

aten = torch.ops.aten


def moves_elements(node: fx.Node) -> bool:
    """Of `as_strided`. Global pooling only marks its result as channels-last this way, by the
    strides of dims of 1."""
    x, result = get_fake(node.args[0]), get_fake(node)
    strides = zip(result.shape, result.stride(), x.stride(), strict=False)
    is_same = result.shape == x.shape and all(n == 1 or new == old for n, new, old in strides)
    return not is_same or get_arguments(node).get("storage_offset") is not None


def _find_holder(view: fx.Node) -> tuple[fx.Node, list[int], Any]:
    """A dense tensor that has all elements of `view`, its order, and where in it `view` starts."""
    node, result = view, get_fake(view)
    reach = sum((n - 1) * stride for n, stride in zip(result.shape, result.stride(), strict=True))
    while is_view(node):
        node = node.args[0]
        fake = get_fake(node)
        if not is_strided(fake):
            continue
        if fake.dtype != result.dtype or free_unbacked_symbols((fake, result)):
            break
        order, start = find_dense_order(fake), result.storage_offset() - fake.storage_offset()
        if order is not None and start >= 0 and start + reach < fake.numel():
            return node, order, start
    raise Unsupported("it reads memory that belongs to no dense tensor of the graph")


@lowers(aten.as_strided.default)
def _as_strided(
    g: Lowering, x: Operand, size: Sequence[Any], stride: Sequence[Any], storage_offset: Any = None
) -> Value:
    if not moves_elements(g.node):
        return x.value
    holder, order, start = _find_holder(g.node)
    count = get_fake(holder).numel()
    positions = Term.read(g, start, torch.int64)
    for axis, (length, step) in enumerate(zip(size, stride, strict=True)):
        positions = Term.count(g, length, len(size) - 1 - axis) * step + positions
    memory = g.reshape(g.permute(g.get(holder), order), [count])
    return g.op("Gather", memory, positions.as_position(count).value)


@lowers(aten.unfold.default)
def _unfold(g: Lowering, x: Operand, dim: int, size: Any, step: Any) -> Value:
    if not x.rank:
        return g.expand(x.value, g.result.shape)
    axis = dim % x.rank
    positions = Term.count(g, g.result.size(axis), 1) * step + Term.count(g, size)
    windows = g.op("Gather", x.value, positions.as_position(x.shape[axis]).value, axis=axis)
    return g.permute(windows, [*(each for each in range(x.rank + 1) if each != axis + 1), axis + 1])


def _put_last(x: Operand, *dims: int) -> list[int]:
    last = [dim % x.rank for dim in dims]
    return [axis for axis in range(x.rank) if axis not in last] + last


@lowers(aten.diagonal.default)
def _diagonal(g: Lowering, x: Operand, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    *rest, length = g.result.shape
    rows, columns = x.shape[dim1], x.shape[dim2]
    flat = g.reshape(g.permute(x.value, _put_last(x, dim1, dim2)), [*rest, rows * columns])
    start = offset if offset >= 0 else -offset * columns
    positions = Term.count(g, length) * (columns + 1) + start
    return g.op("Gather", flat, positions.as_position(rows * columns).value, axis=len(rest))


@lowers(aten.diagonal_scatter.default)
def _diagonal_scatter(
    g: Lowering, x: Operand, source: Operand, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Value:
    order, length = _put_last(x, dim1, dim2), source.shape[-1]
    if length == 0:
        return x.value
    row, column = Term.count(g, x.shape[dim1], 1), Term.count(g, x.shape[dim2])
    positions = (row if offset >= 0 else column).as_position(length)
    new = g.op("Gather", g.use(source), positions.value, axis=source.rank - 1)
    if offset < 0:
        new = g.reshape(new, [*source.shape[:-1], 1, x.shape[dim2]])
    chosen = g.op("Where", (column - row).equals(offset).value, new, g.permute(x.value, order))
    return g.permute(chosen, invert(order))


def _pool_adaptively(op: str, g: Lowering, x: Operand, sizes: Sequence[Any]) -> Value:
    """Reduces one axis after the other. The window `i` of `m` over `n` elements reaches from
    `floor(i * n / m)` to `ceil((i + 1) * n / m)`."""
    is_sum = op == "ReduceSum"
    pooled = Term.read(g, x, x.dtype) if is_sum else Term(g, x.value, x.dtype)
    shape, counts = x.shape, []
    for axis, m in reversed(list(enumerate(map(int, sizes), x.rank - len(sizes)))):
        n, trailing = shape[axis], x.rank - 1 - axis
        if m == 0:
            raise Unsupported("an empty result")
        shape[axis] = m
        if statically_known_true(n % m == 0):
            windows = g.reshape(pooled.value, [*shape[: axis + 1], n // m, *shape[axis + 1 :]])
            counts.append(Term.read(g, n // m, torch.int64))
        else:
            width, window = (n + m - 1) // m + 1, Term.count(g, m, 1)
            start, end = window * n // m, ((window + 1) * n + (m - 1)) // m
            positions = start + Term.count(g, width)
            # A window that is not as wide repeats its last element.
            inside = positions.apply("Min", end - 1).as_position(n)
            windows = g.op("Gather", pooled.value, inside.value, axis=axis)
            if is_sum:
                is_new = g.reshape((positions < end).value, [m, width] + [1] * trailing)
                windows = g.op("Where", is_new, windows, pooled.like(0).value)
            counts.append(
                Term(g, g.reshape((end - start).value, [m] + [1] * trailing), torch.int64)
            )
        pooled = Term(g, g.op(op, windows, axes=[axis + 1], keepdims=0), pooled.dtype)
    if is_sum:
        pooled = pooled / functools.reduce(operator.mul, counts).to(pooled.dtype)
    return pooled.value


@lowers(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def _adaptive_max_pool(g: Lowering, x: Operand, sizes: Sequence[Any]) -> list[Value]:
    return [_pool_adaptively("ReduceMax", g, x, sizes)]


lowers(aten._adaptive_avg_pool3d.default)(functools.partial(_pool_adaptively, "ReduceSum"))
