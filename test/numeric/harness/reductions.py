"""The reductions, norms and scans of a graph, with the bounds that NumPy gives their results.

Their operands must be known exactly. Floats are worked out in `long double`, and the bounds are
those of arithmetic in f32, or in f64 for f64, before one rounding.
"""

import math

import numpy as np

from .dtypes import I64
from .graph import Graph, joined, sum_error


def exact(x):
    assert np.array_equal(x.low, x.high, equal_nan=x.dtype.is_float), "an operand is not exact"
    return np.asarray(x.low, np.longdouble if x.dtype.is_float else None)


def around(dtype, middle, slack=None):
    if slack is None or not dtype.is_float:
        return (dtype.round(middle),) * 2
    slack = np.where(np.isfinite(slack), slack, 0)
    return dtype.round(middle - slack), dtype.round(middle + slack)


def relative_error(length, dtype):
    """Of a sum, and of a few operations before and after it."""
    return sum_error(int(length), dtype) + 8 * dtype.arithmetic.epsilon if dtype.is_float else 0


def limits(dtype):
    if dtype.is_float:
        return -np.inf, np.inf
    if dtype.storage is np.bool_:
        return False, True
    return np.iinfo(dtype.storage).min, np.iinfo(dtype.storage).max


def integer_mean(lines):
    total = lines.sum(-1, dtype=np.uint64 if lines.dtype.kind == "u" else np.int64)
    count = total.dtype.type(max(lines.shape[-1], 1))
    return (total - np.fmod(total, count)) // count


def reduce_lines(kind, lines, dtype, last_index, correction):
    """The results along the last axis, and how far each may be off."""
    length = lines.shape[-1]
    error = relative_error(length, dtype)
    if kind in ("arg_max", "arg_min"):
        find = np.argmax if kind == "arg_max" else np.argmin
        return length - 1 - find(lines[..., ::-1], -1) if last_index else find(lines, -1), None
    if kind == "max":
        return lines.max(-1, initial=limits(dtype)[0]), None
    if kind == "min":
        return lines.min(-1, initial=limits(dtype)[1]), None
    if kind == "product":
        product = lines.prod(-1)
        return product, dtype.is_float and length * dtype.arithmetic.epsilon * abs(product)
    if kind == "sum":
        return lines.sum(-1), error * abs(lines).sum(-1)
    if not dtype.is_float:
        return integer_mean(lines), None
    mean = lines.sum(-1) / length
    if kind == "mean":
        return mean, error * abs(lines).sum(-1) / length
    variance = ((lines - mean[..., None]) ** 2).sum(-1) / max(length - correction, 0)
    return variance, error * variance


class ReductionGraph(Graph):
    def reduce(self, kind, x, axes, keep_dims=False, last_index=False, correction=0):
        kept = [axis for axis in range(len(x.shape)) if axis not in axes]
        length = math.prod(int(x.shape[axis]) for axis in axes)
        shape = [1 if axis in axes else dim for axis, dim in enumerate(x.shape)]
        shape = shape if keep_dims else [x.shape[axis] for axis in kept]
        lines = exact(x).transpose(*kept, *axes).reshape(*shape, length)
        dtype = I64 if kind.startswith("arg") else x.dtype
        bounds = around(dtype, *reduce_lines(kind, lines, x.dtype, last_index, correction))
        attributes = ["keep_dims"] * keep_dims + ["last_index"] * last_index
        attributes += [f"correction = {correction:e}"] if correction else []
        syntax = f"[{joined(axes)}] {{{joined(attributes)}}}"
        return self.op(f"reduce {kind}", [x], syntax, dtype, shape, bounds)

    def softmax(self, x, axis, log=False):
        shifted = exact(x) - exact(x).max(axis, keepdims=True, initial=-np.inf)
        y = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
        slack = relative_error(x.shape[axis], x.dtype) + 2 * x.dtype.arithmetic.epsilon * abs(y)
        if not log:
            # Among subnormal numbers, an error is absolute.
            least = x.dtype.arithmetic.smallest_normal * x.dtype.arithmetic.epsilon
            y, slack = np.exp(y), np.exp(y) * slack + 2 * least
        name = "log_softmax" if log else "softmax"
        return self.op(name, [x], f"{{axis = {axis}}}", x.dtype, x.shape, around(x.dtype, y, slack))

    def norm(self, name, x, axis, scale, bias=None, epsilon=1e-5):
        """`name` is `layer_norm` or `rms_norm`."""
        axes = tuple(range(axis, len(x.shape)))
        length = math.prod(map(int, x.shape[axis:]))
        y = exact(x)
        if name == "layer_norm":
            y = y - y.sum(axes, keepdims=True) / length
        y = y / np.sqrt((y * y).sum(axes, keepdims=True) / length + epsilon)
        shift = exact(bias) if bias else 0
        slack = relative_error(length, x.dtype) * ((abs(y) + 1) * abs(exact(scale)) + abs(shift))
        bounds = around(x.dtype, y * exact(scale) + shift, slack)
        syntax = f"{{axis = {axis}, epsilon = {epsilon:e}}}"
        return self.op(
            name, [x, scale, *([bias] if bias else [])], syntax, x.dtype, x.shape, bounds
        )

    def cumsum(self, x, axis, exclusive=False, reverse=False):
        def accumulate(values):
            sums = np.cumsum(np.flip(values, axis) if reverse else values, axis)
            if exclusive:
                sums = np.delete(np.insert(sums, 0, 0, axis), -1, axis)
            return np.flip(sums, axis) if reverse else sums

        slack = relative_error(x.shape[axis], x.dtype) * accumulate(abs(exact(x)))
        attributes = [f"axis = {axis}"] + ["exclusive"] * exclusive + ["reverse"] * reverse
        bounds = around(x.dtype, accumulate(exact(x)), slack)
        return self.op("cumsum", [x], f"{{{joined(attributes)}}}", x.dtype, x.shape, bounds)
