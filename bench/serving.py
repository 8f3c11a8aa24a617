#!/usr/bin/env python3
"""Times many requests of mixed lengths: through a LanguageModel, and transformers' generate_batch.

All are submitted at once. Needs a GPU and transformers.
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import hidet_mlir as hm
import numpy as np
import torch
import transformers
from llamas import SHAPES, make_llama

# Each has a prompt, and the length of its answer.
Requests = Sequence[tuple[list[int], int]]
# The attention, and the fields of a `ContinuousBatchingConfig`.
FORMS: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("sdpa", {}),
    "small steps": ("sdpa", {"max_batch_tokens": 512, "max_requests_per_batch": 32}),
    "graphs": (
        "sdpa",
        {"max_batch_tokens": 512, "max_requests_per_batch": 32, "use_cuda_graph": True},
    ),
    "flash": ("flash_attention_2", {}),
}


@dataclass
class Outcome:
    seconds: float
    tokens: int
    # The seconds until each request had its first token.
    waits: list[float]

    def describe(self, name: str, requests: Requests) -> str:
        share = self.tokens / sum(count for _, count in requests)
        wait = f"{statistics.median(self.waits):.2f}" if len(self.waits) == len(requests) else ""
        rate = self.tokens / self.seconds
        return f"| {name} | {self.seconds:.1f} | {share:.0%} | {rate:,.0f} | {wait} |"


def draw_requests(count: int, seed: int) -> Requests:
    draw = np.random.default_rng(seed).integers
    return [(draw(1000, size=draw(100, 2001)).tolist(), int(draw(50, 501))) for _ in range(count)]


def serve(model: hm.LanguageModel, requests: Requests, **options: Any) -> Outcome:
    start, waits = time.perf_counter(), []
    submitted = [model.submit(x, max_new_tokens=count, **options) for x, count in requests]
    for request in submitted:  # They join in this order.
        next(iter(request))
        waits.append(time.perf_counter() - start)
    tokens = sum(len(each.result().tokens) for each in submitted)
    return Outcome(time.perf_counter() - start, tokens, waits)


def serve_peer(llama: Any, requests: Requests, form: str, limit: float) -> Outcome:
    """Through the manager behind `generate_batch`, which alone takes a length for each request."""
    attention, fields = FORMS[form]
    llama.set_attn_implementation(attention)
    with llama.continuous_batching_context_manager(
        generation_config=transformers.GenerationConfig(do_sample=False, eos_token_id=-1),
        continuous_batching_config=transformers.ContinuousBatchingConfig(
            max_memory_percent=0.5, **fields
        ),
        block=True,
        timeout=5,
    ) as manager:
        start, waits, counts, ended = time.perf_counter(), [], dict[str, int](), 0
        names = [manager.add_request(x, max_new_tokens=n, streaming=True) for x, n in requests]
        while ended < len(requests) and time.perf_counter() - start < limit:
            if (result := manager.get_result(timeout=0.1)) and result.generated_tokens:
                if result.request_id not in counts:
                    waits.append(time.perf_counter() - start)
                counts[result.request_id] = len(result.generated_tokens)
                ended += result.is_finished()
        outcome = Outcome(time.perf_counter() - start, sum(counts.values()), waits)
        for name in names:
            manager.cancel_request(name)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shape", choices=SHAPES, default="1B")
    add("--requests", type=int, default=512)
    add("--forms", nargs="*", choices=FORMS, default=list(FORMS), help="of generate_batch")
    add("--limit", type=float, default=600, help="seconds after which one of those is stopped")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    llama = make_llama(arguments.shape)
    model = hm.LanguageModel.from_model(llama, device="cuda")
    serve(model, draw_requests(8, seed=0))
    alone = [serve(model, [(prompt, 1)]).seconds for prompt, _ in draw_requests(9, seed=1)]
    print(f"Alone, a request has its first token after {statistics.median(alone) * 1e3:.1f} ms.")

    requests = draw_requests(arguments.requests, seed=2)
    print("| Who | Seconds | Done | New tokens a second | Median seconds to the first token |")
    print("|---" * 5 + "|")
    print(serve(model, requests).describe("Ours", requests), flush=True)
    others = draw_requests(arguments.requests, seed=3)
    sampled = serve(model, others, temperature=0.8, top_p=0.9)
    print(sampled.describe("Ours, with top-p", others), flush=True)
    del model
    for form in arguments.forms:
        if FORMS[form][0] != "sdpa" and not importlib.util.find_spec("flash_attn"):
            print(f"| {form} | flash_attn is not installed | | | |")
            continue
        outcome = serve_peer(llama.cuda(), requests, form, arguments.limit)
        print(outcome.describe(form, requests), flush=True)


if __name__ == "__main__":
    main()
