#!/usr/bin/env python3
"""Measures how the compiler's time and memory grow with the number of ops. Needs onnx.

Each stage runs on a small stack, which a recursion over the ops would overflow.
"""

import argparse
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

from layout import TOOLS
from report import table_line

STACK_BYTES = 512 << 10
MAX_EXCESS = 1.2
HEADER = """<ir_version: 10, opset_import: ["" : 18]>
g (float[n, 16] x0) => (float[n, 16] x{blocks}) <float[16] b = {{{b}}}, float[16, 16] w0 = {{{w}}}>
"""
# A block takes x{i} to x{j}, and the weight w{i} to w{j} if it needs a new one.
BLOCKS = {
    "elementwise": "a{i} = Tanh(x{i})  x{j} = Add(a{i}, b)",
    "views": """a{i} = Transpose(x{i})  c{i} = Relu(a{i})  d{i} = Transpose(c{i})
                e{i} = Softsign(d{i})  x{j} = Neg(e{i})""",
    "fan": """w{j} = Tanh(w{i})  a{i} = MatMul(x0, w{j})  c{i} = Relu(a{i})
              x{j} = Add(x{i}, c{i})""",
    "layers": """w{j} = Tanh(w{i})  a{i} = LayerNormalization(x{i}, b)  q{i} = MatMul(a{i}, w{j})
                 k{i} = Transpose(a{i})  s{i} = MatMul(q{i}, k{i})  p{i} = Softmax(s{i})
                 o{i} = MatMul(p{i}, a{i})  c{i} = Add(o{i}, b)  d{i} = Relu(c{i})
                 x{j} = Add(x{i}, d{i})""",
}
STAGES = {
    "import": "hidet-translate --import-onnx model.onnx -o graph.mlir",
    "graph": "hidet-opt graph.mlir --hidet-graph-pipeline=target=sm_90a -o fused.mlir",
    "tasks": "hidet-opt fused.mlir --hidet-task-pipeline=target=sm_90a -o tasks.mlir",
    "run": "hidet-run model.onnx --device=cpu --dim n=4 --cache-dir cache",
}

Cost = tuple[float, float]
Costs = list[Cost]


def write_model(path: Path, block: str, ops: int) -> None:
    import onnx.parser  # Not in the parent, whose memory would count in each peak.

    def numbers(count: int) -> str:
        return ", ".join(str((position % 7 - 3) / 8) for position in range(count))

    blocks = ops // block.count("=")
    header = HEADER.format(blocks=blocks, b=numbers(16), w=numbers(256))
    body = "\n".join(block.format(i=i, j=i + 1) for i in range(blocks))
    path.write_bytes(onnx.parser.parse_model(f"{header}{{{body}}}").SerializeToString())


def measure(command: list[str], folder: Path) -> Cost:
    """The seconds of CPU time and the peak megabytes of one process, with an empty cache."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        output = (folder / "log").read_text()[-2000:]
        sys.exit(f"{shlex.join(command)} ended with {process.returncode}:\n{output}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def compare(command: list[str], small: Path, large: Path, arguments: argparse.Namespace) -> Costs:
    """The mean costs in the two folders.

    A shared machine's speed drifts, and the best of several runs would favour the short ones. So
    the sizes take turns, and each turn has the same number of ops.
    """
    few, many = arguments.ops
    runs: tuple[list[Cost], list[Cost]] = ([], [])
    for _ in range(arguments.repeat):
        runs[0].extend(measure(command, small) for _ in range(max(many // few, 1)))
        runs[1].append(measure(command, large))
    return [(fmean(run[0] for run in size), fmean(run[1] for run in size)) for size in runs]


def measure_stages(arguments: argparse.Namespace, graph: str) -> dict[str, Costs]:
    costs = {}
    with tempfile.TemporaryDirectory() as root, ProcessPoolExecutor(1) as writer:
        small, large = Path(root, "small"), Path(root, "large")
        for folder, ops in zip((small, large), arguments.ops, strict=True):
            folder.mkdir()
            writer.submit(write_model, folder / "model.onnx", BLOCKS[graph], ops).result()
        for stage, line in STAGES.items():
            tool, *flags = line.split()
            command = [str(arguments.bin.resolve() / tool), *flags]
            costs[stage] = compare(command, small, large, arguments)
            if stage == arguments.until:
                break
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=BLOCKS, default=list(BLOCKS))
    parser.add_argument("--ops", type=int, nargs=2, default=[5000, 50000], metavar=("FEW", "MANY"))
    parser.add_argument("--until", choices=STAGES, default="run", help="the last stage")
    parser.add_argument("--repeat", type=int, default=1, help="turns of each size")
    parser.add_argument("--bin", type=Path, default=TOOLS)
    arguments = parser.parse_args()
    if min(arguments.ops) < 10 or arguments.repeat < 1:
        parser.error("--ops must be at least 10, and --repeat at least 1")
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))

    few, many = arguments.ops
    header = ["Graph", "Stage", f"CPU s at {few:,}; {many:,} ops", "Ratio", "Peak MB", "Ratio"]
    print(table_line(header), table_line(["---"] * len(header)), sep="\n")
    worst = 0.0
    for graph in arguments.graphs:
        for stage, (small, large) in measure_stages(arguments, graph).items():
            cells = [graph, stage]
            for before, after, digits in zip(small, large, (2, 0), strict=True):
                cells += [f"{before:.{digits}f}; {after:.{digits}f}", f"{after / before:.1f}"]
                if stage == "graph":
                    worst = max(worst, after / before)
            print(table_line(cells), flush=True)
    limit = MAX_EXCESS * many / few
    print(f"\nThe graph pipeline's highest ratio is {worst:.1f}; the limit is {limit:.1f}.")
    return int(worst > limit)


if __name__ == "__main__":
    sys.exit(main())
