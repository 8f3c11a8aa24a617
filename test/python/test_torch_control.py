"""Branches, loops and sizes that come from data, all within one compiled graph."""

import logging
import warnings

import torch
from hidet_mlir import Error
from hidet_mlir.torch import FallbackWarning, collect_statistics
from support import DEVICE, FULL_F32, Plans, TorchCase, compile_strictly, randn
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop


def integer(value):
    return torch.tensor(value, device=DEVICE)


def whole(*shape):
    """Sums of these are exact."""
    return (randn(*shape) * 3).round()


class ControlCase(TorchCase):
    def check(self, function, *calls, forms=(False, True), **options):
        """One graph serves all calls. They end as in eager mode, and so do their inputs."""
        for dynamic in forms:
            torch.compiler.reset()
            expected = []
            for inputs in calls:
                copies = [each.clone() for each in inputs]
                expected.append((function(*copies), copies))
            torch.compiler.reset()
            compiled = compile_strictly(function, dynamic, **options)
            before = collect_statistics()["graphs"]
            for number, inputs in enumerate(calls):
                with self.subTest(dynamic=dynamic, call=number):
                    copies = [each.clone() for each in inputs]
                    torch.testing.assert_close((compiled(*copies), copies), expected[number])
            self.assertEqual(collect_statistics()["graphs"], before + 1)

    def check_with_fallback(self, function, *inputs):
        compiled = torch.compile(function, backend="hidet_mlir", fullgraph=True, options=FULL_F32)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            actual = compiled(*inputs)
        torch.testing.assert_close(actual, function(*inputs))
        return [str(x.message) for x in caught if x.category is FallbackWarning]


class Branches(ControlCase):
    def test_on_data(self):
        def function(x, y):
            a, b = torch.cond(x.sum() > 0, lambda: (x @ y, x.sin()), lambda: (x * 2, y[0] + x))
            return a + b

        x, y = randn(5, 4).abs(), randn(4, 4)
        self.check(function, (x, y), (-x, y))

    def test_on_a_size(self):
        def function(x):
            return torch.cond(x.size(0) > 4, torch.sin, torch.cos, (x,))

        self.check(function, [randn(7, 3)], [randn(2, 3)], forms=[True])

    def test_nested_with_weights(self):
        first, second = nn.Linear(4, 4).to(DEVICE), nn.Linear(4, 4).to(DEVICE)

        def function(x):
            def inner(x):
                return torch.cond(
                    x[0, 0] > 1, first, lambda x: x * x.new_tensor([1, 2, 3, 4]), (x,)
                )

            return torch.cond(x[0, 0] > 0, inner, second, (x,))

        calls = [[torch.full((3, 4), value, device=DEVICE)] for value in (2.0, 0.5, -1.0)]
        for freezes in False, True:
            self.check(function, *calls, forms=[False], freeze_weights=freezes)

    def test_with_operands_that_overlap(self):
        def function(flag, x, y):
            return torch.cond(flag, lambda: x * 2, lambda: y + 1)

        rows, compiled = whole(4, 3), compile_strictly(function)
        for flag in map(integer, (True, False)):
            inputs = flag, rows[:3], rows[1:]
            self.assert_same(compiled(*inputs), rows[:3] * 2 if flag else rows[1:] + 1)

    def test_of_different_sizes(self):
        def function(x):
            y = torch.cond(x.sum() > 0, lambda: x[:2] * 2, lambda: x + 1)
            return y, y.sum(0)

        x = whole(5, 3).abs() + 1
        self.check(function, [x], [-x])

    def test_only_the_branch_that_runs_checks_its_indices(self):
        def function(x, i):
            return torch.cond(i.max() < 4, lambda: x[i], lambda: -x[i - 4])

        self.check(function, *((randn(4, 3), integer([at])) for at in (2, 6)), forms=[False])

    def test_with_an_op_that_pytorch_runs(self):
        def function(x):
            return torch.cond(x.sum() > 0, torch.digamma, torch.cos, (x + 1,)) * 2

        (message,) = self.check_with_fallback(function, randn(5).abs())
        self.assertRegex(message, "cond.*aten.digamma")


class Loops(ControlCase):
    def test_until_data_says_stop(self):
        def function(x, limit):
            start = torch.zeros((), dtype=torch.int64, device=x.device)
            return while_loop(
                lambda _, y: y.sum() < limit, lambda n, y: (n + 1, y * 2 + x), (start, x.clone())
            )

        x = whole(5, 3).abs() + 1
        self.check(function, *((x, integer(limit)) for limit in (0, 100, 10**5)))

    def test_a_python_counter_stays_on_the_device(self):
        def function(x):
            def turn(i, total):
                return i + 1, total + x[i] * (i % 2 + 1)

            count, total = while_loop(lambda i, _: i < x.size(0), turn, (0, x[0] * 0))
            return total * count, count

        self.check(function, [whole(6, 3)])
        torch.compiler.reset()
        plans = Plans(self, function)
        plans.compiled(whole(6, 3))
        self.assertEqual([plans.count("while"), plans.count("define")], [1, 0])

    def test_a_carried_buffer_is_updated_in_place(self):
        def function(buffer, row):
            def turn(i, rows):
                return i + 1, rows.index_copy(0, i[None], row[None] * i)

            start = torch.zeros((), dtype=torch.int64, device=row.device)
            buffer.copy_(while_loop(lambda i, _: i < 9, turn, (start, buffer))[1])

        self.check(function, (randn(1000, 8), randn(8)))
        torch.compiler.reset()
        plans = Plans(self, function)
        plans.compiled(randn(1000, 8), randn(8))
        self.assertLess(plans.find_largest_buffer(), 1000)

    def test_scan(self):
        for reverse in False, True:

            def function(xs, w, reverse=reverse):
                def turn(h, x):
                    h = (h @ w + x).tanh()
                    return h, (h * 2, x.sum())

                return scan(turn, torch.zeros_like(xs[0]), xs, reverse=reverse)

            self.check(function, (randn(6, 2, 4), randn(4, 4)))
        self.check(function, *((randn(n, 2, 4), randn(4, 4)) for n in (6, 9)), forms=[True])

    def test_map(self):
        self.check(lambda x, y: map_rows(lambda row: row * y + 1, x), (randn(5, 3), randn(3)))

    def test_a_branch_and_a_mask_in_a_loop(self):
        def function(x):
            def turn(y):
                step = y[y > 0].sum() + 1
                return (torch.cond(step % 2 == 0, lambda: y + step, lambda: y + 1),)

            return while_loop(lambda y: y.max() < 200, turn, (x,))

        self.check(function, [whole(7)], [-whole(7).abs()])


class SizesFromData(ControlCase):
    def check_masks(self, function):
        x = whole(5, 3)
        self.check(function, [x], [x.abs() + 1], [-x.abs()], [(x == x.max()).float()])

    def test_nonzero(self):
        self.check_masks(lambda x: (x.relu().nonzero(), torch.where(x > 0)[1] * 2))
        x = whole(5, 3)
        self.assert_same(compile_strictly(torch.nonzero)(x), x.nonzero())

    def test_masked_select(self):
        self.check_masks(lambda x: (x.masked_select(x > 0), x.masked_select(x[0] > 0).sum()))

    def test_subscripts(self):
        self.check_masks(lambda x: (x[x > 0] + 1, x[x[:, 0] > 0].softmax(1), x[:, x[0] > 0]))
        self.check_masks(lambda x: x[x[:, 0] > 0] @ x.T)

    def test_assignments(self):
        def function(x):
            y, z = x.clone(), x.clone()
            x[x > 0] *= 2
            y[y[:, 0] > 0] = x[0]
            z[:, z[0] > 0] = x[:, z[0] > 0] + 1
            return y, z, x.index_put((x > 0,), x[0, 0], accumulate=True)

        self.check_masks(function)

    def test_an_assignment_of_too_many_values(self):
        def function(x, values):
            x[x > 0] = values

        self.check(function, (integer([1, -1, 1]), integer([7, 8])))
        with self.assertRaisesRegex(Error, "assignment by a mask"):
            compile_strictly(function)(integer([1, -1, -1]), integer([7, 8]))

    def test_an_item_as_a_size(self):
        def function(x, n):
            count = n.item()
            torch._check(count >= 0)
            return (
                x.new_ones(count, 2),
                x[:count] * count,
                torch.arange(count, device=x.device),
                count,
            )

        self.check(function, *((randn(5, 3), integer([n])) for n in (2, 0, 9)))
        with self.assertRaises(Error):
            compile_strictly(function)(randn(5, 3), integer([-1]))

    def test_an_item_of_either_sign(self):
        def function(x, n):
            at = n.item()
            x[at] = x[at] * at
            return x + at

        self.check(function, *((randn(5, 3), integer([n])) for n in (2, -1)))

    def test_a_slice_by_an_item_of_either_sign(self):
        def function(x, n):
            return x[n.item() :] * 2

        self.check(function, *((randn(5, 3), integer([n])) for n in (2, -1, 9, -9)))

    def test_an_item_is_read_before_its_tensor_is_written(self):
        def function(x, n):
            at = n.item()
            n += 1
            return x[at] * 2, at

        self.check(function, (randn(5, 3), integer([2])))

    def test_a_view_of_a_written_input_is_returned(self):
        def function(x, n):
            return x.add_(1)[: n.sum().item()]

        ours, n = randn(5, 3), integer([1, 2])
        theirs = ours.clone()
        self.assert_same((compile_strictly(function)(ours, n), ours), (function(theirs, n), theirs))

    def test_a_check_holds(self):
        def function(x):
            y = x[x > 0]
            torch._check(y.size(0) <= 2)
            return y * 2

        compiled = compile_strictly(function)
        self.assert_same(compiled(integer([1, 0, 3])), integer([2, 6]))
        with self.assertRaisesRegex(Error, "<= 2"):
            compiled(integer([1, 2, 3]))

    def test_a_size_that_is_checked_to_be_another(self):
        def function(x, y):
            picked = x[x > 0]
            torch._check(picked.size(0) == y.size(0))
            return picked + y

        compiled = compile_strictly(function)
        self.assert_same(compiled(integer([1, 0, 3]), integer([5, 6])), integer([6, 9]))
        with self.assertRaises(RuntimeError):
            compiled(integer([1, 2, 3]), integer([5, 6]))

    def test_resizing(self):
        def function(x):
            rows, columns = x[x[:, 0] > 0, None], x[None, :, x[0] < 99]
            return [nn.functional.interpolate(each, scale_factor=2) for each in (rows, columns)]

        x = whole(5, 3)
        self.check(function, [x], [-x.abs()], forms=[False])

    def test_a_rule_of_pytorch_that_needs_the_size(self):
        def function(x):
            return nn.functional.interpolate(x[:, x[0, :, 0, 0, 0] < 99], scale_factor=2)

        # PyTorch logs the errors that it finds while it traces.
        logging.disable(logging.ERROR)
        self.addCleanup(logging.disable, logging.NOTSET)
        (message,) = self.check_with_fallback(function, whole(2, 3, 2, 2, 2))
        self.assertIn("a graph with sizes from data", message)

    def test_across_ops_that_pytorch_runs(self):
        def function(x):
            picked = x[x > 0]
            count, kinds = picked.size(0), x.unique()
            return picked.digamma() * count, x.new_ones(count), kinds * 2 + kinds.size(0)

        messages = self.check_with_fallback(function, whole(20))
        self.assertEqual(len(messages), 2, messages)
