"""Zeros, infinities and the ends of a type's range, which rewrites and approximations must keep."""

from dataclasses import replace

import numpy as np
from harness import BF16, F32, GPU_DEVICES, NumericTest, for_each
from harness.elementwise import sigmoid
from harness.windows import Axis, WindowGraph


class RangeTest(NumericTest):
    def graph(self, **options):
        return WindowGraph(tensor_cores=self.device in GPU_DEVICES, **options)


def signs(g, source, shape, size=1.0):
    return source(F32, shape, g.generator.choice([-size, size], shape))


def exact_product(g, x, w):
    """Of signs times powers of two. With an odd K no sum is zero."""
    return replace(g.matmul(x, w), low=x.low @ w.low, high=x.low @ w.low)


class Scales(RangeTest):
    @for_each(source=["parameter", "constant"], flag=["--fuse=1", "--fuse=0", "--fp16"])
    def test_zeros_and_infinities(self, source, flag):
        g = self.graph()
        weight, x, outputs = getattr(g, source), signs(g, g.input, (16, 33)), []
        for name, special in ("div", 0), ("mul", np.inf):
            y = g.add(exact_product(g, x, signs(g, weight, (33, 16))), weight(F32, (16,), 0.5))
            scale = weight(F32, (16,), np.where(np.arange(16) % 3, 2, special))
            outputs.append(g.elementwise(name, y, scale))
        self.check(g, outputs, flag)

    def test_a_convolution_with_no_deviation(self):
        g = self.graph()
        x = signs(g, g.input, (1, 4, 4, 3))
        y = g.conv(x, 8, [Axis(3)] * 2, source=lambda _, shape: signs(g, g.parameter, shape))
        self.check(g, [g.sigmoid(g.div(y, g.parameter(F32, (8,), 0)))])

    @for_each(source=["parameter", "constant"])
    def test_weights_that_a_scale_would_take_out_of_range(self, source):
        g = self.graph()
        weight, outputs = getattr(g, source), []
        for size, scale in (2.0**120, 2.0**9), (2.0**-125, 2.0**-30), (2.0**100, 2.0**60):
            y = exact_product(
                g, signs(g, g.input, (16, 33), 1 / size), signs(g, weight, (33, 16), size)
            )
            outputs.append(g.mul(y, weight(F32, (16,), scale)))
        self.check(g, outputs)

    def test_weights_that_it_would_take_out_of_f16(self):
        g = self.graph()
        outputs = []
        for size, scale in (2.0**9, 2.0**9), (2.0**-14, 2.0**-12):
            x, w = signs(g, g.input, (16, 33), 1 / size), signs(g, g.parameter, (33, 16), size)
            outputs.append(g.mul(exact_product(g, x, w), g.parameter(F32, (16,), scale)))
        self.check(g, outputs, "--fp16")

    def test_a_scale_that_keeps_a_product_in_range(self):
        g = self.graph()
        x, y = g.input(F32, (16, 1), 2.0**66), g.input(F32, (1, 16), 2.0**66)
        self.check(g, [g.matmul(g.mul(x, 2.0**-8), y)])

    def test_offsets_that_cancel(self):
        g = self.graph()
        x, w = g.input(F32, (16, 1), 2.0**30), g.parameter(F32, (1, 16), 1)
        y = g.sub(exact_product(g, x, w), g.parameter(F32, (16,), 2.0**30))
        self.check(g, [g.add(y, g.parameter(F32, (16,), 1))])

    def test_constants_are_still_folded(self):
        g = self.graph()
        y = g.matmul(g.input(F32, (16, 32)), g.constant(F32, (32, 16)))
        y = g.sub(y, g.constant(F32, (16,)))
        scale = g.constant(F32, (16,), np.arange(1, 17) / 4)
        self.check(g, [g.mul(g.div(y, scale), -0.3)])


class SmallResults(RangeTest):
    @for_each(dtype=[F32, BF16])
    def test_functions_underflow_gradually(self, dtype):
        g = self.graph()
        x = g.input(dtype, (200,), np.linspace(-106, -80, 200))
        outputs = [g.exp(x), g.exp2(g.mul(x, 1.45)), g.softplus(x), g.sigmoid(x)]
        self.check(g, outputs)

    def test_their_logarithms(self):
        g = self.graph()
        x = g.input(F32, (3,), [-100, -95, -88])
        functions = g.exp, g.softplus, g.sigmoid
        self.check(
            g, [replace(g.log(f(x)), low=x.low - 0.02, high=x.low + 0.02) for f in functions]
        )

    @for_each(dtype=[F32, BF16])
    def test_gates_follow_their_tails(self, dtype):
        g = self.graph()
        x, z = g.input(dtype, (2,), [-87.5, -88.5]), g.input(dtype, (1,), [-10])
        inner = 2 * np.sqrt(2 / np.pi) * (z.low + 0.044715 * z.low**3)
        outputs = []
        for y, tail in (
            (g.silu(x), x.low * sigmoid(x.low)),
            (g.gelu_tanh(z), z.low * sigmoid(inner)),
        ):
            # An argument near 88 is itself only known to 88 epsilons.
            slack = -4 * 88 * F32.epsilon * tail
            outputs.append(
                replace(y, low=dtype.round(tail - slack), high=dtype.round(tail + slack))
            )
        self.check(g, outputs)

    def test_silu_and_mish_round_once_to_a_subnormal(self):
        g = self.graph()
        x = g.input(F32, (200,), np.linspace(-110, -60, 200))
        tail = x.low * sigmoid(x.low)
        slack = -8 * F32.epsilon * tail
        low, high = F32.round(tail - slack), F32.round(tail + slack)
        self.check(g, [replace(f(x), low=low, high=high) for f in (g.silu, g.mish)])

    @for_each(dtype=[F32, BF16])
    def test_softmax(self, dtype):
        g = self.graph()
        x = g.input(dtype, (2, 64), [0, *np.linspace(-104, -80, 63)])
        self.check(g, [g.softmax(x, 1), g.softmax(x, 1, log=True)])
