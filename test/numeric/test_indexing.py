"""Iota, concat, pad, the gathers and scatters, and top-k."""

import numpy as np
from harness import BF16, BOOL, F16, F32, F64, I8, I32, I64, U8, NumericTest, each_form, for_each
from harness.indexing import COMBINE, IndexingGraph


class Indexing(NumericTest):
    def graph(self, **options):
        return IndexingGraph(**options)

    @each_form
    def test_tensors_from_shapes(self, g):
        seq = g.dim("seq", 19)
        x = g.input(F16, (3, seq))
        causal = g.less_equal(g.iota(I32, (seq, seq), 1), g.iota(I32, (seq, 1), 0))
        outputs = [causal, g.add(x, g.iota(F16, (3, seq), 0)), g.iota(U8, (300,), 0)]
        outputs.append(g.evaluate(I64, (2, 2), [seq, seq * 3 - 100, 2**62, -1]))
        self.check(g, [*outputs, g.mul(x, g.evaluate(F16, (), [seq]))])

    @each_form
    def test_concat(self, g):
        seq, past = g.dim("seq", 3), g.dim("past", 5)
        channels = [g.input(F16, (seq, width)) for width in (16, 0, 8, 24)]
        ragged = [g.input(BOOL, (3, width)) for width in (1, seq, 7)]
        cache = g.concat([g.input(F32, (2, past, 8)), g.neg(g.input(F32, (2, seq, 8)))], 1)
        self.check(g, [g.relu(g.concat(channels, 1)), g.concat(ragged, 1), cache])

    @for_each(sizes=[(0, 1), (4, 0), (0, 0)])
    def test_concat_of_an_empty_cache(self, sizes):
        g = self.graph(symbolic=True)
        past, new = (g.input(F16, (2, g.dim(f"n{i}", n), 8)) for i, n in enumerate(sizes))
        self.check(g, [g.concat([past, new], 1), g.pad("constant", past, [0, 1, 0], [0, 2, 0])])

    @each_form
    def test_pad(self, g):
        seq = g.dim("seq", 5)
        x, one = g.input(F16, (seq, 16)), g.input(I8, (g.dim("one", 1), 3))
        outputs = [g.pad("constant", x, [1, 8], [seq, 8], g.input(F16, ()))]
        for mode in "constant", "reflect", "edge", "wrap":
            outputs += [g.pad(mode, x, [11, -3], [-1, 2]), g.pad(mode, one, [2, 0], [3, 7])]
        self.check(g, outputs)

    @each_form
    def test_gathers(self, g):
        rows, seq = g.dim("rows", 11), g.dim("seq", 5)
        table, x = g.input(F16, (rows, 32)), g.input(F32, (2, rows, 6))
        embedded = g.gather(table, g.indices((2, seq), rows), 0)
        outputs = [
            g.add(embedded, g.input(F16, (seq, 32))),
            g.matmul(g.gather(table, g.indices((seq,), rows, I32), 0), g.input(F16, (32, 8))),
            g.gather(x, g.indices((3,), 6, U8), 2),
            g.gather(x, g.constant(I64, (), -1), 1),
            g.gather(x, g.indices((0,), rows), 1),
            g.gather_elements(x, g.indices((2, seq, 4), rows, I8), 1),
            g.gather_nd(x, g.indices((seq, 2), [2, rows])),
            g.gather_nd(x, g.indices((2, seq, 2), [rows, 6]), 1),
        ]
        self.check(g, outputs)

    @each_form
    def test_scatters(self, g):
        rows, count = g.dim("rows", 4), g.dim("count", 7)
        outputs = []
        for reduction, dtype in zip(COMBINE, [BOOL, F16, I32, F64, U8], strict=True):
            x, updates = g.input(dtype, (rows, 8)), g.input(dtype, (count, 5))
            outputs.append(g.scatter(reduction, x, g.indices((count, 5), rows), updates, 0))
            outputs.append(g.scatter(reduction, x, g.indices((count, 5, 2), [rows, 8]), updates))
        x = g.input(F32, (rows, 8))
        outputs.append(g.scatter("", x, g.indices((count, 1), rows), g.input(F32, (count, 8))))
        none = g.dim("none", 0)
        outputs.append(g.scatter("", x, g.indices((3, none), rows), g.input(F32, (3, none)), 0))
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_top_k(self, symbolic):
        g = self.graph(symbolic=symbolic)
        values = g.generator.integers(-4, 4, (5, 23)).astype(float)
        values[0, [3, 9]], values[1, 2], values[2] = np.nan, np.inf, -np.inf
        x = g.input(BF16, (5, g.dim("n", 23)), values)
        best = g.top_k(x, 1, 4)
        outputs = [best, g.gather_elements(x, best, 1), g.top_k(x, 1, 23, smallest=True)]
        self.check(g, [*outputs, g.top_k(g.input(U8, (9, 3)), 0, 2), g.top_k(x, 0, 0)])

    @each_form
    def test_top_k_of_long_lines(self, g):
        values = g.generator.integers(-40, 40, (4, 301)).astype(float)
        # The last chunk is ragged, and what fills it ties with these rows.
        values[0, [3, 300]], values[1], values[2] = np.nan, np.nan, -np.inf
        x = g.input(F16, (g.dim("rows", 4), 301), values)
        outputs = [g.top_k(x, 1, 5), g.top_k(x, 1, 5, smallest=True)]
        outputs.append(g.top_k(g.input(I8, (40, 2, 3)), 0, 40))
        self.check(g, [*outputs, g.top_k(g.input(U8, (259,), 255), 0, 2, smallest=True)])

    @each_form
    def test_scatters_of_many_rows(self, g):
        count, none = g.dim("count", 40), g.dim("none", 0)
        x, updates = g.input(F16, (4100, 8)), g.input(F16, (count, 8))
        # Many rows are hit twice, from the front and from the end.
        hits = g.input(I32, (count, 1), g.generator.choice([0, 9, 4099, -1, -4091], (count, 1)))
        outputs = [g.scatter(reduction, x, hits, updates) for reduction in ("", "sum")]
        outputs.append(g.scatter("max", x, g.indices((none, 1), 4100), g.input(F16, (none, 8))))
        cube, tuples = g.input(I8, (5, g.dim("rows", 6), 3)), g.indices((2, count, 2), [5, 6])
        self.check(g, [*outputs, g.scatter("", cube, tuples, g.input(I8, (2, count, 3)))])

    @for_each(
        {"op": "gather", "wrong": 5},
        {"op": "gather", "wrong": 2**40},
        {"op": "gather_nd", "wrong": -6},
        {"op": "scatter_elements", "wrong": 5},
    )
    def test_an_index_out_of_range_is_an_error(self, op, wrong):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("rows", 5), 8))
        indices = g.neg(g.input(I64, (3, 1), [[0], [1], [2]]))
        if op == "scatter_elements":
            y = g.scatter("sum", x, indices, g.input(F32, (3, 1)), 0)
        else:
            y = g.gather(x, indices, 0) if op == "gather" else g.gather_nd(x, indices)
        command = self.command(g, self.write_model(g, [y]))
        np.save(self.folder / "input_1.npy", [[0], [-wrong], [2]])
        self.assertIn(f"{op} has the index {wrong}, at element 1", self.call(*command, status=[1]))

    @for_each(place=["prologue", "epilogue", "reduction"], position=[0, 1234])
    def test_the_kernel_of_an_anchor_checks(self, place, position):
        g = self.graph(symbolic=True)
        rows = g.dim("rows", 1235)
        picked = g.gather(g.input(F16, (7, 64)), g.input(I32, (rows,), 6), 0)
        if place == "prologue":
            y = g.matmul(picked, g.input(F16, (64, 64)))
        elif place == "epilogue":
            y = g.add(g.product(F16, rows, 64, 64), picked)
        else:
            y = g.softmax(picked, 1)
        self.check(g, [y])
        command = self.command(g, self.write_model(g, [y]))
        np.save(self.folder / "input_1.npy", np.int32(np.arange(rows) == position) * 7)
        self.assertIn(f"index 7, at element {position} ", self.call(*command, status=[1]))

    def test_each_part_of_a_tuple_has_its_dim(self):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("rows", 9), 2, 5))
        y = g.gather_nd(x, g.input(I64, (2, 3), [[8, 1, 4], [-9, -2, -5]]))
        self.check(g, [y])
        command = self.command(g, self.write_model(g, [y]))
        for part, dim in enumerate([9, 2, 5]):
            np.save(self.folder / "input_1.npy", [[0, 0, 0], np.eye(3, dtype=int)[part] * dim])
            message = self.call(*command, status=[1])
            self.assertRegex(message, f"index {dim}, at element {3 + part} .* a dim of {dim}")

    def test_a_gather_from_nothing_is_an_error(self):
        g = self.graph(symbolic=True)
        x, indices = g.input(F32, (g.dim("rows", 0),)), g.input(I64, (2,), 0)
        y = g.op("gather", [x, indices], "{axis = 0}", F32, (2,), (None, None))
        command = self.command(g, self.write_model(g, [y]))
        self.assertIn("task 'gather' requires", self.call(*command, status=[1]))
