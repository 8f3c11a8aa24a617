"""Convolution, pooling, group norm and sampling."""

import numpy as np
from harness import BF16, F16, F32, F64, GPU_DEVICES, I8, I32, NumericTest, each_form, for_each
from harness.candidates import TARGETS, CandidateTest
from harness.windows import Axis, WindowGraph

SAME = Axis(3, before=1, after=1)
HALVE = Axis(3, stride=2, before=1, after=1)
SKEWED = Axis(2, stride=3, dilation=2, before=2, after=-1)


class WindowTest(NumericTest):
    devices = ()

    def graph(self, **options):
        return WindowGraph(tensor_cores=self.device in GPU_DEVICES, **options)


def image(g, dtype, channels, values=None):
    shape = (g.dim("batch", 2), g.dim("height", 7), g.dim("width", 6), channels)
    return g.input(dtype, shape, values)


class Windows(WindowTest):
    devices = NumericTest.devices

    @for_each(symbolic=[False, True])
    def test_convolutions(self, symbolic):
        g = self.graph(symbolic=symbolic)
        x = image(g, F16, 16)
        outputs = [
            g.conv(x, 8, [SAME, HALVE]),
            g.conv(x, 8, [Axis(1, stride=2)] * 2),
            g.conv(x, 6, [SAME, SKEWED], groups=2),
            g.conv(image(g, F16, 3), 8, [Axis(2, stride=2), Axis(4, stride=4)]),
            g.conv(g.input(F16, (g.dim("batch", 2), 16, 32, 3)), 8, [Axis(8, stride=8)] * 2),
            g.conv(image(g, F32, 3), 5, [SKEWED, Axis(5, before=3)]),
            g.conv(image(g, F16, 3), 8, [Axis(7, stride=2, before=3, after=3)] * 2),
            g.conv(g.input(BF16, (1, g.dim("length", 20), 8)), 8, [HALVE]),
            g.conv(g.input(I32, (1, 3, 4, 5, 2)), 3, [SAME, Axis(2), HALVE]),
        ]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_transposed_convolutions(self, symbolic):
        g = self.graph(symbolic=symbolic)
        outputs = [
            g.conv(image(g, F16, 8), 8, [HALVE, SKEWED], transposed=True),
            g.conv(image(g, F64, 4), 2, [Axis(2, stride=2), SAME], groups=2, transposed=True),
            g.conv(image(g, F32, 4), 4, [SKEWED, HALVE], groups=4, transposed=True),
        ]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_phases_of_a_transposed_convolution(self, symbolic):
        g = self.graph(symbolic=symbolic)
        x, double = image(g, F16, 16), Axis(4, stride=2, before=1, after=1)
        y = g.conv(
            x, 8, [double, Axis(5, stride=3, before=4, after=-2)], transposed=True, wide=True
        )
        outputs = [
            g.relu(g.cast(g.add(y, g.input(F32, (1, 1, 1, 8))), F16)),
            g.conv(x, 4, [Axis(3, dilation=2, before=-1), double], groups=2, transposed=True),
        ]
        self.check(g, outputs)

    def test_an_infinity_reaches_only_its_own_results(self):
        g = self.graph()
        values = np.ones((2, 7, 6, 16))
        values[1, 3, 2, 5] = np.inf
        x = image(g, F16, 16, values)

        def ones(dtype, shape):
            return g.input(dtype, shape, 1)

        outputs = [
            g.conv(x, 16, [SAME] * 2, groups=4, source=ones),
            g.conv(x, 8, [HALVE, Axis(1)], transposed=True, source=ones),
        ]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_channels_in_whole_sectors(self, symbolic):
        g = self.graph(symbolic=symbolic)
        wide = Axis(7, dilation=5, before=15, after=15)
        volume = g.input(F16, (2, 3, g.dim("height", 7), 5, 64))
        outputs = [
            g.conv(image(g, F16, 64), 40, [SKEWED, HALVE]),
            g.conv(image(g, F32, 64), 48, [HALVE, SAME], groups=2),
            g.conv(g.input(BF16, (3, g.dim("length", 50), 96)), 32, [wide]),
            g.transpose(g.conv(volume, 32, [SAME, HALVE, Axis(2)]), (0, 4, 1, 2, 3)),
        ]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_group_norm(self, symbolic):
        g = self.graph(symbolic=symbolic)
        far = 1e4 + g.generator.normal(size=(2, 7, 6, 12))
        outputs = [
            g.silu(g.group_norm(image(g, F16, 40), 4)),
            g.group_norm(image(g, F32, 12, far), 3),
        ]
        outputs += [g.group_norm(image(g, F64, 6), 2), g.group_norm(image(g, BF16, 8), 1)]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_norms_of_a_transposed_image(self, symbolic):
        g = self.graph(symbolic=symbolic)
        x = g.transpose(image(g, F16, 24), (0, 3, 1, 2))
        batch, _, *pixels = x.shape
        grouped, factor = g.reshape(x, (batch, 3, 8, *pixels)), g.input(F16, (3, 8, 1, 1))
        outputs = [
            g.norm("layer_norm", grouped, 2, factor, g.input(F32, (3, 1, 1, 1))),
            g.norm("layer_norm", x, 2, g.input(F16, (24, 1, 1))),
            g.norm("layer_norm", x, 2, g.input(F16, pixels)),
        ]
        self.check(g, outputs)

    @for_each(symbolic=[False, True])
    def test_samples(self, symbolic):
        g = self.graph(symbolic=symbolic)

        def places(*shape, dtype=F32):
            return g.input(dtype, shape, g.generator.integers(-99, 160, shape) / 8)

        x, rows = image(g, F16, 8), g.dim("rows", 9)
        apart = {1: places(1, rows, 1, 1), 2: places(1, 1, 11, 1)}
        grid = {axis: places(x.shape[0], 1, rows, 17) for axis in (3, 2)}
        planes = g.input(F32, (x.shape[0], 6, *x.shape[1:3]))
        outputs = [
            g.relu(g.sample("linear", x, apart, "edge")),
            g.sample("cubic", x, apart, "reflect"),
            g.sample("nearest", image(g, I8, 19), apart, "zeros"),
            g.sample("linear", planes, grid, "zeros"),
            g.sample("linear", g.transpose(image(g, F32, 3), (0, 3, 1, 2)), grid, "symmetric"),
            g.sample("cubic", g.input(F64, (3, 1)), {1: places(3, 5, dtype=F64)}, "zeros"),
        ]
        self.check(g, outputs)

    def test_channels_first_filters(self):
        g = self.graph(symbolic=True)
        shapes = (g.dim("outputs", 5), 40, 3, 3), (2, 33, 7, 7), (3, 32, 3, 3, 3), (2, 64, 1, 4)
        filters = [g.input(F16, shape) for shape in shapes]
        self.check(g, [g.transpose(w, (0, *range(2, len(w.shape)), 1)) for w in filters])

    @each_form
    def test_depthwise(self, g):
        y = g.conv(image(g, F16, 16), 16, [SAME, HALVE], groups=16)
        outputs = [g.relu(g.add(y, g.input(F16, (16,))))]
        self.check(g, [*outputs, g.conv(image(g, F32, 3), 6, [SKEWED, SAME], groups=3)])

    @each_form
    def test_pads_before_windows_keep_their_borders(self, g):
        x = g.abs(image(g, F16, 8))
        zeros = g.pad("constant", x, [0, 1, 0, 0], [0, 2, 1, 0])
        cut = g.pad("constant", x, [0, -1, 0, 0], [0, 0, -2, 0])
        others = [g.pad("constant", x, [0, 1, 1, 0], [0] * 4, g.constant(F16, (), 3))]
        others.append(g.pad("edge", x, [0, 1, 1, 0], [0] * 4))
        outputs = [g.conv(y, 8, [SAME, HALVE], groups=8) for y in (zeros, cut, *others)]
        outputs.append(g.conv(zeros, 8, [SAME, SKEWED], groups=8))
        outputs.append(g.conv(zeros, 8, [SAME, HALVE], groups=8, transposed=True))
        zeros = g.pad("constant", g.neg(image(g, F16, 8, 1)), [0, 1, 0, 0], [0, 2, 1, 0])
        self.check(g, [*outputs, *(g.pool(kind, zeros, [SAME] * 2) for kind in ("max", "mean"))])

    @for_each(symbolic=[False, True])
    def test_pools(self, symbolic):
        g = self.graph(symbolic=symbolic)
        values = g.generator.integers(-9, 0, (2, 7, 6, 8)).astype(float)
        values[0, 3, 3], values[1, 0, 0, 1] = np.nan, np.inf
        x, plain = image(g, F16, 8, values), image(g, F32, 3)
        # In ceil mode, the first has a window more, and the second would start in its padding.
        uneven = [Axis(3, stride=3, before=1), Axis(2, stride=3, after=1)]
        outputs = [g.pool(kind, x, [HALVE, SAME]) for kind in ("max", "arg_max", "sum")]
        outputs += [g.pool("mean", plain, uneven, True, counts) for counts in (False, True)]
        outputs.append(g.pool("mean", plain, [Axis(3, dilation=2, before=3, after=1), SAME]))
        outputs.append(g.pool("max", image(g, I8, 5), uneven, ceil_mode=True))
        outputs.append(g.pool("mean", g.input(F64, (1, 3, 4, 5, 2)), [SAME, Axis(2), HALVE]))
        self.check(g, outputs)

    @each_form
    def test_a_channels_first_network(self, g):
        def layer(function, x, *arguments):
            return g.transpose(function(g.transpose(x, (0, 2, 3, 1)), *arguments), (0, 3, 1, 2))

        def pool(x):
            return g.pool("max", x, [HALVE] * 2)

        x = g.input(F16, (g.dim("batch", 2), 8, g.dim("height", 5), 6))
        y = g.relu(g.add(layer(g.conv, x, 8, [SAME] * 2), g.input(F16, (8, 1, 1))))
        y = g.concat([g.add(y, layer(g.conv, y, 8, [Axis(1)] * 2)), y], 1)
        # A pad of zeros is not the padding of a pool.
        y = layer(pool, g.pad("constant", g.neg(y), [0, 0, 1, 0], [0, 0, 0, 1]))
        pooled = layer(pool, x)
        self.check(g, [y, g.reduce("mean", pooled, [2, 3]), g.reduce("arg_max", pooled, [1, 2])])

    def test_widths_around_a_strip(self):
        # All widths share one compilation, through the cache.
        for width in 1, 2, 3, 4, 5, 9:
            g = self.graph(symbolic=True)
            x = g.input(F16, (1, 3, g.dim("width", width), 8))
            self.check(g, [g.conv(x, 8, [SAME] * 2, groups=8)])

    def test_a_batch_of_none(self):
        g = self.graph(symbolic=True)
        x = g.input(F16, (g.dim("batch", 0), 4, 4, 8))
        self.check(g, [g.conv(x, 8, [SAME] * 2), g.pool("max", x, [HALVE] * 2)])


class ConvolutionCandidates(WindowTest, CandidateTest):
    devices = GPU_DEVICES
    space = 1

    @for_each(target=TARGETS)
    def test_padded(self, target):
        g = self.graph()
        self.check_candidates(target, g, [g.relu(g.conv(image(g, F16, 24), 16, [SAME, HALVE]))])

    @for_each(symbolic=[False, True])
    def test_depthwise(self, symbolic):
        g = self.graph(symbolic=symbolic)
        y = g.conv(image(g, F16, 128), 128, [HALVE, SAME], groups=128)
        # The sum is a further output.
        y = g.add(y, g.input(F16, (128,)))
        self.check_candidates("sm_80", g, [y, g.relu(y)])

    @for_each(channels=[16, 96])
    def test_windows_by_tma(self, channels):
        g = self.graph()
        y = g.conv(g.input(F16, (3, 13, 18, channels)), 72, [SAME, HALVE])
        self.check_candidates("sm_90a", g, [g.transpose(y, (0, 3, 1, 2))])

    @for_each(batch=[1, 3])
    def test_signals_by_tma(self, batch):
        g = self.graph()
        y = g.conv(g.input(F16, (batch, 300, 32)), 32, [Axis(5, dilation=9, before=25, after=7)])
        self.check_candidates("sm_90a", g, [y])

    def test_windows_too_large_to_unroll(self):
        g = self.graph()
        wide = Axis(5, before=2, after=2)
        x = g.input(F32, (1, 4, 19, 6))
        outputs = [g.conv(x, 12, [wide] * 2, groups=6), g.pool("sum", x, [SAME, Axis(17)])]
        self.check_candidates("sm_90a", g, outputs)

    def test_pools(self):
        g = self.graph()
        x = g.input(BF16, (2, 5, 21, 8))
        outputs = [g.pool(kind, x, [HALVE] * 2, True) for kind in ("max", "arg_max", "mean")]
        self.check_candidates("sm_90a", g, outputs)
