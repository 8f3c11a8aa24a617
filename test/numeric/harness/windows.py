"""Convolution, pooling and sampling, worked out from a padded copy of the image."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .dtypes import F32, I64
from .graph import PRODUCT_ERROR, Dim, broadcast_shapes, joined, product_bounds, tensor_type
from .indexing import IndexingGraph
from .reductions import around, exact, limits, relative_error


@dataclass(frozen=True)
class Axis:
    """How a window moves along one spatial dim."""

    taps: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self):
        return (self.taps - 1) * self.dilation + 1

    def result_size(self, size, transposed=False, ceil_mode=False):
        if transposed:
            return (size - 1) * self.stride + self.span - self.before - self.after
        room = size + (self.before + self.after - self.span)
        text, count = f"{room} floordiv {self.stride} + 1", int(room) // self.stride + 1
        if ceil_mode:
            text = f"min({room + self.stride}, {size + self.before}) - 1"
            text = f"({text}) floordiv {self.stride} + 1"
            count = math.ceil(int(room) / self.stride) + 1
            count -= (count - 1) * self.stride >= int(size) + self.before
        return Dim(f"({text})", count) if isinstance(size, Dim) else count

    def sources(self, size, count, transposed):
        """For each position and tap, the input's position; `size` for a pad, `size + 1` beyond."""
        table = np.full((count, self.taps), size)
        for start, tap in np.ndindex(size if transposed else count, self.taps):
            end = start * self.stride + tap * self.dilation - self.before
            if transposed and 0 <= end < count:
                table[end, tap] = start
            elif not transposed and end >= 0:
                table[start, tap] = min(end, size) + (end >= size + self.after)
        return table


def unfold(image, axes, sizes, pad, beyond=None, transposed=False):
    """`[batch, positions..., channels, taps]`."""
    widths = [(0, 0), *[(0, 1)] * len(axes), (0, 0)]
    for value in pad, pad if beyond is None else beyond:
        image = np.pad(image, widths, constant_values=value)
    for number, (axis, count) in enumerate(zip(axes, sizes, strict=True), start=1):
        table = axis.sources(image.shape[number] - 2, int(count), transposed)
        image = np.moveaxis(image.take(table, number), number + 1, -1)
    return image.reshape(*image.shape[: len(axes) + 2], math.prod(axis.taps for axis in axes))


def describe(axes):
    fields = {"strides": "stride", "dilations": "dilation", "before": "before", "after": "after"}
    return " ".join(
        f"{word} [{joined(getattr(axis, field) for axis in axes)}]"
        for word, field in fields.items()
    )


def result_sizes(x, axes, **mode):
    return [axis.result_size(size, **mode) for axis, size in zip(axes, x.shape[1:-1], strict=True)]


def list_taps(interpolation, coordinates):
    """The positions along one axis that a sample reads, each with its weight."""
    whole = np.floor(coordinates)
    if interpolation == "nearest":
        return [(whole, 1)]
    if interpolation == "linear":
        return [(at, 1 - abs(at - coordinates)) for at in (whole, whole + 1)]

    def keys(x):
        near, far = np.polyval([1.25, -2.25, 0, 1], x), np.polyval([-0.75, 3.75, -6, 3], x)
        return np.where(x <= 1, near, far)

    return [(whole + k, keys(abs(whole + k - coordinates))) for k in range(-1, 3)]


class WindowGraph(IndexingGraph):
    def sample(self, interpolation, x, coordinates, outside):
        """`coordinates` has a tensor for each axis, within 30 of the input."""
        margin = 32
        widths = [(margin * (axis in coordinates),) * 2 for axis in range(len(x.shape))]
        padded = np.pad(exact(x), widths, "constant" if outside == "zeros" else outside)
        own = [1 if axis in coordinates else dim for axis, dim in enumerate(x.shape)]
        shape = broadcast_shapes(own, *(each.shape for each in coordinates.values()))
        index = list(np.indices(tuple(map(int, shape)), sparse=True))
        total = size = 0
        for taps in itertools.product(
            *(list_taps(interpolation, exact(each)) for each in coordinates.values())
        ):
            for axis, (position, _) in zip(coordinates, taps, strict=True):
                index[axis] = position.astype(int) + margin
            total = total + padded[tuple(index)] * math.prod(weight for _, weight in taps)
            size = size + abs(padded[tuple(index)])
        slack = None if interpolation == "nearest" else relative_error(4, x.dtype) * size
        operands = [x, *coordinates.values()]
        text = (
            f"hgraph.sample {interpolation} {x.name} at({joined(y.name for y in operands[1:])}) "
            f"axes [{joined(coordinates)}] outside {outside} : "
            f"({joined(y.type for y in operands)}) -> {tensor_type(x.dtype, shape)}"
        )
        return self._define(text, x.dtype, shape, around(x.dtype, total, slack))

    def group_norm(self, x, groups, epsilon=1e-5):
        """With a new scale and bias."""
        scale, bias = (self.input(x.dtype, x.shape[-1:]) for _ in range(2))
        lines = exact(x).reshape(x.shape[0], -1, groups, x.shape[-1] // groups)
        y = lines - lines.mean((1, 3), keepdims=True)
        y = (y / np.sqrt((y * y).mean((1, 3), keepdims=True) + epsilon)).reshape(x.low.shape)
        error = relative_error(lines[0, :, 0].size, x.dtype)
        slack = error * ((abs(y) + 1) * abs(exact(scale)) + abs(exact(bias)))
        bounds = around(x.dtype, y * exact(scale) + exact(bias), slack)
        syntax = f"{{groups = {groups}, epsilon = {epsilon:e}}}"
        return self.op("group_norm", [x, scale, bias], syntax, x.dtype, x.shape, bounds)

    def conv(self, x, outputs, axes, groups=1, transposed=False, source=None, wide=False):
        """A convolution with a new weight, which is an input unless `source` makes it."""
        taps, channels = [axis.taps for axis in axes], x.shape[-1] // groups
        weight = (source or self.input)(x.dtype, (outputs, *taps, channels))
        sizes = result_sizes(x, axes, transposed=transposed)
        shape, depth = (x.shape[0], *sizes, outputs), channels * math.prod(taps)
        rows = math.prod(map(int, shape[:-1]))

        def columns(image):
            unfolded = unfold(image, axes, sizes, 0, transposed=transposed)
            return unfolded.reshape(rows, groups, depth).swapaxes(0, 1)

        def filters(values):
            return np.moveaxis(values, -1, 1).reshape(groups, -1, depth).swapaxes(1, 2)

        is_product = groups == 1 or channels > 1
        rounds = self.tensor_cores and x.dtype is F32 and is_product
        error = PRODUCT_ERROR[self.default_mma] if rounds else 0
        dtype = x.dtype.arithmetic if wide else x.dtype
        bounds = product_bounds(x.map(columns), weight.map(filters), dtype, error)
        bounds = [bound.swapaxes(0, 1).reshape(shape) for bound in bounds]
        flags = [f"groups = {groups}"] + ["transposed"] * transposed + ["wide"] * wide
        syntax = f"{describe(axes)} {{{joined(flags)}}}"
        return self.op("conv", [x, weight], syntax, dtype, shape, bounds)

    def pool(self, kind, x, axes, ceil_mode=False, count_padding=False):
        sizes = result_sizes(x, axes, ceil_mode=ceil_mode)
        least, dtype = limits(x.dtype)[0], I64 if kind == "arg_max" else x.dtype
        if kind == "max":
            bounds = x.map(lambda image: unfold(image, axes, sizes, least).max(-1))
        elif kind == "arg_max":
            spatial = x.low.shape[1:-1]
            positions = np.arange(math.prod(spatial)).reshape(1, *spatial, 1)
            best = unfold(np.float64(x.low), axes, sizes, -np.inf).argmax(-1, keepdims=True)
            bounds = (np.take_along_axis(unfold(positions, axes, sizes, -1), best, -1)[..., 0],) * 2
        else:
            windows = unfold(exact(x), axes, sizes, 0)
            total = windows.sum(-1)
            slack = relative_error(windows.shape[-1], dtype) * abs(windows).sum(-1)
            if kind == "mean":
                count = unfold(np.ones(x.low.shape), axes, sizes, int(count_padding), 0).sum(-1)
                total, slack = total / count, slack / count
            bounds = around(dtype, total, slack)
        flags = ["ceil_mode"] * ceil_mode + ["count_padding"] * count_padding
        syntax = f"window [{joined(a.taps for a in axes)}] {describe(axes)} {{{joined(flags)}}}"
        shape = (x.shape[0], *sizes, x.shape[-1])
        return self.op(f"pool {kind}", [x], syntax, dtype, shape, bounds)
