"""On a GPU, the gate between the two halves of a product's columns is that product's epilogue."""

import re

import numpy as np
from harness import BF16, F16, GPU_DEVICES, I32, NumericTest, for_each

# The rows, the width and the schedule.
SCHEDULES = {
    "plain": (5, 9, "plain, lanes = 1, threads = 256"),
    "skinny": (3, 37, "skinny, m=3, k_threads=32, n_threads=4, unroll=1, columns=3, parts=1"),
    "swapped": (13, 100, "swapped, m=16, n=64, stages=3, parts=1"),
    "cluster": (40, 37, "swapped, m=40, n=128, stages=6, parts=2, cluster_sum=1"),
    "wgmma": (300, 136, "wgmma, m=128, n=128, stages=4, cluster=2, ring=2, finishers=3, parts=1"),
    "wgmma_odd_chunks": (
        300,
        248,
        "wgmma, m=128, n=224, stages=4, cluster=2, ring=6, finishers=3, parts=1",
    ),
}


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

    def check_schedule(self, g, y, schedule, options=""):
        """Puts `schedule` in the place of the one that the product would get."""
        self.use_target("sm_90a")
        path = self.write_model(g, [y])
        pipeline = f"--hidet-task-pipeline=target=sm_90a {options}"
        tasks, count = re.subn(
            r"(@matmul.*#htask\.schedule<)[^>]*",
            rf"\g<1>{schedule}",
            self.call(self.tool("hidet-opt"), path, pipeline),
        )
        self.assertEqual(count, 1)
        path.write_text(tasks)
        self.assertEqual(self.check(g, [y], model=path).report["kernels"], 1)

    @for_each(template=SCHEDULES)
    def test_one_kernel(self, template):
        rows, width, schedule = SCHEDULES[template]
        g = self.graph()
        self.check_schedule(g, gated_layer(g, BF16, rows, 136, width), schedule)

    def test_swapped_keeps_sums_of_f32(self):
        g = self.graph()
        y = g.matmul(g.input(F16, (13, 136)), g.parameter(F16, (72, 136)), transpose_b=True)
        self.check_schedule(g, y, SCHEDULES["swapped"][2], "fp16-reduction")

    @for_each(parts=[1, 3])
    def test_without_clusters(self, parts):
        self.use_target("sm_80")
        g = self.graph()
        self.check(g, [gated_layer(g, F16, 40, 136, 37)], f"--parallel-k={parts}")

    @for_each(transposed=[False, True])
    def test_experts(self, transposed):
        g, sizes = self.graph(), [0, 3, 0, 19, 1]
        x, ends = g.input(BF16, (sum(sizes), 72)), g.input(I32, (5,), np.cumsum(sizes))
        weights = g.parameter(BF16, (5, 80, 72) if transposed else (5, 72, 80))
        self.check(g, [gate(g, g.grouped_matmul(x, weights, ends, transposed))])
