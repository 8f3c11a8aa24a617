"""Each option of the back end, by a difference that it makes.

Without a GPU, those that concern only GPU code are tested on the simulator.
"""

import contextlib
import gc
import io
import re
import tempfile
from pathlib import Path
from unittest import mock

import hidet_mlir as hm
import torch
from hidet_mlir.torch import collect_statistics, dynamo_config, profile
from support import DEVICE, TorchCase, compile_strictly, randn
from torch import nn

GPU_CODE = {"simulate": DEVICE == "cpu"}


def product(x, y):
    return x @ y


class Options(TorchCase):
    def make_folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_anew(self, function, *inputs, **options):
        torch.compiler.reset()
        return compile_strictly(function, **options)(*inputs)

    def dump(self, function, *inputs, **options):
        """The IR after all passes, joined."""
        folder = self.make_folder() / "new"
        self.run_anew(function, *inputs, dump_graph_ir=folder, **options)
        return "".join(path.read_text() for path in folder.glob("graph_*/**/*.mlir"))

    def measure_error(self, depth=64, **options):
        x, y = randn(16, depth), randn(depth, 16)
        exact = x.double() @ y.double()
        return float((self.run_anew(product, x, y, **options) - exact).norm() / exact.norm())

    def print_of(self, function, *inputs, **options):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            self.run_anew(function, *inputs, **options)
        return output.getvalue()

    def test_a_profile_lists_each_graph_and_writes_once(self):
        def count_and_multiply(counts, x):
            counts += 1
            torch._dynamo.graph_break()
            return x @ x

        compiled = torch.compile(count_and_multiply, backend="hidet_mlir")
        counts, x = torch.zeros(64, device=DEVICE), randn(64, 64)
        for calls in 1, 2:
            kernels = profile(compiled, counts, x).data["profile"]
            self.assertEqual(counts.unique().tolist(), [calls])
            self.assertEqual({each["graph"] for each in kernels}, {0, 1})
            self.assertAlmostEqual(sum(each["share"] for each in kernels), 1)
            self.assertGreater(kernels[0]["floor_us"], 0)
        with self.assertRaisesRegex(hm.Error, "has run no graph"):
            profile(count_and_multiply, counts, x)

    def test_search_space_and_mode(self):
        def count(mode=None, **options):
            torch.compiler.reset()
            dynamo_config.cache_dir(self.make_folder())
            before, x = collect_statistics()["candidates"], randn(16, 4096)
            compiled = torch.compile(
                torch.softmax, backend="hidet_mlir", mode=mode, options=options or None
            )
            self.assert_same(compiled(x, 1), x.softmax(1))
            return collect_statistics()["candidates"] - before

        largest = count(search_space=2)
        self.assertLess(count(), largest)
        self.assertEqual(count("max-autotune"), largest)

    def test_parallel_k(self):
        x, y = randn(16, 512), randn(512, 16)
        for value, parts in ("disabled", set()), (4, {"4"}):
            text = self.dump(product, x, y, parallel_k=value, **GPU_CODE)
            self.assertEqual(set(re.findall(r"parts = (\d+)", text)) - {"1"}, parts)

    def test_use_fp16(self):
        self.assertLess(self.measure_error(), 5e-6)
        self.assertTrue(2**-13 < self.measure_error(use_fp16=True) < 2**-10)

    def test_use_fp16_reduction(self):
        wide = self.measure_error(2048, use_fp16=True, parallel_k="disabled", **GPU_CODE)
        options = {"use_fp16": True, "use_fp16_reduction": True, "parallel_k": "disabled"}
        self.assertTrue(2 * wide < self.measure_error(2048, **options, **GPU_CODE) < 0.02)

    def test_use_int8_weights(self):
        layer, x = nn.Linear(256, 64, bias=False).to(DEVICE), randn(2, 256)
        for is_on in False, True:
            options = {"freeze_weights": True, "use_tensor_core": False, "use_int8_weights": is_on}
            error = (self.run_anew(layer, x, **options) - layer(x)).norm() / layer(x).norm()
            self.assertTrue(2**-9 < error < 2**-7 if is_on else error < 5e-6)
        with self.assertRaisesRegex(Exception, "needs freeze_weights"):
            self.run_anew(layer, x, use_int8_weights=True)

    def test_use_attention(self):
        def attend(q, k, v):
            return (q @ k.mT * 0.125).softmax(-1) @ v

        inputs = [randn(2, 2, 9, 32) for _ in range(3)]
        self.assertIn("hgraph.attention", self.dump(attend, *inputs, **GPU_CODE))
        unfused = self.dump(attend, *inputs, use_attention=False, **GPU_CODE)
        self.assertNotIn("hgraph.attention", unfused)

    def test_use_cuda_graph(self):
        for options, is_on in ({}, True), ({"use_cuda_graph": False}, False):
            torch.compiler.reset()
            compiled, x = compile_strictly(lambda x: x + 1, **options), randn(4)
            compiled(x)
            gc.collect()  # The counts of earlier graphs end with them.
            before = collect_statistics()["replays"]
            for _ in range(200):
                compiled(x)
            self.assertEqual(collect_statistics()["replays"] > before, is_on)

    def test_use_tensor_core_and_simulate(self):
        self.assertIs(dynamo_config["use_tensor_core"], True)
        self.assertTrue(1e-4 < self.measure_error(use_tensor_core="tf32", **GPU_CODE) < 4e-4)
        self.assertLess(self.measure_error(use_tensor_core=False, **GPU_CODE), 2e-6)

    def test_print_input_graph(self):
        self.assertEqual(self.print_of(torch.tanh, randn(3)), "")
        text = self.print_of(torch.tanh, randn(3), print_input_graph=True)
        self.assertRegex(text, r"(?s)torch\.tanh.*hgraph\.tanh")

    def test_dump_graph_ir(self):
        self.assertIn("hgraph.tanh", self.dump(torch.tanh, randn(3)))

    def test_correctness_report(self):
        x, y = randn(16, 64), randn(64, 16)
        text = self.print_of(product, x, y, correctness_report=True, use_fp16=True)
        error = (self.run_anew(product, x, y, use_fp16=True) - x @ y).norm() / (x @ y).norm()
        reported = float(re.search(r"relative L2 error (\S+),", text)[1])
        self.assertAlmostEqual(reported / float(error), 1, 2)

    def test_correctness_report_on_inputs_that_overlap(self):
        x = randn(6)
        text = self.print_of(lambda a, b: a.add_(1) * b, x[:4], x[2:], correctness_report=True)
        self.assertIn("largest error 0.000e+00", text)

    def test_freeze_weights(self):
        models, x = [nn.Linear(8, 4).to(DEVICE) for _ in range(2)], randn(3, 8)
        for model in models:  # Dynamo gives the second the graph of the first.
            compiled, expected = compile_strictly(model, freeze_weights=True), model(x)
            self.assert_same(compiled(x), expected)
            model.weight.zero_()
            self.assert_same(compiled(x), expected)

    def test_steal_weights(self):
        model, x = nn.Linear(8, 4).to(DEVICE), randn(3, 8)
        compiled, expected = compile_strictly(model, steal_weights=True), model(x)
        for _ in range(2):
            self.assert_same(compiled(x), expected)
        self.assertEqual(model.weight.untyped_storage().nbytes(), 0)
        self.assertRaisesRegex(Exception, "steal_weights has freed", model.weight.sum)

    def test_steal_weights_keeps_what_it_cannot_guard(self):
        model, x = nn.Linear(8, 4).to(DEVICE), randn(3, 8)
        without_cuda = mock.patch.object(torch._C, "_set_storage_data_ptr_access_error_msg", None)
        with without_cuda, self.assertWarnsRegex(UserWarning, "steal_weights frees nothing"):
            found = compile_strictly(model, steal_weights=True)(x)
        self.assert_same(found, model(x))

    def test_strict(self):
        with self.assertRaisesRegex(Exception, "unsupported in strict mode.*lgamma.*aten.i0"):
            self.run_anew(lambda x: x.lgamma().i0(), randn(3))

    def test_check_indices(self):
        table, indices = randn(4, 2), torch.tensor([1, 4], device=DEVICE)
        with self.assertRaisesRegex(hm.Error, "index 4.*out of range"):
            self.run_anew(torch.embedding, table, indices)
        unchecked = self.run_anew(torch.embedding, table, indices, check_indices=False)
        self.assert_same(unchecked[0], table[1])

    def test_the_config_chains_and_resets(self):
        self.assertIs(dynamo_config.search_space(1).use_fp16().search_space(0), dynamo_config)
        self.assertGreater(self.measure_error(), 2**-13)
        self.assertLess(self.measure_error(use_fp16=False), 5e-6)
        self.assertIs(dynamo_config.reset()["use_fp16"], False)

    def test_what_is_unknown_lists_what_is_valid(self):
        for given, message in (
            ({"options": {"speed": 1}}, "unknown option 'speed'.*search_space, parallel_k"),
            ({"options": {"search_space": 3}}, "0, 1 or 2"),
            ({"options": {"parallel_k": "many"}}, "'default', 'disabled', 'search'"),
            ({"options": {"use_fp16": "yes"}}, "True or False"),
            ({"mode": "fastest"}, "unknown mode 'fastest'.*max-autotune"),
        ):
            torch.compiler.reset()
            with self.subTest(given), self.assertRaisesRegex(Exception, message):
                torch.compile(torch.tanh, backend="hidet_mlir", **given)(randn(3))
        with self.assertRaisesRegex(ValueError, "0, 1 or 2"):
            dynamo_config.search_space(True)
