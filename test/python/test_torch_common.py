"""What models commonly use beside layers: bits, strides, complex numbers, floats and chance."""

import math
import unittest

import torch
from hidet_mlir.torch import FallbackWarning, collect_statistics
from support import DEVICE, Plans, TorchCase, compile_strictly, randn
from torch.nn import functional


def tensor(values, dtype=None):
    return torch.tensor(values, dtype=dtype, device=DEVICE)


class Case(TorchCase):
    def check(self, function, *inputs, forms=(False, True)):
        expected = function(*(x.clone() for x in inputs))
        for dynamic in forms:
            torch.compiler.reset()
            compiled = compile_strictly(function, dynamic)
            self.assert_same(compiled(*(x.clone() for x in inputs)), expected)


class Formulas(Case):
    def test_special_values(self):
        def function(x, y):
            results = x.atan2(y), x.div(y, rounding_mode="floor"), x // y, x.hypot(y), x.copysign(y)
            signs = [(each + 0 * each.isnan()).nan_to_num(1).signbit() for each in results[:1]]
            return *results, *signs, x.fmax(y), x.log2(), x.log10()

        x = tensor([0.0, -0.0, 1, -1, 0.1, 7.5, 1e-40, 1e30, math.inf, -math.inf, math.nan])
        self.check(function, x[:, None], x, forms=[False])

    def test_logarithms_of_powers_are_exact(self):
        compiled = compile_strictly(lambda x, y: (x.log2(), y.log10()))
        for dtype in torch.float32, torch.float64:
            twos, tens = range(-149, 128), range(-10, 11)
            actual = compiled(
                tensor([2.0**n for n in twos], dtype), tensor([10.0**n for n in tens], dtype)
            )
            self.assertEqual([each.tolist() for each in actual], [list(twos), list(tens)])

    def test_bits(self):
        def function(x, n):
            views = [x.view(each) + 0 for each in (torch.int32, torch.uint8, torch.int64)]
            halves = x.half().view(torch.int16), n.short().view(torch.bfloat16) * 2
            return *views, *(each + 0 for each in halves), n << 3, n >> n % 5, 1 << n % 9

        self.check(function, randn(3, 8), (randn(3, 8) * 999).int() + 16000)

    def test_bits_of_a_tensor_that_is_held_in_f16(self):
        def function(x):
            return (x @ x).view(torch.int32) >> 23

        x = torch.eye(16, device=DEVICE) * 2
        self.assert_same(compile_strictly(function, use_fp16=True)(x), function(x))


class Places(Case):
    def test_masked_scatter(self):
        def function(x, tokens, each, values):
            by_rows = x.masked_scatter((tokens > 0)[..., None].expand_as(x), values)
            return by_rows, x.masked_scatter(each > 0, values)

        self.check(function, randn(2, 5, 4), randn(2, 5), randn(5, 4), randn(7, 7))

    def test_a_source_that_is_too_short(self):
        compiled = compile_strictly(lambda x, values: x.masked_scatter(x > 0, values))
        for count in 0, 2:
            self.assert_same(compiled(tensor([-1.0, -2, -3]), randn(count)), tensor([-1.0, -2, -3]))
            with self.assertRaisesRegex(RuntimeError, "masked_scatter"):
                compiled(tensor([1.0, 2, 3]), randn(count))

    def test_assignments(self):
        def function(x, values):
            y = x * 2
            y[::2, 1::3] = values[::2, 1::3]
            y[y > 1] = 0
            y[:, 0::2] *= -1
            y.diagonal(1).copy_(values[0, :5])
            y.diagonal(-2).zero_()
            x[1::2] = 5
            return y, x + 1

        self.check(function, randn(5, 7), randn(5, 7))

    def test_views_with_strides(self):
        def function(x):
            y = x.sin().t()
            views = [y.as_strided((3, 3), (1, 4)), y[1:3].as_strided((2, 2), (7, 1))]
            views += [
                x.as_strided((4, 2), (2, 0)),
                x.unfold(1, 3, 2),
                x.diagonal(-1),
                y.diagonal(2),
            ]
            return [each * 2 for each in views]

        self.check(function, randn(5, 7))

    def test_adaptive_pools(self):
        def function(x):
            pooled = [
                functional.adaptive_max_pool2d(x, size, True) for size in (1, (3, 4), (12, 2))
            ]
            pooled.append(functional.max_pool2d(x, 3, 2, 1, return_indices=True))
            return *pooled, functional.adaptive_avg_pool3d(x, (2, 3, 4))

        self.check(function, randn(2, 3, 7, 10))

    def test_pools_find_the_last_nan(self):
        def function(x):
            adaptive = functional.adaptive_max_pool2d(x, 2, True)
            return adaptive, functional.max_pool2d(x, 3, 2, 1, return_indices=True)

        x = randn(4, 5, 5)
        self.check(function, x.masked_fill(x > 0.5, math.nan))

    def test_searches(self):
        def function(x, edges, counts):
            repeated = x.repeat_interleave(counts, 0, output_size=7)
            return torch.bucketize(x, edges), torch.searchsorted(edges, x, right=True), repeated

        self.check(function, (randn(3, 9) * 2).round(), tensor([-2.0, 0, 0, 1]), tensor([2, 0, 5]))

    def test_strides_of_a_tensor_that_nothing_writes(self):
        def function(x):
            y = (x * 2).relu_()
            y[0] = 1
            return y.sin().as_strided((3, 3), (1, 4)) + 1

        before = collect_statistics()["graphs"]
        self.check(function, randn(5, 7), forms=[False])
        self.assertEqual(collect_statistics()["graphs"], before + 1)


class Others(Case):
    def test_an_infinity_in_a_triangular_system(self):
        def function(a, b):
            return torch.linalg.solve_triangular(a, b, upper=False)

        inputs = torch.ones(3, 3, device=DEVICE).tril(), tensor([[1], [2], [math.inf]])
        with self.assertWarnsRegex(FallbackWarning, "solve_triangular"):
            actual = torch.compile(function, backend="hidet_mlir")(*inputs)
        self.assert_same(actual, function(*inputs))

    def test_vmap(self):
        self.check(torch.vmap(lambda row: row.expand(3, 7)[1:] + 1), randn(5, 7), forms=[False])

    def test_an_assertion_cuts_no_graph(self):
        def function(x):
            torch._assert_async((x.exp() < 1e9).all(), "too large")
            return x * 2

        before = collect_statistics()["graphs"]
        self.check(function, randn(5), forms=[False])
        self.assertEqual(collect_statistics()["graphs"], before + 1)
        if DEVICE == "cpu":
            with self.assertRaisesRegex(RuntimeError, "too large"):
                compile_strictly(function)(tensor([99.0] * 5))


class Complex(Case):
    def test_rotary_embeddings(self):
        def function(x, table, positions):
            pairs = torch.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2))
            angles = positions[:, None] * torch.arange(4, device=DEVICE).float()
            made = torch.polar(torch.ones_like(angles), angles)
            turns = table[positions], table[: x.size(1)].conj(), made, torch.exp(1j * angles)
            products = [pairs * each[None, :, None] for each in turns]
            return [torch.view_as_real(each).flatten(3).type_as(x) for each in products]

        table = torch.view_as_complex(randn(9, 4, 2))
        before = collect_statistics()["graphs"]
        self.check(function, randn(2, 5, 3, 8).half(), table, tensor([3, 1, 4, 1, 5]))
        self.assertEqual(collect_statistics()["graphs"], before + 2)

    def test_a_rotation_is_one_kernel(self):
        def function(x, table):
            pairs = torch.view_as_complex(x.float().reshape(5, 4, 2))
            return torch.view_as_real(pairs * table).flatten(1).type_as(x)

        inputs, plans = (
            (randn(5, 8).half(), torch.view_as_complex(randn(5, 4, 2))),
            Plans(self, function),
        )
        self.assert_same(plans.compiled(*inputs), function(*inputs))
        self.assertEqual(plans.count("dispatch"), 1)

    def test_results(self):
        def function(z, x):
            w = torch.cat([z.t() * 2 + x.t(), torch.complex(x, -x).t() / 3], 1)
            padded = z.new_zeros(5, 4)
            padded[:3] = z
            return padded, w, w.abs(), w.angle(), w.sum(0).imag + z.real[0, 0], z[1:]

        self.check(function, torch.view_as_complex(randn(3, 4, 2)), randn(3, 4))

    def test_exponentials_of_special_values(self):
        powers = tensor([1, 89, 100, 200, math.inf, -math.inf, math.nan])
        angles = tensor([0, 1e-30, 1, math.inf, math.nan])
        z = torch.complex(*torch.meshgrid(powers, angles, indexing="ij")).contiguous()
        actual = compile_strictly(torch.exp)(z).cpu()
        self.assert_same(torch.view_as_real(actual), torch.view_as_real(z.cpu().exp()))

    def test_integers_and_booleans_have_no_imaginary_part(self):
        def function(z, n):
            y, is_odd = z * 2, n % 2 == 1
            y[1:] = is_odd[1:]
            return y + 1, torch.cat([z, n]) * 2, torch.where(is_odd, z, n), z.where(is_odd, is_odd)

        inputs = torch.view_as_complex(randn(4, 2)), tensor([0, 1, 2, 3])
        with self.assertWarns(FallbackWarning):
            actual = torch.compile(function, backend="hidet_mlir")(*inputs)
        self.assert_same(actual, function(*inputs))

    def test_an_op_that_we_lack(self):
        def function(x):
            return (torch.fft.rfft(x * 2) * (1 + 2j)).abs()

        x = randn(3, 8)
        with self.assertWarnsRegex(FallbackWarning, "fft"):
            self.assert_same(torch.compile(function, backend="hidet_mlir")(x), function(x))


class Floats(TorchCase):
    def count_graphs(self, function, dynamic, values):
        compiled, x = compile_strictly(function, dynamic), randn(4, 9).half()
        before = collect_statistics()["graphs"]
        for value in values:
            self.assert_same(compiled(x, value), function(x, value))
        return collect_statistics()["graphs"] - before

    def test_an_argument_is_read_at_each_call(self):
        def function(x, t):
            scores = (x.float() / t).softmax(-1).clamp(max=1 - t / 9)
            return scores.masked_fill(x > t, math.sqrt(t)), x * (2 * t), torch.full_like(x, t)

        for dynamic, graphs in (None, 2), (True, 1):
            torch.compiler.reset()
            self.assertEqual(self.count_graphs(function, dynamic, [0.7, 0.8, 0.9, 1.3]), graphs)

    def test_an_attribute_is_fixed_until_it_changes(self):
        class Settings:
            def __init__(self, scale):
                self.scale = scale

        def function(x, settings):
            return x * settings.scale

        self.assertEqual(self.count_graphs(function, True, map(Settings, [0.5, 0.6, 0.7, 0.8])), 2)

    def test_a_graph_that_is_compiled_when_called(self):
        def function(x, t):
            x.fill_diagonal_(1.0)
            return functional.hardtanh(x, -t, t), torch.addmm(x, x, x, beta=t), x.norm(p=t)

        compiled, x = compile_strictly(function, None), randn(3, 3)
        for t in 0.5, 1.5, 2.5, 1.5:
            self.assert_same(compiled(x.clone(), t), function(x.clone(), t))

    def test_inputs_that_overlap(self):
        def function(x, y, t):
            x.add_(1)
            return torch.addmm(y, y, y, beta=t)

        compiled, x = compile_strictly(function, True), randn(3, 2)
        compiled(randn(2, 2), randn(2, 2), 0.5)
        for t in 1.5, 2.5:
            y = x.clone()
            self.assert_same(compiled(x[:2], x[1:], t), function(y[:2], y[1:], t))

    def test_a_float_from_data(self):
        self.assertEqual(self.count_graphs(lambda x, _: x * x.max().item(), False, [0]), 2)


class Chance(TorchCase):
    def test_distributions(self):
        count = 100_000

        def function(x):
            return {
                "rand": (torch.rand_like(x), 0.5, 1 / 12),
                "half": (torch.rand_like(x, dtype=torch.bfloat16), 0.498, 1 / 12),
                "uniform": (x.clone().uniform_(-1, 5), 2, 3),
                "randn": (torch.randn(100_000, generator=None, device=DEVICE), 0, 1),
                "normal": (torch.normal(x.double(), x.double() * 2), 1, 4),
                "exponential": (x.clone().exponential_(2), 0.5, 0.25),
                "bernoulli": (torch.bernoulli(x / 4), 0.25, 3 / 16),
                "dropout": (functional.dropout(x, 0.2), 1, 0.25),
                "randint": (torch.randint(-3, 7, x.shape, device=DEVICE), 1.5, 99 / 12),
            }

        drawn = compile_strictly(function, True)(torch.ones(count, device=DEVICE))
        for name, (values, mean, variance) in drawn.items():
            self.assertLess(abs(values.double().mean() - mean), 5 * (variance / count) ** 0.5, name)
            self.assertLess(abs(values.double().var() / variance - 1), 0.05, name)
        rows = [values.double() for values, *_ in drawn.values()]
        correlations = torch.stack([*rows, rows[0].roll(1)]).corrcoef().fill_diagonal_(0)
        self.assertLess(correlations.abs().max(), 5 / count**0.5)

    def test_the_seed_rules_and_each_call_draws_anew(self):
        compiled = compile_strictly(lambda: torch.randperm(50, device=DEVICE))
        torch.manual_seed(1)
        first, second = compiled().tolist(), compiled().tolist()
        torch.manual_seed(1)
        self.assertEqual(compiled().tolist(), first)
        self.assertNotEqual(second, first)
        self.assertEqual(sorted(first), list(range(50)))

    @unittest.skipIf(DEVICE == "cpu", "needs a GPU")
    def test_each_replay_draws_anew(self):
        compiled, x, graph = compile_strictly(torch.rand_like), randn(99), torch.cuda.CUDAGraph()
        compiled(x)
        with torch.cuda.graph(graph):
            result = compiled(x)
        drawn = [(graph.replay(), result.tolist())[1] for _ in range(2)]
        self.assertNotEqual(*drawn)

    def test_eager_random(self):
        def function(x):
            return functional.dropout(x + torch.randn_like(x), 0.5)

        compiled = torch.compile(function, backend="hidet_mlir", options={"eager_random": True})
        x = randn(99)
        torch.manual_seed(1)
        with self.assertWarnsRegex(FallbackWarning, "eager_random"):
            actual = compiled(x)
        torch.manual_seed(1)
        self.assert_same(actual, function(x))

    def test_multinomial(self):
        def function(p):
            return p.multinomial(1), p.multinomial(3), p[0].multinomial(p.size(0), True)

        weights, count = tensor([0, 1.0, 0, 3, 4, 2, 0]), 20_000
        one, three, many = compile_strictly(function)(weights.repeat(count, 1))
        for drawn in one[:, 0], three[:, 0], many:
            shares = drawn.bincount(minlength=7) / count
            torch.testing.assert_close(shares, weights / 10, atol=0.015, rtol=0)
        self.assertTrue((weights[three] > 0).all() and (weights[many] > 0).all())
        self.assertTrue((three.sort().values.diff() > 0).all())

    def test_weights_that_are_no_distribution(self):
        compiled = compile_strictly(lambda p: p.multinomial(1))
        for weights in [0.0, 0], [1.0, -1], [1, math.nan], [1, math.inf]:
            with self.assertRaisesRegex(RuntimeError, "multinomial"):
                compiled(tensor(weights))


@unittest.skipIf(DEVICE == "cpu", "needs a GPU")
class HostTensors(Case):
    def test_small_ones_beside_a_gpu(self):
        def function(x, offsets):
            order = (torch.arange(x.size(0)) + offsets) % x.size(0)
            return x[order] * torch.linspace(0, 1, 4).to(x.device) + offsets.sum(), order

        self.check(function, randn(5, 4), torch.tensor([1, 2, 3, 4, 5]))
