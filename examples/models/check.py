#!/usr/bin/env python3
"""Exports well-known models to ONNX, compiles each once, and checks it at three shapes.

Needs PyTorch, transformers, torchvision and onnx. The models are handled in parallel.
"""

import argparse
import functools
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from runner import Runner
from zoo import MODELS

# For each precision, the flags of hidet-run and the relative error that one layer may add.
PRECISIONS = {
    "f32": (["--mma=simt"], 2e-6),
    "tf32": (["--mma=tf32"], 4e-4),
    "f16": (["--fp16"], 2**-11),
}
# A value is rounded by up to 400 ops on its way through these models; the errors add as squares.
GROWTH = 400**0.5

Inputs = Mapping[str, torch.Tensor]
Outputs = Sequence[torch.Tensor]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    Runner.add_arguments(parser)
    add = parser.add_argument
    add("models", nargs="+", choices=MODELS)
    add("--seeded", action="store_true", help="make up the weights, which needs no network")
    add("--against", choices=["pytorch", "onnxruntime"], default="pytorch", help="on the CPU")
    add("--precision", nargs="+", choices=PRECISIONS, default=["f32"])
    add("--dynamo", action="store_true", help="use PyTorch's newer exporter, and onnxscript")
    add("--exports", type=Path, help="a folder that keeps MODEL.onnx from one call to the next")
    arguments = parser.parse_args()
    for name in arguments.models:
        if not arguments.seeded and not MODELS[name].hub_name:
            parser.error(f"{name} has only seeded weights; give --seeded")
    return arguments


def run_onnxruntime(path: Path, samples: Sequence[Inputs]) -> list[Outputs]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feeds = ({name: tensor.numpy() for name, tensor in inputs.items()} for inputs in samples)
    return [[torch.from_numpy(array) for array in session.run(None, feed)] for feed in feeds]


def measure_error(actual: Outputs, expected: Outputs) -> float:
    """The relative L2 error of the worst output."""
    if [each.shape for each in actual] != [each.shape for each in expected]:
        raise RuntimeError("the outputs differ in number or shape")
    errors = [(x - y).norm() / y.norm() for x, y in zip(actual, expected, strict=True)]
    return float(torch.stack(errors).max())


def compare(arguments: argparse.Namespace, folder: Path, name: str) -> bool:
    torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // len(arguments.models)))
    model = MODELS[name]
    build = functools.cache(lambda: model.build(None if arguments.seeded else model.hub_name))
    exported = (arguments.exports or folder) / f"{name}{'_seeded' * arguments.seeded}.onnx"
    if not exported.exists():
        model.export(build(), exported, arguments.dynamo)

    samples = [model.sample(sizes) for sizes in model.sizes]
    if arguments.against == "onnxruntime":
        expected = run_onnxruntime(exported, samples)
    else:
        expected = [build()(*inputs.values()) for inputs in samples]

    runner, passed = Runner(arguments.bin, arguments.device), True
    for precision in arguments.precision:
        flags, rounding = PRECISIONS[precision]
        saved, limit = folder / f"{name}.hidet", rounding * GROWTH
        try:
            # Only the first run compiles. The others take the code that it saves.
            actual = [runner.run(exported, samples[0], *flags, f"--save={saved}")]
            actual += [runner.run(saved, inputs) for inputs in samples[1:]]
            errors = list(map(measure_error, actual, expected))
            is_close = all(error <= limit for error in errors)
            result = f"errors {', '.join(f'{error:.1e}' for error in errors)} (limit {limit:.1e})"
        except RuntimeError as error:
            is_close, result = False, str(error)
        print(f"{name} in {precision}: {result}: {'ok' if is_close else 'FAILED'}", flush=True)
        passed &= is_close
    return passed


def main() -> int:
    arguments = parse_arguments()
    if arguments.exports:
        arguments.exports.mkdir(parents=True, exist_ok=True)
    jobs = min(len(arguments.models), len(os.sched_getaffinity(0)))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        with tempfile.TemporaryDirectory() as folder, pool:
            job = functools.partial(compare, arguments, Path(folder))
            results = list(pool.map(job, arguments.models))
    except OSError as error:
        sys.exit(f"error: {error}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
