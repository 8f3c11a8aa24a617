"""The ops of a graph that pick and place elements, with the results that NumPy gives them."""

import numpy as np

from .dtypes import I64, convert
from .graph import joined, tensor_type
from .reductions import ReductionGraph

COMBINE = {
    "": lambda _, new: new,
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def element_index(indices, axis):
    """The NumPy index of the elements that `gather_elements` reads."""
    index = list(np.indices(indices.shape))
    index[axis] = indices.low
    return tuple(index)


def tuple_index(indices, batch_dims=0):
    """The same for `gather_nd`."""
    return (*np.indices(indices.shape[:-1])[:batch_dims], *np.moveaxis(indices.low, -1, 0))


class IndexingGraph(ReductionGraph):
    def indices(self, shape, dims, dtype=I64):
        """An input of valid indices, negative ones too; its last dim cycles through `dims`."""
        dims = np.asarray(dims, np.int64)
        low = 0 if np.iinfo(dtype.storage).min == 0 else -dims
        return self.input(dtype, shape, self.generator.integers(low, dims, shape))

    def iota(self, dtype, shape, axis):
        values = convert(np.indices(shape)[axis], I64, dtype)
        text = f"hgraph.iota {{axis = {axis}}} : {tensor_type(dtype, shape)}"
        return self._define(text, dtype, shape, (values, values))

    def evaluate(self, dtype, shape, exprs):
        values = convert(np.array([int(expr) for expr in exprs]).reshape(shape), I64, dtype)
        text = f"hgraph.evaluate [{joined(exprs)}] : {tensor_type(dtype, shape)}"
        return self._define(text, dtype, shape, (values, values))

    def concat(self, inputs, axis):
        shape = list(inputs[0].shape)
        for x in inputs[1:]:
            shape[axis] = shape[axis] + x.shape[axis]
        low = np.concatenate([x.low for x in inputs], axis)
        high = np.concatenate([x.high for x in inputs], axis)
        bounds = low, low if all(x.is_exact for x in inputs) else high
        return self.op("concat", inputs, f"{{axis = {axis}}}", inputs[0].dtype, shape, bounds)

    def pad(self, mode, x, before, after, value=None):
        pads = list(zip(before, after, strict=True))
        shape = [dim + low + high for dim, (low, high) in zip(x.shape, pads, strict=True)]
        widths = [(max(int(low), 0), max(int(high), 0)) for low, high in pads]
        starts = [max(-int(low), 0) for low in before]
        kept = tuple(slice(at, at + int(n)) for at, n in zip(starts, shape, strict=True))
        options = {"constant_values": value.low} if value else {}
        bounds = x.map(lambda values: np.pad(values, widths, mode, **options)[kept])
        syntax = f"before [{joined(before)}] after [{joined(after)}]"
        return self.op(f"pad {mode}", [x, value] if value else [x], syntax, x.dtype, shape, bounds)

    def gather(self, x, indices, axis):
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        bounds = x.map(lambda values: np.take(values, indices.low, axis))
        return self.op("gather", [x, indices], f"{{axis = {axis}}}", x.dtype, shape, bounds)

    def gather_elements(self, x, indices, axis):
        bounds = x.map(lambda values: values[element_index(indices, axis)])
        syntax = f"{{axis = {axis}}}"
        return self.op("gather_elements", [x, indices], syntax, x.dtype, indices.shape, bounds)

    def gather_nd(self, x, indices, batch_dims=0):
        shape = (*indices.shape[:-1], *x.shape[batch_dims + indices.shape[-1] :])
        bounds = x.map(lambda values: values[tuple_index(indices, batch_dims)])
        syntax = f"{{batch_dims = {batch_dims}}}"
        return self.op("gather_nd", [x, indices], syntax, x.dtype, shape, bounds)

    def scatter(self, reduction, x, indices, updates, axis=None):
        """`scatter_elements` along an axis, and `scatter_nd` without."""
        index = tuple_index(indices) if axis is None else element_index(indices, axis)
        result = np.array(x.low, x.dtype.arithmetic.storage if x.dtype.is_float else None)
        for at in np.ndindex(index[0].shape):
            target = tuple(coordinates[at] for coordinates in index)
            result[target] = COMBINE[reduction](
                result[target], updates.low[at].astype(result.dtype)
            )
        name, syntax = ("nd", "") if axis is None else ("elements", f"{{axis = {axis}}}")
        bounds = (x.dtype.round(result),) * 2
        operands = [x, indices, updates]
        return self.op(f"scatter_{name} {reduction}", operands, syntax, x.dtype, x.shape, bounds)

    def top_k(self, x, axis, k, smallest=False):
        syntax = f"{{axis = {axis}, k = {k}{', smallest' * smallest}}}"
        return self._order("top_k", x, syntax, axis, k, not smallest)

    def sort(self, x, axis, first=None, descending=False):
        first = x.shape[axis] if first is None else first
        syntax = f"first [{first}] {{axis = {axis}{', descending' * descending}}}"
        return self._order("sort", x, syntax, axis, first, descending)

    def _order(self, name, x, syntax, axis, k, descending):
        ranks = np.unique(x.low, return_inverse=True)[1].reshape(x.low.shape)
        order = np.argsort(-ranks if descending else ranks, axis, kind="stable")
        order = order.take(range(k), axis)
        shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
        return self.op(name, [x], syntax, I64, shape, (order, order))

    def cumulate(self, kind, x, axis):
        """For products that are exact."""
        bounds = x.map(lambda values: x.dtype.round(COMBINE[kind].accumulate(values, axis)))
        return self.op(f"cumulate {kind}", [x], f"{{axis = {axis}}}", x.dtype, x.shape, bounds)

    def accumulate(self, kind, x, positions, values):
        """For sums that are exact."""
        result, at = np.array(x.low), np.broadcast_to(positions.low, values.low.shape)
        kept = (at >= 0) & (at < x.shape[1])
        outer, _, inner = np.nonzero(kept)
        with np.errstate(invalid="ignore"):
            COMBINE[kind].at(result, (outer, at[kept], inner), values.low[kept])
        bounds = (x.dtype.round(result),) * 2
        return self.op(f"accumulate {kind}", [x, positions, values], "", x.dtype, x.shape, bounds)

    def reduce_bags(self, kind, x, table, indices, bounds, weights=None):
        """For one list of bags, and results that are exact."""
        result, ends = np.array(x.low), bounds.low.ravel().clip(0, indices.shape[1])
        for bag in range(x.shape[1]):
            for at in range(ends[bag], ends[bag + 1]):
                if 0 <= (row := indices.low[0, at, 0]) < table.shape[1]:
                    term = table.low[:, row] * (weights.low[:, at] if weights else 1)
                    result[:, bag] = COMBINE[kind](result[:, bag], term)
        operands = [x, table, indices, bounds, *([weights] if weights else [])]
        exact = (x.dtype.round(result),) * 2
        return self.op(f"reduce_bags {kind}", operands, "", x.dtype, x.shape, exact)
