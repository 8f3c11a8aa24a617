#!/usr/bin/env python3
"""Checks that scatters, sorts and top-k take at most 15 times as long at 10 times the size.

Each runs through `torch.compile`, and is first held to eager's result.
"""

import argparse
import functools
import statistics
import sys
from collections.abc import Callable

import torch
from rounds import PlainCalls

LIMIT = 15
Inputs = Callable[[int], list[torch.Tensor]]


def _scatter(size: int, places: int, *row: int) -> list[torch.Tensor]:
    return [torch.randn(places, *row), torch.randint(places, (size,)), torch.randn(size, *row)]


def _permutation(size: int) -> list[torch.Tensor]:
    return [torch.randn(size), torch.randperm(size), torch.randn(size)]


CASES: dict[str, tuple[Callable[..., torch.Tensor], Inputs]] = {
    "index_add": (lambda x, j, u: x.index_add(0, j, u), lambda n: _scatter(n // 16, n // 80, 16)),
    "scatter_add": (lambda x, j, u: x.scatter_add(0, j, u), lambda n: _scatter(n, n // 16)),
    "scatter_reduce": (
        lambda x, j, u: x.scatter_reduce(0, j, u, "amax"),
        lambda n: _scatter(n, n // 16),
    ),
    "scatter": (lambda x, j, u: x.scatter(0, j, u), _permutation),
    "histc": (lambda x: x.histc(64, -4, 4).sum(), lambda n: [torch.randn(n)]),
    "sort": (lambda x: x.sort()[0], lambda n: [torch.randn(n)]),
    "sort of 8 rows": (lambda x: x.sort()[0], lambda n: [torch.randn(8, n // 8)]),
    "top 50": (lambda x: x.topk(50)[0], lambda n: [torch.randn(n)]),
    "top tenth": (lambda x: x.topk(len(x) // 10)[0], lambda n: [torch.randn(n)]),
}


def measure(run: Callable[[], object], device: str) -> float:
    """The median microseconds of a call."""
    calls = PlainCalls(
        run, 1 if device == "cpu" else 10, torch.get_device_module(device).synchronize
    )
    return statistics.median(calls.time_round() for _ in range(15))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", type=int, help="default: 100,000 on cpu, else 1,000,000")
    parser.add_argument("--dynamic", action="store_true", help="compile for symbolic sizes")
    parser.add_argument("-k", "--filter", default="", help="run the cases whose names hold this")
    settings = parser.parse_args()
    size = settings.size or (100_000 if settings.device == "cpu" else 1_000_000)

    print(f"| Case | µs at {size:,} | µs at {10 * size:,} | Growth | Eager, µs | Its growth |")
    print("|---" * 6 + "|")
    worst = 0.0
    for name, (function, make_inputs) in CASES.items():
        if settings.filter not in name:
            continue
        ours: list[float] = []
        eager: list[float] = []
        for count in (size, 10 * size):
            torch.compiler.reset()
            compiled = torch.compile(function, backend="hidet_mlir", dynamic=settings.dynamic)
            inputs = [x.to(settings.device) for x in make_inputs(count)]
            torch.testing.assert_close(compiled(*inputs), function(*inputs), atol=1e-4, rtol=1e-4)
            for times, each in ((ours, compiled), (eager, function)):
                times.append(measure(functools.partial(each, *inputs), settings.device))
        worst = max(worst, growth := ours[1] / ours[0])
        print(
            f"| {name} | {ours[0]:,.0f} | {ours[1]:,.0f} | {growth:.1f} "
            f"| {eager[1]:,.0f} | {eager[1] / eager[0]:.1f} |",
            flush=True,
        )
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
