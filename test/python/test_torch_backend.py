"""What the back end does around the compiled code: layouts, mutation, fallbacks and streams."""

import json
import subprocess
import sys
import tempfile
import unittest
import warnings

import hidet_mlir as hm
import torch
import torch.nn.functional as F
from hidet_mlir.torch import FallbackWarning, addresses, collect_statistics
from support import DEVICE, FULL_F32, TorchCase, compile_strictly, randn
from torch import nn
from torch.testing._internal.common_methods_invocations import op_db

COUNT_CANDIDATES = """
import json, sys, torch
from hidet_mlir.torch import collect_statistics
options = {"cache_dir": sys.argv[2], "search_space": 1}
layer = torch.compile(torch.softmax, backend="hidet_mlir", options=options)
layer(torch.ones(4, 1024, device=sys.argv[1]), 1)
print(json.dumps(collect_statistics()))
"""
EXPORT_AFTERWARDS = """
import torch
layer, x = torch.nn.Upsample(3, mode="nearest-exact"), torch.arange(2.0).view(1, 1, 2)
torch.compile(layer, backend="hidet_mlir")(x)
table = torch._decomp.get_decompositions([torch.ops.aten._upsample_nearest_exact1d])
print(torch.export.export(layer, (x,)).run_decompositions(table).module()(x).tolist())
"""


class Tensors(TorchCase):
    def test_strided_inputs(self):
        def function(*inputs):
            return [x * 2 + 1 for x in inputs]

        base = randn(4, 6, 5, 3)
        inputs = [
            base.transpose(0, 2),
            base.contiguous(memory_format=torch.channels_last),
            base[:, ::2, 1:],
            base[0, 0, 0].expand(4, 3),
            base.flatten()[1:],
            base[:0],
            base[0, 0, 0, 0],
        ]
        for dynamic in False, True:
            self.assert_same(compile_strictly(function, dynamic)(*inputs), function(*inputs))

    def test_mutated_inputs_and_buffers(self):
        class Counter(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("total", torch.zeros(4, 4, device=DEVICE))

            def forward(self, x):
                x.add_(x.T.clone())
                x[1:3].mul_(2)
                self.total += x
                return self.total.T * 2

        ours, theirs, x = Counter(), Counter(), randn(4, 4)
        compiled, y = compile_strictly(ours), x.clone()
        for _ in range(3):
            self.assert_same((compiled(x), x, ours.total), (theirs(y), y, theirs.total))

    def test_outputs_alias_as_in_eager_mode(self):
        def function(x):
            y = x.abs()
            return y, y.flatten(), x[1]

        x = randn(3, 4)
        outputs = compile_strictly(function)(x)
        self.assert_same(outputs, function(x))
        self.assertEqual(outputs[0].data_ptr(), outputs[1].data_ptr())
        self.assertEqual(outputs[2].data_ptr(), x[1].data_ptr())

    def test_earlier_outputs_stay(self):
        compiled, inputs = compile_strictly(lambda x: x + 1), [randn(64) for _ in range(100)]
        self.assert_same([compiled(x) for x in inputs], [x + 1 for x in inputs])

    def test_weights_may_change_between_calls(self):
        model, x = nn.Linear(8, 4).to(DEVICE), randn(3, 8)
        compiled, before = compile_strictly(model), collect_statistics()
        for _ in range(3):
            self.assert_same(compiled(x), model(x))
            model.weight.mul_(-2)
            model.bias = nn.Parameter(randn(4))
        after = collect_statistics()
        self.assertEqual(after["graphs"], before["graphs"] + 1)

    def test_sizes_are_symbols(self):
        def function(x, n):
            return torch.cat([x, x[1:]]).reshape(-1) / x.size(0) + n

        compiled, before = compile_strictly(function, True), collect_statistics()["graphs"]
        for x in randn(5, 3), randn(129, 7):
            self.assert_same(compiled(x, len(x) + 2), function(x, len(x) + 2))
        self.assertEqual(collect_statistics()["graphs"], before + 1)

    def test_inference_mode_and_autocast(self):
        x, y = (torch.randint(-4, 4, (8, 8), device=DEVICE).float() for _ in range(2))
        with torch.inference_mode(), torch.autocast(DEVICE, torch.bfloat16):
            self.assert_same(compile_strictly(lambda x, y: x @ y)(x, y), x @ y)

    def test_attention(self):
        (info,) = (x for x in op_db if x.name == "nn.functional.scaled_dot_product_attention")
        found = [x for x in info.sample_inputs(DEVICE, torch.float32) if not x.kwargs["dropout_p"]]
        calls = [([x.input / 9, *(y / 9 for y in x.args)], x.kwargs) for x in found[::2]]
        hides_a_row = torch.ones(5, 5, dtype=torch.bool, device=DEVICE).tril(-1)
        calls.append(([randn(2, 2, 5, 32) for _ in range(3)], {"attn_mask": hides_a_row}))

        def function(calls):
            return [F.scaled_dot_product_attention(*args, **kwargs) for args, kwargs in calls]

        self.assert_same(compile_strictly(function)(calls), function(calls))

    def test_the_kernels_of_attention(self):
        """On a GPU, nn.MultiheadAttention calls these. Tracing them needs none."""
        aten = torch.ops.aten
        q, k, v = (randn(2, 5, 4, 16).transpose(1, 2) for _ in range(3))
        bias = randn(2, 1, 5, 5).expand(2, 4, 5, 5)

        def function(q, k, v, bias):
            return [
                aten._scaled_dot_product_efficient_attention(q, k, v, bias, False)[0],
                aten._scaled_dot_product_cudnn_attention(q, k, v, None, False, scale=0.5)[0],
                aten._scaled_dot_product_flash_attention(q, k, v, 0.0, True)[0],
            ]

        forms = {"attn_mask": bias}, {"scale": 0.5}, {"is_causal": True}
        expected = [F.scaled_dot_product_attention(q, k, v, **form) for form in forms]
        for dynamic in False, True:
            torch.testing.assert_close(compile_strictly(function, dynamic)(q, k, v, bias), expected)

    def test_the_graph_api_takes_torch_tensors(self):
        model, x = hm.trace_from(hm.symbol(["n", 3], torch.bfloat16) * 2).build(DEVICE), randn(4, 3)
        graph = model.cuda_graph(x.bfloat16())
        graph.inputs[0].neg_()
        self.assert_same(graph.run(), x.bfloat16() * -2)
        self.assertEqual(graph.statistics["copies"], 0)


class Fallbacks(TorchCase):
    def collect_warnings(self, function, *inputs):
        compiled = torch.compile(function, backend="hidet_mlir", options=FULL_F32)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = [compiled(*inputs) for _ in range(2)]
        self.assert_same(results[1], function(*inputs))
        return results[1], [str(x.message) for x in caught if x.category is FallbackWarning]

    def test_an_op_that_we_lack(self):
        def function(x):
            return ((x * x + 1).digamma() + 3).digamma() * 2

        before = collect_statistics()["graphs"]
        _, (message,) = self.collect_warnings(function, randn(5))
        self.assertIn("aten.digamma", message)
        self.assertEqual(collect_statistics()["graphs"], before + 3)

    def test_strides_that_leave_an_input(self):
        def function(x):
            return x.as_strided([3, 3], [1, 3]) * 2

        _, (message,) = self.collect_warnings(function, randn(4, 3)[:1])
        self.assertIn("belongs to no dense tensor", message)

    def test_a_size_that_depends_on_data(self):
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            _, messages = self.collect_warnings(lambda x: (x.relu().unique() * 2).sum(), randn(9))
        self.assertIn("aten._unique2", messages[0])

    def test_gradients(self):
        x = randn(5, requires_grad=True)
        with torch.enable_grad():
            result, (message,) = self.collect_warnings(lambda x: (x * x).sum(), x)
            result.backward()
            self.assertIn("gradients", message)
            self.assert_same(x.grad, 2 * x)
            with self.assertRaisesRegex(Exception, "unsupported in strict mode.*gradients"):
                compile_strictly(lambda x: x + 1)(x)


class Addresses(TorchCase):
    def test_they_are_those_of_data_ptr(self):
        base = randn(9, 4)
        tensors = [base, base[2:], base[:0], torch.nn.Parameter(base[1]), None, base > 0] * 50
        self.assertIsNot(addresses.pack_addresses, addresses.pack_in_python)
        self.assertEqual(addresses.pack_addresses(*tensors), addresses.pack_in_python(*tensors))

    def test_a_weight_that_is_written_or_swapped(self):
        layer, x = torch.nn.Linear(4, 4, device=DEVICE), randn(3, 4)
        compiled = compile_strictly(layer)
        changes = (
            lambda: None,
            lambda: layer.weight.mul_(2),
            lambda: setattr(layer.weight, "data", randn(4, 4)),
            lambda: setattr(layer, "bias", torch.nn.Parameter(randn(4))),
        )
        for change in changes:
            change()
            for _ in range(3):
                self.assert_same(compiled(x), layer(x))


class Processes(TorchCase):
    def test_a_warm_cache_compiles_nothing(self):
        cache = self.enterContext(tempfile.TemporaryDirectory())
        command = [sys.executable, "-c", COUNT_CANDIDATES, DEVICE, cache]
        cold, warm = (json.loads(subprocess.check_output(command)) for _ in range(2))
        self.assertGreater(cold["candidates"], 0)
        self.assertEqual((warm["graphs"], warm["candidates"]), (1, 0))

    def test_pytorchs_exporter_still_works(self):
        output = subprocess.check_output([sys.executable, "-c", EXPORT_AFTERWARDS])
        self.assertEqual(json.loads(output), [[[0, 1, 1]]])


@unittest.skipUnless(DEVICE == "cuda", "needs --device=cuda")
class Streams(TorchCase):
    def test_the_current_stream_is_used(self):
        compiled, x = compile_strictly(lambda x: x * 2), torch.zeros(1000, device=DEVICE)
        for value in range(1, 5):
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                torch.cuda._sleep(10**7)  # On any other stream, ours would run before the fill.
                self.assertEqual(compiled(x.fill_(value)).sum().item(), 2000 * value)

    def test_the_caller_may_capture(self):
        model, x = nn.Sequential(nn.Linear(64, 64), nn.ReLU()).to(DEVICE), randn(8, 64)
        compiled, graph = compile_strictly(model), torch.cuda.CUDAGraph()
        compiled(x)
        with torch.cuda.graph(graph):
            y = compiled(x)
        x.normal_()
        graph.replay()
        self.assert_same(y, model(x))
