"""NVIDIA's assembler takes all of our PTX, and does not quietly make it slow."""

import re

from harness import BF16, F16, F32, I32, I64, NumericTest, for_each
from harness.attention_op import AttentionGraph
from harness.decoding import DecodingGraph
from harness.paged_op import PagedGraph, Pages
from harness.products import KINDS, LAYOUTS, with_epilogue
from harness.reductions import ReductionGraph
from harness.windows import Axis, WindowGraph

TARGETS = ["sm_80", "sm_86", "sm_89", "sm_90a"]
# ptxas only mentions in passing that it serializes `wgmma` or ignores `setmaxnreg`.
SLOWDOWN = re.compile(r"^.*(?:serializ|setmaxnreg|Performance Loss).*$", re.MULTILINE)
SPILLS = re.compile(r"Function properties for (\S+)\n.* (\d+) bytes spill stores")


class Ptxas(NumericTest):
    devices = ("ptxas",)

    def assemble(self, target, space, graph, outputs):
        """Returns the bytes that each kernel spills."""
        ptx = self.folder / "kernels.ptx"
        model = self.write_model(graph, outputs)
        flags = [f"--target={target}", f"--space={space}", f"--cache-dir={self.folder / 'cache'}"]
        self.call(self.tool("hidet-run"), model, *flags, *self.flags, f"--emit-ptx={ptx}")
        log = self.call(self.settings.ptxas, "-v", f"-arch={target}", ptx, "-o", f"{ptx}.cubin")
        self.assertEqual(SLOWDOWN.findall(log), [])
        spills = {kernel: int(size) for kernel, size in SPILLS.findall(log)}
        self.assertEqual(len(spills), ptx.read_text().count(".entry "))
        return spills

    @for_each(
        {"target": "sm_90a", "dtype": F16, "mma": "mma", "layout": "nn"},
        {"target": "sm_90a", "dtype": F32, "mma": "mma", "layout": "nt"},
        {"target": "sm_89", "dtype": F32, "mma": "simt", "layout": "tn"},
        {"target": "sm_86", "dtype": F32, "mma": "tf32", "layout": "nn"},
        {"target": "sm_80", "dtype": BF16, "mma": "mma", "layout": "tt"},
    )
    def test_all_of_space_2(self, target, dtype, mma, layout):
        g = self.graph()
        y = g.product(dtype, 1032, 1160, 712, layout, mma=mma)
        self.assertGreater(len(self.assemble(target, 2, g, with_epilogue(g, y))), 1)

    @for_each(target=TARGETS)
    def test_default_schedules_do_not_spill(self, target):
        g = self.graph()
        outputs = []
        for i, (dtype, mma) in enumerate(KINDS):
            outputs.append(g.product(dtype, 2048, 2048, 256, LAYOUTS[i % 4], mma=mma))
        outputs += [g.product(F16, 1, 1024, 1024, "nt"), g.product(F16, 127, 129, 263)]
        y = g.add(g.product(F16, 2048, 2048, 256), g.input(F16, (2048,)))
        outputs.append(g.gelu_tanh(y))
        spills = self.assemble(target, 0, g, outputs)
        self.assertEqual({kernel: size for kernel, size in spills.items() if size}, {})

    def test_sums_that_start_from_a_bias(self):
        g = self.graph()
        outputs = []
        for n, activate in (2304, g.relu), (3072, g.gelu):
            x, w = g.input(F16, (1576, 768)), g.input(F16, (n, 768))
            sums = g.matmul(x, w, transpose_b=True, wide=True)
            outputs.append(activate(g.cast(g.add(sums, g.input(F32, (n,))), F16)))
        self.assertEqual(set(self.assemble("sm_90a", 1, g, outputs).values()), {0})

    def test_a_shift_reads_all_of_its_distance(self):
        """The simulator runs LLVM IR, and so would not see NVPTX drop the high bits."""
        g = self.graph()
        self.assemble("sm_80", 0, g, [g.shift_left(g.input(I64, (1,)), g.input(I64, (1,)))])
        self.assertRegex((self.folder / "kernels.ptx").read_text(), r"(min|setp\.\w+)\.u64")

    @for_each(name=["min", "max"])
    def test_no_integer_extremum_feeds_another(self, name):
        """See `lib/Target/Workarounds.h`."""
        g = self.graph()
        x, y, z = (g.input(I32, (1000,)) for _ in range(3))
        self.assemble("sm_90a", 0, g, [g.elementwise(name, g.elementwise(name, g.neg(x), y), z)])
        kernel = (self.folder / "kernels.ptx").read_text().split(".entry ")[1]
        found = re.findall(rf"{name}\.s32\s+(\S+), (\S+), (\S+);", kernel)
        self.assertGreater(len(found), 1)
        operands = {operand for _, *pair in found for operand in pair}
        self.assertEqual({result for result, *_ in found} & operands, set())

    def test_decoding_does_not_spill(self):
        g = DecodingGraph(symbolic=True)
        x = g.input(BF16, (g.dim("rows", 1), 2048))
        outputs = [g.linear(g.layer_norm(x), 256), g.linear(g.gated(x), 256)]
        spills = self.assemble("sm_90a", 0, g, outputs)
        self.assertEqual({kernel: size for kernel, size in spills.items() if size}, {})

    @for_each(target=["sm_80", "sm_90a"])
    def test_f16_sums(self, target):
        self.flags.append("--fp16-reduction")
        g = self.graph()
        spills = self.assemble(target, 0, g, [g.product(F16, 2048, 2048, 256)])
        self.assertEqual(set(spills.values()), {0})
        self.assertRegex((self.folder / "kernels.ptx").read_text(), r"mma\S*\.f16\.f16\.f16")

    @for_each(target=["sm_80", "sm_90a"])
    def test_attention_does_not_spill(self, target):
        g = AttentionGraph()
        outputs = []
        for queries, depth, causal in (
            (512, 64, False),
            (512, 128, True),
            (256, 256, False),
            (1, 64, False),
        ):
            outputs.append(
                g.attention(*g.operands(BF16, 1, 32, 8, queries, 512, depth), causal=causal)
            )
        self.assertEqual(set(self.assemble(target, 0, g, outputs).values()), {0})

    @for_each(target=["sm_80", "sm_90a"])
    def test_paged_attention_does_not_spill(self, target):
        g = PagedGraph(symbolic=True)
        tokens = g.dim("tokens", 1)
        y = g.paged(*g.operands(BF16, 1, 32, 8, tokens, tokens, 128), Pages([(0, 1)], size=64))
        self.assertEqual(set(self.assemble(target, 0, g, [y]).values()), {0})

    def test_windows_do_not_spill(self):
        g = WindowGraph(symbolic=True)
        x = g.input(F16, (g.dim("batch", 1), 8, 8, 32))
        outputs = [g.pool("max", x, [Axis(3, stride=2, before=1, after=1)] * 2)]
        for taps in 3, 7:
            outputs.append(g.conv(x, 32, [Axis(taps, before=1, after=1)] * 2, groups=32))
        self.assertEqual(set(self.assemble("sm_90a", 0, g, outputs).values()), {0})

    @for_each(target=["sm_80", "sm_90a"])
    def test_reductions_do_not_spill(self, target):
        g = ReductionGraph(symbolic=True)
        x, w = g.input(F16, (g.dim("rows", 2), 4096)), g.input(F16, (4096,))
        outputs = [g.softmax(x, 1), g.norm("rms_norm", x, 1, w), g.cumsum(x, 1), g.transpose(x)]
        outputs.append(g.gelu_tanh(g.norm("layer_norm", g.add(x, w), 1, w, w)))
        outputs += [g.reduce("variance", x, [0]), g.reduce("arg_max", x, [1])]
        spills = self.assemble(target, 0, g, outputs)
        self.assertEqual({kernel: size for kernel, size in spills.items() if size}, {})
