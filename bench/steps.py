#!/usr/bin/env python3
"""Times the steps of a LanguageModel, beside a plain decoder under Inductor and one CUDA graph.

Our times are by the host's clock, through the public calls. Needs a GPU and transformers.
"""

import argparse
import re
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Any

import hidet_mlir as hm
import numpy as np
import torch
from contenders import Peer
from llamas import SHAPES, PlainLlama, make_llama
from rounds import Contender, time_in_turns

# The batch, and the tokens that each sequence has. A batch of 0 stands for a prefill.
ROWS = [(1, 1024), (4, 1024), (16, 1024), (64, 1024), (128, 1024), (1, 16384), (0, 512), (0, 8192)]
STEPS_PER_ROUND = 8
CHECKED_TOKENS = 512
RANDOM = np.random.default_rng(0)


def describe(batch: int, length: int) -> str:
    return f"{batch} x {length}" if batch else f"prefill of {length}"


def draw_prompt(length: int) -> Any:
    return RANDOM.integers(1000, size=length)


@dataclass
class Decoding:
    """Continues the first sequences of the model. Its lengths grow within a round."""

    model: hm.LanguageModel
    sequences: range

    def time_round(self) -> float:
        count = STEPS_PER_ROUND + 2
        requests = [
            self.model.submit([0], sequence=x, max_new_tokens=count) for x in self.sequences
        ]
        times = [time.perf_counter() for _ in requests[-1]]
        for sequence in self.sequences:
            self.model.popn(sequence, count + 1)
        return (times[-1] - times[1]) / STEPS_PER_ROUND * 1e6


@dataclass
class Prefill:
    model: hm.LanguageModel
    length: int

    def time_round(self) -> float:
        prompt = draw_prompt(self.length)
        start = time.perf_counter()
        self.model.generate([prompt], max_new_tokens=1)
        return (time.perf_counter() - start) * 1e6


def prepare_ours(model: hm.LanguageModel, batch: int, length: int) -> Contender:
    if not batch:
        return Prefill(model, length)
    sequences = range(length << 8, (length << 8) + batch)
    added = []
    for sequence in sequences:
        try:
            model.add_sequence(sequence)
        except hm.Error:  # An earlier row has filled it.
            continue
        added.append(sequence)
    if added:
        model.forward(added, [draw_prompt(length) for _ in added])
    return Decoding(model, sequences)


def prepare_peer(plain: PlainLlama, batch: int, length: int) -> Peer:
    tokens = torch.randint(1000, (batch, 1) if batch else (1, length), device="cuda")
    # Its fastest kernels want a round length, so its new token is the last of them.
    return Peer(plain.bind(tokens, length), [[]], STEPS_PER_ROUND if batch else 1)


def check(model: hm.LanguageModel, plain: PlainLlama) -> None:
    """Through a prefill and then a decode step."""
    prompt = draw_prompt(CHECKED_TOKENS)
    tokens = torch.tensor(prompt, device="cuda")[None]
    exact = plain.bind(tokens, CHECKED_TOKENS, torch.float32)()
    model.add_sequence(0)
    model.forward([0], [prompt[:-1]])
    ours = torch.tensor(model.forward([0], [prompt[-1:]]).astype(np.float32), device="cuda")
    errors = [
        float((each - exact).norm() / exact.norm())
        for each in (ours, plain.bind(tokens, CHECKED_TOKENS)())
    ]
    print(f"The logits are off by {errors[0]:.2e}, and the peer's by {errors[1]:.2e}.", flush=True)
    if not errors[0] <= 2 * errors[1]:
        sys.exit("error: that is more than twice the peer's error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="8B")
    parser.add_argument("--layers", type=int, help="in place of the shape's own number")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("-k", "--filter", default="", help="a regex over the names of rows")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    torch._dynamo.config.recompile_limit = 2 * len(ROWS)
    llama = make_llama(arguments.shape, arguments.layers)
    plain = PlainLlama(llama)
    start = time.monotonic()
    model = hm.LanguageModel.from_model(llama, device="cuda")
    print(f"Tracing, compiling and loading took {time.monotonic() - start:.1f} s.")
    check(model, plain)
    print("| Step | Ours, µs | Peer, µs | Ratio |\n|---|---|---|---|")
    for row in ROWS:
        if re.search(arguments.filter, describe(*row)):
            contenders = {"ours": prepare_ours(model, *row), "peer": prepare_peer(plain, *row)}
            times = time_in_turns(contenders, arguments.rounds)
            ours, peer = map(statistics.median, times.values())
            print(f"| {describe(*row)} | {ours:.0f} | {peer:.0f} | {peer / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
