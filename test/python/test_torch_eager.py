"""Where PyTorch's formulas for its ops, or the obvious ones, differ from its kernels."""

import itertools
import logging
import math

import torch
from hidet_mlir.torch import FallbackWarning, collect_statistics
from support import DEVICE, TorchCase, compile_strictly, randn
from torch.nn import functional


def tensor(values, dtype):
    return torch.tensor(values, dtype=dtype, device=DEVICE)


class EagerCase(TorchCase):
    def assert_equal(self, actual, expected):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)

    def check(self, function, *inputs, **options):
        torch.compiler.reset()
        self.assert_equal(compile_strictly(function, **options)(*inputs), function(*inputs))


class Scalars(EagerCase):
    OPS = (
        lambda x, s: x.clamp(s, 1000),
        lambda x, s: x.clamp(s, 2),
        lambda x, s: x.clamp_min(s),
        lambda x, s: x.clamp_max(s),
        lambda x, s: functional.hardtanh(x, s, 100_000),
        lambda x, s: functional.threshold(x, s, 9),
        lambda x, s: functional.threshold(x, 0, s),
        lambda x, s: x < s,
        lambda x, s: x.masked_fill(x > 0, s),
        lambda x, s: torch.where(x > 0, x, s),
        lambda x, s: x.new_full([2], s),
        lambda x, s: functional.pad(x, (1, 0), value=s),
        lambda x, s: x.index_fill(0, torch.arange(1, device=DEVICE), s),
        lambda x, s: x + s,
        lambda x, s: x * s,
        lambda x, s: x % s,
        lambda x, s: x.nan_to_num(s),
    )

    def check_all(self, x, scalars, ops=OPS):
        """What has a value goes into one graph."""
        # PyTorch logs the errors that it finds while it traces.
        logging.disable(logging.ERROR)
        self.addCleanup(logging.disable, logging.NOTSET)
        fine = []
        for op, scalar in itertools.product(ops, scalars):
            try:
                op(x, scalar)
                fine.append((op, scalar))
            except (RuntimeError, ValueError) as error:
                torch.compiler.reset()
                with self.assertRaises(RuntimeError) as raised:
                    compile_strictly(op)(x, scalar)
                # Dynamo refuses some by itself, in its own words.
                if isinstance(raised.exception, torch._dynamo.exc.BackendCompilerFailed):
                    self.assertIn(str(error)[:20], str(raised.exception))
        self.check(lambda x: [op(x, scalar) for op, scalar in fine], x)

    def test_int8(self):
        self.check_all(tensor([-128, -3, 0, 127], torch.int8), [-1000, -0.5, 1000])

    def test_uint8(self):
        self.check_all(tensor([0, 3, 255], torch.uint8), [-1, 2.5])

    def test_bool(self):
        ops = (lambda x, s: x.clamp(0.5, s), lambda x, s: x.masked_fill(x, s), lambda x, s: x**s)
        self.check_all(tensor([False, True], torch.bool), [2, -1, -1e300], ops)

    def test_f16(self):
        x = tensor([0.3, -2048, -60000, math.nan], torch.float16)
        self.check_all(x, [0.3, 2049, 70000.0], (*self.OPS, functional.hardshrink))

    def test_a_bound_of_nan(self):
        ops = (
            *(torch.clamp_min, torch.clamp_max, lambda x, s: x.clamp(s, 1)),
            *(lambda x, s: x.clamp(min=s), lambda x, s: x.clamp(max=s)),
        )
        self.check_all(randn(40), [math.nan], ops)

    def test_exponent_is_rounded(self):
        self.check(lambda x: x**2049, tensor([-1, 1], torch.float16))

    def test_slope_that_is_not_finite(self):
        x = tensor([-1, 2], torch.float32)
        with self.assertWarnsRegex(FallbackWarning, "leaky_relu"):
            self.check(lambda x: functional.leaky_relu(x, math.inf), x, strict=False)

    def test_bound_that_is_a_size(self):
        x = tensor([-128, -3, 0, 127], torch.int8)

        def function(x, y):
            return x.clamp(-len(y), 100), functional.threshold(x, -len(y) // 4, 9)

        compiled = compile_strictly(function, dynamic=True)
        self.assert_equal(compiled(x, randn(7)), function(x, randn(7)))
        with self.assertRaisesRegex(RuntimeError, "overflow"):
            compiled(x, randn(1000))


class Sizes(EagerCase):
    LENGTHS = ((7, 9), (9, 7), (3, 5), (12, 2), (2, 11))

    def check_lengths(self, function):
        """Gives the number of graphs that this took."""
        before = collect_statistics()["graphs"]
        compiled = compile_strictly(function, dynamic=True)
        for lengths in self.LENGTHS:
            x, y = map(randn, lengths)
            self.assert_equal(compiled(x, y), function(x, y))
        return collect_statistics()["graphs"] - before

    def test_divisor_of_either_sign(self):
        def function(x, y):
            n, d = len(x), len(x) - len(y)
            rounded = [each(n / d) for each in (math.floor, math.ceil, int)]
            sizes = [n // d, n % d, -n // d, d // -2, d % -3, abs(d), d**3, min(d, 1), *rounded]
            return [x + each for each in sizes]

        self.assertEqual(self.check_lengths(function), 1)

    def test_quotient_of_a_quotient(self):
        self.check_lengths(lambda x, y: [x + len(x) // 2 // -3, x + len(x) // 2 // (len(y) - 8)])

    def test_length(self):
        self.check_lengths(lambda x, y: x.new_ones(abs(12 // (len(x) - len(y)))))

        def function(x, y):
            return x.new_ones(-(12 // (len(x) - len(y))))

        self.check(function, randn(3), randn(5), dynamic=True)

    def test_a_range_that_falls_to_a_quotient(self):
        def function(x, y):
            end = len(x) // len(y)
            kinds = itertools.product((-1, -2, -len(y)), (None, torch.float32))
            return [torch.arange(9, end, step, dtype=t, device=DEVICE) for step, t in kinds]

        compiled = compile_strictly(function, dynamic=True)
        for sizes in (5, 20), (9, 4), (8, 2):
            inputs = list(map(randn, sizes))
            self.assert_equal(compiled(*inputs), function(*inputs))

    def test_a_quotient_is_the_same_for_several_sizes(self):
        def function(model, x, y):
            return model(x[:, ::2]), y[::3] + x[0, ::2]

        model = torch.nn.Linear(4, 2).to(DEVICE)
        for freezes in False, True:
            torch.compiler.reset()
            compiled = compile_strictly(function, dynamic=True, freeze_weights=freezes)
            for first, second in (8, 12), (7, 10), (8, 11):
                inputs = model, randn(3, first), randn(second)
                self.assert_same(compiled(*inputs), function(*inputs))

    def test_divisor_of_zero(self):
        compiled = compile_strictly(lambda x, y: x + 12 // (len(x) - len(y) + 1), dynamic=True)
        compiled(randn(5), randn(3))
        with self.assertRaisesRegex(Exception, "by zero"):
            compiled(randn(5), randn(6))


class Roundings(EagerCase):
    """Each has a term that f16 cannot hold, or loses bits in bf16."""

    def test_add_with_alpha(self):
        # Only whole vectors are free of a rounding in the CPU's kernel.
        x, y = tensor([-60000] * 64, torch.float16), tensor([40000] * 64, torch.float16)
        self.check(lambda x, y: [torch.add(x, y, alpha=2), torch.sub(y, x, alpha=-3)], x, y)

    def test_products_with_a_scale_or_a_bias(self):
        """Each sum of products is 102,400."""

        def function(x, bias):
            y, image = x.mT, x[None, :, :, None].transpose(1, 2)
            results = [
                functional.linear(x, x, bias),
                functional.linear(x[None], x, bias),
                functional.conv2d(image, x[:, :, None, None], bias),
                functional.conv_transpose2d(image, y[:, :, None, None], bias),
            ]
            for scales in {"alpha": 1 / 64, "beta": 0}, {}:
                results += [
                    torch.addmm(bias, x, y, **scales),
                    torch.addmv(bias, x, x[0], **scales),
                    torch.baddbmm(bias, x[None], y[None], **scales),
                ]
            return results

        x, bias = tensor([[40] * 64] * 8, torch.float16), tensor([-60000] * 8, torch.float16)
        # Some of eager's own kernels round before they add the bias.
        expected = [each.half() for each in function(x.double(), bias.double())]
        for dynamic, simulate in (False, False), (True, DEVICE == "cpu"):
            torch.compiler.reset()
            compiled = compile_strictly(function, dynamic, simulate=simulate)
            self.assert_equal(compiled(x, bias), expected)

    def test_elementwise_composites(self):
        x, y = tensor([-60000] * 64, torch.float16), tensor([300] * 64, torch.float16)
        self.check(lambda x, y: [x.addcmul(y, y), x.lerp(-x, 0.25), x.addcdiv(y, y / 512)], x, y)

    def test_ops_that_dynamo_splits(self):
        def function(x, y):
            quotient = torch.addcdiv(x, y, y / 131072, value=0.5)
            return quotient, x.clone().addcmul_(y, y, value=0.5)

        x, y = tensor([-60000] * 64, torch.float16), tensor([300] * 64, torch.float16)
        self.check(function, x, y)
        self.check(lambda x, y: x.clone().addcdiv_(y, y / 131072, value=0.5), x, y)
        self.check(lambda x, y: x.clone().add_(y, alpha=300), x, y)
        self.check(lambda x, y: x.clone().add_(torch.mul(y, 300)), x, y)
        self.check(lambda x, y: x.clone().add_(y * y * 0.5), x, y)

    def test_f64_just_above_a_tie_of_16_bits(self):
        def function(x):
            return x.half(), x.bfloat16(), torch.empty_like(x, dtype=torch.float16).copy_(x)

        self.check(function, tensor([1 + 2**-11 + 2**-30, 1 + 2**-8 + 2**-30], torch.float64))

    def test_means(self):
        def function(x):
            return [x.mean(), functional.avg_pool2d(x, 2), functional.adaptive_avg_pool2d(x, 3)]

        self.check(function, torch.full((1, 2, 4, 4), 60000.0, device=DEVICE).half())

    def test_long_sums_whose_roundings_go_one_way(self):
        def function(x):
            return x.sum(), x.view(2, -1).mean(1), x.view(512, -1).sum(0)

        x = torch.full((1 << 17,), 0.1, device=DEVICE)
        pairs = zip(compile_strictly(function)(x), function(x.double()), strict=True)
        for found, exact in pairs:
            torch.testing.assert_close(found.double(), exact, atol=0, rtol=8 * torch.finfo().eps)

    def test_norms_over_a_dim_of_one(self):
        def norms(x):
            lengths = torch.linalg.vector_norm(x, 1, -1)
            return lengths, lengths + x[0].T, x.norm(dim=-1), torch.cdist(x, x)

        self.check(norms, torch.randn(3, 3, 1, device=DEVICE))

    def test_weight_norm(self):
        v, g = torch.full((2, 16), 30000.0, device=DEVICE).half(), tensor([[2], [4]], torch.float16)
        self.check(lambda v, g: torch._weight_norm(v, g, 0), v, g)

    def test_mean_loss_of_many_tokens(self):
        # The CPU's kernel overflows, and a GPU's sums in f32.
        x, target = -torch.ones(70_000, 2, device=DEVICE), tensor([1] * 70_000, torch.int64)
        self.assertEqual(compile_strictly(functional.nll_loss)(x.half(), target).item(), 1)


class Decompositions(EagerCase):
    SCALES = (0.7, 1.1, 1.3, 2, 2.1, 3.3)

    def test_nearest(self):
        def function(x):
            targets = [{"scale_factor": each} for each in self.SCALES] + [{"size": 41}]
            modes = itertools.product(("nearest", "nearest-exact"), targets)
            return [functional.interpolate(x, mode=mode, **target) for mode, target in modes]

        for shape in [(1, 1, 5), (1, 1, 5, 5), (1, 2, 4, 130), (1, 1, 2, 5, 10)]:
            self.check(function, randn(*shape))

    def test_nearest_stays_symbolic(self):
        def function(x, y):
            scaled = functional.interpolate(x, scale_factor=3)
            return scaled, functional.interpolate(x, y.shape)

        before = collect_statistics()["graphs"]
        compiled = compile_strictly(function, dynamic=True)
        for old, new in [((4, 5), (9, 7)), ((14, 6), (46, 3)), ((3, 26), (5, 22))]:
            x, y = randn(2, 2, *old), randn(*new)
            self.assert_equal(compiled(x, y), function(x, y))
        self.assertEqual(collect_statistics()["graphs"] - before, 1)

    def test_an_empty_batch_of_symbolic_sizes(self):
        def function(x):
            modes = "nearest", "nearest-exact", ("linear", "bilinear")[x.dim() - 3]
            return [functional.interpolate(x, 7, mode=mode) for mode in modes]

        for shape in (0, 3, 4), (0, 3, 4, 5):
            self.check(function, randn(*shape), dynamic=True)

    def test_blends(self):
        def function(x, mode):
            return [functional.interpolate(x, None, each, mode) for each in self.SCALES[:3]]

        shapes = {"linear": [5], "bilinear": [5, 12], "bicubic": [5, 4], "trilinear": [2, 5, 10]}
        for mode, shape in shapes.items():
            x = randn(1, 2, *shape)
            self.assert_same(compile_strictly(function)(x, mode), function(x, mode))

    def test_blends_stay_symbolic(self):
        def function(x, y):
            modes = itertools.product(("bilinear", "bicubic"), (False, True))
            return [functional.interpolate(x, y.shape, None, *each) for each in modes]

        before = collect_statistics()["graphs"]
        compiled = compile_strictly(function, dynamic=True)
        for old, new in [((4, 5), (9, 7)), ((14, 6), (6, 6))]:
            x, y = randn(2, 3, *old), randn(*new)
            self.assert_same(compiled(x, y), function(x, y))
        self.assertEqual(collect_statistics()["graphs"] - before, 1)

    def test_grid_sample(self):
        def function(x, grid):
            modes = ("nearest", "bilinear", "bicubic"), ("zeros", "border", "reflection")
            choices = itertools.product(*modes, (False, True))
            return [functional.grid_sample(x, grid, *each) for each in choices]

        inputs = randn(2, 3, 5, 7), randn(2, 4, 6, 2) * 2
        self.assert_same(compile_strictly(function)(*inputs), function(*inputs))

    def test_grid_sample_of_a_volume(self):
        def function(x, grid):
            choices = itertools.product(("nearest", "bilinear"), ("zeros", "reflection"))
            return [functional.grid_sample(x, grid, *each, False) for each in choices]

        inputs = randn(2, 3, 4, 5, 7), randn(2, 3, 4, 6, 3)
        self.assert_same(compile_strictly(function)(*inputs), function(*inputs))

    def test_blend_of_infinities(self):
        x = torch.full((1, 1, 3, 3), -math.inf, device=DEVICE)
        self.check(lambda x: functional.interpolate(x, size=2, mode="bilinear"), x)

    def test_index_fill_keeps_the_strides(self):
        def function(x, index, value):
            views = x.permute(2, 0, 1), x[:, ::2], x[0, 0, 0], x[:1].mT
            return [each.index_fill(-1, index, y) for each in views for y in (0.5, value)]

        inputs = randn(2, 3, 4), tensor([0], torch.int64), tensor(3, torch.int32)
        self.assert_same(compile_strictly(function)(*inputs), function(*inputs))

    def test_a_factor_of_zero_hides_nan_where_it_does_in_eager_mode(self):
        def function(bias, x):
            calls = (torch.addmm, x[0], x[1]), (torch.addmv, x[0], x[1, 0]), (torch.baddbmm, x, x)
            scales = (0, 2), (2, 0), (0, 0)
            return [op(bias, y, z, alpha=a, beta=b) for op, y, z in calls for a, b in scales]

        for dtype, size in (torch.float32, 3), (torch.float32, 16), (torch.float16, 16):
            x = torch.ones(2, size, size, dtype=dtype, device=DEVICE)
            bias = x[0, 0].clone()
            x[0, 0, 0] = bias[1] = math.nan
            self.check(function, bias, x)

    def test_the_order_in_which_a_product_is_scaled(self):
        def function(x, y):
            return x.addcmul(y, x / 4, value=2), x.addcdiv(y, x * 4, value=2)

        self.check(function, tensor([1], torch.float32), tensor([2.0**127], torch.float32))

    def test_a_sixth_in_f64(self):
        def function(x):
            return functional.hardswish(x), functional.hardsigmoid(x)

        x = randn(50, dtype=torch.float64)
        torch.testing.assert_close(compile_strictly(function)(x), function(x), rtol=1e-14, atol=0)

    def test_linspace_of_integers(self):
        self.check(lambda: torch.linspace(-2.9, 7.9, 4, dtype=torch.int64, device=DEVICE))
