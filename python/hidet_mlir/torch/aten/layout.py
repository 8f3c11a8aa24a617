"""Views, joins and new tensors. PyTorch has worked out their shapes."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported

aten, prims = torch.ops.aten, torch.ops.prims


@lowers(aten.view.default, aten._unsafe_view.default, aten.unsqueeze.default)
@lowers(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims)
def _reshape(g: Lowering, x: Operand, _: Any = None) -> Value:
    return g.reshape(x.value, g.result.shape)


@lowers(aten.permute.default)
def _permute(g: Lowering, x: Operand, dims: Sequence[int]) -> Value:
    return g.permute(x.value, [axis % x.rank for axis in dims])


@lowers(aten.as_strided.default)
def _as_strided(
    g: Lowering, x: Operand, size: Sequence[Any], stride: Sequence[Any], storage_offset: Any = None
) -> Value:
    """Global pooling marks its result as channels-last this way, by the strides of dims of 1."""
    strides = zip(size, stride, x.fake.stride(), strict=False)
    is_same = list(size) == x.shape and all(n == 1 or new == old for n, new, old in strides)
    if not is_same or storage_offset is not None:
        raise Unsupported("it moves elements")
    return x.value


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
    """Where a slice starts. Dynamo guards the comparisons."""
    if bound is None:
        return 0
    position = bound + size if bound < 0 else bound
    return 0 if position < 0 else size if position > size else position


@lowers(aten.slice.Tensor)
def _slice(
    g: Lowering, x: Operand, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Value:
    return g.narrow(x.value, dim, _place(start, x.shape[dim]), g.result.size(dim), int(step))


@lowers(aten.select.int)
def _select(g: Lowering, x: Operand, dim: int, index: Any) -> Value:
    return g.narrow(x.value, dim, _place(index, x.shape[dim]), 1)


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
    first, shape[dim] = g.dims([_place(index, shape[dim])]), 1
    return g.op("Update", x.value, g.reshape(g.use(source), shape), first, axis=dim)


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
