"""`interpolate` and `grid_sample`, as their kernels compute them.

PyTorch's own decompositions take the scale in f64 where the kernels take it in f32, and so pick
other pixels. They also blend by differences, which makes NaN of an infinity.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch._prims_common import suggest_memory_format
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..probes import outside_tracing
from ..symbols import Unsupported

aten = torch.ops.aten

_MODES = {
    **{getattr(aten, f"upsample_nearest{n}d"): "nearest" for n in (1, 2, 3)},
    **{getattr(aten, f"_upsample_nearest_exact{n}d"): "nearest-exact" for n in (1, 2, 3)},
    aten.upsample_linear1d: "linear",
    aten.upsample_bilinear2d: "linear",
    aten.upsample_trilinear3d: "linear",
    aten.upsample_bicubic2d: "cubic",
}


class _Resampling:
    def __init__(
        self, packet: Any, g: Lowering, x: torch.Tensor, sizes: Sequence[Any], *rest: Any
    ) -> None:
        self._op, self._mode, self._x, self._sizes = packet.default, _MODES[packet], x, sizes
        self._g = g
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

    def _locate(self, axis: int, dtype: torch.dtype, is_centered: bool) -> Value:
        """How far the results, or their centers, are from the start of the input."""
        scale, old, new = self._scales[axis], self._x.size(2 + axis), self._sizes[axis]
        if any(self._flags):
            scale, old, new = None, old - 1, torch.sym_max(new - 1, 1)
        elif self._blends and self._is_scale_in_doubt(axis):
            others = [*self._scales[:axis], None, *self._scales[axis + 1 :]]
            if self._resample_ramp(axis, others) == self._resample_ramp(axis, self._scales):
                scale = None
        g = self._g
        count = g.reshape(g.dims([self._sizes[axis]]), [])
        positions = g.cast(
            g.op("Range", g.use(0, torch.int64), count, g.use(1, torch.int64)), dtype
        )
        if is_centered:
            positions = g.op("Add", positions, g.use(0.5, dtype))
        if scale:
            return g.op("Mul", positions, g.use(1 / scale, dtype))
        return g.op("Mul", positions, g.op("Div", g.use(old, dtype), g.use(new, dtype)))

    def _find_nearest(self, axis: int) -> Value:
        # The CPU has two kernels for these, which round differently at the border of two pixels.
        may_tie = self._x.is_cpu and (self._mode != "nearest" or self._x.dtype == torch.float64)
        if self._is_scale_in_doubt(axis) or (may_tie and self._scales[axis] not in (1, 2, 4)):
            found = self._resample_ramp(axis, self._scales)
            return self._g.constant(np.array(found, np.float32), "positions")
        return self._locate(axis, torch.float32, self._mode != "nearest")

    def _find_coordinates(self, axis: int) -> Value:
        if not self._blends:
            return self._find_nearest(axis)
        g, dtype = self._g, self._choose_precision()
        if any(self._flags):
            return self._locate(axis, dtype, False)
        source = g.op("Sub", self._locate(axis, dtype, True), g.use(0.5, dtype))
        return g.op("Max", source, g.use(0, dtype)) if self._mode == "linear" else source

    def build(self, x: Value) -> Value:
        if self._blends and not self._x.is_floating_point():
            raise Unsupported("a blend of integers, which its kernels do in fixed point")
        coordinates = map(self._find_coordinates, range(len(self._sizes)))
        axes, mode = list(range(2, self._x.dim())), self._mode.removesuffix("-exact")
        return self._g.op("Sample", x, *coordinates, axes=axes, mode=mode)


def _resize(packet: Any, g: Lowering, x: Operand, *arguments: Any) -> Value:
    return _Resampling(packet, g, x.fake, *arguments).build(x.value)


for _packet in _MODES:
    lowers(_packet.default)(functools.partial(_resize, _packet))


@lowers(aten.grid_sampler_2d.default, aten.grid_sampler_3d.default)
def _grid_sample(
    g: Lowering, x: Operand, grid: Operand, mode: Any, padding: Any, align_corners: Any
) -> Value:
    return g.op(
        "GridSample",
        x.value,
        grid.value,
        mode=("linear", "nearest", "cubic")[mode],
        padding_mode=("zeros", "border", "reflection")[padding],
        align_corners=int(align_corners),
    )


@lowers(aten.cudnn_grid_sampler.default)
def _cudnn_grid_sample(g: Lowering, x: Operand, grid: Operand) -> Value:
    return _grid_sample(g, x, grid, 0, 0, True)


def _call_with_sizes(packet: Any, x: torch.Tensor, sizes: Any, *rest: Any) -> torch.Tensor:
    """The overload that `interpolate` calls takes either the sizes or the scales."""
    *flags, scales = rest
    if sizes is None:
        pairs = zip(x.shape[2:], scales, strict=True)
        sizes = [n * int(k) if k == int(k) else torch.sym_int(n * k) for n, k in pairs]
    if statically_known_true(x.size(0) == 0):
        # PyTorch's rule for the shape fails on an empty batch of symbolic sizes.
        return x.new_empty([*x.shape[:2], *sizes]).to(memory_format=suggest_memory_format(x))
    # It also asks whether sizes are 0, which nobody knows of one that comes from data. The kernels
    # refuse that for all but the batch, which gets an entry more.
    for size in filter(free_unbacked_symbols, (*x.shape[1:], *sizes)):
        torch._check(size > 0)
    if free_unbacked_symbols(x.size(0)):
        padded = aten.constant_pad_nd(x, [*[0] * (2 * x.dim() - 1), 1])
        return packet.default(padded, sizes, *flags, *(scales or ()))[:-1]
    return packet.default(x, sizes, *flags, *(scales or ()))


STAND_INS: dict[Any, Callable[..., Any] | None] = {
    **dict.fromkeys(x.default for x in _MODES),
    **{x.vec: functools.partial(_call_with_sizes, x) for x in _MODES},
}
