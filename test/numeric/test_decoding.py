"""A product with few rows computes the norm before it, and with more rows still gives the same."""

import numpy as np
from harness import BF16, F16, F32, GPU_DEVICES, NumericTest, for_each
from harness.decoding import DecodingGraph


class LeadingNorms(NumericTest):
    devices = ("sim", "cuda")

    def graph(self, **options):
        return DecodingGraph(tensor_cores=self.device in GPU_DEVICES, **options)

    @for_each({"norm": "layer_norm", "dtype": F16}, {"norm": "llama_norm", "dtype": BF16})
    def test_one_compilation_serves_all_rows(self, norm, dtype):
        for batch, seq in (1, 1), (3, 1), (2, 4), (0, 1), (1, 19):
            g = self.graph(symbolic=True)
            shape = (g.dim("batch", batch), g.dim("seq", seq), 192)
            x = g.input(dtype, shape, g.generator.normal(20, 1, shape))
            run = self.check(g, [g.linear(getattr(g, norm)(x), 200)])
            self.assertEqual(run.report["kernels"], min(batch, 1) + (batch * seq > 8))

    @for_each(norm=["layer_norm", "llama_norm"])
    def test_the_rows_are_rounded_as_without_fusion(self, norm):
        """The weights are the identity, so the product gives its rows."""
        g = self.graph()
        rows = getattr(g, norm)(g.input(F16, (2, 72)))
        y = g.matmul(rows, g.parameter(F16, (72, 72), np.eye(72)), transpose_b=True)
        fused = self.check(g, [y], "--schedule=staged=1")
        self.assertEqual(fused.report["kernels"], 1)
        self.assert_same_bits(fused, self.check(g, [y], "--fuse=0"))

    def test_a_norm_with_another_user_is_stored(self):
        g = self.graph()
        rows = g.layer_norm(g.input(F32, (2, 64)))
        self.assertEqual(self.check(g, [g.linear(rows, 24), rows]).report["kernels"], 2)

    def test_weights_that_a_run_computes_are_awaited(self):
        """The simulator faults if a kernel loads them early."""
        g = self.graph(symbolic=True)
        table = g.parameter(F16, (40, 64))
        weights = g.softmax(g.slice(table, [0, 0], [g.dim("n", 24), 64]), 1)
        y = g.matmul(g.input(F16, (1, 64)), weights, transpose_b=True)
        self.check(g, [g.add(y, g.input(F16, y.shape))])


class LongProducts(NumericTest):
    devices = ("sim", "cuda")

    @for_each(
        {"rows": 3, "depth": 2040, "width": 2990, "block": "k_threads=64 m=3 n_threads=8"},
        {"rows": 1, "depth": 1528, "width": 12500, "block": "k_threads=32 m=1 n_threads=32"},
    )
    def test_a_large_block_for_each_multiprocessor(self, rows, depth, width, block):
        g = DecodingGraph(tensor_cores=True)
        y = g.linear(g.layer_norm(g.input(F16, (rows, depth))), width)
        self.check(g, [y], f"--schedule={block}")


class StreamedWeights(NumericTest):
    # The simulator runs the loads as LLVM has them, before they become `ld.global.cs`.
    devices = ("sim", "cuda")

    def test_weights_that_outgrow_the_cache(self):
        g = DecodingGraph(tensor_cores=True)
        self.check(g, [g.linear(g.linear(g.input(F16, (1, 520)), 1032), 33000)])
