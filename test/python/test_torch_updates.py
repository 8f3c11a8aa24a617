"""A write to a part of an input costs as much as that part."""

import copy
import warnings

import torch
import transformers
from hidet_mlir import Error
from hidet_mlir.torch import FallbackWarning, collect_statistics
from support import DEVICE, FULL_F32, Plans, TorchCase, compile_strictly, randn
from torch import nn

ROWS = 1000


def indices(*values):
    return torch.tensor(values, device=DEVICE)


def make_function(statement):
    scope = {"torch": torch}
    exec(f"def function(x, i, v):\n    {statement}", scope)
    return scope["function"]


class Updates(TorchCase):
    def check(self, statement, i, v, kernels=None, x=None, **options):
        """`x` is [4, ROWS, 8], and no buffer may be as large as a quarter of it."""
        with self.subTest(statement):
            torch.compiler.reset()
            function, ours = make_function(statement), randn(4, ROWS, 8) if x is None else x
            plans, theirs = Plans(self, function, **options), ours.clone()
            version = ours._version
            for _ in range(2):
                self.assert_same(
                    (plans.compiled(ours, i, v), ours), (function(theirs, i, v), theirs)
                )
            self.assertEqual(len(plans.read()), 1)
            self.assertLess(plans.find_largest_buffer(), ROWS)
            if kernels:
                self.assertEqual(plans.count("dispatch"), kernels)
            # A copy by PyTorch would count too.
            self.assertEqual(ours._version, version + 2)

    def test_one_row_takes_one_kernel(self):
        copies = collect_statistics()["copies"]
        for statement in (
            "x[:, i] = v",
            "x[:, 7] = v * 2",
            "x[2, 3:5] = v",
            "x[1:, 10:20:3, ::2] = v[:4]",
            "x[-1, -1].fill_(3)",
            "x[2][i] = v",
            "x[1:][1][5:][i] = v",
            "x.index_copy_(1, i, v.expand(4, 1, 8))",
            "x.index_fill_(1, i, 2)",
            "x.scatter_(1, i.expand(4, 1, 8), v.expand(4, 1, 8))",
            "x.transpose(0, 2)[:, 5] = v[:, None]",
            "x[3].T[:, i] = v[:, None]",
            "x.view(-1, 8)[i] = v",
        ):
            self.check(statement, indices(77), randn(8), kernels=1)
        self.assertLessEqual(collect_statistics()["copies"], copies)

    def test_reshapes_of_slices(self):
        for statement in "x[2].view(-1, 4)[i] = v[:4]", "x[1:3].view(-1)[7997:8005] = v":
            self.check(statement, indices(77), randn(8))

    def test_rows_that_differ_by_construction_take_one_kernel(self):
        for statement in (
            "x[:, i[0] + torch.arange(8, device=x.device)] = v",
            "x[torch.arange(4, device=x.device), i] = v",
        ):
            self.check(statement, indices(5, 5, -1, 9), randn(8), kernels=1)

    def test_a_row_that_is_read_first(self):
        for statement in "x[:, i] += v", "x[2, 3:5] += v", "x[1][i] *= v", "x[0, 1] = x[0, 2]":
            self.check(statement, indices(-3), randn(8), kernels=2)

    def test_rows_that_repeat(self):
        for statement in (
            "x.index_add_(1, i % 1000, v.round().expand(4, 5, 8))",
            "x[1].index_put_((i,), v.round(), accumulate=True)",
            "x[:, i] = v",
        ):
            x = randn(4, ROWS, 8).round()
            self.check(statement, indices(5, 999, 5, -1, 0), randn(8), x=x)

    def test_old_values_are_read_before_the_write(self):
        for statement in (
            "t = x[0, 1].clone(); x[0, 1] = x[0, 2]; x[0, 2] = t",
            "t = x[:, i]; x[:, i] = v; return t - x[:, i]",
            "t = (x * x).amax(1); x[:, i] = v; return t + x[:, 0]",
            "x[:, i] = v; x[:, i + 1] = x[:, i] * 2; return x.amax(1)",
        ):
            self.check(statement, indices(4), randn(8))

    def test_views_of_the_input_are_returned(self):
        self.check("x[:, i] = v; return x[:, :5], x", indices(4), randn(8), kernels=1)

    def test_other_layouts_and_options(self):
        turned = randn(8, 4, ROWS).permute(1, 2, 0)
        self.check("x[2, i] = v", indices(4), randn(8), kernels=1, x=turned)
        eye = "torch.eye(8, device=x.device)"
        self.check(f"x[2, i] = v[None] @ {eye}", indices(4), randn(8).round(), use_fp16=True)

    def test_dynamic_sizes(self):
        def function(x, at, v):
            x[at : at + v.size(0)] = v
            x[at - 1] = 0

        plans = Plans(self, function, dynamic=True)
        for rows, at, count in (50, 7, 3), (90, 20, 5):
            ours, v = randn(rows, 8), randn(count, 8)
            theirs = ours.clone()
            plans.compiled(ours, at, v), function(theirs, at, v)
            self.assert_same(ours, theirs)
        self.assertEqual([plans.count(op) for op in ("dispatch", "alloc", "copy")], [2, 0, 0])

    def test_a_bad_index_writes_nothing(self):
        for statement, bad in (
            ("x[1][i] = v", ROWS),
            ("x[1][i] += v", -ROWS - 1),
            ("x[1, 5:9][i] = v", 4),
            ("x[1].index_copy_(0, i, v[None])", -1),
        ):
            with self.subTest(statement):
                torch.compiler.reset()
                x = torch.zeros(4, ROWS, 8, device=DEVICE)
                with self.assertRaisesRegex(Error, str(bad)):
                    compile_strictly(make_function(statement))(x, indices(bad), randn(8))
                self.assertFalse(x.any())

    def test_versions_advance(self):
        x, i, v = randn(ROWS, 8), indices(3), randn(8)
        for statement in "x[i] = v", "x[i] = v; return x[0]":
            compiled = compile_strictly(make_function(statement))
            for _ in range(2):
                before = x._version, v._version
                compiled(x, i, v)
                self.assertGreater(x._version, before[0])
                self.assertEqual(v._version, before[1])

    def test_between_ops_that_pytorch_runs(self):
        def function(x, i, v):
            x[i] = v.digamma()
            return x[:9].digamma(), x[i] * 2

        ours, i, v = randn(ROWS, 8), indices(3), randn(8)
        theirs, compiled = ours.clone(), torch.compile(function, backend="hidet_mlir")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FallbackWarning)
            self.assert_same((compiled(ours, i, v), ours), (function(theirs, i, v), theirs))
        self.assertEqual(ours._version, 1)

    def test_inputs_of_one_storage(self):
        def function(keys, values, i, v):
            keys[i], values[i] = v, -v

        ours, i, v = randn(2, ROWS, 8), indices(3), randn(8)
        theirs, plans = ours.clone(), Plans(self, function)
        plans.compiled(*ours, i, v), function(*theirs, i, v)
        self.assert_same(ours, theirs)
        self.assertEqual(plans.find_largest_buffer(), v.numel())

    def test_buffers_of_a_module(self):
        class Ring(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("rows", torch.zeros(ROWS, 8))
                self.register_buffer("end", torch.tensor([ROWS - 1]))

            def forward(self, row):
                self.rows[self.end % ROWS] = row
                self.end += 1
                return self.rows.amax(0)

        ours, theirs = Ring().to(DEVICE), Ring().to(DEVICE)
        plans = Plans(self, ours)
        for row in randn(3, 8):
            self.assert_same(plans.compiled(row), theirs(row))
            self.assert_same(ours.state_dict(), theirs.state_dict())
        self.assertLess(plans.find_largest_buffer(), ROWS)

    def test_a_static_cache(self):
        sizes = {"vocab_size": 50, "hidden_size": 64, "intermediate_size": 32}
        config = transformers.LlamaConfig(**sizes, num_hidden_layers=2, num_attention_heads=2)
        model = transformers.LlamaForCausalLM(config).eval().to(DEVICE)
        theirs = transformers.StaticCache(config, 256)
        model(indices([4, 9, 2]), past_key_values=theirs)
        ours = copy.deepcopy(theirs)

        def step(token, cache):
            return model(token, past_key_values=cache).logits

        plans = Plans(self, step, **FULL_F32)
        for token in indices([[7]], [[30]], [[1]]):
            self.assert_same(plans.compiled(token, ours), step(token, theirs))
        self.assert_same(*([(x.keys, x.values) for x in each.layers] for each in (ours, theirs)))
        self.assertEqual(len(plans.read()), 1)
        self.assertLess(plans.find_largest_buffer(), ours.layers[0].keys.numel() // 2)
