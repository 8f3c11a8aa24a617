"""Decoders of many architectures against transformers, and those that are refused."""

import copy
import gc
import json
import re
import tempfile
import unittest
import weakref
from pathlib import Path

import hidet_mlir as hm
import numpy as np
import torch
import transformers
from hidet_mlir._builder import Builder, Constant
from hidet_mlir.language import tracing
from support import DEVICE, EXHAUSTIVE, TorchCase
from tiny_models import WINDOW, find_checkpoint, generate_greedily, make_model, make_prompts

# With the changes to each one's tiny config. Those after the first `QUICK` need --exhaustive.
ARCHITECTURES = {
    "gemma3": {},
    "gpt_oss": {},
    "gpt2": {},
    "qwen3_moe": {"num_hidden_layers": 1},
    "llama": {"tie_word_embeddings": True},
    "qwen3": {},
    "gemma2": {"attn_logit_softcapping": 1.0},
    "gemma3_text": {},
    "phi3": {"sliding_window": WINDOW},
    "mixtral": {"sliding_window": WINDOW},
    "mistral": {},
    "granitemoe": {},
    "deepseek_v3": {"num_key_value_heads": 4, "head_dim": 8},
    "deepseek_v2": {"num_key_value_heads": 4, "head_dim": 8, "num_experts_per_tok": 2},
    "gpt_neox": {},
    "cohere2": {},
    "olmo2": {},
    "opt": {},
    "bart": {"forced_eos_token_id": None},
}
QUICK = 4
CHECKPOINTS = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "ibm-granite/granite-3.1-1b-a400m-instruct",
)


def add_test(case, name, check, *arguments):
    setattr(case, f"test_{re.sub(r'[^a-z0-9]', '_', name.lower())}", lambda x: check(x, *arguments))


class Tokens(TorchCase):
    def check_architecture(self, kind):
        if kind not in list(ARCHITECTURES)[:QUICK] and not EXHAUSTIVE:
            self.skipTest("needs --exhaustive")
        original = make_model(kind, **ARCHITECTURES[kind])
        model = hm.LanguageModel.from_model(original, device=DEVICE, page_size=16, step_tokens=32)
        prompts = make_prompts(3 * WINDOW + 5, 1, WINDOW - 3)
        results = model.generate(prompts, 10, temperature=0, stop_tokens=[], prompt_logprobs=True)
        for prompt, result in zip(prompts, results, strict=True):
            self.assertEqual(result.tokens, generate_greedily(original, prompt, 10))
            given = torch.tensor([prompt])
            scores = original(given).logits[0, :-1].log_softmax(-1).gather(1, given[:, 1:].T)
            np.testing.assert_allclose(result.prompt_logprobs[1:], scores[:, 0], atol=2e-3)

    def check_checkpoint(self, name):
        model = hm.LanguageModel.from_pretrained(find_checkpoint(self, name), DEVICE, "float32")
        original = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        texts = ["The capital of France is", "Once upon a time, in a village by the sea, there was"]
        results = model.generate(texts, 16, temperature=0, stop_tokens=[])
        for text, result in zip(texts, results, strict=True):
            self.assertEqual(result.tokens, generate_greedily(original, tokenizer.encode(text), 16))

    @unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
    def test_long_prompt_in_bfloat16(self):
        sizes = {"hidden_size": 512, "head_dim": 128, "intermediate_size": 1024, "vocab_size": 4096}
        original = make_model("llama", max_position_embeddings=8192, **sizes)
        # As a checkpoint is loaded: the rotary frequencies stay f32.
        for each in original.parameters():
            each.data = each.data.bfloat16()
        model = hm.LanguageModel.from_model(original, device=DEVICE)
        prompts = make_prompts(8192, 8191, 8190, 8189, vocabulary=4096)
        for sequence in range(len(prompts)):
            model.add_sequence(sequence)
        # The last token comes in a decoding step.
        model.forward(range(4), [each[:-1] for each in prompts])
        ours = torch.tensor(model.forward(range(4), [x[-1:] for x in prompts]).astype("float32"))

        def run(reference):
            given = (torch.tensor([each], device=DEVICE) for each in prompts)
            return (
                torch.cat([reference(x, logits_to_keep=1).logits[0] for x in given]).float().cpu()
            )

        reference = copy.deepcopy(original).to(DEVICE)
        eager, exact = run(reference), run(reference.float())
        self.assertLess((ours - exact).norm(), 2 * (eager - exact).norm())


for each in ARCHITECTURES:
    add_test(Tokens, each, Tokens.check_architecture, each)
for each in CHECKPOINTS:
    add_test(Tokens, each, Tokens.check_checkpoint, each)


class Traces(TorchCase):
    def test_the_model_stays_as_it_was(self):
        model = make_model("llama", num_hidden_layers=1).train()
        before = model.config.to_dict(), copy.deepcopy(model.state_dict())
        tracing.trace(model, 16)
        self.assertEqual(model.config.to_dict(), before[0])
        self.assert_same(model.state_dict(), before[1])
        self.assertEqual(model.config._attn_implementation, "eager")
        self.assertTrue(all(x.training and not x._forward_pre_hooks for x in model.modules()))

    def test_layers_with_one_window_share_a_pool(self):
        step = str(tracing.trace(make_model("gemma2"), 16).step)
        pools = f"table.all keys.1 values.1 table.window.{WINDOW} keys.0 values.0"
        names = f"tokens positions picks pages {pools} logits"
        self.assertEqual(re.findall(r'hgraph.name = "(.*?)"', step), names.split())

    def test_products_merge_and_a_tied_head_is_one_weight(self):
        model = make_model("qwen3", num_hidden_layers=1, tie_word_embeddings=True)
        graph = str(hm.optimize(tracing.trace(model, 16).step, "sim"))
        self.assertEqual(len(re.findall("hgraph.matmul.*transpose_b", graph)), 5)
        self.assertEqual(len(re.findall(r"hgraph.parameter.*160x64", graph)), 1)

    def test_limits(self):
        def find_limit(kind, **changes):
            return tracing.trace(make_model(kind, **changes), 16).max_length

        factors = {"short_factor": [1.0] * 8, "long_factor": [2.0] * 8}
        rotary = {"rope_type": "longrope", "rope_theta": 1e4, **factors}
        lengths = {"original_max_position_embeddings": 48, "max_position_embeddings": 96}
        self.assertEqual(find_limit("phi3", rope_parameters=rotary, **lengths), 48)
        rotary = {"rope_type": "dynamic", "rope_theta": 1e4, "factor": 2.0}
        self.assertEqual(
            find_limit("llama", rope_parameters=rotary, max_position_embeddings=40), 40
        )
        # Only the size of its table says this.
        self.assertEqual(find_limit("whisper", max_target_positions=33), 33)

    def test_a_lent_constant_is_not_copied_and_is_given_back(self):
        array = np.ones(1000, np.float32)
        builder, alive = Builder(), weakref.ref(array)
        weight = builder.constant(Constant(array, is_lent=True), "w")
        graph = hm.Graph(builder.finish([builder.op("Neg", weight)]))
        array[:] = 2
        del array, builder
        np.testing.assert_array_equal(graph.build(DEVICE)(), np.full(1000, -2))
        del graph
        gc.collect()
        self.assertIsNone(alive())


class Refusals(TorchCase):
    def assert_refused(self, model, reason):
        with self.assertRaisesRegex(
            hm.Error, f"{type(model).__name__} is not supported: .*{reason}"
        ):
            hm.LanguageModel.from_model(model, device=DEVICE)

    def test_architectures(self):
        for kind, changes, reason in (
            ("lfm2", {"layer_types": ["conv", "full_attention"]}, "conv.* mixes tokens in `conv"),
            ("mamba", {"num_hidden_layers": 1}, "mixer.* (loops over|mixes) .*tokens"),
            ("bloom", {}, "transformers' interface"),
            ("llama4_text", {"attention_chunk_size": 8}, "has chunks"),
            ("bert", {}, "looks ahead"),
            ("llama", {"quantization_config": {"quant_method": "awq"}}, "quantized, by awq"),
        ):
            with self.subTest(kind):
                self.assert_refused(make_model(kind, **changes), reason)

    def test_any_other_way_in_which_rows_meet(self):
        model = make_model("llama", num_hidden_layers=1)
        for change, reason in (
            (lambda x: x - x.mean(1, keepdim=True), "mixes tokens in `mean`"),
            (lambda x: x.flip(1), "mixes tokens in `flip`"),
            (lambda x: x.mT.reshape(x.shape), "mixes tokens"),
            (lambda x: torch.nn.functional.pad(x, (0, 0, 1, -1)), "mixes tokens"),
            (lambda x: x @ (x.mT @ x), "mixes tokens in `bmm`"),
            (lambda x: x / x.size(1), "computes with the length"),
            (lambda x: x if x.sum() > 0 else -x, "decides in Python"),
        ):
            model.model.norm.forward = change
            with self.subTest(reason):
                self.assert_refused(model, rf"model.norm \(LlamaRMSNorm\) {reason}")

    def test_models(self):
        self.assert_refused(make_model("gpt2").double(), "its weights are torch.float64")
        self.assert_refused(make_model("gpt2").to("meta"), "must be on the CPU")
        self.assert_refused(make_model("gpt2").transformer, "no head")

    def test_folders(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

        def check(reason, path=folder, **options):
            with self.assertRaisesRegex(hm.Error, reason):
                hm.LanguageModel.from_pretrained(path, DEVICE, **options)

        check("is no folder", folder / "absent")
        check("has no config.json")
        make_model("gpt2").save_pretrained(folder)
        check("unknown dtype 'int8'", dtype="int8")
        config = json.loads((folder / "config.json").read_text())
        for changes, reason in (
            ({"n_layer": 3}, "lacks the weight transformer.h.2"),
            ({"model_type": "mine", "auto_map": {}}, "own code is never run"),
            ({"model_type": "vit"}, "writes no text"),
            ({"quantization_config": {"quant_method": "gptq"}}, "quantized, by gptq"),
        ):
            (folder / "config.json").write_text(json.dumps(config | changes))
            check(reason)
