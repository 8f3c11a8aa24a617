"""What `freeze_weights` and `steal_weights` take for a weight, and how often they hold it."""

import copy
import gc
import warnings

import torch
import transformers
from hidet_mlir import _native
from hidet_mlir.torch import FallbackWarning, collect_statistics, switches
from hidet_mlir.torch.config import Options
from support import DEVICE, FULL_F32, TorchCase, compile_strictly, randn
from torch import nn
from transformers.cache_utils import EncoderDecoderCache, StaticCache


class Remembering(nn.Module):
    """`wrap` makes a tensor the module's state."""

    def __init__(self, wrap):
        super().__init__()
        self.layer = nn.Linear(8, 4).to(DEVICE)
        self.state = wrap(randn(3, 8))

    def forward(self, x):
        return self.layer(x + self.state)


def mark_static(tensor):
    torch._dynamo.mark_static_address(tensor)
    return tensor


def untrained(tensor):
    return nn.Parameter(tensor, requires_grad=False)


def write_compiled(state, values):
    compile_strictly(lambda state, values: state.copy_(values * 1))(state, values)


class Freezing(TorchCase):
    def check_writes_are_seen(self, wrap, write):
        torch.compiler.reset()
        models, x = [Remembering(wrap) for _ in range(2)], randn(3, 8)
        compiled = [compile_strictly(model, freeze_weights=True) for model in models]
        for _ in range(3):
            for model, run in zip(models, compiled, strict=True):
                self.assert_same(run(x), model(x))
            write(models[1].state, randn(3, 8))
        # The true weights are still frozen.
        expected = models[1](x)
        self.assert_same(compiled[1](x), expected)
        models[1].layer.weight.zero_()
        self.assert_same(compiled[1](x), expected)

    def test_only_parameters_are_weights(self):
        def write_without_a_trace(state, values):
            state.data.copy_(values)

        for wrap in nn.Buffer, mark_static, torch.clone:
            with self.subTest(wrap.__name__):
                self.check_writes_are_seen(wrap, write_without_a_trace)
        with torch.inference_mode():
            self.check_writes_are_seen(nn.Buffer, torch.Tensor.copy_)

    def test_a_static_tensor_of_another_class(self):
        class Cache:
            keys = mark_static(randn(3))

        compiled = compile_strictly(lambda cache: cache.keys * 2, freeze_weights=True)
        for _ in range(2):
            self.assert_same(compiled(Cache()), Cache.keys * 2)
            Cache.keys.normal_()

    def test_an_untrained_parameter_thaws_when_it_is_written(self):
        self.check_writes_are_seen(untrained, torch.Tensor.copy_)

    def test_any_parameter_thaws_when_a_graph_writes_it(self):
        self.check_writes_are_seen(nn.Parameter, write_compiled)

    def test_a_parameter_thaws_once(self):
        model, x = Remembering(untrained), randn(3, 8)
        compiled, before = compile_strictly(model, freeze_weights=True), collect_statistics()
        for _ in range(5):
            compiled(x)
            model.state.add_(1)
        self.assertEqual(collect_statistics()["graphs"], before["graphs"] + 2)

    def test_the_statistics_of_a_batch_norm_are_frozen_until_they_are_reset(self):
        model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)).to(DEVICE)
        x = randn(2, 3, 5, 5)
        model(x + 3)
        compiled, expected = compile_strictly(model.eval(), freeze_weights=True), model(x)
        self.assert_same(compiled(x), expected)
        model[1].running_mean.data.add_(1)
        self.assert_same(compiled(x), expected)
        model[1].reset_running_stats()
        self.assert_same(compiled(x), model(x))

    def test_the_statistics_of_a_batch_norm_thaw_when_it_trains(self):
        class Functional(nn.Module):
            def __init__(self, channels):
                super().__init__()
                self.mean, self.variance = (nn.Buffer(torch.ones(channels)) for _ in range(2))

            def forward(self, x):
                return nn.functional.batch_norm(x, self.mean, self.variance, training=self.training)

        x = randn(2, 3, 5, 5)
        for kind in nn.BatchNorm2d, Functional:
            torch.compiler.reset()
            models = [nn.Sequential(kind(3)).to(DEVICE).eval() for _ in range(2)]
            compiled = [compile_strictly(model, freeze_weights=True) for model in models]
            for _ in range(3):
                for model, run in zip(models, compiled, strict=True):
                    self.assert_same(run(x), model(x))
                models[1].train()(x + 3)
                models[1].eval()

    def test_graphs_for_other_shapes_share_the_weights(self):
        def count_bytes():
            gc.collect()
            device = switches.open_device(model.weight.device, Options())
            return _native.query("DeviceDescribeWeights", device.handle)["bytes"]

        model = nn.Linear(512, 512, bias=False).to(DEVICE)
        compiled, before = compile_strictly(model, freeze_weights=True), count_bytes()
        for rows in 64, 96, 128, 160:
            x = randn(rows, 512)
            self.assert_same(compiled(x), model(x))
            self.assertEqual(count_bytes() - before, model.weight.nbytes)

    def test_a_static_cache_is_reset_and_reused(self):
        sizes = {"vocab_size": 50, "d_model": 32, "d_kv": 8, "d_ff": 32, "num_heads": 2}
        config = transformers.T5Config(**sizes, num_layers=1, decoder_start_token_id=0)
        model = transformers.T5ForConditionalGeneration(config).eval().to(DEVICE)
        requests = torch.randint(2, 50, (2, 1, 6), device=DEVICE)
        # Its first use, in eager mode, marks its tensors as static.
        cache = EncoderDecoderCache(StaticCache(config, 8), StaticCache(config, 6))

        def answer():
            for request in requests:
                cache.reset()
                yield generate(model, request, past_key_values=cache)

        expected = list(answer())
        options = {"freeze_weights": True, **FULL_F32}
        model.forward = torch.compile(model.forward, backend="hidet_mlir", options=options)
        torch.testing.assert_close(list(answer()), expected, atol=1e-4, rtol=1e-4)


def generate(model, tokens, **arguments):
    """The logits of each new token."""
    how = {"min_new_tokens": 4, "max_new_tokens": 4, "do_sample": False, "disable_compile": True}
    wanted = {"output_logits": True, "return_dict_in_generate": True}
    return model.generate(tokens, **how, **wanted, **arguments).logits


def is_stolen(weight):
    return weight.untyped_storage().nbytes() == 0


class Stealing(TorchCase):
    def test_generate(self):
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
        config = transformers.LlamaConfig(
            **sizes, vocab_size=50, num_hidden_layers=1, tie_word_embeddings=True
        )
        model = transformers.LlamaForCausalLM(config).eval().to(DEVICE)
        tokens = torch.randint(3, 50, (1, 6), device=DEVICE)
        expected = generate(model, tokens)
        options = {"steal_weights": True, **FULL_F32}
        model.forward = torch.compile(model.forward, backend="hidet_mlir", options=options)
        self.assert_same(generate(model, tokens), expected)
        self.assertTrue(all(map(is_stolen, model.parameters())))

    def test_other_shapes_and_types_of_input(self):
        model = nn.Conv2d(4, 4, 3).to(DEVICE, torch.bfloat16, memory_format=torch.channels_last)
        frozen = compile_strictly(copy.deepcopy(model), freeze_weights=True)
        inputs = [randn(size, 4, 5, 5).bfloat16() for size in (1, 2, 3)]
        expected = list(map(frozen, inputs))
        self.assert_same(list(map(compile_strictly(model, steal_weights=True), inputs)), expected)
        self.assertTrue(is_stolen(model.weight))

    def test_pytorch_gets_back_what_a_later_graph_leaves_to_it(self):
        model, x = nn.Linear(8, 4).to(DEVICE, torch.bfloat16), randn(3, 8).bfloat16()
        model.weight.data = model.weight.T.contiguous().T
        original = copy.deepcopy(model)
        first = compile_strictly(model, steal_weights=True)
        expected = first(x)
        self.assertTrue(is_stolen(model.weight))

        def later(model):
            return model.weight.lgamma(), model.bias * 2

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FallbackWarning)
            compiled = torch.compile(later, backend="hidet_mlir", options={"steal_weights": True})
            self.assert_same(compiled(model), later(original))
        self.assert_same((first(x), first(x[:2])), (expected, expected[:2]))
        self.assert_same(model.weight, original.weight)
        self.assertTrue(is_stolen(model.bias))

    def test_a_later_graph_freezes_nothing(self):
        for needs_gradients in False, True:
            torch.compiler.reset()
            model, x = nn.Linear(8, 4).to(DEVICE), randn(3, 8)
            expected = model(x)
            compile_strictly(model, steal_weights=True)(x)
            later = torch.compile(lambda f, x: -f(x), backend="hidet_mlir", options=FULL_F32)
            with torch.set_grad_enabled(needs_gradients), warnings.catch_warnings():
                warnings.simplefilter("ignore", FallbackWarning)
                self.assert_same(later(model, x), -expected)

    def test_two_parameters_in_one_storage(self):
        model = nn.Sequential(nn.Linear(8, 4), nn.Linear(4, 8)).to(DEVICE)
        model[1].weight.data = model[0].weight.data.T
        x = randn(3, 8)
        expected = model(x)
        self.assert_same(compile_strictly(model, steal_weights=True)(x), expected)

    def test_a_later_graph_writes_a_weight(self):
        model, x = Remembering(nn.Parameter), randn(3, 8)
        original = copy.deepcopy(model)
        compiled = compile_strictly(model, steal_weights=True)
        compiled(x)
        compile_strictly(lambda model: model.state.mul_(2).sum(), steal_weights=True)(model)
        original.state.mul_(2)
        self.assert_same(compiled(x), original(x))
