"""Views, joins and new tensors. PyTorch has worked out their shapes."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported, find_dense_order

aten, prims = torch.ops.aten, torch.ops.prims


@lowers(aten.view.default, aten._unsafe_view.default, aten.unsqueeze.default)
@lowers(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims)
def _reshape(g: Lowering, x: Operand, _: Any = None) -> Value:
    return g.reshape(x.value, g.result.shape)


@lowers(aten.permute.default)
def _permute(g: Lowering, x: Operand, dims: Sequence[int]) -> Value:
    return g.permute(x.value, [axis % x.rank for axis in dims])


@lowers(aten.expand.default)
def _expand(g: Lowering, x: Operand, size: Any, implicit: bool = False) -> Value:
    return g.expand(x.value, g.result.shape)


@lowers(aten.copy.default, aten.copy_.default)
def _copy(g: Lowering, x: Operand, source: Any, non_blocking: bool = False) -> Value:
    return g.expand(g.use(source), x.shape)


@lowers(aten.repeat.default)
def _repeat(g: Lowering, x: Operand, repeats: Sequence[Any]) -> Value:
    padded = g.reshape(x.value, [1] * (len(repeats) - x.rank) + x.shape)
    return g.op("Tile", padded, g.dims(repeats)) if repeats else x.value


def _place(bound: Any, size: Any) -> Any:
    """Where a slice starts. Dynamo guards the comparisons, unless they depend on data."""
    if bound is None:
        return 0
    if free_unbacked_symbols((bound, size)):
        is_negative = torch.sym_min(torch.sym_max(-bound, 0), 1)
        position = bound if statically_known_true(bound >= 0) else bound + size * is_negative
        if not statically_known_true(position >= 0):
            position = torch.sym_max(position, 0)
        return (
            position if statically_known_true(position <= size) else torch.sym_min(position, size)
        )
    position = bound + size if bound < 0 else bound
    return 0 if position < 0 else size if position > size else position


@lowers(aten.slice.Tensor)
def _slice(
    g: Lowering, x: Operand, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Value:
    first, size, step = _place(start, x.shape[dim]), g.result.size(dim), int(step)
    if not g.get_new_symbol(size):
        return g.narrow(x.value, dim, first, size, step)
    is_open = end is None or statically_known_true(end >= sys.maxsize)
    last = x.shape[dim] if is_open else _place(end, x.shape[dim])
    size = (torch.sym_max(last - first, 0) + step - 1) // step
    return g.name_sizes(g.narrow(x.value, dim, first, size, step), g.result)


def _select_at(index: Any, size: Any) -> Any:
    """An index that is out of range stays so, and a run refuses it."""
    return index + size if index < 0 else index


@lowers(aten.select.int)
def _select(g: Lowering, x: Operand, dim: int, index: Any) -> Value:
    if free_unbacked_symbols(index):
        return g.op("Gather", x.value, g.use(index, torch.int64), axis=dim)
    return g.narrow(x.value, dim, _select_at(index, x.shape[dim]), 1)


@lowers(aten.split_with_sizes.default)
def _split(g: Lowering, x: Operand, sizes: Sequence[Any], dim: int = 0) -> list[Value]:
    starts = itertools.accumulate(sizes, initial=0)
    return [g.narrow(x.value, dim, *each) for each in zip(starts, sizes, strict=False)]


@lowers(aten.slice_scatter.default)
def _slice_scatter(
    g: Lowering,
    x: Operand,
    source: Operand,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: Any = 1,
) -> Value:
    first = g.dims([_place(start, x.shape[dim])])
    return g.op("Update", x.value, g.use(source), first, axis=dim, step=int(step))


@lowers(aten.select_scatter.default)
def _select_scatter(g: Lowering, x: Operand, source: Operand, dim: int, index: Any) -> Value:
    shape = x.shape
    shape[dim] = 1
    values = g.reshape(g.use(source), shape)
    if free_unbacked_symbols(index):
        positions = g.expand(g.use(index, torch.int64), shape)
        return g.op("ScatterElements", x.value, positions, values, axis=dim)
    return g.op("Update", x.value, values, g.dims([_select_at(index, x.shape[dim])]), axis=dim)


@lowers(aten.flip.default)
def _flip(g: Lowering, x: Operand, dims: Sequence[int]) -> Value:
    value = x.value
    for axis in dims if x.rank else ():
        value = g.narrow(value, axis, x.shape[axis] - 1, x.shape[axis], -1)
    return value


@lowers(aten.cat.default)
def _cat(g: Lowering, parts: Sequence[Operand], dim: int = 0) -> Value:
    # A vector of no elements may stand among tensors of any rank.
    kept = [g.use(x) for x in parts if x.rank == g.result.dim()]
    return g.op("Concat", *kept, axis=dim if g.result.dim() > 1 else 0)


@lowers(aten.constant_pad_nd.default)
def _pad(g: Lowering, x: Operand, pad: Sequence[Any], value: Any = 0) -> Value:
    rest = [0] * (x.rank - len(pad) // 2)
    amounts = g.dims(rest + list(pad[::2])[::-1] + rest + list(pad[1::2])[::-1])
    return g.op("Pad", x.value, amounts, g.use(value)) if pad else x.value


def _fill(g: Lowering, value: Any, placement: dict[str, Any]) -> Value:
    if placement.get("pin_memory"):
        raise Unsupported("pinned memory")
    return g.expand(g.use(value), g.result.shape)


@lowers(aten.full.default, aten.full_like.default)
def _full(g: Lowering, _: Any, fill_value: Any, **placement: Any) -> Value:
    return _fill(g, fill_value, placement)


@lowers(aten.scalar_tensor.default)
def _scalar(g: Lowering, value: Any, **placement: Any) -> Value:
    return _fill(g, value, placement)


@lowers(aten.empty.memory_format, aten.empty_permuted.default)
def _empty(g: Lowering, *_: Any, **placement: Any) -> Value:
    return _fill(g, 0, placement)


@lowers(aten.empty_strided.default)
def _empty_strided(g: Lowering, *_: Any, **placement: Any) -> Value:
    if find_dense_order(g.result) is None:
        raise Unsupported("gaps or overlaps")
    return _fill(g, 0, placement)


@lowers(aten.arange.start_step)
def _arange(g: Lowering, start: Any, end: Any, step: Any = 1, **placement: Any) -> Value:
    bounds = (g.reshape(g.dims([each]), []) for each in (0, g.result.size(0), 1))
    is_whole = all(isinstance(each, int | torch.SymInt) for each in (start, step))
    # For a result of integers, PyTorch truncates the start and the step first.
    dtype = torch.float64 if g.result.is_floating_point() and not is_whole else torch.int64
    value = g.cast(g.op("Range", *bounds), dtype)
    if not (isinstance(step, int) and step == 1):
        value = g.op("Mul", value, g.use(step, dtype))
    return (
        value if isinstance(start, int) and start == 0 else g.op("Add", value, g.use(start, dtype))
    )


@lowers(prims.iota.default)
def _iota(g: Lowering, length: Any, start: Any, step: Any, **placement: Any) -> Value:
    return _arange(g, start, None, step)
