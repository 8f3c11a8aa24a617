"""Bare matrix products: types, layouts, ragged sizes, batches and accuracy."""

import numpy as np
from harness import (
    BF16,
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
from harness.products import ALIGNED, KINDS, LAYOUTS

RAGGED = [1, 7, 17, 127, 129]
EACH_KIND = [{"dtype": dtype, "mma": mma} for dtype, mma in KINDS]
# The relative L2 error that f32 products promise, on normal data at K = 4096.
ERROR_BOUNDS = {"mma": 5e-6, "tf32": 4e-4, "tf32x3": 5e-6, "simt": 2e-6}


def ragged_shapes(turn):
    """Five shapes with each ragged size once as M, N and K; each `turn` pairs them anew."""
    return [(RAGGED[i], RAGGED[(i + turn) % 5], RAGGED[(i + 2 * turn + 1) % 5]) for i in range(5)]


class Matmul(NumericTest):
    @for_each(*({**kind, "layout": layout} for kind in EACH_KIND for layout in LAYOUTS))
    def test_ragged_sizes(self, dtype, mma, layout):
        g = self.graph()
        turn = LAYOUTS.index(layout) + KINDS.index((dtype, mma))
        shapes = [*ragged_shapes(turn), ALIGNED]
        self.check(g, [g.product(dtype, *shape, layout, mma=mma) for shape in shapes])

    @for_each(dtype=[F16, F32], layout=["nn", "tt"])
    def test_one_graph_serves_all_sizes(self, dtype, layout):
        for m, n, k in [(1, 129, 17), (127, 7, 129), ALIGNED]:
            g = self.graph(symbolic=True)
            self.check(g, [g.product(dtype, g.dim("m", m), g.dim("n", n), g.dim("k", k), layout)])

    def test_types_without_tensor_cores(self):
        g = self.graph()
        outputs = [
            g.product(dtype, *shape, layout)
            for dtype in (I8, U8, I32, I64)
            for shape, layout in [((17, 7, 129), "nn"), ((24, 40, 64), "tt")]
        ]
        self.check(g, outputs)

    @for_each(layout=LAYOUTS)
    def test_f64(self, layout):
        g = self.graph()
        shapes = [*ragged_shapes(LAYOUTS.index(layout))[::2], ALIGNED, (24, 40, 1030)]
        self.check(g, [g.product(F64, *shape, layout) for shape in shapes])

    @for_each(dtype=[F16, F32])
    def test_many_short_sums(self, dtype):
        g = self.graph()
        shapes = [(49, 49, 32, "nn"), (49, 32, 49, "nt"), (16, 24, 16, "tn"), (33, 20, 9, "tt")]
        self.check(g, [g.product(dtype, *shape, batch=(5,)) for shape in shapes])

    @for_each(layout=LAYOUTS)
    def test_single_columns(self, layout):
        g = self.graph()
        self.check(g, [g.product(F16, 72, 1, 136, layout, batch) for batch in [(), (3,)]])

    @each_form
    def test_batches_broadcast(self, g):
        batch, m = g.dim("batch", 3), g.dim("m", 40)
        batches = [((batch,), (batch,)), ((batch,), ()), ((), (batch,)), ((2, 1), (1, batch))]
        outputs = []
        for left, right in batches:
            a = g.input(F16, (*left, m, 72))
            outputs.append(g.matmul(a, g.input(F16, (*right, 72, 24))))
            outputs.append(g.matmul(a, g.input(F16, (*right, 17, 72)), transpose_b=True))
        outputs.append(g.product(F32, m, 9, 33, "tn", batch=(2, batch)))
        self.check(g, outputs)

    @for_each(dtype=[F16, F32])
    def test_vectors(self, dtype):
        g = self.graph()
        pairs = [
            ((129,), (129,)),
            ((520,), (520, 136)),
            ((136, 520), (520,)),
            ((17,), (3, 17, 7)),
            ((3, 7, 17), (17,)),
        ]
        self.check(g, [g.matmul(g.input(dtype, a), g.input(dtype, b)) for a, b in pairs])

    @for_each(dtype=[F16, BF16])
    def test_short_floats_are_summed_in_f32(self, dtype):
        # A sum of ones stops growing at 2048 in f16, and at 256 in bf16.
        g = self.graph()
        self.check(g, [g.matmul(g.input(dtype, (24, 4096), 1), g.input(dtype, (4096, 16), 1))])

    @for_each(dtype=[F16, BF16])
    def test_subnormal_operands_count(self, dtype):
        g = self.graph()
        tiny = g.generator.uniform(-1, 1, (72, 64)) * dtype.smallest_normal
        large = g.input(dtype, (64, 40), g.generator.uniform(-1, 1, (64, 40)) * 2.0**15)
        self.check(g, [g.matmul(g.input(dtype, (m, 64), tiny[:m]), large) for m in (1, 72)])

    @for_each(mma=ERROR_BOUNDS)
    def test_single_products_of_f32(self, mma):
        # With no sum to hide in, each product must be as accurate as its mode says.
        g = self.graph()
        self.check(g, [g.product(F32, 264, 264, 1, mma=mma)])

    @for_each(mma=ERROR_BOUNDS)
    def test_f32_error_bound(self, mma):
        g = self.graph(mma=mma)
        # One long sum is the hard case.
        self.flags.append("--parallel-k=disabled")
        # The second product names its own mode, which wins over the flag.
        a, b = g.input(F32, (128, 4096)), g.input(F32, (4096, 64))
        run = self.check(g, [g.matmul(a, b), g.matmul(a, b, mma="simt")], f"--mma={mma}")
        exact = a.low @ b.low
        modes = [mma if self.device in GPU_DEVICES else "simt", "simt"]
        for mode, output in zip(modes, run.outputs, strict=True):
            error = np.linalg.norm(output - exact) / np.linalg.norm(exact)
            self.assertLessEqual(error, ERROR_BOUNDS[mode], mode)


class LargeMatmul(NumericTest):
    devices = ("cuda",)

    @for_each(*EACH_KIND)
    def test_2039(self, dtype, mma):
        g = self.graph()
        shapes = [(2039, 129, 127), (17, 2039, 129), (127, 7, 2039), (2039, 2039, 2039)]
        turn = KINDS.index((dtype, mma))
        layouts = (LAYOUTS * 2)[turn : turn + 4]
        cases = zip(shapes, layouts, strict=True)
        self.check(g, [g.product(dtype, *shape, layout, mma=mma) for shape, layout in cases])

    def test_more_tiles_than_processors(self):
        g = self.graph()
        y = g.product(F16, 3080, 2568, 328)
        self.check(g, [g.relu(g.add(y, g.input(F16, (2568,))))])
