"""`interpolate`, as its kernels compute it.

PyTorch's own decompositions take the scale in f64 where the kernels take it in f32, and so pick
other pixels. They also blend by differences, which makes NaN of an infinity.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._prims_common import suggest_memory_format
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..probes import outside_tracing

aten = torch.ops.aten

_MODES = {
    **{getattr(aten, f"upsample_nearest{n}d"): "nearest" for n in (1, 2, 3)},
    **{getattr(aten, f"_upsample_nearest_exact{n}d"): "nearest-exact" for n in (1, 2, 3)},
    aten.upsample_linear1d: "linear",
    aten.upsample_bilinear2d: "linear",
    aten.upsample_trilinear3d: "linear",
    aten.upsample_bicubic2d: "cubic",
}
# The slope of the cubic kernel at a distance of 1.
_SLOPE = -0.75

# Along one axis: the elements that each result reads, and their weights.
Taps = list[tuple[torch.Tensor, torch.Tensor | None]]


class _Resampling:
    def __init__(self, packet: Any, x: torch.Tensor, sizes: Sequence[Any], *rest: Any) -> None:
        self._op, self._mode, self._x, self._sizes = packet.default, _MODES[packet], x, sizes
        self._blends = not self._mode.startswith("nearest")
        # Whether the corners are aligned, for the ops that can do so.
        self._flags = rest[: self._blends]
        self._scales = [*rest[self._blends :], *[None] * len(sizes)][: len(sizes)]

    def _resample_ramp(self, axis: int, scales: Sequence[float | None]) -> list[float]:
        """What the kernel makes of 0, 1, 2, ... along `axis`. This fixes the sizes."""
        shape, sizes = [1, *map(int, self._x.shape[1:])], list(map(int, self._sizes))
        form, dtype = suggest_memory_format(self._x), self._choose_precision()
        with outside_tracing():
            ramp = torch.empty(shape, dtype=dtype, device=self._x.device, memory_format=form)
            ramp.movedim(2 + axis, -1).copy_(torch.arange(shape[2 + axis]))
            result = self._op(ramp, sizes, *self._flags, *scales).movedim(2 + axis, -1)
            return result[(0,) * (len(shape) - 1)].tolist()  # type: ignore[no-any-return]

    def _choose_precision(self) -> torch.dtype:
        return torch.promote_types(self._x.dtype, torch.float32)

    def _is_scale_in_doubt(self, axis: int) -> bool:
        """Some kernels disregard the scale of an axis that keeps its size, or doubles it."""
        scale, old, new = self._scales[axis], self._x.size(2 + axis), self._sizes[axis]
        return bool(scale and any(scale != k and new == k * old for k in (1, 2)))

    def _locate(self, axis: int, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
        """The positions of the results, and the distance between two of them in the input."""
        scale, old, new = self._scales[axis], self._x.size(2 + axis), self._sizes[axis]
        if any(self._flags):
            scale, old, new = None, old - 1, torch.sym_max(new - 1, 1)
        elif self._blends and self._is_scale_in_doubt(axis):
            others = [*self._scales[:axis], None, *self._scales[axis + 1 :]]
            if self._resample_ramp(axis, others) == self._resample_ramp(axis, self._scales):
                scale = None
        fill = functools.partial(torch.full, (), dtype=dtype, device=self._x.device)
        positions = torch.arange(self._sizes[axis], device=self._x.device).to(dtype)
        return positions, fill(1 / scale) if scale else fill(old) / fill(new)

    def _find_nearest(self, axis: int) -> torch.Tensor:
        # The CPU has two kernels for these, which round differently at the border of two pixels.
        may_tie = self._x.is_cpu and (self._mode != "nearest" or self._x.dtype == torch.float64)
        if self._is_scale_in_doubt(axis) or (may_tie and self._scales[axis] not in (1, 2, 4)):
            found = self._resample_ramp(axis, self._scales)
            with outside_tracing():
                indices = torch.tensor(list(map(int, found)), device=self._x.device)
            return aten.lift_fresh_copy(indices)
        positions, step = self._locate(axis, torch.float32)
        return ((positions if self._mode == "nearest" else positions + 0.5) * step).long()

    def _list_taps(self, axis: int) -> Taps:
        if not self._blends:
            return [(self._find_nearest(axis), None)]
        positions, step = self._locate(axis, self._choose_precision())
        source = positions * step if any(self._flags) else (positions + 0.5) * step - 0.5
        if self._mode == "linear":
            source = source.clamp(min=0)
        whole = source.floor()
        first, part = whole.long(), source - whole
        if self._mode == "linear":
            return [(first, 1 - part), (first + 1, part)]

        def near(distance: torch.Tensor) -> torch.Tensor:
            return ((_SLOPE + 2) * distance - (_SLOPE + 3)) * distance * distance + 1

        def far(distance: torch.Tensor) -> torch.Tensor:
            return _SLOPE * (((distance - 5) * distance + 8) * distance - 4)

        weights = far(1 + part), near(part), near(1 - part), far(2 - part)
        return [(first + offset, weight) for offset, weight in enumerate(weights, -1)]

    def compute(self) -> Any:
        x, count = self._x, len(self._sizes)
        if self._blends and not x.is_floating_point():
            # Its kernels work in fixed point.
            return NotImplemented
        taps = [self._list_taps(axis) for axis in range(count)]

        def read(*indices: torch.Tensor) -> torch.Tensor:
            axis = len(indices)
            if axis == count:
                picked = aten._unsafe_index(x, [None, None, *indices])
                return picked.to(self._choose_precision()) if self._blends else picked
            shape, terms = [-1] + [1] * (count - 1 - axis), []
            for index, weight in taps[axis]:
                term = read(*indices, index.clamp(0, x.size(2 + axis) - 1).view(shape))
                terms.append(term if weight is None else term * weight.view(shape))
            return functools.reduce(operator.add, terms)

        return read().to(x.dtype).contiguous(memory_format=suggest_memory_format(x))


def _decompose(packet: Any, *arguments: Any) -> Any:
    return _Resampling(packet, *arguments).compute()


def _call_with_sizes(packet: Any, x: torch.Tensor, sizes: Any, *rest: Any) -> torch.Tensor:
    """The overload that `interpolate` calls takes either the sizes or the scales."""
    *flags, scales = rest
    if sizes is None:
        pairs = zip(x.shape[2:], scales, strict=True)
        sizes = [n * int(k) if k == int(k) else torch.sym_int(n * k) for n, k in pairs]
    if statically_known_true(x.size(0) == 0):
        # PyTorch's rule for the shape fails on an empty batch of symbolic sizes.
        return x.new_empty([*x.shape[:2], *sizes]).to(memory_format=suggest_memory_format(x))
    return packet.default(x, sizes, *flags, *(scales or ()))


TABLE: dict[Any, Callable[..., Any]] = {x.default: functools.partial(_decompose, x) for x in _MODES}
STAND_INS: dict[Any, Callable[..., Any] | None] = {
    **dict.fromkeys(TABLE),
    **{x.vec: functools.partial(_call_with_sizes, x) for x in _MODES},
}
