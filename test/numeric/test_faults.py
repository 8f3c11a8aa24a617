"""One test for each kind of fault that tensor compilers are known to have had."""

from dataclasses import replace

import numpy as np
from harness import (
    BF16,
    BOOL,
    F16,
    F32,
    GPU_DEVICES,
    I32,
    I64,
    U8,
    NumericTest,
    each_form,
    for_each,
)
from harness.attention_op import attention_bounds
from harness.windows import Axis, WindowGraph

SAME = Axis(3, before=1, after=1)


def tokens(g, count):
    """Their products are exact in f16, which the bounds of a softmax need."""
    return g.input(F16, (count, 8), g.generator.integers(1, 4, (count, 8)) / 2)


def attention(g, query, keys, values, mask, is_fused):
    """On a GPU the ops fuse into one, which rounds as `hgraph.attention` does."""
    scores = g.add(g.matmul(query, keys, transpose_b=True), mask)
    y = g.matmul(g.softmax(scores, 1), values)
    if not (is_fused and g.tensor_cores):
        return y
    low, high = attention_bounds(query.low, keys.low, values.low, F16, 1, (mask, None), True, 0)
    return replace(y, low=low, high=high)


class FaultTest(NumericTest):
    def graph(self, **options):
        return WindowGraph(tensor_cores=self.device in GPU_DEVICES, **options)


class Faults(FaultTest):
    @each_form
    def test_outputs_that_are_shared_repeated_or_passed_through(self, g):
        rows = g.dim("rows", 5)
        x = g.input(F32, (rows, 8))
        t = g.abs(x)
        y = g.matmul(t, g.input(F32, (8, 16)))
        outputs = [t, g.reshape(t, (rows * 8,)), y, y, g.relu(y), x, x]
        self.check(g, [*outputs, g.constant(I32, (2, 3)), g.constant(F16, (4,), 1.5)])

    @each_form
    def test_lossy_steps_stay(self, g):
        x = g.input(F32, (g.dim("n", 5),), [0.5, 300, 1 + 2**-12, 1 + 2**-20, -7e4])
        half = g.cast(x, F16)
        outputs = [
            g.cast(g.cast(x, I32), BOOL),
            g.cast(g.mul(half, half), F32),
            g.cast(half, F32),
            g.cast(g.cast(x, BF16), F32),
            g.sub(g.add(half, 2048), 2048),
            # A fused multiply-add would leave the product unrounded.
            g.sub(g.mul(x, x), 1),
            g.cast(g.cast(g.cast(x, I32), U8), I32),
        ]
        # The product, 80000, is beyond f16 before the epilogue brings it back.
        y = g.matmul(g.input(F16, (g.dim("m", 8), 8), 100), g.input(F16, (8, 8), 100))
        self.check(g, [*outputs, g.mul(y, 0.25)])

    @each_form
    def test_rewrites_mind_attributes_and_other_users(self, g):
        a, b = g.input(F16, (g.dim("m", 24), 40)), g.input(F16, (40, 40))
        scaled = g.mul(b, g.input(F16, (40,)))
        flipped = g.transpose(b)
        outputs = [g.matmul(a, scaled, transpose_b=True), g.neg(scaled)]
        outputs += [g.matmul(a, flipped, transpose_b=True), g.matmul(a, flipped), flipped]
        self.check(g, outputs)

    @each_form
    def test_what_only_resembles_attention(self, g):
        n = g.dim("n", 24)
        query, keys, values = (tokens(g, n) for _ in range(3))

        def shares(factor, axis):
            return g.softmax(g.mul(g.matmul(query, keys, transpose_b=True), factor), axis)

        read_twice = shares(0.5, 1)
        outputs = [g.matmul(shares(1, 0), values), g.matmul(read_twice, values), read_twice]
        self.check(g, [*outputs, g.matmul(shares(0.25, 1), values, transpose_a=True)])

    @each_form
    def test_fused_operands_that_broadcast_or_stride(self, g):
        m = g.dim("m", 24)
        column = g.slice(g.input(F16, (m, 5)), [0, 3], [m, 1])
        others = [g.input(F16, ()), column, g.input(F16, (3, m, 40))]
        others.append(g.transpose(g.input(F16, (40, m))))
        outputs = [g.add(g.product(F16, m, 40, 32), other) for other in others]
        self.check(g, outputs)

    @each_form
    def test_a_product_read_at_two_places(self, g):
        n = g.dim("n", 72)
        y = g.product(F16, n, n, 32)
        self.check(g, [g.sub(y, g.transpose(y))])

    @each_form
    def test_an_update_read_transposed(self, g):
        n = g.dim("n", 20)
        x = g.input(F32, (n, n))
        y = g.scatter("sum", x, g.indices((3, 1), n), g.input(F32, (3, n)))
        self.check(g, [g.sub(y, g.transpose(y)), g.transpose(x)])

    @each_form
    def test_concats_with_nothing(self, g):
        none, x = g.dim("none", 0), g.input(F32, (2, 3))
        empty = g.input(F32, (none, 3))
        cache = g.concat([g.neg(g.input(F16, (none, 8))), g.input(F16, (1, 8))], 0)
        outputs = [g.concat([x, empty], 0), g.concat([g.exp(empty), empty], 0)]
        self.check(g, [*outputs, g.matmul(g.input(F16, (4, 8)), cache, transpose_b=True)])

    @each_form
    def test_zero_extents(self, g):
        zero = g.dim("zero", 0)
        outputs = [g.exp(g.input(F32, (zero, 3))), g.transpose(g.input(F32, (2, zero)))]
        for dtype in F16, F32:
            outputs += [g.product(dtype, 2, 3, zero), g.product(dtype, zero, 8, 8)]
            outputs.append(g.add(g.product(dtype, 8, 16, zero), g.input(dtype, (16,))))
        outputs.append(g.product(F16, 8, 8, 8, batch=(zero,)))
        self.check(g, outputs)

    @each_form
    def test_slices_that_start_unaligned(self, g):
        m = g.dim("m", 40)
        a = g.slice(g.input(F16, (m, 72)), [0, 1], [m, 64])
        b = g.reshape(g.slice(g.input(F16, (64 * 48 + 2,)), [2], [64 * 48]), (64, 48))
        bias = g.slice(g.input(F16, (49,)), [1], [48])
        flat = g.slice(g.input(F32, (g.dim("n", 1025),)), [1], [g.dim("n", 1025) - 1])
        self.check(g, [g.add(g.matmul(a, b), bias), g.neg(flat)])

    @each_form
    def test_weights_that_start_unaligned_in_their_file(self, g):
        # In the file, the others follow the bytes of the first.
        odd, x = g.parameter(U8, (5,)), g.input(F16, (g.dim("m", 24), 64))
        y = g.add(g.matmul(x, g.parameter(F16, (64, 48))), g.parameter(F16, (48,)))
        self.check(g, [g.add(odd, g.input(U8, (5,))), y])

    @each_form
    def test_masked_rows_and_blocks_of_keys(self, g):
        seq, total = g.dim("seq", 4), g.dim("total", 200)
        mask = np.zeros((4, 200))
        mask[0], mask[1, :192], mask[2, 1:] = -np.inf, -np.inf, -np.inf
        query, keys, values = (tokens(g, rows) for rows in (seq, total, total))
        mask = g.input(F16, (seq, total), mask)
        y = attention(g, query, keys, values, mask, "--fuse=0" not in self.flags)
        rows_with_nan = np.isnan(self.check(g, [y]).outputs[0]).any(1)
        self.assertEqual(rows_with_nan.tolist(), [True, False, False, False])

    @each_form
    def test_large_magnitudes(self, g):
        shape = g.dim("m", 3), g.dim("n", 300)
        x, one = g.input(F32, shape), g.input(F32, (), 1)
        far = g.add(x, 1e5)
        outputs = [g.softmax(g.mul(x, scale), 1) for scale in (1e14, -1e14, -0.125)]
        outputs += [g.reduce("variance", far, [1]), g.norm("layer_norm", far, 1, one)]
        self.assertTrue(all(np.isfinite(y).all() for y in self.check(g, outputs).outputs))

    @each_form
    def test_nan_wins_in_pools_and_positions(self, g):
        values = g.generator.standard_normal((2, 9, 8))
        values[0, 0, 0], values[0, 4, 1], values[1, 8], values[1, 7] = (
            np.nan,
            np.nan,
            np.nan,
            np.inf,
        )
        x = g.neg(g.input(F16, (2, g.dim("n", 9), 8), values))
        outputs = [g.relu(g.pool(kind, x, [SAME])) for kind in ("max", "mean", "arg_max")]
        outputs += [g.reduce(kind, x, [1]) for kind in ("max", "min", "arg_max", "arg_min")]
        self.check(g, [*outputs, g.top_k(x, 1, 2)])

    @each_form
    def test_nan_and_infinity_propagate(self, g):
        m = g.dim("m", 24)
        values = g.generator.standard_normal((m, 40))
        values[3, 39], values[5, 0], values[7, 1] = np.nan, np.inf, -np.inf
        outputs = []
        for dtype in F16, F32:
            x = g.input(dtype, (m, 40), values)
            outputs += [g.relu(x), g.clamp(x, -1, 1), g.max(0, x), g.min(x, 0)]
            # The rows beside them stay finite, although a tile along K overlaps them.
            outputs.append(g.relu(g.matmul(x, g.input(dtype, (40, 16)))))
        self.check(g, outputs)

    @each_form
    def test_integer_division_of_negative_operands(self, g):
        n = g.dim("n", 6)
        outputs = []
        for dtype in I32, I64:
            x = g.input(dtype, (n,), [-7, 7, -7, 7, np.iinfo(dtype.storage).min, 1])
            y = g.input(dtype, (n,), [2, -2, -2, 2, -1, 0])
            names = ["div", "floor_div", "rem", "mod"]
            outputs += [g.elementwise(name, x, divisor) for name in names for divisor in (y, -4)]
        self.check(g, outputs)

    @each_form
    def test_indices_count_from_the_end_and_no_further(self, g):
        table = g.input(F16, (g.dim("rows", 5), 8))
        rows = g.gather(table, g.input(I32, (3,), [-5, -1, 4]), 0)
        outputs = [g.matmul(rows, g.input(F16, (8, 8)))]
        self.check(g, outputs)
        command = self.command(g, self.write_model(g, outputs))
        np.save(self.folder / "input_1.npy", np.int32([0, -6, 2**31 - 1]))
        # The threads of a GPU race to report.
        named = "-6, at element 1" + "|2147483647, at element 2" * (self.device == "cuda")
        self.assertRegex(self.call(*command, status=[1]), f"gather has the index ({named})")

    @for_each(fuse=[0, 1])
    def test_special_lengths_of_a_cache_need_no_recompilation(self, fuse):
        for step, (past, seq) in enumerate([(3, 2), (0, 1), (5, 0), (128, 1), (0, 65)]):
            g = self.graph(symbolic=True)
            old, new = tokens(g, g.dim("past", past)), tokens(g, g.dim("seq", seq))
            keys = g.concat([old, new], 0)
            y = attention(g, new, keys, keys, g.input(F16, keys.shape[:1]), fuse)
            run = self.check(g, [y, keys], f"--fuse={fuse}")
            if self.device != "ref":
                self.assertEqual(run.report["candidates_compiled"] > 0, step == 0)

    @for_each(fuse=[0, 1])
    def test_a_slice_beyond_a_symbolic_dim_is_an_error(self, fuse):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("n", 5),))
        y = g.neg(g.op("slice", [x], "starts [2] sizes [8]", F32, (8,), (np.zeros(8),) * 2))
        command = self.command(g, self.write_model(g, [y]), [f"--fuse={fuse}"])
        self.assertIn("requires", self.call(*command, status=(1, 2)))

    @each_form
    def test_a_reduction_gives_the_same_bits_each_time(self, g):
        k = g.dim("k", 8192)
        outputs = [g.product(F32, 1, 24, 20_000), g.product(F16, 16, 64, k, "nt")]
        outputs.append(g.reduce("sum", g.neg(g.input(F32, (2, k))), [0, 1]))
        self.assert_same_bits(self.check(g, outputs), self.check(g, outputs))


class Limits(FaultTest):
    # Too large to simulate.
    devices = ("cpu", "cuda")

    @each_form
    def test_a_batch_beyond_the_limits_of_a_grid(self, g):
        batch = g.dim("batch", 70_000)
        pooled = g.pool("max", g.input(F16, (batch, 2, 2)), [SAME])
        self.check(g, [g.relu(g.product(F16, 2, 8, 8, batch=(batch,))), pooled])

    @for_each(dims=["static", "symbolic"])
    def test_indices_beyond_32_bits(self, dims):
        g = self.graph(symbolic=dims == "symbolic")
        rows = g.dim("rows", 2**16 + 1)
        values = np.arange(rows)[:, None] % 251
        # Unfused, this tensor is written to memory. Its last row starts at byte 2^32.
        large = g.broadcast(g.input(U8, (rows, 1), values), (rows, 2**16))
        self.check(g, [g.slice(large, [0, 2**16 - 2], [rows, 2])], "--fuse=0")
