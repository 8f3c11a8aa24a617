"""What a later process reuses: PyTorch's cache of traces, and the files of `aot_compile`."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import torch
from hidet_mlir.torch import collect_statistics, compiler, programs, saving
from support import DEVICE, TorchCase, compile_strictly, randn
from torch._dynamo.utils import counters
from torch.nn import functional

TABLE = [1.0, 2, 3, 4, 5, 6, 7, 8]


def attend(x, w):
    heads = functional.layer_norm(x @ w, [8]).unflatten(-1, (2, 4)).transpose(1, 2)
    y = functional.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).flatten(2)
    y = functional.max_pool2d(y, 1)
    return y[:, : x.size(1) // 3] * torch.tensor(TABLE, device=x.device)


def write_and_view(x, w):
    x[0] += w[0]
    return x[1:], w.sin()


def read_strides(x, w):
    x.mul_(2)
    return x.as_strided((2, 8), (3, 1)) + w[0]


def select(x, w):
    return (x @ w)[x > 0] * 2


class Case(TorchCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=str(self.folder)))
        self.enterContext(torch._functorch.config.patch(enable_autograd_cache=True))

    def check(self, compiled, function, length):
        ours = randn(3, length, 8), randn(8, 8)
        theirs = [x.clone() for x in ours]
        self.assert_same((compiled(*ours), *ours), (function(*theirs), *theirs))


class Traces(Case):
    def count_hits(self, function, dynamic, *lengths):
        torch.compiler.reset()
        before = counters["aot_autograd"]["autograd_cache_hit"]
        compiled = compile_strictly(function, dynamic)
        for length in lengths:
            self.check(compiled, function, length)
        return counters["aot_autograd"]["autograd_cache_hit"] - before

    def test_a_trace_is_made_once(self):
        for function in attend, write_and_view:
            self.assertEqual([self.count_hits(function, False, 9) for _ in range(2)], [0, 1])

    def test_a_trace_serves_other_sizes(self):
        self.assertEqual([self.count_hits(attend, True, 9, 14) for _ in range(2)], [0, 1])
        # Older releases have the first sizes in the key.
        self.assertIn(self.count_hits(attend, True, 12, 17), (0, 1))

    def test_a_trace_keeps_its_guards(self):
        def function(x, w):
            return x[:, -10:] @ w

        self.assertEqual(self.count_hits(function, True, 7), 0)
        self.assertEqual(self.count_hits(function, True, 6, 20), 1)

    def test_sizes_from_data_are_traced_again(self):
        self.assertEqual([self.count_hits(select, False, 9) for _ in range(2)], [0, 0])

    def test_autocast_is_part_of_the_key(self):
        for dtype in torch.float16, torch.bfloat16:
            with torch.autocast(DEVICE, dtype):
                self.assertEqual(self.count_hits(lambda x, w: (x @ w) * 0, False, 9), 0)


class Files(Case):
    def save(self, function, *inputs, dynamic=False, **options):
        self.enterContext(torch._dynamo.config.patch(enable_aot_compile=True))
        compiled = compile_strictly(function, dynamic, **options).aot_compile((inputs, {}))
        compiled.save_compiled_function(str(self.folder / "function"))
        torch.compiler.reset()
        return compiled

    def load(self):
        with open(self.folder / "function", "rb") as file:
            return torch.compiler.load_compiled_function(file)

    def test_loading_compiles_nothing(self):
        for function in attend, write_and_view, read_strides, select:
            with self.subTest(function=function.__name__):
                cache = self.folder / function.__name__
                first = self.save(function, randn(3, 9, 8), randn(8, 8), cache_dir=cache)
                self.check(first, function, 9)
                cache.rename(cache.with_suffix(".gone"))
                before = collect_statistics()["candidates"]
                self.check(self.load(), function, 9)
                self.assertEqual(collect_statistics()["candidates"], before)

    def test_dynamic_sizes_need_no_new_trace(self):
        x = randn(3, 9, 8)
        torch._dynamo.maybe_mark_dynamic(x, 1)
        self.save(attend, x, randn(8, 8), dynamic=None)
        with mock.patch.object(compiler, "make_functional", None):
            loaded = self.load()
        for length in 9, 14:
            self.check(loaded, attend, length)

    def test_weights_are_those_of_the_call(self):
        def function(layer, x):
            return layer(x).relu()

        x = randn(3, 8)
        for freezes in False, True:
            self.save(function, torch.nn.Linear(8, 4, device=DEVICE), x, freeze_weights=freezes)
            layer = torch.nn.Linear(8, 4, device=DEVICE)
            self.assert_same(self.load()(layer, x), function(layer, x))

    def test_programs_differ_by_their_constants(self):
        def scale(x, table):
            return x * torch.tensor(table, device=DEVICE)

        def resize(x, factor):
            return functional.interpolate(x[None, None], scale_factor=factor, mode="nearest-exact")

        x = randn(8)
        cases = (scale, TABLE), (scale, TABLE[::-1]), (resize, 3.01), (resize, 3.12)
        with programs.keeping({}):
            for function, setting in cases:
                torch.compiler.reset()
                self.assert_same(compile_strictly(function)(x, setting), function(x, setting))

    def test_a_file_of_another_release(self):
        self.save(attend, randn(3, 9, 8), randn(8, 8))
        with (
            mock.patch.object(saving, "hash_sources", lambda: "other"),
            self.assertRaisesRegex(RuntimeError, "another release"),
        ):
            self.load()
