"""Reductions, softmax, norms, cumulative sums and the tiled transpose."""

import numpy as np
from harness import (
    ALL_TYPES,
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    GPU_DEVICES,
    I8,
    I32,
    I64,
    U8,
    NumericTest,
    each_form,
    for_each,
)
from harness.reductions import ReductionGraph


class ReductionTest(NumericTest):
    def graph(self, **options):
        return ReductionGraph(**options)


def normalized(g, x):
    """All four normalizations of the rows of `x`."""
    scale, bias = (g.input(x.dtype, x.shape[1:]) for _ in range(2))
    norms = [g.norm("layer_norm", x, 1, scale, bias), g.norm("rms_norm", x, 1, scale)]
    return [g.softmax(x, 1), g.softmax(x, 1, log=True), *norms]


def hard_rows(g, length):
    """Masks, large magnitudes, ties and NaN, one kind in each row."""
    rows = g.generator.standard_normal((9, length))
    rows[0] = -np.inf
    rows[1, : length - 3] = -np.inf
    rows[2] *= 1e14
    rows[3] += 1e5
    rows[4] = rows[4] * 1e-2 - 1e3
    rows[5, [length // 3, length - 2]] = np.nan
    rows[6, length // 2] = np.inf
    rows[7] = np.round(rows[7]).clip(-1, 1)
    rows[8, 0] = 1e4
    return rows


class Reductions(ReductionTest):
    @for_each(dtype=ALL_TYPES)
    def test_each_kind(self, dtype):
        g = self.graph()
        x = g.input(dtype, (5, 76))
        outputs = [g.reduce("max", x, [1]), g.reduce("min", x, [0])]
        outputs += [g.reduce("arg_max", x, [0]), g.reduce("arg_min", x, [1], last_index=True)]
        if dtype is not BOOL:
            outputs += [g.reduce("sum", x, [1]), g.reduce("mean", x, [1])]
            outputs += [g.reduce("product", x, [0]), g.cumsum(x, 1)]
        if dtype.is_float:
            outputs += [g.reduce("variance", x, [1], correction=1), *normalized(g, x)]
        self.check(g, outputs)

    @for_each(dims=["static", "symbolic"])
    def test_any_axes(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        x = g.input(F32, (g.dim("n", 3), 5, 6, 4))
        outputs = [g.reduce("sum", x, axes) for axes in ([], [1, 3], [1, 2])]
        outputs += [g.reduce("arg_max", x, [0, 2], keep_dims=True), g.softmax(x, 1)]
        outputs.append(g.reduce("mean", g.input(F32, ()), []))
        outputs.append(g.norm("layer_norm", x, 2, g.input(F16, (5, 1, 4))))
        outputs += [g.cumsum(x, 1, exclusive=True), g.cumsum(x, 3, reverse=True)]
        self.check(g, [*outputs, g.cumsum(x, 2, exclusive=True, reverse=True)])

    @each_form
    def test_prologues_and_epilogues(self, g):
        rows = g.dim("rows", 19)
        x, bias = g.input(F16, (rows, 40)), g.input(F16, (40,))
        probabilities = g.softmax(g.add(x, bias), 1)
        sums = g.reduce("sum", g.cast(g.transpose(g.input(F16, (24, rows))), F32), [1])
        normal = g.norm("rms_norm", g.slice(x, [0, 1], [rows, 32]), 1, g.constant(F16, (), 2))
        outputs = [probabilities, g.transpose(g.cast(probabilities, F32)), g.relu(normal)]
        self.check(g, [*outputs, g.add(sums, g.input(F32, (rows,))), g.neg(g.cumsum(g.abs(x), 1))])

    @for_each(dims=["static", "symbolic"])
    def test_zero_extents(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        x = g.input(F32, (3, g.dim("zero", 0)))
        outputs = [g.reduce(kind, x, [1]) for kind in ("sum", "mean", "product", "variance", "max")]
        outputs += [g.reduce("min", g.input(I8, x.shape), [1]), g.reduce("arg_max", x, [0])]
        self.check(g, [*outputs, g.softmax(x, 1), g.softmax(x, 0), g.cumsum(x, 1)])

    def test_a_position_among_no_elements_is_an_error(self):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("n", 0),))
        y = g.op("reduce arg_max", [x], "[0]", I64, (), (np.zeros(()),) * 2)
        self.assertIn(
            "requires", self.call(*self.command(g, self.write_model(g, [y])), status=(1, 2))
        )

    def test_special_values_of_a_symbolic_length(self):
        # All lengths share one compilation, through the cache.
        for length in 1, 2, 128, 129, 1032, 8193, 20_000:
            g = self.graph(symbolic=True)
            x = g.input(F16, (3, g.dim("length", length)))
            self.check(g, [g.softmax(x, 1), g.reduce("variance", x, [1])])

    # On a GPU the short rows stay in registers, and the long ones are split among blocks.
    @for_each(length=[520, 40_004])
    def test_masks_magnitudes_and_nan(self, length):
        g = self.graph()
        x = g.input(F32, (9, length), hard_rows(g, length))
        outputs = [g.reduce(kind, x, [1]) for kind in ("max", "min", "variance", "arg_max")]
        outputs += [g.reduce("arg_min", x, [1], last_index=True), g.cumsum(x, 1, exclusive=True)]
        self.check(g, [*outputs, *normalized(g, x)])

    def test_masks_magnitudes_and_nan_in_columns(self):
        g = self.graph()
        x = g.input(F32, (700, 9), hard_rows(g, 700).T)
        outputs = [g.reduce(kind, x, [0]) for kind in ("variance", "arg_max")]
        self.check(g, [*outputs, g.softmax(x, 0)])

    def test_long_lines_give_the_same_bits_each_time(self):
        g = self.graph()
        x = g.input(F32, (2, 50_257))
        ones = g.broadcast(g.input(F16, (), 1), (60_000,))
        outputs = [g.softmax(x, 1), g.reduce("sum", x, [0, 1]), g.cumsum(x, 1)]
        # A sum in f16 would stop at 2048.
        outputs.append(g.reduce("sum", ones, [0]))
        self.assert_same_bits(self.check(g, outputs), self.check(g, outputs))

    @each_form
    def test_transposes(self, g):
        rows = g.dim("rows", 72)
        x = g.transpose(g.input(F16, (136, rows)))
        turned = g.transpose(g.input(I32, (33, 3, 17)), (2, 1, 0))
        self.check(g, [x, g.add(x, g.input(F16, (rows, 136))), turned])


# For each name, the outputs that a graph computes of a tensor and one of its axes.
TASKS = {
    "softmax": lambda g, x, axis: [g.softmax(g.neg(x), axis)],
    "layer_norm": lambda g, x, axis: [g.relu(g.norm("layer_norm", x, axis, g.input(F32, ())))],
    "variance": lambda g, x, axis: [g.reduce("variance", x, [axis])],
    "arg_max": lambda g, x, axis: [g.reduce("arg_max", x, [axis])],
    "sum": lambda g, x, axis: [g.neg(g.reduce("sum", x, [axis]))],
    "cumsum": lambda g, x, axis: [g.cumsum(x, axis)],
    "transpose": lambda g, x, _: [y := g.neg(g.transpose(x)), g.abs(y)],
}


def task(name, dtype, shape, axis, dims="static"):
    return {"name": name, "dtype": dtype, "shape": shape, "axis": axis, "dims": dims}


class Candidates(ReductionTest):
    """`hidet-run` holds each candidate to the plain schedule, and the test the winner to NumPy."""

    devices = GPU_DEVICES

    @for_each(
        task("softmax", F16, "3x8200", 1),
        task("softmax", F32, "3x77", 1, "symbolic"),
        task("softmax", F32, "2x601x3", 1),
        task("layer_norm", BF16, "7x37", 1),
        task("layer_norm", F32, "2x4100", 1),
        task("variance", F64, "75x18", 0),
        task("arg_max", I8, "3x2064", 1),
        task("sum", F16, "133x72", 0),
        task("sum", I64, "2051", 0, "symbolic"),
        task("cumsum", F16, "3x4104", 1),
        task("cumsum", I32, "2x601x5", 1),
        task("transpose", F16, "72x136", 0, "symbolic"),
        task("transpose", F32, "33x70", 0),
    )
    def test_space_2(self, name, dtype, shape, axis, dims):
        g = self.graph(symbolic=dims == "symbolic")
        shape = [g.dim(f"d{i}", int(size)) for i, size in enumerate(shape.split("x"))]
        outputs = TASKS[name](g, g.input(dtype, shape), axis)
        run = self.check(g, outputs, "--space=2", "--check-candidates")
        self.assertGreater(run.report["candidates_verified"], 1)


class RaggedRows(ReductionTest):
    @for_each(
        {"dtype": F16, "length": 1023, "dims": "static"},
        {"dtype": F32, "length": 40001, "dims": "static"},
        {"dtype": F16, "length": 301, "dims": "symbolic"},
    )
    def test_each_start_within_a_vector(self, dtype, length, dims):
        g = self.graph(symbolic=dims == "symbolic")
        x = g.input(dtype, (9 if length < 2000 else 4, g.dim("n", length)))
        scale, bias = (g.input(dtype, x.shape[1:]) for _ in range(2))
        outputs = [g.softmax(x, 1), g.norm("layer_norm", x, 1, scale, bias)]
        self.check(g, [*outputs, g.reduce("arg_max", x, [1])])


class Limits(ReductionTest):
    # Too large to simulate.
    devices = ("cuda",)

    def test_only_the_last_of_more_than_4_gib_is_set(self):
        g = self.graph()
        size = 2**32 + 1
        # Unfused, the bytes are written to memory: the last of 641 rows ends in the only 1.
        rows, columns = 641, size // 641
        last_row = g.input(U8, (rows, 1), np.arange(rows)[:, None] == rows - 1)
        last_column = g.input(U8, (columns,), np.arange(columns) == columns - 1)
        unknown = (None, None)
        x = g.op("mul", [last_row, last_column], "", U8, (rows, columns), unknown)
        outputs = [
            g.op(f"reduce {kind}", [x], "[0, 1]", dtype, (), (dtype.round(value),) * 2)
            for kind, dtype, value in (("max", U8, 1), ("sum", U8, 1), ("arg_max", I64, size - 1))
        ]
        self.check(g, outputs, "--fuse=0")

    def test_rows_of_a_large_model(self):
        g = self.graph()
        self.check(g, normalized(g, g.input(F16, (1030, 4096))))
