"""Each GPU template on the simulator: every atom, loader and layout, and the values of its knobs.

In all shapes the last tile is partial along each dim. An operand's loader follows from the problem:
rows at multiples of 16 bytes go by TMA or `cp.async`; odd rows and computed operands are packed for
TMA, or go through registers.
"""

from harness import BF16, F16, F32, F64, I8
from harness.cover import CoverTest, Problem
from harness.decoding import DecodingGraph
from harness.products import KINDS, with_epilogue, with_prologue, with_weights
from harness.windows import Axis, WindowGraph

# M, N and K. The simulator's four processors take several turns at the tiles of the first.
WIDE, ODD, DEEP = (264, 264, 200), (71, 129, 135), (40, 72, 4104)
TENSOR_CORE_KINDS = [(dtype, mma) for dtype, mma in KINDS if mma != "simt"]
HALF, SIMT = (F16, "mma"), (F32, "simt")


def padded_product(target, dtype=F16, mma=None):
    """`cp.async` can read an A that has a border of zeros, and TMA cannot."""
    g, (m, n, k) = WindowGraph(symbolic=True, tensor_cores=True), WIDE
    a = g.pad("constant", g.input(dtype, (g.dim("batch", 2), m - 3, k - 8)), [0, 1, 8], [0, 2, 0])
    y = g.matmul(a, g.input(dtype, (k, n)), mma=mma)
    return Problem(f"padded {dtype} {mma}", g, with_epilogue(g, y), target)


def linear_layer(k):
    """Its weights fill the first stages early: all stages, or with a short K, only some."""
    g = WindowGraph(symbolic=True)
    return Problem(f"linear {k}", g, [with_weights(g, F16, g.dim("m", 264), 488, k)])


def decoding(before, dtype, rows, width, target="sm_90a", **options):
    """The rows go through shared memory, and the weights are loaded early."""
    g = DecodingGraph()
    x = getattr(g, before)(g.input(dtype, (rows, width)))
    return Problem(before, g, [g.linear(x, 73)], target, **options)


class Products(CoverTest):
    def product(self, kind, shape, layout, fusion="bare", symbols="", batch=(), **options):
        """`fusion` is `bare`, `epilogue` or `both`, and `symbols` names the symbolic dims."""
        (dtype, mma), g = kind, self.graph(symbolic=True)
        sizes = zip("mnk", shape, strict=True)
        m, n, k = (g.dim(name, size) if name in symbols else size for name, size in sizes)
        if fusion == "both":
            y = with_prologue(g, dtype, m, n, k, mma)
        else:
            y = g.product(dtype, m, n, k, layout, batch, mma)
        name = f"{dtype} {mma} {[*batch, *shape]} {layout} {fusion} {symbols} {options}"
        return Problem(name, g, [y] if fusion == "bare" else with_epilogue(g, y), **options)

    def tiled_products(self, kinds, target):
        """Each kind has each operand stored both ways, and runs bare and fused."""
        problems = []
        for turn, kind in enumerate(kinds):
            bare, fused = ("nt", "tn") if turn % 2 else ("tt", "nn")
            problems.append(self.product(kind, WIDE, bare, target=target))
            problems.append(self.product(kind, WIDE, fused, "epilogue", "mnk", target=target))
        first = kinds[0]
        return [
            *problems,
            self.product(first, ODD, "nn", "epilogue", batch=(2,), target=target),
            self.product(kinds[-1], ODD, "tt", target=target),
            self.product(first, WIDE, "nn", "both", "m", target=target),
            self.product(first, DEEP, "nt", "epilogue", target=target),
            # On Hopper the parts are added up in a cluster, or by a second kernel.
            self.product(first, ODD, "tn", "epilogue", parallel_k=3),
        ]

    def test_wgmma(self):
        problems = self.tiled_products(TENSOR_CORE_KINDS, "sm_90a")
        problems += [padded_product("sm_90a"), linear_layer(72), linear_layer(584)]
        problems += [padded_product("sm_90a", F32, mma) for mma in ("mma", "tf32")]
        self.check_cover("wgmma", problems)

    def test_swapped(self):
        problems = [
            self.product((BF16, "mma"), (13, 129, 136), "nt", "epilogue", "k", parallel_k=2),
            self.product(HALF, (70, 264, 200), "nn", "both", batch=(2,), parallel_k=2),
            decoding("llama_norm", BF16, 7, 1032, parallel_k="disabled"),
        ]
        self.check_cover("swapped", problems)

    def test_a_cluster_reaches_past_a_single_image(self):
        """Of three tiles, the last has a partner whose windows start below the image."""
        g = WindowGraph(tensor_cores=True)
        y = g.conv(g.input(F16, (1, 12, 16, 64)), 64, [Axis(3, before=1, after=1)] * 2)
        found = self.enumerate(Problem("one image", g, [y], parallel_k="disabled"))
        knobs = {"cluster=2", "m=64"}
        self.check_candidate(
            next(x for x in found if knobs < {*x.schedule.split()} and "gather" not in x.schedule)
        )

    def test_mma_sync(self):
        problems = self.tiled_products(TENSOR_CORE_KINDS, "sm_80")
        problems.append(self.product((F64, "mma"), (71, 72, 264), "nn", "epilogue"))
        self.check_cover("mma_sync", [*problems, padded_product("sm_80")], unused=["unroll"])

    def test_simt(self):
        self.check_cover("simt", self.tiled_products([SIMT, (F16, "simt")], "sm_80"))

    def test_skinny(self):
        problems = [
            self.product(HALF, (1, 136, 4104), "nt", "epilogue"),
            self.product((BF16, "mma"), (1, 136, 520), "nn", symbols="nk"),
            self.product((F32, "mma"), (2, 129, 263), "tt", batch=(2,), target="sm_80"),
            self.product(HALF, (3, 136, 520), "nn", "both", "m"),
            self.product(SIMT, (3, 17, 1031), "tn", "epilogue", parallel_k=3),
            decoding("layer_norm", F16, 1, 264, "sm_80"),
            decoding("llama_norm", BF16, 3, 1032),
            decoding("gated", F16, 7, 2048),
        ]
        self.check_cover("skinny", problems)


def problem(name, dtype, shape, build):
    """A dim of `shape` is a size, or a symbol's name and its value."""
    g = WindowGraph(symbolic=True)
    x = g.input(dtype, [g.dim(*dim) if isinstance(dim, tuple) else dim for dim in shape])
    return Problem(f"{name} {dtype} {shape}", g, [build(g, x)])


class Others(CoverTest):
    def test_lines(self):
        problems = [
            problem("softmax", F16, [("m", 5), ("n", 24)], lambda g, x: g.softmax(g.neg(x), 1)),
            problem("log_softmax", F32, [3, 4100], lambda g, x: g.softmax(x, 1, log=True)),
            problem("sum", F32, [("n", 2052)], lambda g, x: g.neg(g.reduce("sum", x, [0]))),
            problem("variance", F16, [133, ("n", 72)], lambda g, x: g.reduce("variance", x, [0])),
            problem("arg_max", I8, [3, 2064], lambda g, x: g.reduce("arg_max", x, [1])),
            problem("cumsum", F32, [2, 601, 6], lambda g, x: g.cumsum(x, 1)),
        ]
        self.check_cover("lines", problems)

    def test_transpose(self):
        problems = [
            problem("bare", F16, [("m", 72), ("n", 136)], lambda g, x: g.transpose(x)),
            problem("fused", F32, [36, 76], lambda g, x: g.neg(g.transpose(g.abs(x)))),
            problem("batched", I8, [3, 34, 70], lambda g, x: g.transpose(x, (0, 2, 1))),
        ]
        self.check_cover("transpose", problems)

    def test_direct(self):
        same, strided = Axis(3, before=1, after=1), Axis(2, stride=2, dilation=3, after=2)
        problems = [
            problem("even", F16, [2, 5, 9, 64], lambda g, x: g.conv(x, 64, [same] * 2, groups=32)),
            problem("odd", F32, [3, ("n", 21), 6], lambda g, x: g.conv(x, 10, [strided], groups=2)),
        ]
        self.check_cover("direct", problems)

    def test_groups(self):
        problems = [
            problem("wide", F16, [1, ("n", 300), 80], lambda g, x: g.neg(g.group_norm(x, 8))),
            problem("narrow", F32, [2, 9, 31, 6], lambda g, x: g.group_norm(x, 6)),
        ]
        self.check_cover("groups", problems)

    def test_window(self):
        padded, strided = [Axis(3, before=1, after=1)] * 2, [Axis(3, stride=2)] * 2
        problems = [
            problem("max", F16, [("n", 2), 9, 11, 24], lambda g, x: g.pool("max", x, padded)),
            problem("fused", F32, [1, 9, 13, 6], lambda g, x: g.neg(g.pool("max", x, strided))),
            problem("large", F16, [1, 6, 13, 8], lambda g, x: g.pool("sum", x, [Axis(5)] * 2)),
        ]
        self.check_cover("window", problems)
