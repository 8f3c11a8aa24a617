"""Fused graphs give the values of the unfused ones, in as many kernels as they should."""

from harness import BF16, F16, F32, I32, NumericTest, for_each
from harness.products import ALIGNED, with_epilogue, with_prologue

M, N, K = ALIGNED


class Fusion(NumericTest):
    # The device `ref` does not fuse.
    devices = ("cpu", "sim", "cuda")

    def check_kernels(self, graph, outputs, count):
        # A split K would take a launch more.
        run = self.check(graph, outputs, "--parallel-k=disabled")
        self.assertEqual(run.report["kernels"], count)

    def test_chain(self):
        g = self.graph()
        x = g.add(g.input(F16, (33, 40)), g.input(F16, (40,)))
        self.check_kernels(g, [g.cast(g.mul(g.tanh(x), 100), I32)], 1)

    def test_diamond(self):
        g = self.graph()
        x = g.sub(g.input(F32, (1000,)), 0.5)
        self.check_kernels(g, [g.mul(x, g.sigmoid(x))], 1)

    def test_several_outputs(self):
        g = self.graph()
        x = g.exp(g.input(F32, (33, 40)))
        self.check_kernels(g, [x, g.neg(x), g.cast(x, BF16)], 1)

    def test_views_between_ops(self):
        g = self.graph()
        x = g.transpose(g.abs(g.input(F16, (24, 40))))
        self.check_kernels(g, [g.neg(g.slice(g.reshape(x, (20, 48)), [1, 3], [19, 40]))], 1)

    def test_small_tasks_on_inputs_share_a_launch(self):
        g = self.graph()
        shared = g.input(F32, (1027,))
        outputs = [
            g.exp(shared),
            g.neg(g.slice(shared, [3], [4])),
            g.transpose(g.input(F16, (170, 200))),
            g.cast(g.mul(g.input(BF16, (5, 3001)), 100), I32),
            g.abs(g.reshape(g.input(I32, (6, 4)), (3, 8))),
        ]
        self.check_kernels(g, outputs, len(outputs) if self.device == "cpu" else 1)

    def test_reshape_launches_nothing(self):
        g = self.graph()
        self.check_kernels(g, [g.reshape(g.input(F32, (6, 4)), (3, 8))], 0)

    def test_unfused_ops_take_a_kernel_each(self):
        g = self.graph()
        self.flags.append("--fuse=0")
        self.check_kernels(g, with_epilogue(g, g.product(F16, M, N, K)), 4)

    @for_each(dtype=[F16, BF16, F32])
    def test_epilogue(self, dtype):
        g = self.graph()
        self.check_kernels(g, with_epilogue(g, g.product(dtype, M, N, K, "nt")), 1)

    def test_epilogue_of_an_unaligned_product(self):
        g = self.graph()
        self.check(g, with_epilogue(g, g.product(F16, 127, 129, 17)))

    def test_diamond_after_a_product(self):
        g = self.graph()
        y = g.mul(g.product(F16, M, N, K), 0.125)
        self.check_kernels(g, [g.cast(g.mul(y, g.sigmoid(y)), F32)], 1)

    def test_epilogue_that_moves_elements(self):
        g = self.graph()
        heads = g.reshape(g.product(F16, M, N, K), (M, 3, N // 3))
        self.check_kernels(g, [g.relu(g.transpose(heads, (1, 0, 2)))], 1)

    def test_views_before_a_product(self):
        g = self.graph()
        a = g.transpose(g.input(F16, (K, M)))
        b = g.slice(g.input(F16, (K + 8, N + 16)), [8, 8], [K, N])
        self.check_kernels(g, [g.matmul(a, b)], 1)

    @for_each(dtype=[F16, F32])
    def test_computed_prologue(self, dtype):
        g = self.graph()
        outputs = with_epilogue(g, with_prologue(g, dtype, M, N, K))
        # It is one task, whose schedule may pack each operand by a kernel of its own.
        self.assertEqual(len(self.check(g, outputs).report["steps"]), 1)

    @for_each(seq=[1, 77])
    def test_feed_forward_block(self, seq):
        g = self.graph(symbolic=True)
        x = g.input(F16, (g.dim("seq", seq), 64))
        hidden = g.add(g.matmul(x, g.parameter(F16, (64, 256))), g.parameter(F16, (256,)))
        y = g.matmul(g.gelu_tanh(hidden), g.parameter(F16, (256, 64)))
        self.check_kernels(g, [g.add(g.add(y, g.parameter(F16, (64,))), x)], 2)
