"""`bitcast` and `search`."""

import numpy as np
from harness import BF16, F16, F32, F64, I8, I32, I64, U8, NumericTest, each_form, for_each
from harness.indexing import IndexingGraph


def bitcast(g, x, dtype):
    bits = np.ascontiguousarray(x.low, x.dtype.storage).view(dtype.storage)
    return g.op("bitcast", [x], "", dtype, x.shape, (bits, bits))


def search(g, rows, x, side):
    found = np.empty(x.low.shape, np.int64)
    for at in np.ndindex(rows.low.shape[:-1]):
        found[at] = np.searchsorted(rows.low[at], x.low[at], side)
    syntax = "{right}" if side == "right" else ""
    return g.op("search", [rows, x], syntax, I64, x.shape, (found, found))


class BitsAndSearch(NumericTest):
    def graph(self, **options):
        return IndexingGraph(**options)

    @each_form
    def test_bitcast(self, g):
        shape = (g.dim("seq", 5), 16)
        pairs = (F32, I32), (F64, I64), (I8, U8)
        outputs = [bitcast(g, g.neg(g.input(source, shape)), to) for source, to in pairs]
        ones = g.input(I32, shape, 0x3F800000 + g.generator.integers(0, 1 << 23, shape))
        self.check(g, [*outputs, g.neg(bitcast(g, ones, F32))])

    @for_each(symbolic=[False, True], length=[0, 1, 16, 77])
    def test_search(self, symbolic, length):
        g = self.graph(symbolic=symbolic)
        n, outputs = g.dim("n", length), []
        for dtype, batch, side in (F32, (), "left"), (BF16, (3,), "right"), (I32, (3,), "left"):
            rows = g.input(dtype, (*batch, n), np.sort(g.generator.integers(0, 30, (*batch, n))))
            x = g.input(dtype, (3, 40), g.generator.integers(-2, 33, (3, 40)))
            outputs.append(search(g, rows, x, side))
        self.check(g, outputs)

    def test_nan_is_the_greatest(self):
        g = self.graph()
        values = np.array([-np.inf, 0, np.inf, np.nan, np.nan])
        rows, x = g.input(F16, (5,), values), g.input(F16, (5,), values)
        self.check(g, [search(g, rows, x, side) for side in ("left", "right")])
