"""NumPy's indexing, in terms of slices and gathers."""

import operator
from typing import Any

import numpy as np

from ._builder import Dim
from .tensor import Tensor, apply, constant, dims

# Beyond any dim, and yet far from overflowing when one is added.
_FAR = 2**60


def _read_array(item: Any) -> Any:
    array = np.asarray(item)
    if array.size == 0 and isinstance(item, list | tuple):
        return array.astype(np.int64)
    if array.dtype.kind not in "iub" or (array.dtype == bool and array.ndim == 0):
        raise IndexError(
            f"{item!r} is no index; the indices are integers, dims, slices, None, ..., arrays of "
            "integers or of booleans, and tensors of integers"
        )
    return int(array) if array.ndim == 0 else array


def _read_item(item: Any) -> Any:
    if isinstance(item, Tensor) and "int" not in item.dtype:
        advice = ", as the result's shape would depend on data; use ops.where"
        raise IndexError(f"a tensor of {item.dtype} is no index{advice * (item.dtype == 'bool')}")
    if item is None or item is ... or isinstance(item, Tensor | slice | str) or type(item) is int:
        return item
    return _read_array(item)


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype == bool


def _count_axes(item: Any) -> int:
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _spell_out(x: Tensor, items: list[Any]) -> list[Any]:
    """One item for each axis of `x`, and None for each new one."""
    if sum(each is ... for each in items) > 1:
        raise IndexError("an index can have only one ellipsis")
    spare = x.ndim - sum(map(_count_axes, items))
    if spare < 0:
        raise IndexError(f"{x!r} has {x.ndim} dims, but {x.ndim - spare} are indexed")
    spelled: list[Any] = []
    for item in items if any(each is ... for each in items) else [*items, ...]:
        if item is ...:
            spelled += [slice(None)] * spare
        elif _is_mask(item):
            axis = sum(map(_count_axes, spelled))
            if item.shape != (wanted := x.shape[axis : axis + item.ndim]):
                raise IndexError(f"a mask of the shape {item.shape} is given for the dims {wanted}")
            spelled += item.nonzero()
        else:
            spelled.append(item)
    return spelled


def _read_bound(bound: Any, default: int, is_mirrored: bool) -> Dim:
    if bound is None:
        return default
    if isinstance(bound, str):
        return f"-1 - ({bound})" if is_mirrored else bound
    position = max(-_FAR, min(operator.index(bound), _FAR))
    return -1 - position if is_mirrored else position


def _slice(x: Tensor, axis: int, item: slice) -> Tensor:
    def cut(x: Tensor, *bounds: Dim) -> Tensor:
        start, stop, step = (dims([each]) for each in bounds)
        return apply("Slice", x, start, stop, dims([axis]), step)

    step = 1 if item.step is None else operator.index(item.step)
    if step == 0:
        raise ValueError("the step of a slice cannot be zero")
    # ONNX clamps a backward slice otherwise than NumPy does, so that is cut from the mirror image.
    if step < 0:
        x = cut(x, -1, -_FAR, -1)
    start, stop = _read_bound(item.start, 0, step < 0), _read_bound(item.stop, _FAR, step < 0)
    bounds = (start, stop, min(abs(step), _FAR))
    return x if bounds == (0, _FAR, 1) else cut(x, *bounds)


def _to_positions(item: Any, axis: int, size: Dim) -> Tensor:
    """Checks what is known now. A run checks the rest."""
    if isinstance(item, Tensor):
        return item.astype("int64")
    if isinstance(item, str):
        return dims([item]).reshape([])
    limit = size if isinstance(size, int) else _FAR
    for position in (int(np.min(item)), int(np.max(item))) if np.size(item) else ():
        if not -limit <= position < limit:
            raise IndexError(f"index {position} is out of range for axis {axis}, of size {size}")
    return constant(np.asarray(item, np.int64))


def _move_axes(x: Tensor, axes: list[int], to: int) -> Tensor:
    others = [axis for axis in range(x.ndim) if axis not in axes]
    return x.transpose([*others[:to], *axes, *others[to:]])


def _gather(x: Tensor, picks: dict[int, Tensor], to: int) -> Tensor:
    """Picks along some axes. The dims of the broadcast positions start at the axis `to`."""
    first, *others = picks.values()
    start = min(picks)
    if others:
        shape = sum(others, first).shape
        columns = [apply("Expand", each, dims(shape)) for each in picks.values()]
        rows = apply("Concat", *(each.reshape([*shape, 1]) for each in columns), axis=-1)
        x, start = apply("GatherND", _move_axes(x, list(picks), 0), rows), 0
    else:
        x, shape = apply("Gather", x, first, axis=start), first.shape
    return _move_axes(x, list(range(start, start + len(shape))), to)


def index(x: Tensor, key: Any) -> Tensor:
    given = [_read_item(each) for each in (key if isinstance(key, tuple) else [key])]
    items = _spell_out(x, given)

    def is_pick(item: Any) -> bool:
        return not (item is None or item is ... or isinstance(item, slice))

    # From the last axis on, so that those before it keep their numbers.
    axis, picks = x.ndim, []
    for item in reversed(items):
        axis -= item is not None
        if item is None:
            x = apply("Unsqueeze", x, dims([axis]))
        elif isinstance(item, slice):
            x = _slice(x, axis, item)
        elif (positions := _to_positions(item, axis, x.shape[axis])).ndim:
            picks.append((axis - x.ndim, positions))
        else:
            x = apply("Gather", x, positions, axis=axis)
    if not picks:
        return x

    # The picked dims stay in place if all picks, integers too, are adjacent, and else come first.
    places = [place for place, item in enumerate(given) if is_pick(item)]
    are_adjacent = places[-1] - places[0] + 1 == len(places)
    to = [*map(is_pick, items)].index(True) if are_adjacent else 0
    return _gather(x, {x.ndim + back: positions for back, positions in reversed(picks)}, to)
