"""transformers' own ways to generate, with our back end, against the same in eager mode."""

import torch
import transformers
from hidet_mlir.torch import collect_statistics
from support import DEVICE, FULL_F32, TorchCase

SIZES = {
    "vocab_size": 96,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "eos_token_id": None,
    # With smaller weights, a model repeats one token whatever its cache holds.
    "initializer_range": 0.3,
}
GREEDY = {"do_sample": False, "max_new_tokens": 8, "pad_token_id": 0}


def create(config):
    return transformers.AutoModelForCausalLM.from_config(config).eval().to(DEVICE)


def configure(**options):
    config = transformers.CompileConfig(backend="hidet_mlir", options=FULL_F32 | options, mode=None)
    # Otherwise `generate` compiles only for a GPU.
    config._compile_all_devices = True
    return config


class Generate(TorchCase):
    def check(self, config):
        """A second request finds nothing of the first in the cache, and needs no new graph."""
        model, before = create(config), collect_statistics()
        mask = torch.tensor([[1] * 5, [0, 0, 1, 1, 1]], device=DEVICE)
        how = {"attention_mask": mask, "cache_implementation": "static", **GREEDY}
        for tokens in torch.randint(3, 96, (2, *mask.shape), device=DEVICE):
            expected = model.generate(tokens, **how, disable_compile=True)
            found = model.generate(tokens, **how, compile_config=configure(strict=True))
            self.assertEqual(found.tolist(), expected.tolist())
            self.assertGreater(len(expected[0, 5:].unique()), 2)
        self.assertEqual(collect_statistics()["graphs"], before["graphs"] + 1)

    def test_a_padded_batch(self):
        self.check(transformers.LlamaConfig(**SIZES))


class GenerateBatch(TorchCase):
    def test_requests_of_several_lengths(self):
        model = create(transformers.LlamaConfig(**SIZES | {"num_hidden_layers": 1}))
        prompts = [torch.randint(3, 96, (length,)).tolist() for length in (3, 11, 6)]

        def generate(**how):
            batching = transformers.ContinuousBatchingConfig(
                num_blocks=8, max_batch_tokens=16, **how
            )
            answers = model.generate_batch(
                prompts, transformers.GenerationConfig(**GREEDY), batching, warmup=False
            )
            return {tuple(each.prompt_ids): each.generated_tokens for each in answers.values()}

        expected, before = generate(), collect_statistics()["graphs"]
        self.assertEqual([len(expected[tuple(each)]) for each in prompts], [8] * 3)
        found = generate(varlen_compile_config=configure(), decode_compile_config=configure())
        self.assertEqual(found, expected)
        self.assertGreater(collect_statistics()["graphs"], before)
