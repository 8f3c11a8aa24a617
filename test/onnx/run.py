#!/usr/bin/env python3
"""Runs the node cases of the `onnx` package through hidet-run, at their own tolerances.

A case passes, or is refused as unsupported. Any other outcome is a failure, and so is refusing
more than the allowed share. Needs NumPy and onnx.
"""

import argparse
import collections
import os
import random
import re
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

ROOT = Path(__file__).resolve().parent.parent.parent
# 1,100 of the 1,765 cases of onnx 1.22.
LEAST_PASSING_SHARE = 1100 / 1765
# Some operators need a dim or a value, such as the size of a kernel or an axis, as a number.
LEAST_HIDDEN_SHARE = 1 / 2
# These must not be refused, whatever is hidden from the compiler.
REQUIRED = re.compile(
    r"test_(if|loop11|scan9_.*|nonzero_.*|compress_.*|range_.*_delta(_expanded)?|reshape_.*"
    r"|slice.*|expand_.*|constantofshape_.*|tile.*|constant_pad.*)"
)
# What ONNX's own runner allows for this type, whose precision is coarser than any case's tolerance.
BF16_RTOL = 2**-6


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build/bin")
    add("--device", default="cpu", help="as for hidet-run")
    add("--mma", default="mma", help="as for hidet-run")
    add("--target", help="as for hidet-run")
    add("-k", "--filter", default="", help="run the cases whose names hold this regex")
    add("--cases", type=Path, help="a folder of cases; default: those of the installed onnx")
    add("--sample", type=int, help="run only so many cases, picked at random")
    add("--seed", type=int, default=0, help="of the sample")
    add("--symbolic", action="store_true", help="hide the inputs' dims from the compiler")
    add("--late", action="store_true", help="hide the inputs' values from the compiler")
    add("--batch", type=int, default=96, help="the most cases that share a model and a process")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--timeout", type=float, default=300, help="seconds for one run of a tool")
    add("-v", "--verbose", action="store_true", help="print each refusal")
    return parser.parse_args()


def to_array(value):
    """NumPy's files have no bf16, so hidet-run takes and gives f32 for it."""
    array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    array = np.asarray(array)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def is_numeric(value_info):
    kind = value_info.type.tensor_type.elem_type
    return 0 < kind <= onnx.TensorProto.BFLOAT16 and kind != onnx.TensorProto.STRING


class Case:
    """Up to onnx 1.22 the package holds the cases as files; later it generates them."""

    def __init__(self, source):
        self.source = source
        self.name = source.name
        self.model = source.model or onnx.load(Path(source.model_dir) / "model.onnx")
        self.files = {}

    def read(self, role, position):
        if self.source.data_sets:
            return to_array(self.source.data_sets[0][role == "output"][position])
        folder = Path(self.source.model_dir) / "test_data_set_0"
        return to_array(onnx.load_tensor(folder / f"{role}_{position}.pb"))

    def hide_dims(self):
        """All but those of 1, which broadcast, and those of lists, which may be shapes."""
        for value in self.model.graph.input:
            dims = value.type.tensor_type.shape.dim
            for dim in dims:
                if len(dims) > 1 and dim.dim_value != 1:
                    dim.Clear()

    def save_inputs(self, folder):
        for position, value in enumerate(self.model.graph.input):
            if is_numeric(value):
                self.files[value.name] = folder / f"{self.name}_{position}.npy"
                np.save(self.files[value.name], self.read("input", position))

    def compare(self, outputs):
        for position, value in enumerate(self.model.graph.output):
            actual, expected = np.load(next(outputs)), self.read("output", position)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
                f"got {actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
            )
            if expected.dtype.kind == "f":
                is_bf16 = value.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16
                rtol = max(self.source.rtol, BF16_RTOL if is_bf16 else 0)
                np.testing.assert_allclose(actual, expected, rtol, self.source.atol)
            else:
                np.testing.assert_array_equal(actual, expected)


def merge(cases):
    """One model in which each case is a function, so that it keeps its opset and its names."""
    functions, calls, inputs, outputs = [], [], [], []
    for case in cases:
        graph = case.model.graph
        weights = [
            helper.make_node("Constant", [], [each.name], value=each) for each in graph.initializer
        ]
        names = [[each.name for each in values] for values in (graph.input, graph.output)]
        body = [*weights, *graph.node]
        functions += case.model.functions
        functions.append(
            helper.make_function("cases", case.name, *names, body, case.model.opset_import)
        )
        outer = [[f"{case.name}/{name}" for name in each] for each in names]
        calls.append(helper.make_node(case.name, *outer, domain="cases"))
        for merged, values in ((inputs, graph.input), (outputs, graph.output)):
            merged += [helper.make_value_info(f"{case.name}/{x.name}", x.type) for x in values]
    return helper.make_model(
        helper.make_graph(calls, "cases", inputs, outputs),
        functions=functions,
        opset_imports=[helper.make_opsetid("cases", 1)],
    )


class Runner:
    """Gives each case its outcome: "passed", "refused" or "failed", and the reason."""

    def __init__(self, settings, folder):
        self.settings = settings
        self.folder = folder

    def call(self, tool, cases, *flags):
        model = self.folder / f"{cases[0].name}.onnx"
        onnx.save(merge(cases) if len(cases) > 1 else cases[0].model, model)
        inputs = []
        for case in cases:
            prefix = f"{case.name}/" if len(cases) > 1 else ""
            inputs += [f"--input={prefix}{name}={file}" for name, file in case.files.items()]
        if not self.settings.late:
            return self.start(tool, model, *flags, *inputs)
        graph, weights = model.with_suffix(".mlir"), model.with_suffix(".safetensors")
        files = ("-o", graph, f"--save-weights={weights}")
        fault = self.start("hidet-translate", model, "--import-onnx", *files)
        if fault or tool == "hidet-translate":
            return fault
        return self.start(tool, graph, f"--weights={weights}", *flags, *inputs)

    def start(self, tool, model, *flags):
        command = [self.settings.bin / tool, model, *flags]
        try:
            result = subprocess.run(
                command, capture_output=True, text=True, timeout=self.settings.timeout, check=False
            )
        except subprocess.TimeoutExpired:
            return "failed", "timed out"
        if result.returncode == 0:
            return None
        message = result.stderr.replace(f"{model}: ", "").strip()
        is_refusal = result.returncode == 1 and "unsupported" in message
        return "refused" if is_refusal else "failed", f"exit {result.returncode}: {message}"

    def screen(self, case):
        """Nothing if the importer takes the case."""
        case.save_inputs(self.folder)
        if self.settings.symbolic:
            case.hide_dims()
        return self.call("hidet-translate", [case], "--import-onnx", "-o", os.devnull)

    def run(self, cases):
        settings, results = self.settings, self.folder / cases[0].name
        flags = [f"--device={settings.device}", f"--mma={settings.mma}"]
        flags += [f"--target={settings.target}"] if settings.target else []
        flags += [f"--output-dir={results}", f"--cache-dir={self.folder / 'cache'}"]
        if fault := self.call("hidet-run", cases, *flags):
            if len(cases) == 1:
                return {cases[0].name: fault}
            half = len(cases) // 2
            outcomes = self.run(cases[:half]) | self.run(cases[half:])
            if all(kind == "passed" for kind, _ in outcomes.values()):
                outcomes[cases[0].name] = "failed", f"only beside other cases: {fault[1]}"
            return outcomes

        outcomes, first = {}, 0
        for case in cases:
            end = first + len(case.model.graph.output)
            try:
                case.compare(results / f"output_{number}.npy" for number in range(first, end))
                outcomes[case.name] = "passed", ""
            except AssertionError as error:
                outcomes[case.name] = "failed", str(error).strip()
            first = end
        return outcomes


def select_cases(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if folder := settings.cases:
            sources = load_model_tests(folder.parent, folder.name)
        else:
            sources = load_model_tests(kind="node")
    sources.sort(key=lambda source: source.name)
    sources = [source for source in sources if re.search(settings.filter, source.name)]
    if settings.sample is not None and settings.sample < len(sources):
        sources = random.Random(settings.seed).sample(sources, settings.sample)
    return [Case(source) for source in sources]


def main():
    settings = parse_arguments()
    cases = select_cases(settings)
    if not cases:
        sys.exit(f"no case matches '{settings.filter}'")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(settings.jobs) as pool:
        runner = Runner(settings, Path(folder))
        screened = zip(cases, pool.map(runner.screen, cases), strict=True)
        outcomes = {case.name: outcome for case, outcome in screened if outcome}
        taken = [case for case in cases if case.name not in outcomes]
        # Starting CUDA takes longer than many cases do, and processes wait for each other.
        batches = min(len(taken), max(settings.jobs, -(-len(taken) // settings.batch)))
        for each in pool.map(runner.run, (taken[first::batches] for first in range(batches))):
            outcomes |= each

    for name, (kind, reason) in outcomes.items():
        if kind == "refused" and REQUIRED.fullmatch(name):
            outcomes[name] = "failed", reason
    for name, (kind, reason) in sorted(outcomes.items()):
        if kind == "failed" or (kind == "refused" and settings.verbose):
            print(f"{kind} {name}: {reason}")
    counts = collections.Counter(kind for kind, _ in outcomes.values())
    summary = ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "refused", "failed"))
    print(f"onnx {onnx.__version__} on {settings.device}: {summary}")
    share = LEAST_HIDDEN_SHARE if settings.symbolic or settings.late else LEAST_PASSING_SHARE
    if not settings.filter and counts["passed"] < share * len(cases):
        sys.exit(f"error: fewer than {share:.0%} passed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
