#!/usr/bin/env python3
"""Times every candidate of space 2 on random products, for `fit_costs.py` to fit the costs to.

It needs a GPU and `hidet-run`, and no Python package. While one model is timed, the next are
compiled on the idle cores.
"""

import argparse
import itertools
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

MODELS_AHEAD = 2
# Larger products take long to verify, and leave the cost model little to decide.
MAX_TERMS = 2**36


class Model:
    """The text of a function, which grows by one product at a time."""

    def __init__(self, generator: random.Random):
        self.generator = generator
        self.types: dict[str, str] = {}
        self.inputs: list[str] = []
        self.results: list[str] = []
        self.lines: list[str] = []

    def text(self) -> str:
        inputs = ", ".join(f"{name}: {self.types[name]}" for name in self.inputs)
        types = ", ".join(self.types[name] for name in self.results)
        body = [*self.lines, f"return {', '.join(self.results)} : {types}"]
        return "\n  ".join([f"func.func @main({inputs}) -> ({types}) {{", *body]) + "\n}\n"

    def value(self, dtype: str, shape: Sequence[int]) -> str:
        name = f"%v{len(self.types)}"
        self.types[name] = f"tensor<{'x'.join(map(str, shape))}x{dtype}>"
        return name

    def operand(self, dtype: str, shape: Sequence[int], is_weight: bool = False) -> str:
        name = self.value(dtype, shape)
        if is_weight:
            self.lines.append(f'{name} = hgraph.parameter "{name[1:]}" : {self.types[name]}')
        else:
            self.inputs.append(name)
        return name

    def op(self, op: str, operands: list[str], dtype: str, shape: Sequence[int], rest: str) -> str:
        name = self.value(dtype, shape)
        types = f"({', '.join(self.types[each] for each in operands)}) -> {self.types[name]}"
        self.lines.append(f"{name} = hgraph.{op} {', '.join(operands)} {rest} : {types}")
        return name

    def size(self, least: int, most: int, unit: int = 1) -> int:
        """Log-uniform."""
        size: float = 2 ** self.generator.uniform(math.log2(least), math.log2(most))
        return max(round(size / unit), 1) * unit

    def product(
        self, dtype: str, batch: list[int], m: int, n: int, k: int, is_layer: bool = False
    ) -> None:
        if math.prod([*batch, m, n, k]) > MAX_TERMS:
            return
        is_nk = is_layer or self.generator.random() < 0.5
        a = self.operand(dtype, [*batch, m, k])
        b = self.operand(dtype, [*batch, *((n, k) if is_nk else (k, n))], is_layer)
        mode = self.generator.choice(["mma", "tf32"]) if dtype == "f32" else "mma"
        attributes = f"{{mma = #hgraph.mma<{mode}>{', transpose_b' * is_nk}}}"
        shape = [*batch, m, n]
        y = self.op("matmul", [a, b], dtype, shape, attributes)
        self.results.append(self.epilogue(y, dtype, shape) if is_layer else y)

    def epilogue(self, y: str, dtype: str, shape: list[int]) -> str:
        y = self.op("add", [y, self.operand(dtype, shape[-1:], is_weight=True)], dtype, shape, "")
        kind = self.generator.choice(["bias", "residual", "activation"])
        if kind == "residual":
            return self.op("add", [y, self.operand(dtype, shape)], dtype, shape, "")
        if kind == "activation":
            name = self.value(dtype, shape)
            function = self.generator.choice(["gelu", "gelu_tanh", "silu"])
            self.lines.append(f"{name} = hgraph.{function} {y} : {self.types[y]}")
            return name
        return y

    def add_any_sizes(self) -> None:
        unit = self.generator.choice([1, 8, 8, 8])
        n, k = (self.size(128, 8192, unit) for _ in range(2))
        self.product(self.generator.choice(["f16", "bf16"]), [], self.size(1, 8192), n, k)

    def add_layer(self) -> None:
        n, k = (self.size(128, 6144, 64) for _ in range(2))
        dtype = self.generator.choice(["f16", "bf16", "bf16", "f32"])
        self.product(dtype, [], self.size(8, 32768), n, k, is_layer=True)

    def add_large_layer(self) -> None:
        n, k = (self.size(640, 5120, 128) for _ in range(2))
        self.product("f16", [], self.size(1024, 16384, 16), n, k, is_layer=True)

    def add_decoding(self) -> None:
        n, k = (self.size(512, 12288, 256) for _ in range(2))
        self.product("bf16", [], self.size(2, 256), n, k, is_layer=True)

    def add_batch(self) -> None:
        m, n = (self.size(32, 512, self.generator.choice([1, 8])) for _ in range(2))
        self.product("f16", [self.size(2**20, 2**24) // (m * n)], m, n, self.size(16, 256, 16))

    def add_doubles(self) -> None:
        m, n, k = (self.size(768, 3072, 8) for _ in range(3))
        self.product("f64", [], m, n, k)

    def add_convolution(self) -> None:
        channels, outputs = (self.size(32, 512, 32) for _ in range(2))
        images, side = self.size(2, 32), self.size(7, 112)
        if images * side**2 * channels * outputs * 9 > MAX_TERMS:
            return
        x = self.operand("f16", [images, side, side, channels])
        w = self.operand("f16", [outputs, 3, 3, channels], is_weight=True)
        steps = "strides [1, 1] dilations [1, 1] before [1, 1] after [1, 1] {groups = 1}"
        shape = [images, side, side, outputs]
        y = self.op("conv", [x, w], "f16", shape, steps)
        self.results.append(self.epilogue(y, "f16", shape))


def draw_model(seed: int, number: int) -> str:
    """A process takes a while to start, so a model has several unrelated products."""
    model = Model(random.Random(f"{seed} {number}"))
    other = [model.add_doubles, model.add_convolution, model.add_batch][number % 3]
    layers = [model.add_layer if number % 2 else model.add_large_layer, *[model.add_decoding] * 2]
    kinds = [*[model.add_any_sizes] * 6, *layers, other]
    while len(model.results) < len(kinds):
        kinds[len(model.results)]()
    return model.text()


def read_times(report: dict[str, Any]) -> dict[str, dict[str, float]]:
    """The microseconds of each task's schedules."""
    tasks: dict[str, dict[str, float]] = {}
    for candidate in report["candidates"]:
        if candidate["measured_us"] and not candidate["wrong"]:
            times = tasks.setdefault(candidate["task"], {})
            times[candidate["schedule"]] = candidate["measured_us"]
    return tasks


def measure(arguments: argparse.Namespace, folder: Path) -> None:
    deadline = time.monotonic() + arguments.seconds
    common = [arguments.hidet_run, "--space=2", f"--cache-dir={arguments.cache_dir or folder}"]
    common.append(f"--target={arguments.target}")
    # Only the matmul templates have this knob. The plain schedule would take most of the time.
    timing = ["--device=cuda", "--print-candidates", "--schedule=parts="]
    timing += ["--random-weights", "--cold-weights", f"--json={folder / 'report.json'}"]
    numbers = itertools.count()
    compiling: deque[tuple[Path, subprocess.Popen[bytes]]] = deque()
    models: list[dict[str, Any]] = []
    try:
        while True:
            while len(compiling) <= MODELS_AHEAD * bool(models):
                number = next(numbers)
                path = folder / f"{number}.mlir"
                given = arguments.first if number == 0 else None
                path.write_text(given.read_text() if given else draw_model(arguments.seed, number))
                command = ["nice", *common, str(path), f"--json={path}.json"]
                compiling.append((path, subprocess.Popen(command, stdout=subprocess.DEVNULL)))
            path, compiler = compiling[0]
            compiler.wait(max(deadline - time.monotonic(), 0))
            compiling.popleft()
            if arguments.compile_only:
                continue
            run = subprocess.run(
                [*common, str(path), *timing],
                stdout=subprocess.DEVNULL,
                timeout=max(deadline - time.monotonic(), 0),
                check=False,
            )
            if run.returncode and not models:
                sys.exit(f"error: {arguments.hidet_run} failed on the first model")
            if run.returncode:
                print(f"left out, as it failed:\n{path.read_text()}", file=sys.stderr)
                continue
            report = json.loads((folder / "report.json").read_text())
            models.append({"text": path.read_text(), "tasks": read_times(report)})
            record = {
                "device": report["device_model"],
                "target": arguments.target,
                "models": models,
            }
            arguments.json.write_text(json.dumps(record, indent=1))
    except subprocess.TimeoutExpired:
        print(f"timed {len(models)} models")
    finally:
        for _, compiler in compiling:
            compiler.kill()
            compiler.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="receives the times, after each model")
    parser.add_argument("--seconds", type=float, default=600, help="when to stop")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=Path, metavar="MLIR", help="a model of yours, to time too")
    parser.add_argument("--cache-dir", type=Path, help="keeps the compiled candidates")
    parser.add_argument(
        "--compile-only", action="store_true", help="only fill that cache, which needs no GPU"
    )
    parser.add_argument("--target", default="sm_90a")
    parser.add_argument("--hidet-run", default="hidet-run", metavar="PATH")
    with tempfile.TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
