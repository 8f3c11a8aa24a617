"""Sorts, scatters that reduce, histograms and bags, at sizes that take their own kernels."""

import torch
from support import DEVICE, Plans, TorchCase, compile_strictly, randn
from torch.nn import functional


def randint(limit, *shape):
    return torch.randint(limit, shape, device=DEVICE)


class Order(TorchCase):
    def check(self, function, *inputs, **options):
        self.assert_same(compile_strictly(function, **options)(*inputs), function(*inputs))

    def test_routing_of_experts(self):
        def route(scores):
            experts = scores.topk(4)[1].flatten()
            ordered, order = experts.sort(stable=True)
            return order, torch.histc(ordered.float(), 60, 0, 59).cumsum(0)

        self.check(route, randn(300, 60))

    def test_ties_and_nan(self):
        x = randint(5, 3, 200).float()
        x[1, [7, 90]] = torch.nan
        self.check(
            lambda x: (*x.sort(stable=True, descending=True), *x.cummin(-1), x.median(1)[0]), x
        )

    def test_sizes_stay_symbolic(self):
        plans = Plans(self, lambda x: x.topk(x.shape[1] // 3), dynamic=True)
        for x in (randn(3, 50), randn(4, 9000)):
            self.assert_same(plans.compiled(x)[0], x.topk(x.shape[1] // 3)[0])
        self.assertEqual(len(plans.read()), 1)

    def test_reductions_without_the_input(self):
        def function(x, at, values):
            kinds = ("sum", "prod", "mean", "amax", "amin")
            return [x.scatter_reduce(1, at, values, each, include_self=False) for each in kinds]

        self.check(function, randn(3, 80), randint(80, 3, 100), randn(3, 100))

    def test_sums_in_order(self):
        self.addCleanup(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True)
        x, at, values = randn(9, 4), randint(9, 700), randn(700, 4)
        compiled = compile_strictly(lambda *given: x.index_add(0, *given), simulate=DEVICE == "cpu")
        wanted = x.cpu().clone()
        for row, value in zip(at.cpu(), values.cpu(), strict=True):
            wanted[row] += value
        self.assertTrue(torch.equal(compiled(at, values).cpu(), wanted))

    def test_a_histogram_finds_its_range(self):
        compiled = compile_strictly(lambda x: x.histc(7))
        x = randint(100, 500).float()
        self.assert_same(compiled(x), x.histc(7))
        with self.assertRaisesRegex(Exception, "range is not finite"):
            compiled(x / 0).cpu()

    def test_a_histogram_of_equal_values(self):
        compiled = compile_strictly(lambda x: x.histc(12))
        cases = dict.fromkeys((0, -3, 2**24, -(2**24), 1e9), torch.float32)
        for value, dtype in (cases | {1e20: torch.float64, 2048: torch.float16}).items():
            # PyTorch's kernel for a GPU refuses some of these.
            if DEVICE == "cpu" or abs(value) < 9:
                x = torch.full((5,), value, dtype=dtype, device=DEVICE)
                self.assert_same(compiled(x), x.histc(12))

    def test_bincount(self):
        self.enterContext(torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True))
        self.check(lambda x: (x.bincount(minlength=4), x.bincount(minlength=40)), randint(9, 300))

    def test_bags(self):
        def function(at, table, offsets):
            return [
                functional.embedding_bag(at, table, offsets, mode=mode, padding_idx=padding)
                for mode in ("sum", "mean", "max")
                for padding in (None, 2)
            ]

        offsets = torch.tensor([0, 5, 5, 6, 30], device=DEVICE)
        self.check(function, randint(6, 40), randn(6, 32), offsets)
