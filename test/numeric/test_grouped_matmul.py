"""Products whose rows fall into groups, each with a matrix of its own."""

import numpy as np
from harness import BF16, F16, F32, F64, GPU_DEVICES, I32, I64, NumericTest, each_form, for_each
from harness.products import with_epilogue

# Empty groups at both ends and within, a single row, and one that outgrows a tile.
SIZES = [0, 3, 0, 0, 131, 1, 17, 0]


def ends_of(g, sizes, dtype=I32, count=None):
    return g.input(dtype, (count or len(sizes),), np.cumsum(sizes))


class GroupedMatmul(NumericTest):
    @for_each(dtype=[BF16, F32, F64, I32])
    def test_types_and_layouts(self, dtype):
        g = self.graph()
        a, ends = g.input(dtype, (sum(SIZES), 72)), ends_of(g, SIZES)
        b, turned = g.input(dtype, (8, 72, 23)), g.parameter(dtype, (8, 40, 72))
        self.check(g, [g.grouped_matmul(a, b, ends), g.grouped_matmul(a, turned, ends, True)])

    @each_form
    def test_prologue_and_epilogue(self, g):
        rows, groups = g.dim("rows", sum(SIZES)), g.dim("groups", len(SIZES))
        a = g.relu(g.transpose(g.input(F16, (40, rows)), [1, 0]))
        y = g.grouped_matmul(a, g.input(F16, (groups, 40, 24)), ends_of(g, SIZES, I64, groups))
        self.check(g, with_epilogue(g, y))

    def test_more_groups_than_rows(self):
        g = self.graph()
        sizes = np.bincount([5, 31, 32, 32, 64, 69], minlength=70)
        a, b = g.input(F16, (6, 32)), g.input(F16, (70, 16, 32))
        self.check(g, [g.grouped_matmul(a, b, ends_of(g, sizes), True)])

    def test_the_last_group_takes_the_rest(self):
        g = self.graph()
        a, b = g.input(F16, (40, 32)), g.input(F16, (2, 32, 16))
        self.check(g, [g.grouped_matmul(a, b, ends_of(g, [4, 5]))])

    def test_bad_ends_stay_within_bounds(self):
        g = self.graph()
        a, b = g.input(F16, (40, 32)), g.input(F16, (5, 32, 16))
        ends = g.input(I64, (5,), [-(2**40), 30, 7, 2**40, 3])
        self.check(g, [g.grouped_matmul(a, b, ends)], "--check-indices=0")

    @for_each(
        {"ends": [10, 7, 40], "fault": "index -3, at element 1"},
        {"ends": [10, 20, 41], "fault": "index 41, at element 2"},
    )
    def test_bad_ends_are_an_error(self, ends, fault):
        g = self.graph()
        a, b = g.input(F16, (40, 32)), g.input(F16, (3, 32, 16))
        model = self.write_model(g, [g.grouped_matmul(a, b, g.input(I32, (3,), ends))])
        message = self.call(*self.command(g, model), status=(1,))
        self.assertRegex(message, f"offsets may neither fall nor exceed .* {fault}")


class GroupedSchedules(NumericTest):
    devices = GPU_DEVICES

    @for_each(schedule=["mma_sync", "cluster=2", "m=64"])
    def test_schedule(self, schedule):
        g = self.graph()
        a, b = g.input(F16, (sum(SIZES), 136)), g.parameter(F16, (8, 72, 136))
        y = g.grouped_matmul(a, b, ends_of(g, SIZES), True)
        self.check(g, [g.relu(y)], "--space=2", f"--schedule={schedule}")

    def test_few_rows_in_each_group(self):
        self.use_target("sm_90a")
        g, sizes = self.graph(), [0, 3, 0, 35, 1, 17, 0]
        a, b = g.input(F16, (sum(sizes), 136)), g.parameter(F16, (7, 72, 136))
        y = g.grouped_matmul(a, b, ends_of(g, sizes), True)
        run = self.check(g, [y], "--space=2", "--schedule=swapped m=16")
        self.assertIn("swapped", run.report["steps"][-1]["schedule"])
