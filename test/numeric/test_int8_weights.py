"""`--int8-weights` gives the product with the rounded weights, which stay in 8 bits on a GPU."""

import re
from dataclasses import replace

import numpy as np
from harness import BF16, F16, F32, GPU_DEVICES, I8, NumericTest, for_each
from harness.decoding import DecodingGraph

FLAG = "--int8-weights"


def rounded(weights):
    """[N, K], with the values that a row's 255 levels stand for."""
    stored = np.float32(weights.low)
    greatest = abs(stored).max(1, keepdims=True)
    levels = np.nan_to_num(np.rint(stored / greatest * np.float32(127)))
    values = levels * np.float64(greatest) / 127
    return replace(weights, low=values, high=values)


def product(g, x, weights):
    """The sum is rounded before its scale too, which is itself rounded."""
    y = g.matmul(x, rounded(weights), transpose_b=True)
    slack = (x.dtype.epsilon + 2 * F32.epsilon) * np.maximum(abs(y.low), abs(y.high))
    slack += x.dtype.epsilon * x.dtype.smallest_normal * (1 + 8 * abs(weights.low).max(1))
    return replace(y, low=x.dtype.round(y.low - slack), high=x.dtype.round(y.high + slack))


class Int8Weights(NumericTest):
    # The device `ref` rewrites nothing.
    devices = ("cpu", "sim", "cuda")

    def graph(self, **options):
        return DecodingGraph(tensor_cores=self.device in GPU_DEVICES, **options)

    @for_each(dtype=[F16, BF16, F32], depth=[264, 67])
    def test_few_and_many_rows(self, dtype, depth):
        for rows in 1, 5, 40:
            g = self.graph(symbolic=True)
            x = g.input(dtype, (g.dim("rows", rows), depth))
            self.check(g, [product(g, x, g.parameter(dtype, (73, depth)))], FLAG)

    def test_weights_stored_along_n(self):
        g = self.graph()
        x, weights = g.input(F16, (2, 72)), g.parameter(F16, (72, 24))
        wanted = product(g, x, g.transpose(weights))
        self.check(g, [replace(g.matmul(x, weights), low=wanted.low, high=wanted.high)], FLAG)

    def test_columns_of_any_size(self):
        """The sums of the last one's integers are far beyond f16."""
        g = self.graph()
        values = g.generator.normal(0, 1, (4, 512)) * [[0], [1e-6], [0.1], [0]]
        values[3] = 1e-3
        x = g.input(F16, (1, 512), g.generator.uniform(500, 1000, (1, 512)))
        run = self.check(g, [product(g, x, g.parameter(F16, values.shape, values))], FLAG)
        self.assertTrue(np.isfinite(run.outputs[0]).all())

    def test_a_weight_that_is_not_finite_shows_in_its_column(self):
        g = self.graph()
        values = np.ones((3, 16))
        values[0, 3], values[1, 5] = np.nan, np.inf
        y = g.matmul(g.input(F32, (1, 16), 1), g.parameter(F32, (3, 16), values), transpose_b=True)
        low, high = np.array([[np.nan, np.nan, 16 - 1e-5]]), np.array([[np.nan, np.nan, 16 + 1e-5]])
        self.check(g, [replace(y, low=low, high=high)], FLAG)

    def test_the_check_gives_the_error_against_the_original_weights(self):
        g = self.graph()
        x, weights = g.input(F32, (4, 256)), g.parameter(F32, (64, 256))
        y = product(g, x, weights)
        exact = x.low @ weights.low.T
        error = np.linalg.norm((y.low + y.high) / 2 - exact) / np.linalg.norm(exact)
        report = self.check(g, [y], FLAG, "--check").report
        self.assertAlmostEqual(report["check"][0]["relative_error"] / error, 1, delta=0.05)


class OnGpus(NumericTest):
    devices = ("sim", "cuda")

    @for_each(dtype=[F16, BF16])
    def test_one_kernel_normalizes_and_multiplies(self, dtype):
        g = DecodingGraph(tensor_cores=True)
        x = g.layer_norm(g.input(dtype, (1, 520)))
        y = product(g, x, g.parameter(dtype, (136, 520)))
        flags = ["--space=2", "--check-candidates", "--schedule=staged=1"]
        self.assertEqual(self.check(g, [y], FLAG, *flags).report["kernels"], 1)

    def test_a_long_product_has_large_blocks(self):
        g = DecodingGraph(tensor_cores=True)
        y = product(g, g.layer_norm(g.input(BF16, (1, 2040))), g.parameter(BF16, (2990, 2040)))
        self.check(g, [y], FLAG, "--schedule=k_threads=64 m=1 n_threads=8")

    def test_weights_that_outgrow_the_cache(self):
        g = DecodingGraph(tensor_cores=True)
        y = product(g, g.input(F16, (1, 2040)), g.parameter(F16, (33000, 2040)))
        self.check(g, [y], FLAG)

    def test_each_byte_is_converted_exactly(self):
        g = DecodingGraph()
        x = g.input(I8, (4, 257), np.resize(np.arange(-128, 128), (4, 257)))
        outputs = [g.cast(x, dtype) for dtype in (F32, F16, BF16)]
        outputs += [g.mul(g.cast(x, F16), 2.0**power) for power in (-14, -20, 10)]
        self.check(g, outputs)


class Assembled(NumericTest):
    devices = ("ptxas",)

    @for_each(dtype=[F16, BF16])
    def test_the_product_reads_bytes_and_needs_no_conversion(self, dtype):
        g, ptx = DecodingGraph(), self.folder / "kernels.ptx"
        model = self.write_model(g, [g.linear(g.input(dtype, (1, 2048)), 4096)])
        flags = ["--target=sm_90a", f"--cache-dir={self.folder / 'cache'}", f"--emit-ptx={ptx}"]
        self.call(self.tool("hidet-run"), model, FLAG, *flags)
        kernels = ptx.read_text().split(".entry ")
        (skinny,) = (text for text in kernels if text.count("fma.rn.f32") >= 16)
        self.assertRegex(skinny, r"prmt\.b32")
        self.assertNotRegex(skinny, r"cvt\.\S*f(16|32)\.s\d")
        log = self.call(self.settings.ptxas, "-v", "-arch=sm_90a", ptx, "-o", f"{ptx}.cubin")
        self.assertEqual(set(re.findall(r"(\d+) bytes spill", log)), {"0"})
