"""What the back end takes from its caller: PyTorch's switches, integers, and the user's line."""

from pathlib import Path

import torch
import torch.nn.functional as F
from hidet_mlir import _runtime
from hidet_mlir.torch import FallbackWarning, collect_statistics, fallback, switches
from hidet_mlir.torch.config import Options
from support import DEVICE, TorchCase, compile_strictly, randn
from torch import nn

backends = torch.backends


def compute(x, y, image, filters):
    # Attention with less work would not be given to tensor cores.
    heads = [each.view(1, 1, -1, 32).repeat(1, 32, 4, 1) for each in (x / 4, y, y.flip(0))]
    return x @ y, F.conv2d(image, filters), F.scaled_dot_product_attention(*heads)


class Precision(TorchCase):
    """Without a GPU, on the simulator."""

    def setUp(self):
        super().setUp()
        for place in ("cuda", "matmul"), ("cuda", "conv"), ("cuda", "rnn"), ("mkldnn", "matmul"):
            before = torch._C._get_fp32_precision_getter(*place)
            self.addCleanup(torch._C._set_fp32_precision_setter, *place, before)
        self.inputs = randn(16, 64), randn(64, 16), randn(1, 32, 6, 6), randn(32, 32, 3, 3)

    def compile(self, **options):
        options = {"strict": True, "simulate": DEVICE == "cpu", **options}
        self.compiled = torch.compile(compute, backend="hidet_mlir", options=options)

    def assert_rounds(self, *expected):
        """Whether the product, the convolution and the attention round to tf32."""
        pairs = self.compiled(*self.inputs), compute(*(x.double() for x in self.inputs))
        errors = [float((x - y).norm() / y.norm()) for x, y in zip(*pairs, strict=True)]
        for error, rounds in zip(errors, expected, strict=True):
            self.assertTrue(5e-5 < error < 2e-3 if rounds else error < 5e-6, errors)

    def test_the_older_switches(self):
        # Importing PyTorch's own test data forbids setting them.
        self.enterContext(getattr(backends, "__allow_nonbracketed_mutation")())
        self.addCleanup(setattr, backends.cudnn, "allow_tf32", False)
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        self.compile()
        self.assert_rounds(False, False, False)
        backends.cudnn.allow_tf32 = True
        self.assert_rounds(False, True, False)
        with backends.cudnn.flags(enabled=False):
            self.assert_rounds(False, False, False)
        backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32 = True, False
        self.assert_rounds(True, False, True)
        torch.set_float32_matmul_precision("highest")
        self.assert_rounds(False, False, False)
        torch.set_float32_matmul_precision("high")
        self.assert_rounds(True, False, True)

    def test_the_newer_switches_with_frozen_weights(self):
        self.inputs = [nn.Parameter(x) if i % 2 else x for i, x in enumerate(self.inputs)]
        self.compile(freeze_weights=True)
        for products, convolutions in ("ieee", "tf32"), ("ieee", "ieee"), ("tf32", "ieee"):
            backends.cuda.matmul.fp32_precision = products
            backends.cudnn.conv.fp32_precision = convolutions
            self.assert_rounds(products == "tf32", convolutions == "tf32", products == "tf32")

    def test_the_option_overrides_them(self):
        for value, switch in ("tf32", "ieee"), ("tf32x3", "tf32"), (False, "tf32"):
            torch.compiler.reset()
            backends.cuda.matmul.fp32_precision = backends.cudnn.conv.fp32_precision = switch
            self.compile(use_tensor_core=value)
            self.assert_rounds(*[value == "tf32"] * 3)


class Threads(TorchCase):
    def test_the_cpu_has_as_many_as_pytorch(self):
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        compiled, x = compile_strictly(lambda x: x + 1), torch.randn(100_000)
        for count in 3, 1, 3, 2:
            torch.set_num_threads(count)
            self.assert_same(compiled(x), x + 1)
            self.assertEqual(switches.open_device(x.device, Options())._threads, count)
        self.assertEqual(_runtime.open_device("cpu")._threads, 0)


class Integers(TorchCase):
    def test_they_have_64_bits(self):
        def function(x, now):
            return (
                now - x,
                x.double() * (now // 1000),
                x < now,
                torch.full_like(x, 3 * now + len(x)),
            )

        x = torch.tensor([5, 1_700_000_000_001, -(2**40)], device=DEVICE)
        for options in {}, {"simulate": DEVICE == "cpu"}:
            torch.compiler.reset()
            compiled, before = compile_strictly(function, None, **options), collect_statistics()
            for now in 1_700_000_000_000, 1_700_000_000_001, 7, 2**31, 2**32 + 5, 2**61 + 1:
                self.assert_same(compiled(x, now), function(x, now))
            self.assertEqual(collect_statistics()["graphs"], before["graphs"] + 2)

    def test_they_wrap_and_round_in_the_type_of_the_tensor(self):
        def function(x, n):
            ones = x.new_ones([]).float()
            return x.int() + n, x.short() * n, (ones * n + 1 + 1).long(), x.new_full([], n) * n

        compiled, x = compile_strictly(function, True), torch.arange(3, device=DEVICE)
        for n in 5, 2**24 + 1, 1_700_000_000_001:
            self.assert_same(compiled(x, n), function(x, n))

    def test_the_scales_of_a_product_have_64_bits(self):
        # A GPU has no such product in eager mode.
        x, alpha = torch.eye(2, dtype=torch.int64, device=DEVICE), 2**53 + 1
        self.assert_same(compile_strictly(torch.addmm)(x, x, x, alpha=alpha), x * (alpha + 1))

    def test_a_product_of_sizes_has_64_bits(self):
        def function(x):
            return x.long() + len(x) ** 4, torch.arange(len(x) ** 4, len(x) ** 4 + 3, device=DEVICE)

        compiled = compile_strictly(function, True, simulate=DEVICE == "cpu")
        for x in randn(3), randn(1000):
            self.assert_same(compiled(x), function(x))

    def test_what_needs_more_is_an_error(self):
        compiled, x = compile_strictly(lambda x, n: x + n * n, True), randn(3).long()
        self.assert_same(compiled(x, 2**31), x + 2**62)
        self.assertRaisesRegex(Exception, "too large", compiled, x, 2**32)


class Places(TorchCase):
    def locate(self, function, *inputs):
        """The text of the line that the warning names, which must be in this file."""
        fallback._warned.clear()
        with self.assertWarns(FallbackWarning) as x:
            torch.compile(function, backend="hidet_mlir")(*inputs)  # the call
        self.assertEqual(x.filename, __file__)
        return Path(__file__).read_text().splitlines()[x.lineno - 1].strip()

    def test_the_line_with_the_op(self):
        def inner(x):
            y = x + 1
            return y.lgamma()

        def written(x):
            x.data = x * 2
            return inner(x)

        for function in lambda x: inner(x) * 2, written:
            self.assertEqual(self.locate(function, randn(3)), "return y.lgamma()")

    def test_the_line_that_calls_a_layer_of_pytorch(self):
        pool, x = (
            nn.FractionalMaxPool2d(2, 2, _random_samples=randn(1, 1, 2) * 0),
            randn(1, 1, 5, 5),
        )

        def function(x):
            return pool(x)

        self.assertEqual(self.locate(function, x), "return pool(x)")
        self.assertIn("# the call", self.locate(nn.Sequential(pool), x))

    def test_the_line_that_needs_gradients(self):
        def function(x, weight):
            y = x + 1
            return y * weight

        with torch.enable_grad():
            line = self.locate(function, randn(3), randn(3, requires_grad=True))
        self.assertEqual(line, "return y * weight")

    def test_strict_mode_names_it_too(self):
        self.assertRaisesRegex(
            Exception,
            r"lgamma.* at .*test_torch_settings\.py:\d+",
            compile_strictly(lambda x: x.lgamma()),
            randn(3),
        )
