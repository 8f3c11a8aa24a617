"""Sorts, selections, running extremes, and values that meet in places."""

import numpy as np
from harness import BF16, BOOL, F16, F32, F64, I8, I32, I64, U8, NumericTest, for_each
from harness.indexing import IndexingGraph


def draw(g, dtype, shape, limit=4):
    """Small integers, so that they tie and their sums are exact."""
    least = 0 if dtype in (U8, BOOL) else -limit
    return g.input(dtype, shape, g.generator.integers(least, 2 if dtype == BOOL else limit, shape))


def draw_keys(g, dtype, shape):
    """They differ in each byte, and yet many tie."""
    if dtype.is_float:
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]
        pool = np.concatenate([g.generator.normal(0, 9, 300), special])
    else:
        limits = np.iinfo(dtype.storage)
        pool = np.append(
            g.generator.integers(limits.min, limits.max, 300), [limits.min, limits.max]
        )
    return g.input(dtype, shape, g.generator.choice(pool, shape))


class OrderTest(NumericTest):
    def graph(self, **options):
        return IndexingGraph(**options)


class Sorts(OrderTest):
    def test_short_lines(self):
        g = self.graph()
        x = draw_keys(g, F32, (5, 100))
        order = g.sort(x, 1)
        outputs = [order, g.gather_elements(x, order, 1), g.sort(x, 1, 0)]
        outputs.append(g.sort(draw_keys(g, BF16, (2, 700, 3)), 1, descending=True))
        outputs.append(g.sort(draw_keys(g, F64, (300,)), 0, 40))
        outputs += [g.sort(draw(g, BOOL, (70, 3)), 1), g.sort(draw(g, I8, (4, 1)), 1)]
        self.check(g, outputs)

    def test_integers_of_a_known_range(self):
        g = self.graph()
        experts = g.top_k(draw_keys(g, F16, (40, 300)), 1, 4)
        self.check(g, [g.sort(g.reshape(experts, (160,)), 0)])

    @for_each(length=[0, 1, 65, 600])
    def test_any_length(self, length):
        g = self.graph(symbolic=True)
        x = draw_keys(g, F16, (g.dim("rows", 3), g.dim("n", length)))
        self.check(g, [g.sort(x, 1, descending=True)])

    def test_more_than_there_are(self):
        g = self.graph(symbolic=True)
        x = draw(g, U8, (g.dim("n", 9),))
        command = self.command(g, self.write_model(g, [g.sort(x, 0, 9)]))
        np.save(self.folder / "input_0.npy", np.zeros(8, np.uint8))
        self.assertRegex(self.call(*command, status=[1]), "n .*at least 9")


class LongSorts(OrderTest):
    # The reference compares all pairs.
    devices = ("cpu", "sim", "cuda")

    @for_each({"dtype": F32, "dims": "static"}, {"dtype": U8, "dims": "symbolic"})
    def test_all(self, dtype, dims):
        g = self.graph(symbolic=dims == "symbolic")
        x = draw_keys(g, dtype, (g.dim("rows", 2), g.dim("n", 9001)))
        self.check(g, [g.sort(x, 1, descending=dtype == U8)])

    def test_keys_of_64_bits(self):
        g = self.graph()
        x = draw_keys(g, I64, (8300,))
        self.check(g, [g.sort(x, 0), g.sort(x, 0, 30, descending=True)])

    def test_parts_of_several_tiles(self):
        g = self.graph()
        x = draw_keys(g, I8, (4096 * 129 + 5,))
        self.check(g, [g.sort(x, 0), g.top_k(x, 0, 3000)])

    @for_each(dims=["static", "symbolic"])
    def test_a_few(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        x = draw_keys(g, F32, (g.dim("rows", 2), g.dim("n", 40011)))
        self.check(g, [g.top_k(x, 1, 300), g.top_k(draw_keys(g, BF16, (2, 8400)), 1, 40)])

    def test_each_schedule(self):
        g = self.graph()
        outputs = [g.top_k(draw_keys(g, F32, (3, 1300)), 1, 20)]
        self.check(g, outputs, "--space=2", "--check-candidates")

    def test_any_number(self):
        g = self.graph(symbolic=True)
        x, like = draw_keys(g, F16, (20000,)), draw(g, U8, (g.dim("k", 9000),))
        self.check(g, [g.sort(x, 0, like.shape[0])])


class Cumulations(OrderTest):
    @for_each(dims=["static", "symbolic"])
    def test_kinds(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        shape = (3, g.dim("n", 701))
        values = g.generator.normal(0, 1, shape)
        values[1, 400] = np.nan
        factors = g.input(F32, shape, g.generator.choice([-1, 1] * 9 + [2, 0.5], shape))
        outputs = [g.cumulate("max", g.input(F16, shape, values), 1)]
        outputs += [
            g.cumulate("product", factors, 1),
            g.cumulate("min", draw(g, U8, shape, 200), 0),
        ]
        self.check(g, outputs)

    def test_a_long_line(self):
        g = self.graph()
        x = g.input(I32, (70001,), g.generator.integers(-999, 0, 70001) + np.arange(-70001, 0))
        self.check(g, [g.cumulate("max", x, 0)])


class Bins(OrderTest):
    def accumulate(self, g, kind, dtype, shape, count, columns=None):
        outer, places, inner = shape
        given = (outer, count, columns or inner)
        positions = g.input(I32, given, g.generator.integers(-1, places + 1, given))
        values = draw(g, dtype, (outer, count, inner))
        return g.accumulate(kind, draw(g, dtype, shape), positions, values)

    def test_types(self):
        g = self.graph()
        kinds = [("sum", F64), ("sum", I8), ("min", U8), ("max", I64), ("max", BOOL), ("min", BF16)]
        self.check(g, [self.accumulate(g, kind, dtype, (2, 9, 3), 11) for kind, dtype in kinds])

    def test_nan_wins(self):
        g = self.graph()
        x = g.input(F32, (1, 4, 1), [[[np.nan], [1], [-np.inf], [-2]]])
        positions = g.input(I64, (1, 5, 1), [[[0], [1], [1], [2], [3]]])
        values = g.input(F32, (1, 5, 1), [[[3], [np.nan], [9], [-7], [-3]]])
        self.check(g, [g.accumulate(kind, x, positions, values) for kind in ("min", "max")])

    @for_each(dims=["static", "symbolic"])
    def test_few_and_many_places(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        rows = (1, g.dim("rows", 300), 72)
        outputs = [self.accumulate(g, "sum", dtype, rows, 500, 1) for dtype in (F32, F16)]
        outputs.append(self.accumulate(g, "sum", I32, (1, 7, 1), g.dim("count", 70001)))
        self.check(g, [*outputs, self.accumulate(g, "max", F32, rows, g.dim("none", 0))])

    def test_narrow_floats_are_summed_in_f32(self):
        g = self.graph()
        x, ones = g.input(BF16, (3,), 0), g.input(BF16, (1024,), 1)
        self.check(g, [g.scatter("sum", x, g.input(I32, (1024,), 1), ones, 0)])

    @for_each(kind=["", "sum", "product"])
    def test_scatters(self, kind):
        g = self.graph(symbolic=kind == "")
        count = g.dim("count", 300)

        def signs(*shape):
            return g.input(F32, shape, g.generator.choice([-1, 1] * 5 + [2], shape))

        at = g.indices((2, count, 3), 50)
        outputs = [
            g.scatter(kind, signs(rows, 50, 3), at, signs(2, count, 3), 1) for rows in (2, 3)
        ]
        tuples = g.indices((count, 2), [5, 6])
        outputs.append(g.scatter(kind, signs(5, 6, 4), tuples, signs(count, 4)))
        # Few of many rows are hit, and those often.
        hits = g.input(I32, (count, 1), g.generator.integers(-20, 20, (count, 1)) * 7)
        self.check(g, [*outputs, g.scatter(kind, signs(5000, 2), hits, signs(count, 2))])

    def test_sums_in_order(self):
        g = self.graph()
        updates = g.input(F32, (900, 4), g.generator.normal(0, 1, (900, 4)))
        y = g.scatter("sum", g.input(F32, (5, 4)), g.indices((900, 1), 5), updates)
        self.check(g, [y], "--deterministic")

    def test_a_bad_index_among_many(self):
        g = self.graph()
        y = g.scatter(
            "max", draw(g, F16, (40000,)), g.indices((9000,), 9), draw(g, F16, (9000,)), 0
        )
        command = self.command(g, self.write_model(g, [y]))
        np.save(self.folder / "input_1.npy", np.where(np.arange(9000) == 8999, 40000, 0))
        self.assertIn("has the index 40000, at element 8999", self.call(*command, status=[1]))

    @for_each(dims=["static", "symbolic"])
    def test_bags(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        count, bags = g.dim("count", 30), g.dim("bags", 6)
        table, x = draw(g, F16, (1, g.dim("rows", 9), 24)), draw(g, F32, (1, bags, 24))
        indices = g.input(I32, (1, count, 1), g.generator.integers(-1, 10, (1, count, 1)))
        bounds = g.input(I64, (1, bags + 1, 1), np.reshape([-2, 3, 3, 17, 9, 28, 99], (1, 7, 1)))
        weights = draw(g, F16, (1, count, 1))
        outputs = [g.reduce_bags("sum", x, table, indices, bounds, weights)]
        self.check(g, [*outputs, g.reduce_bags("max", x, table, indices, bounds)])
