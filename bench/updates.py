#!/usr/bin/env python3
"""Measures a write of one row of a buffer through torch.compile, for buffers of several lengths.

The time should not depend on the length. On a GPU it includes waiting for the device.
"""

import argparse
import functools
import statistics
from collections.abc import Callable

import torch
from report import table_line
from rounds import PlainCalls

CALLS, ROUNDS = 20, 50
Write = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], None]


def assign(buffer: torch.Tensor, at: torch.Tensor, row: torch.Tensor) -> None:
    buffer[at] = row


def copy(buffer: torch.Tensor, at: torch.Tensor, row: torch.Tensor) -> None:
    buffer.index_copy_(0, at, row)


def add(buffer: torch.Tensor, at: torch.Tensor, row: torch.Tensor) -> None:
    buffer[at] += row


def assign_slice(buffer: torch.Tensor, _: torch.Tensor, row: torch.Tensor) -> None:
    buffer[5:6] = row


WRITES: dict[str, Write] = {
    "x[i] = v": assign,
    "x.index_copy_(0, i, v)": copy,
    "x[i] += v": add,
    "x[5:6] = v": assign_slice,
}


def measure(write: Write, backend: str, rows: int, width: int, device: str) -> float:
    torch.compiler.reset()
    compiled = write if backend == "none" else torch.compile(write, backend=backend)
    buffer, row = torch.zeros(rows, width, device=device), torch.ones(1, width, device=device)
    at = torch.tensor([5], device=device)
    wait = torch.get_device_module(device).synchronize
    calls = PlainCalls(functools.partial(compiled, buffer, at, row), CALLS, wait)
    times = [calls.time_round() for _ in range(ROUNDS + 1)]
    if not buffer[5].all() or buffer.count_nonzero() != width:
        raise RuntimeError(f"{backend} has not written just the row")
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, nargs="+", default=[64, 65536])
    parser.add_argument("--width", type=int, default=1024)
    parser.add_argument(
        "--backends", nargs="+", default=["hidet_mlir", "inductor"], help="none is eager mode"
    )
    arguments = parser.parse_args()
    header = ["Write", "Back end", *(f"{rows:,} rows, µs" for rows in arguments.rows)]
    print(table_line(header), table_line(["---"] * len(header)), sep="\n")
    for name, write in WRITES.items():
        for backend in arguments.backends:
            with torch.no_grad():
                times = [
                    measure(write, backend, rows, arguments.width, arguments.device)
                    for rows in arguments.rows
                ]
            print(table_line([f"`{name}`", backend, *(f"{x:.1f}" for x in times)]), flush=True)


if __name__ == "__main__":
    main()
