#!/usr/bin/env python3
"""Measures how often the graph API holds weights, and fails if a target is missed."""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

import hidet_mlir as hm
import numpy as np

WIDTH = 2048
# Above the one copy that runs read, as a part of the arrays' size.
ALLOWANCE = 0.15


def get_peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def measure(device: str, layers: int, builds: int, options: dict[str, bool]) -> tuple[float, float]:
    """What the builds add to the peak memory, and the size of the file, over that of the arrays."""

    def build(arrays: np.typing.NDArray[np.float32]) -> hm.CompiledGraph:
        x = hm.symbol(["rows", WIDTH])
        for each in arrays:
            x = hm.ops.tanh(x @ each)
        return hm.trace_from(x).build(device, space=0, **options)

    arrays = np.random.default_rng(0).random((layers, WIDTH, WIDTH), np.float32)
    build(arrays[:1])  # The compiler and the driver take their own memory.
    before = get_peak_bytes()
    models = [build(arrays) for _ in range(builds)]
    with tempfile.TemporaryDirectory() as folder:
        models[0].save(path := Path(folder, "model.hidet"))
        return (get_peak_bytes() - before) / arrays.nbytes, path.stat().st_size / arrays.nbytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--layers", type=int, default=60, help="of 16 MiB each")
    arguments = parser.parse_args()

    print("| Case | Added peak of host memory | File | Most for each |\n|---|---|---|---|")
    has_missed = False
    for name, builds, options, share in (
        ("f32", 1, {}, 1),
        ("f32, built three times", 3, {}, 1),
        ("`fp16`", 1, {"fp16": True}, 1 / 2),
        ("`int8_weights`", 1, {"int8_weights": True}, 1 if arguments.device == "cpu" else 1 / 4),
    ):
        # A peak cannot be reset, so each case has its own process.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak, file = pool.apply(measure, (arguments.device, arguments.layers, builds, options))
        print(f"| {name} | {peak:.2f} | {file:.2f} | {share + ALLOWANCE:.2f} |", flush=True)
        has_missed |= max(peak, file) > share + ALLOWANCE
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
