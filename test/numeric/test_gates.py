"""On a GPU, the gate between the two halves of a product's columns is that product's epilogue."""

import numpy as np
from harness import BF16, F16, GPU_DEVICES, I32, NumericTest, for_each


def gate(g, y):
    half = y.shape[-1] // 2
    corner, sizes = [0] * (len(y.shape) - 1), [*y.shape[:-1], half]
    first, second = (g.slice(y, [*corner, start], sizes) for start in (0, half))
    return g.mul(g.silu(first), second)


def gated_layer(g, dtype, rows, depth, width):
    x = g.input(dtype, (rows, depth))
    return gate(g, g.matmul(x, g.parameter(dtype, (2 * width, depth)), transpose_b=True))


class Gates(NumericTest):
    devices = GPU_DEVICES

    @for_each(
        {"schedule": "skinny", "rows": 3, "width": 37, "parts": 1},
        {"schedule": "swapped", "rows": 13, "width": 100, "parts": 1},
        {"schedule": "swapped", "rows": 40, "width": 37, "parts": 2},
        {"schedule": "wgmma", "rows": 300, "width": 136, "parts": 1},
    )
    def test_one_kernel(self, schedule, rows, width, parts):
        self.use_target("sm_90a")
        g = self.graph()
        y = gated_layer(g, BF16, rows, 136, width)
        run = self.check(g, [y], "--space=1", f"--schedule={schedule}", f"--parallel-k={parts}")
        self.assertEqual(run.report["kernels"], 1)

    @for_each(parts=[1, 3])
    def test_without_clusters(self, parts):
        self.use_target("sm_80")
        g = self.graph()
        self.check(g, [gated_layer(g, F16, 40, 136, 37)], f"--parallel-k={parts}")

    def test_the_plain_schedule(self):
        g = self.graph()
        self.check(g, [gated_layer(g, F16, 5, 24, 9)], "--space=1", "--schedule=plain")

    @for_each(transposed=[False, True])
    def test_experts(self, transposed):
        g, sizes = self.graph(), [0, 3, 0, 19, 1]
        x, ends = g.input(BF16, (sum(sizes), 72)), g.input(I32, (5,), np.cumsum(sizes))
        weights = g.parameter(BF16, (5, 80, 72) if transposed else (5, 72, 80))
        self.check(g, [gate(g, g.grouped_matmul(x, weights, ends, transposed))])
