"""A product that hands its sums on unrounded, so that `alpha * a b + bias` is rounded once."""

from dataclasses import replace

from harness import BF16, F16, F32, GPU_DEVICES, NumericTest, each_form, for_each
from harness.candidates import TARGETS, CandidateTest
from harness.cover import CoverTest, Problem
from harness.windows import Axis, WindowGraph


def integers(g, source, dtype, shape):
    """Their products sum exactly in f32, to more digits than 16-bit floats have."""
    return source(dtype, shape, g.generator.integers(-15, 16, shape))


def exact(y):
    sums = ((y.low + y.high) / 2).round()
    return replace(y, low=sums, high=sums)


def finish(g, sums, dtype, bias_shape=None, alpha=None, source=None):
    sums = exact(sums) if alpha is None else g.mul(exact(sums), alpha)
    shape = sums.shape[-1:] if bias_shape is None else bias_shape
    bias = (source or g.input)(dtype, shape, g.generator.integers(-2000, 2000, shape))
    return g.cast(g.add(sums, g.cast(bias, F32)), dtype)


def product(g, dtype, m, n, k, batch=()):
    x, w = integers(g, g.input, dtype, (*batch, m, k)), integers(g, g.input, dtype, (*batch, n, k))
    return g.matmul(x, w, transpose_b=True, wide=True)


def convolution(g, dtype, groups):
    x = integers(g, g.input, dtype, (2, 9, 8, 16))

    def weights(dtype, shape):
        return integers(g, g.parameter, dtype, shape)

    return g.conv(x, 48, [Axis(3, before=1, after=1)] * 2, groups, source=weights, wide=True)


class Wide(NumericTest):
    def graph(self, **options):
        return WindowGraph(tensor_cores=self.device in GPU_DEVICES, **options)

    @each_form
    def test_one_rounding(self, g):
        rows, outputs = g.dim("rows", 17), []
        for dtype in F16, BF16:
            outputs.append(finish(g, product(g, dtype, rows, 40, 72), dtype))
            outputs.append(finish(g, product(g, dtype, 1, 33, 200), dtype, alpha=0.125))
            outputs.append(exact(product(g, dtype, rows, 24, 64)))
        self.check(g, outputs)

    def test_sums_beyond_f16(self):
        g = self.graph()
        x, w = g.input(F16, (16, 64), 40), g.input(F16, (64, 16), 40)
        sums = exact(g.matmul(x, w, wide=True))
        outputs = [g.cast(y, F16) for y in (g.mul(sums, 1 / 64), g.add(sums, -6e4))]
        self.assertEqual([y.low[0, 0] for y in outputs], [1600, 42400])
        self.check(g, outputs)

    @for_each(groups=[1, 2, 16])
    def test_convolution(self, groups):
        g = self.graph()
        self.check(g, [g.relu(finish(g, convolution(g, F16, groups), F16))])

    def test_q_k_and_v_stay_one_product(self):
        """K has no bias."""
        g = self.graph()
        x = integers(g, g.input, F16, (17, 64))
        wq, wk, wv = (integers(g, g.parameter, F16, (64, 16)) for _ in range(3))
        q, v = (finish(g, g.matmul(x, w, wide=True), F16, source=g.parameter) for w in (wq, wv))
        joined = g.concat([g.mul(q, 0.3), g.matmul(x, wk), v], 1)
        run = self.check(g, [joined], "--parallel-k=disabled")
        if self.device != "ref":
            self.assertEqual(run.report["kernels"], 2)

    @for_each(flag=["--fp16", "--fp16-reduction"])
    def test_with_less_precision(self, flag):
        g = self.graph()
        outputs = []
        for dtype in F16, F32:
            x, w = g.input(dtype, (16, 32), 2), g.parameter(dtype, (32, 16), 3)
            outputs.append(g.cast(g.add(exact(g.matmul(x, w, wide=True)), 1), dtype))
        self.check(g, outputs, flag)


def layer(dtype, m, n, k, batch=(), **options):
    g = WindowGraph(symbolic=True)
    y = finish(g, product(g, dtype, g.dim("m", m), n, k, batch), dtype, **options)
    return Problem(f"{dtype} {n} {options}", g, [g.add(g.relu(y), g.input(dtype, y.shape))])


class Ring(CoverTest):
    """`wgmma` hands 16-bit results to its finishers, so its sums must start from the bias."""

    def check_some(self, problem, has_ring):
        offered = [c for c in self.enumerate(problem) if c.template == "wgmma"]
        self.assertEqual(any("ring" in c.knobs for c in offered), has_ring)
        tiles = {
            (c.knobs["m"], c.knobs["n"]): c
            for c in offered
            if c.is_eligible and ("ring" in c.knobs) == has_ring
        }
        self.assertTrue(tiles)
        for candidate in list(tiles.values())[: 6 if has_ring else 1]:
            self.check_candidate(candidate)

    def test_a_bias_for_each_column_keeps_the_ring(self):
        self.check_some(layer(F16, 264, 520, 72), has_ring=True)
        self.check_some(layer(BF16, 71, 129, 72, (2,), bias_shape=(2, 1, 129)), has_ring=True)

    def test_so_does_that_of_a_convolution(self):
        g = WindowGraph()
        y = finish(g, convolution(g, F16, 1), F16)
        self.check_some(Problem("convolution", g, [g.relu(y)]), has_ring=True)

    def test_other_epilogues_do_without(self):
        self.check_some(layer(F16, 136, 72, 72, alpha=0.5), has_ring=False)
        g = WindowGraph()
        y = finish(g, product(g, F16, 136, 72, 72), F16, bias_shape=(136, 1))
        self.check_some(Problem("rows", g, [y]), has_ring=False)


class Candidates(CandidateTest):
    devices = ("cuda",)
    space = 2

    @for_each(target=TARGETS, is_scaled=[False, True])
    def test_linear(self, target, is_scaled):
        g = WindowGraph()
        y = finish(g, product(g, F16, 4100, 2056, 200), F16, alpha=0.125 if is_scaled else None)
        self.check_candidates(target, g, [g.relu(y)])
