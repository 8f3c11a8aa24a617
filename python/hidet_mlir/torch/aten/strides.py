"""Views whose elements lie at computed positions, and pools whose windows do."""

import math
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


def _cut_windows(g: Lowering, value: Value, shape: Sequence[Any], axis: int, m: int) -> Value:
    """Replaces `axis` by `m` windows and their elements. A narrower one repeats its last."""
    n = shape[axis]
    if statically_known_true(n % m == 0):
        return g.reshape(value, [*shape[:axis], m, n // m, *shape[axis + 1 :]])
    positions, end = _place_windows(g, n, m)
    return g.op("Gather", value, positions.apply("Min", end - 1).as_position(n).value, axis=axis)


def _place_windows(g: Lowering, n: Any, m: int) -> tuple[Term, Term]:
    """The window `i` of `m` over `n` elements reaches from `floor(i * n / m)` to
    `ceil((i + 1) * n / m)`. Gives the positions from each start, and the ends."""
    window = Term.count(g, m, 1)
    width = n // m if statically_known_true(n % m == 0) else (n + m - 1) // m + 1
    return window * n // m + Term.count(g, width), ((window + 1) * n + (m - 1)) // m


def _list_pooled(x: Operand, sizes: Sequence[Any]) -> list[tuple[int, int]]:
    """The axes and their numbers of windows, the innermost first."""
    if 0 in sizes:
        raise Unsupported("an empty result")
    return list(enumerate(map(int, sizes), x.rank - len(sizes)))[::-1]


@lowers(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def _adaptive_max_pool(g: Lowering, x: Operand, sizes: Sequence[Any]) -> list[Value]:
    shape, image, values = x.shape, x.shape[-len(sizes) :], x.value
    places = g.expand(g.reshape(Term.count(g, math.prod(image)).value, image), shape)
    for axis, m in _list_pooled(x, sizes):
        values, places = (_cut_windows(g, each, shape, axis, m) for each in (values, places))
        shape[axis] = m
        best = g.op("ArgMax", values, axis=axis + 1)
        if x.dtype.is_floating_point:
            # PyTorch's pools find the last NaN.
            is_nan = g.cast(g.op("IsNaN", values), torch.int32)
            last = g.op("ArgMax", is_nan, axis=axis + 1, select_last_index=1)
            has_nan = g.cast(g.op("ReduceMax", is_nan, axes=[axis + 1]), torch.bool)
            best = g.op("Where", has_nan, last, best)
        places = g.reshape(g.op("GatherElements", places, best, axis=axis + 1), shape)
        values = g.op("ReduceMax", values, axes=[axis + 1], keepdims=0)
    return [values, places]


@lowers(aten._adaptive_avg_pool3d.default)
def _adaptive_avg_pool(g: Lowering, x: Operand, sizes: Sequence[Any]) -> Value:
    shape, means = x.shape, Term.read(g, x)
    for axis, m in _list_pooled(x, sizes):
        windows = Term(g, _cut_windows(g, means.value, shape, axis, m), means.dtype)
        positions, end = _place_windows(g, shape[axis], m)
        is_new, shape[axis] = (positions < end).value, m
        for _ in range(axis + 1, x.rank):
            is_new = g.op("Unsqueeze", is_new, g.dims([-1]))
        counted = Term(g, is_new, torch.bool)
        counts = counted.to(means.dtype).apply("ReduceSum", axes=[1], keepdims=0)
        means = windows.where(counted, 0).apply("ReduceSum", axes=[axis + 1], keepdims=0) / counts
    return means.value
