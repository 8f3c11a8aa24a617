"""What eager mode refuses because of a tensor's values is an error, and no value."""

import subprocess
import sys
import unittest
import warnings

import hidet_mlir as hm
import torch
from hidet_mlir.torch import FallbackWarning
from support import DEVICE, Plans, TorchCase, compile_strictly, randn
from torch.nn import functional

needs_gpu = unittest.skipUnless(DEVICE == "cuda", "needs a GPU")

# Each takes a tensor of 4 x 4 and two indices.
TAKE_POSITIONS = {
    "embedding": lambda x, i: functional.embedding(i, x),
    "index_select": lambda x, i: x.index_select(1, i),
    "gather": lambda x, i: x.gather(0, i[None]),
    "scatter": lambda x, i: x.scatter(1, i[None], 2.0),
    "nll_loss": lambda x, i: functional.nll_loss(x[:2], i),
    "index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "index_copy": lambda x, i: x.clone().index_copy_(1, i, x[:, :2]),
    "max_unpool": lambda x, i: functional.max_unpool1d(x[:1, :2], i[None], 2),
    "one_hot": lambda x, i: functional.one_hot(i, 4),
}
DIVIDE = {
    "floor": lambda x, y: x // y,
    "trunc": lambda x, y: torch.div(x, y, rounding_mode="trunc"),
    "remainder": lambda x, y: x % y,
    "fmod": torch.fmod,
    "by a sum": lambda x, y: x // (y.sum() - 3),
}

REPLAY = """
import torch
table, ids = torch.randn(4, 2, device="cuda"), torch.tensor([1, 3], device="cuda")
compiled, graph = torch.compile(torch.embedding, backend="hidet_mlir"), torch.cuda.CUDAGraph()
compiled(table, ids)
with torch.cuda.graph(graph):
    rows = compiled(table, ids)
for last in 2, 4:
    ids[1] = last
    graph.replay()
    print(last, torch.equal(rows[1], table[2]), flush=True)
"""


def integers(*values):
    return torch.tensor(values, device=DEVICE)


class Checks(TorchCase):
    def test_a_late_check_of_an_early_index(self):
        def function(x, counter, i):
            at = counter * 2
            counter += 1
            for _ in range(10):
                x = x.softmax(0).softmax(1)
            return x.index_select(0, at) + x.index_select(1, i - 1).T

        plans, x = Plans(self, function, simulate=DEVICE == "cpu"), randn(4, 4)
        ours, theirs = integers(0), integers(0)
        for _ in range(2):
            self.assert_same(plans.compiled(x, ours, integers(4)), function(x, theirs, integers(4)))
        self.assertIn("@checks", plans.read()[0])
        for wrong, counter, i in (4, ours, integers(1)), (-1, integers(0), integers(0)):
            with self.assertRaisesRegex(hm.Error, f"index {wrong}, "):
                plans.compiled(x, counter, i)

    def test_positions_do_not_count_from_the_end(self):
        x = randn(4, 4)
        for name, function in TAKE_POSITIONS.items():
            compiled = compile_strictly(function)
            for wrong in -1, 4:
                with self.subTest(name), self.assertRaisesRegex(hm.Error, f"index {wrong}, "):
                    compiled(x, integers(0, wrong))
                self.assert_same(compiled(x, integers(3, 0)), function(x, integers(3, 0)))

    @unittest.skipIf(DEVICE == "cuda", "PyTorch's own check would end the use of the GPU")
    def test_an_empty_axis_has_no_index(self):
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", FallbackWarning)
        functions = {
            "index_add": lambda x, i: x.index_add(0, i, i.float()),
            "index_copy": lambda x, i: x.index_copy(0, i, i.float()),
            "index_fill": lambda x, i: x.index_fill(0, i, 2),
            "index_put": lambda x, i: x.index_put([i], i.float()),
            "scatter": lambda x, i: x.scatter(0, i, 2),
            "subscript": lambda x, i: x[i],
        }
        x, index = randn(0), integers(0, 1)
        for name, function in functions.items():
            with self.subTest(name):
                with self.assertRaisesRegex((IndexError, RuntimeError), "out of (range|bounds)"):
                    torch.compile(function, backend="hidet_mlir", dynamic=False)(x, index)
                self.assert_same(compile_strictly(function)(x, index[:0]), x)

    def test_rows_are_not_broadcast_to_their_indices(self):
        for name in "index_add", "index_add_", "index_copy", "index_copy_":
            for shape in (1, 3), (2, 1):
                with self.subTest(name, shape=shape):
                    torch.compiler.reset()
                    x = torch.zeros(4, 3, device=DEVICE)
                    compiled = torch.compile(
                        lambda x, i, rows, name=name: getattr(x, name)(0, i, rows),
                        backend="hidet_mlir",
                    )
                    with self.assertRaisesRegex((IndexError, RuntimeError), "shape|Number of"):
                        compiled(x, integers(0, 2), randn(*shape))
                    self.assertFalse(x.any())

    def test_subscripts_do(self):
        x, compiled = randn(3, 5), compile_strictly(lambda x, i, j: x[i[:, None], j], dynamic=True)
        self.assert_same(compiled(x, integers(-3, 2), integers(4, -5)), x[[0, 2]][:, [4, 0]])
        with self.assertRaisesRegex(hm.Error, "index -6, at element 1 .* a dim of 5"):
            compiled(x, integers(-3, 2), integers(4, -6))

    def test_so_do_index_fill_and_take(self):
        def function(x, i):
            return x.index_fill(0, i, 2), x.take(i)

        x, i = randn(4, 4), integers(-1, 0)
        self.assert_same(compile_strictly(function)(x, i), function(x, i))

    def test_an_integer_divided_by_zero(self):
        x = integers(7, -7)
        for name, function in DIVIDE.items():
            compiled = compile_strictly(function)
            with self.subTest(name), self.assertRaisesRegex(hm.Error, "an integer by 0"):
                compiled(x, integers(3, 0))
            self.assert_same(compiled(x, integers(3, -2)), function(x, integers(3, -2)))

    def test_a_frozen_index(self):
        model = torch.nn.Module()
        model.order = torch.nn.Parameter(integers(0, 4), requires_grad=False)
        with self.assertRaisesRegex(Exception, "index 4, at element 1"):
            compile_strictly(lambda x: x[model.order], freeze_weights=True)(randn(4))

    @needs_gpu
    def test_the_rest_of_the_model_is_not_waited_for(self):
        def model(table, ids):
            x = table[ids]
            for _ in range(20):
                x = (x @ table).tanh()
            return x

        compiled = compile_strictly(model)
        table, ids = randn(8192, 8192), torch.arange(8192, device=DEVICE)
        for _ in range(3):
            compiled(table, ids)
            self.assertFalse(torch.cuda.current_stream().query())

    @needs_gpu
    def test_a_replay_of_the_callers_graph(self):
        command = [sys.executable, "-c", REPLAY]
        child = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(child.stdout.splitlines()[:1], ["2 True"], child.stderr)
        self.assertNotIn("4 False", child.stdout)
        self.assertIn("an index is out of range", child.stdout + child.stderr)
        self.assertIn("device-side assert", child.stderr)
