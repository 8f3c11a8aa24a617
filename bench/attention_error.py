#!/usr/bin/env python3
"""Measures the error of an attention layer against f64, in each `mma` mode.

The layer is an embedding, the product for Q, K and V, and causal attention with a mask of -1e10.
Its weights are unit-normal, so its scores reach thousands, and the softmax magnifies their errors.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HEADS, WIDTH, VOCABULARY = 12, 768, 1024
SIZE = WIDTH // HEADS
MODES = ("mma", "tf32", "simt")
# How many times closer than `tf32` the default must be.
LEAST_GAIN = 20

MODEL = """
!Ids = tensor<?xi64, #hgraph.dims<seq>>
!Rows = tensor<?x768xf32, #hgraph.dims<seq>>
!Merged = tensor<?x2304xf32, #hgraph.dims<seq>>
!Split = tensor<?x36x64xf32, #hgraph.dims<seq>>
!All = tensor<36x?x64xf32, #hgraph.dims<seq>>
!Heads = tensor<12x?x64xf32, #hgraph.dims<seq>>
!Scores = tensor<12x?x?xf32, #hgraph.dims<seq, seq>>
!Positions = tensor<?x?xi64, #hgraph.dims<seq, seq>>
!Seen = tensor<?x?xi1, #hgraph.dims<seq, seq>>
!Mask = tensor<?x?xf32, #hgraph.dims<seq, seq>>

func.func @main(%ids: !Ids, %table: tensor<1024x768xf32>, %w: tensor<768x2304xf32>) -> !Heads {
  %x = hgraph.gather %table, %ids {axis = 0} : (tensor<1024x768xf32>, !Ids) -> !Rows
  %merged = hgraph.matmul %x, %w : (!Rows, tensor<768x2304xf32>) -> !Merged
  %split = hgraph.reshape %merged : (!Merged) -> !Split
  %all = hgraph.transpose %split [1, 0, 2] : (!Split) -> !All
  %q = hgraph.slice %all starts [0, 0, 0] sizes [12, seq, 64] : (!All) -> !Heads
  %k = hgraph.slice %all starts [12, 0, 0] sizes [12, seq, 64] : (!All) -> !Heads
  %v = hgraph.slice %all starts [24, 0, 0] sizes [12, seq, 64] : (!All) -> !Heads
  %root = hgraph.constant dense<8.0> : tensor<f32>
  %zero = hgraph.constant dense<0.0> : tensor<f32>
  %fill = hgraph.constant dense<-1.0e10> : tensor<f32>
  %i = hgraph.iota {axis = 0} : !Positions
  %j = hgraph.iota {axis = 1} : !Positions
  %seen = hgraph.less_equal %j, %i : (!Positions, !Positions) -> !Seen
  %mask = hgraph.where %seen, %zero, %fill : (!Seen, tensor<f32>, tensor<f32>) -> !Mask
  %0 = hgraph.matmul %q, %k {transpose_b} : (!Heads, !Heads) -> !Scores
  %1 = hgraph.div %0, %root : (!Scores, tensor<f32>) -> !Scores
  %2 = hgraph.add %1, %mask : (!Scores, !Mask) -> !Scores
  %3 = hgraph.softmax %2 {axis = 2} : (!Scores) -> !Scores
  %4 = hgraph.matmul %3, %v : (!Scores, !Heads) -> !Heads
  return %4 : !Heads
}
"""


def in_f64(rows: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float64]:
    merged = rows.astype(np.float64) @ weights.astype(np.float64)
    q, k, v = merged.reshape(len(rows), 3, HEADS, SIZE).transpose(1, 2, 0, 3)
    scores = q @ k.swapaxes(1, 2) / SIZE**0.5 + np.where(np.tri(len(rows)), 0, -1e10)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True) @ v)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of hidet-run")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--length", type=int, default=1000)
    arguments = parser.parse_args()

    generator = np.random.default_rng(0)
    ids = generator.integers(0, VOCABULARY, arguments.length)
    table = generator.standard_normal((VOCABULARY, WIDTH), np.float32)
    weights = generator.standard_normal((WIDTH, 3 * WIDTH), np.float32)
    expected = in_f64(table[ids], weights)

    errors = {}
    print("| Mode | Relative error | With `--fuse-attention=0` | Schedule |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.mlir").write_text(MODEL)
        command = [arguments.bin.resolve() / "hidet-run", "model.mlir", "--cache-dir=cache"]
        command += [f"--device={arguments.device}", "--output-dir=.", "--json=report.json"]
        for position, values in enumerate((ids, table, weights)):
            np.save(folder / f"{position}.npy", values)
            command.append(f"--input={position}={position}.npy")
        for mode in MODES:
            for fuse in (0, 1):
                flags = [f"--mma={mode}", f"--fuse-attention={fuse}"]
                subprocess.run(command + flags, cwd=folder, stdout=subprocess.DEVNULL, check=True)
                difference = np.load(folder / "output_0.npy") - expected
                errors[mode, fuse] = np.linalg.norm(difference) / np.linalg.norm(expected)
            last = json.loads((folder / "report.json").read_text())["steps"][-1]["schedule"]
            print(f"| `{mode}` | {errors[mode, 1]:.1e} | {errors[mode, 0]:.1e} | `{last}` |")

    gain = errors["tf32", 1] / errors["mma", 1]
    print(f"\nmma is {gain:.0f} times closer than tf32")
    if not gain >= LEAST_GAIN:
        sys.exit(f"it must be at least {LEAST_GAIN} times closer")


if __name__ == "__main__":
    main()
