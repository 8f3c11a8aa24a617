#!/usr/bin/env python3
"""Times attention of one query for each sequence on a paged cache, beside FlashInfer's.

It needs a GPU, PyTorch and `flashinfer-python`. The heads are those of Llama 3.1 8B, in bf16, and
the pages lie in a random order. Several layers take turns, so that their caches are cold. We also
write each sequence's last key and value into the cache, where FlashInfer finds them.
"""

import argparse
import statistics
from collections.abc import Callable

import hidet_mlir as hm
import torch
from contenders import Peer
from hidet_mlir.tensor import apply
from rounds import time_in_turns
from workloads import ROUNDING, normal

HEADS, GROUPS, DEPTH, LAYERS = 32, 8, 128, 8
ROWS = [(1, 16384), (16, 1024), (128, 1024)]


def compile_layers(page: int) -> hm.CompiledGraph:
    """One model serves all rows, as it would in a server."""
    q, k, v = (hm.symbol([1, n, "tokens", DEPTH], "bfloat16") for n in (HEADS, GROUPS, GROUPS))
    lists = [hm.symbol(["sequences", 6], "int32"), hm.symbol(["listed"], "int32")]
    pools = [hm.symbol(["pool", GROUPS, page, DEPTH], "bfloat16") for _ in range(2 * LAYERS)]
    pairs = zip(pools[::2], pools[1::2], strict=True)
    outputs = [apply("PagedAttention", q, k, v, *pair, *lists, causal=1) for pair in pairs]
    return hm.trace_from(outputs, [q, k, v, *lists, *pools]).build("cuda")


class Step:
    """`batch` sequences of `length` keys each, and the calls that attend to them."""

    def __init__(self, batch: int, length: int, page: int):
        self.batch, self.length, self.page = batch, length, page
        self.pages = torch.randperm(batch * length // page, device="cuda", dtype=torch.int32)
        self.pools = [
            normal("bf16", len(self.pages), GROUPS, page, DEPTH) for _ in range(2 * LAYERS)
        ]
        self.q = normal("bf16", batch, HEADS, DEPTH)
        self.k, self.v = (normal("bf16", batch, GROUPS, DEPTH) for _ in range(2))
        for pool, added in zip(self.pools, [self.k, self.v] * LAYERS, strict=True):
            pool[self.pages.view(batch, -1)[:, -1], :, -1] = added

    def ours(self, model: hm.CompiledGraph) -> Callable[[], torch.Tensor]:
        each = self.length // self.page
        rows = [[i, 1, i, 1, self.length - 1, i * each] for i in range(self.batch)]
        table = torch.tensor(rows, device="cuda", dtype=torch.int32)
        operands = [x.transpose(0, 1)[None].contiguous() for x in (self.q, self.k, self.v)]
        return lambda: model(*operands, table, self.pages, *self.pools)[-1][0].transpose(0, 1)

    def flashinfer(self) -> Callable[[], torch.Tensor]:
        import flashinfer

        scratch = torch.zeros(1 << 28, device="cuda", dtype=torch.uint8)
        decode = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
            scratch, "HND", use_tensor_cores=True, backend="fa2"
        )
        starts = torch.arange(self.batch + 1).to(self.pages) * (self.length // self.page)
        table = starts, self.pages, torch.full((self.batch,), self.page).to(self.pages)
        types = {"q_data_type": torch.bfloat16, "kv_data_type": torch.bfloat16}
        decode.plan(*table, HEADS, GROUPS, DEPTH, self.page, **types)
        pairs = list(zip(self.pools[::2], self.pools[1::2], strict=True))
        return lambda: [decode.run(self.q, pair) for pair in pairs][-1]

    def expect(self) -> torch.Tensor:
        """The result of the last layer, in f64."""
        keys, values = (
            pool[self.pages.view(self.batch, -1)].transpose(1, 2).flatten(2, 3).double()
            for pool in self.pools[-2:]
        )
        scores = self.q.unflatten(1, (GROUPS, -1)).double() @ keys.mT * DEPTH**-0.5
        return (scores.softmax(-1) @ values).flatten(1, 2)


def prepare(step: Step, model: hm.CompiledGraph) -> dict[str, Peer]:
    """Checks each contender's result."""
    calls = {"ours": step.ours(model), "FlashInfer": step.flashinfer()}
    contenders = {name: Peer(call, [[]], number=8) for name, call in calls.items()}
    expected = step.expect()
    for name, contender in contenders.items():
        error = ((contender.output - expected).norm(dim=-1) / expected.norm(dim=-1)).max()
        if not error <= 2 * ROUNDING["bf16"]:
            raise RuntimeError(f"{name} has an error of {error:.2e}")
    return contenders


def report(step: Step, contenders: dict[str, Peer], rounds: int) -> None:
    times = time_in_turns(contenders, rounds)
    ours, theirs = (statistics.median(times[name]) / LAYERS for name in contenders)
    print(f"| {step.batch} x {step.length} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", type=int, default=16, help="the keys of a page")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    model = compile_layers(options.page)
    print(f"{torch.cuda.get_device_name()}, pages of {options.page}\n")
    print("| Batch x keys | Ours, µs | FlashInfer, µs | Ratio |\n|---|---|---|---|")
    for batch, length in ROWS:
        step = Step(batch, length, options.page)
        report(step, prepare(step, model), options.rounds)


if __name__ == "__main__":
    main()
