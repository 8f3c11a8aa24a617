#!/usr/bin/env python3
"""Times transformers' own `generate` with a static cache, with our back end and with Inductor.

The model has the shape of Llama 3.2 1B, in bf16 and with random weights. Both sides take the
defaults of `CompileConfig`, which are CUDA graphs for Inductor. A token's time is that of a whole
call over its new tokens, so it includes the host, and a share of the prompt, which is not compiled.
"""

import argparse
import copy
import statistics
import sys
from typing import Any

import torch
import transformers
from decoders import LLAMA_1B
from report import table_line
from rounds import PlainCalls, time_in_turns

BACKENDS = ("hidet_mlir", "inductor")
PROMPT = 32


def make_model(layers: int) -> Any:
    config = transformers.LlamaConfig(
        vocab_size=LLAMA_1B.vocabulary,
        hidden_size=LLAMA_1B.heads * LLAMA_1B.depth,
        intermediate_size=LLAMA_1B.hidden,
        num_hidden_layers=layers,
        num_attention_heads=LLAMA_1B.heads,
        num_key_value_heads=LLAMA_1B.groups,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


class Generator:
    def __init__(self, model: Any, backend: str, batch: int, tokens: int) -> None:
        # A model keeps only its last compiled form. The copies share the weights.
        self._model = copy.copy(model)
        self._prompts = torch.arange(batch * PROMPT, device="cuda").view(batch, PROMPT) + 3
        self._settings = {
            "attention_mask": torch.ones_like(self._prompts),
            "cache_implementation": "static",
            "compile_config": transformers.CompileConfig(backend=backend),
            "do_sample": False,
            "min_new_tokens": tokens,
            "max_new_tokens": tokens,
            "pad_token_id": 0,
        }

    def __call__(self, **changes: Any) -> Any:
        return self._model.generate(self._prompts, **self._settings | changes)

    def measure_error(self) -> float:
        """Of the logits of the first compiled step, in proportion to those of eager mode."""
        wanted = {"output_logits": True, "return_dict_in_generate": True}
        eager = {"disable_compile": True, "compile_config": None}
        found, expected = self(**wanted).logits[1], self(**wanted, **eager).logits[1]
        return float((found - expected).norm() / expected.norm())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--tokens", type=int, default=128, help="the new tokens of a call")
    parser.add_argument("--layers", type=int, default=LLAMA_1B.layers)
    parser.add_argument("--rounds", type=int, default=7)
    settings = parser.parse_args()

    model = make_model(settings.layers)
    header = ["Batch", "Ours, µs a token", "Inductor, µs", "Ratio", "Our error", "Inductor's"]
    print(table_line(header), table_line(["---"] * len(header)), sep="\n")
    ratios = []
    for batch in settings.batches:
        torch.compiler.reset()
        generators = {name: Generator(model, name, batch, settings.tokens) for name in BACKENDS}
        errors = [f"{each.measure_error():.1e}" for each in generators.values()]
        calls = {name: PlainCalls(x, 1, torch.cuda.synchronize) for name, x in generators.items()}
        rounds = time_in_turns(calls, settings.rounds).values()
        ours, theirs = (statistics.median(each) / settings.tokens for each in rounds)
        ratios.append(theirs / ours)
        times = [f"{ours:,.0f}", f"{theirs:,.0f}", f"{ratios[-1]:.2f}"]
        print(table_line([str(batch), *times, *errors]), flush=True)
    return int(min(ratios) < 1)


if __name__ == "__main__":
    sys.exit(main())
