"""The CPU's templates, with knobs written by hand: any width of vector runs on any host."""

import re

import numpy as np
from harness import BF16, F16, F32, F64, I32, NumericTest, for_each
from harness.products import LAYOUTS, with_epilogue, with_prologue
from harness.windows import Axis, WindowGraph

SAME = Axis(3, before=1, after=1)


class CpuTest(NumericTest):
    devices = ()

    def graph(self, **options):
        return WindowGraph(**options)

    def check_schedule(self, g, outputs, template, replaced=None, **knobs):
        """Puts one schedule in the place of each that a `replaced` template has proposed."""
        model = self.write_model(g, outputs)
        text = self.call(self.tool("hidet-opt"), model, "--hidet-task-pipeline=target=cpu")
        schedule = ", ".join([template, *(f"{knob} = {value}" for knob, value in knobs.items())])
        text, count = re.subn(rf"(?<=schedule<)({replaced or template})[^>]*", schedule, text)
        self.assertGreater(count, 0)
        model.write_text(text)
        run = self.check(g, outputs, "--threads=3", model=model)
        words = {template, *(f"{knob}={value}" for knob, value in knobs.items())}
        self.assertIn(words, [set(step["schedule"].split()) for step in run.report["steps"]])

    def check_matmul(self, g, outputs, template, **knobs):
        self.check_schedule(g, outputs, template, "cpu_matmul|cpu_dot", **knobs)


def blocked(lanes, m, vectors, pack_a, pack_b):
    """So small that the tests' sizes take several chunks, and blocks of several tiles."""
    knobs = {"lanes": lanes, "m": m, "n": lanes * vectors, "depth": 32, "tiles": 3, "panels": 2}
    return {**knobs, "pack_a": pack_a, "pack_b": pack_b}


class Matmul(CpuTest):
    devices = ("cpu",)

    @for_each(
        {"lanes": 16, "m": 6, "vectors": 4, "pack_a": 1, "symbolic": False},
        {"lanes": 16, "m": 1, "vectors": 1, "pack_a": 0, "symbolic": True},
        {"lanes": 8, "m": 6, "vectors": 2, "pack_a": 1, "symbolic": True},
        {"lanes": 4, "m": 7, "vectors": 3, "pack_a": 0, "symbolic": False},
    )
    def test_ragged_sizes_in_each_layout(self, symbolic, **knobs):
        g = self.graph(symbolic=symbolic)
        m, n, k = g.dim("m", 41), g.dim("n", 147), g.dim("k", 85)
        outputs = [g.product(F32, m, n, k, layout) for layout in LAYOUTS]
        outputs += with_epilogue(g, g.product(F16, m, n, k, "nt", (g.dim("batch", 2),)))
        outputs.append(with_prologue(g, BF16, m, n, k))
        self.check_matmul(g, outputs, "cpu_matmul", **blocked(**knobs, pack_b=1))

    @for_each(lanes=[4, 16], pack_b=[0, 1])
    def test_packed_weights_and_convolutions(self, lanes, pack_b):
        g = self.graph(symbolic=True)
        x, size = g.input(F32, (g.dim("rows", 23), 70)), g.dim("size", 7)
        outputs = [
            g.matmul(x, g.parameter(F32, (70, 192))),
            g.matmul(g.cast(x, F16), g.parameter(F16, (2, 96, 70)), transpose_b=True),
            *(g.conv(g.input(F32, (2, size, 5, c)), 32, [SAME, SAME]) for c in (3, 8, 16)),
        ]
        self.check_matmul(g, outputs, "cpu_matmul", **blocked(lanes, 5, 2, 1, pack_b))

    @for_each(rows=[0, 1, 23])
    def test_weights_with_a_ragged_last_panel(self, rows):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("rows", rows), 70))
        outputs = with_epilogue(g, g.matmul(x, g.parameter(F32, (70, 331))))
        outputs.append(g.matmul(g.cast(x, F16), g.parameter(F16, (2, 257, 70)), transpose_b=True))
        self.check(g, outputs)

    @for_each(
        {"lanes": 16, "m": 1, "n": 4}, {"lanes": 8, "m": 4, "n": 1}, {"lanes": 4, "m": 2, "n": 3}
    )
    def test_dot_products(self, **knobs):
        g = self.graph(symbolic=True)
        m, n, k = g.dim("m", 5), g.dim("n", 103), g.dim("k", 1003)
        outputs = with_epilogue(g, g.product(F32, m, n, k, "nt", (2,)))
        outputs += [g.product(F16, 1, 9, 64, "nt"), g.product(F32, 3, 1, 3, "tn")]
        self.check_matmul(g, outputs, "cpu_dot", **knobs)

    @for_each(sizes=[(0, 5, 5), (5, 0, 5), (5, 5, 0)], layout=["nn", "nt"])
    def test_empty_symbols(self, sizes, layout):
        g = self.graph(symbolic=True)
        m, n, k = map(g.dim, "mnk", sizes)
        self.check(g, with_epilogue(g, g.product(F32, m, n, k, layout)))

    def test_all_candidates(self):
        g = self.graph()
        outputs = [*with_epilogue(g, g.product(F32, 150, 70, 400)), g.product(F16, 2, 50, 99, "nt")]
        run = self.check(g, outputs, "--space=1", "--check-candidates")
        self.assertGreater(run.report["candidates_verified"], 6)


class Lines(CpuTest):
    devices = ("cpu",)

    @for_each({"lanes": 4, "length": 3}, {"lanes": 16, "length": 9001}, {"lanes": 32, "length": 77})
    def test_each_kind(self, lanes, length):
        g = self.graph(symbolic=True)
        shape = (g.dim("rows", 5), g.dim("length", length))
        x, scale = g.input(F32, shape), g.input(F32, shape[1:])
        outputs = [g.reduce(kind, x, [1]) for kind in ("sum", "max", "arg_min", "variance")]
        outputs += [g.softmax(g.add(x, scale), 1), g.norm("layer_norm", x, 1, scale, scale)]
        outputs += [g.reduce("sum", g.input(dtype, shape), [1]) for dtype in (F16, F64, I32)]
        self.check_schedule(g, outputs, "cpu_lines", lanes=lanes)

    def test_several_groups_of_runs(self):
        g = self.graph()
        x = g.input(F32, (1, 300_001))
        outputs = [g.reduce(kind, x, [1]) for kind in ("sum", "arg_max", "variance")]
        self.check_schedule(g, outputs, "cpu_lines", lanes=2)


class Elements(CpuTest):
    devices = ("cpu",)

    @for_each({"lanes": 1, "dims": 0}, {"lanes": 4, "dims": 2}, {"lanes": 64, "dims": 1})
    def test_rows(self, lanes, dims):
        g = self.graph(symbolic=True)
        image = g.input(F32, (2, g.dim("height", 9), 6, g.dim("channels", 67)))
        long = g.input(F32, (2, g.dim("length", 20_001)))
        outputs = [
            g.mul(image, g.input(F32, image.shape[-1:])),
            g.pool("max", image, [SAME, SAME]),
            g.reduce("sum", image, [1]),
            g.add(long, g.input(F32, (2, 1))),
        ]
        self.check_schedule(g, outputs, "cpu_elements", lanes=lanes, row_dims=dims)

    @for_each(
        {"lanes": 4, "distance": 2}, {"lanes": 8, "distance": 1}, {"lanes": 16, "distance": 2}
    )
    def test_transposes(self, lanes, distance):
        g = self.graph(symbolic=True)
        shape = (g.dim("a", 70), 19, g.dim("c", 83))
        outputs = [g.transpose(g.input(dtype, shape), (2, 1, 0)) for dtype in (F32, F16, F64)]
        self.check_schedule(g, outputs, "cpu_elements", lanes=lanes, transpose=distance)


class Bins(CpuTest):
    devices = ("cpu",)

    @for_each(symbolic=[False, True])
    def test_threads_share_many_places(self, symbolic):
        g = self.graph(symbolic=symbolic)
        count, outputs = g.dim("count", 2500), []
        for kind, dtype, places, columns, positions in (
            ("max", I32, 200_003, 1, 1),
            ("sum", F16, 10_001, 21, 1),
            ("sum", F32, 70_001, 3, 3),
        ):
            x = g.input(dtype, (1, g.dim(f"places{columns}", places), columns), 1)
            # Many meet, and some are outside.
            at = g.generator.integers(-9, places + 9, (1, 50, positions)).repeat(50, 1)
            at[0, :1200] = g.generator.integers(0, places, (1200, positions))
            at[0, :4] = [[-1], [0], [places - 1], [places]]
            values = g.generator.integers(-9, 9, (1, 2500, columns))
            operands = (
                g.input(I32, (1, count, positions), at),
                g.input(dtype, (1, count, columns), values),
            )
            outputs.append(g.accumulate(kind, x, *operands))
        self.check(g, outputs, "--threads=3")


class Numbers(CpuTest):
    devices = ("cpu",)

    def test_the_threads_change_no_bit(self):
        g = self.graph(symbolic=True)
        x = g.input(F32, (g.dim("rows", 301), 500))
        outputs = [g.matmul(x, g.input(F32, (500, 200))), g.softmax(x, 1), g.reduce("sum", x, [0])]
        outputs.append(g.matmul(x, g.parameter(F32, (500, 320))))
        first, *others = (self.check(g, outputs, f"--threads={n}") for n in (1, 2, 7))
        for run in others:
            self.assert_same_bits(first, run)

    def test_functions_at_all_exponents(self):
        g = self.graph()
        bits = g.generator.integers(0, 1 << 32, 1 << 15, dtype=np.uint32).view(np.float32)
        values = np.concatenate([bits[np.isfinite(bits)], np.linspace(-110, 110, 1 << 15)])
        x = g.input(F32, values.shape, values)
        self.check(g, [g.elementwise(name, x) for name in ("exp", "log", "tanh", "erf")])

    def test_a_function_is_the_same_in_a_vector_and_after_it(self):
        g = self.graph()
        x = g.input(F32, (500, 1))
        y = g.tanh(g.add(x, g.input(F32, (19,), 0)))
        (found,) = self.check(g, [y]).outputs
        self.assertTrue((found == found[:, :1]).all())
