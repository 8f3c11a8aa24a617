#!/usr/bin/env python3
"""Times models that index by data through torch.compile: in plain calls, and under a CUDA graph.

A plain call reports an index that is out of range, and so has to wait for the GPU. That may cost
little beside a graph, which never waits.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import encoders
import torch
from contenders import Peer
from report import table_line
from torchvision.models.segmentation import deeplabv3_resnet50

CALLS = 20
GREATEST_RATIO = 1.15

Model = tuple[torch.nn.Module, torch.Tensor]


def create_deeplab() -> Model:
    model = deeplabv3_resnet50(weights=None, weights_backbone=None)
    pictures = torch.randn(2, 3, 520, 520).half().contiguous(memory_format=torch.channels_last)
    return model.to(memory_format=torch.channels_last), pictures


def create_bert() -> Model:
    return encoders.Bert(), torch.randint(encoders.VOCABULARY, (16, 384))


MODELS = {"DeepLab v3, 2 x 520 x 520": create_deeplab, "BERT-base, 16 x 384": create_bert}


def time_calls(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / CALLS * 1e6


def measure(model: torch.nn.Module, x: torch.Tensor, rounds: int) -> tuple[float, float]:
    compiled, x = torch.compile(model.eval().half().cuda(), backend="hidet_mlir"), x.cuda()
    graph = Peer(compiled, [[x]], CALLS)
    times = [(time_calls(partial(compiled, x)), graph.time_round()) for _ in range(2 + rounds)]
    plain, captured = map(statistics.median, zip(*times[2:], strict=True))
    return plain, captured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    torch.set_grad_enabled(False)
    header = ["Model", "Plain call, µs", "Under a graph, µs", "Ratio"]
    print(table_line(header), table_line(["---"] * len(header)), sep="\n")
    ratios = []
    for name, create in MODELS.items():
        torch.manual_seed(0)
        plain, captured = measure(*create(), rounds)
        ratios.append(plain / captured)
        print(table_line([name, f"{plain:.1f}", f"{captured:.1f}", f"{ratios[-1]:.2f}"]))
    if max(ratios) > GREATEST_RATIO:
        sys.exit(f"a plain call may take at most {GREATEST_RATIO} times as long")


if __name__ == "__main__":
    main()
