"""The base class of the numeric tests: it runs graphs through the tools and checks results."""

import functools
import itertools
import json
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .graph import Graph

GPU_DEVICES = ("cuda", "sim")
SANITIZER = ("compute-sanitizer", "--error-exitcode", "1", "--tool")


def for_each(*cases, **axes):
    """Makes one test for each dict of arguments in `cases`, or each combination of `axes`."""
    if axes:
        cases = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]

    def mark(method):
        method.cases = cases
        return method

    return mark


def each_form(method):
    """Runs a test that takes a graph fused and unfused, with static and symbolic dims."""

    @for_each(fusion=["fused", "unfused"], dims=["static", "symbolic"])
    def test(self, fusion, dims):
        self.flags.append(f"--fuse={int(fusion == 'fused')}")
        method(self, self.graph(symbolic=dims == "symbolic"))

    return test


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        start = len(data)
        data += tensor.dtype.encode(tensor.low).tobytes()
        offsets = [start, len(data)]
        header[name] = {"dtype": tensor.dtype.tag, "shape": tensor.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def describe_mismatch(expected, actual):
    """Says which elements of `actual` are outside their bounds, if any are."""
    if actual.shape != expected.shape:
        return f"has the shape {actual.shape}"
    low, high = np.asarray(expected.low), np.asarray(expected.high)
    right = (low <= actual) & (actual <= high) | (np.isnan(low) & np.isnan(actual))
    wrong = np.argwhere(~right)
    if len(wrong) == 0:
        return None
    examples = (
        f"\n    at {list(map(int, index))}: {actual[index]} is not in [{low[index]}, {high[index]}]"
        for index in map(tuple, wrong[:4])
    )
    return f"has {len(wrong)} of {actual.size} elements wrong:{''.join(examples)}"


@dataclass
class Run:
    """What `hidet-run` wrote: the outputs, the content of `--json`, and the folder of both."""

    outputs: list
    report: dict
    folder: Path


class NumericTest(unittest.TestCase):
    """Each test has a folder of its own, and in it a cache that starts empty."""

    # The values of the runner's `--device` that the tests of a class are for.
    devices = ("cpu", "ref", "sim", "cuda")
    # Whether they run only with `--exhaustive`.
    is_exhaustive = False
    # The runner's arguments.
    settings = None

    def __init_subclass__(cls):
        for name, method in list(vars(cls).items()):
            if hasattr(method, "cases"):
                delattr(cls, name)
                for case in method.cases:
                    label = ",".join(str(value) for value in case.values())
                    setattr(cls, f"{name}[{label}]", functools.partialmethod(method, **case))

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="hidet-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.device = self.settings.device
        self.target = self.settings.target
        self.flags = []

    def use_target(self, target):
        self.target = target
        if self.device == "cuda" and target == "sm_90a" and self.settings.capability != (9, 0):
            self.skipTest("sm_90a needs a Hopper GPU")

    def graph(self, **options):
        return Graph(tensor_cores=self.device in GPU_DEVICES, **options)

    def write_model(self, graph, outputs):
        path = self.folder / "model.mlir"
        path.write_text(graph.text(outputs))
        return path

    def call(self, *command, status=(0,)):
        """Runs a program, and returns what it printed."""
        result = subprocess.run(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=self.settings.timeout,
            check=False,
        )
        if result.returncode not in status:
            words = " ".join(word for word in result.args if not word.startswith("--input"))
            self.fail(f"{words}\nexited with {result.returncode}:\n{result.stdout[-3000:]}")
        return result.stdout

    def tool(self, name):
        return self.settings.bin / name

    def command(self, graph, model, flags=()):
        """Writes the inputs and weights of `graph`, and returns the command that runs `model`."""
        command = [*SANITIZER, self.settings.sanitizer] if self.settings.sanitizer else []
        command += [self.tool("hidet-run"), model]
        command += [f"--device={self.device}", f"--cache-dir={self.folder / 'cache'}"]
        command += [f"--target={self.target}"] if self.target else []
        for position, tensor in enumerate(graph.inputs):
            path = self.folder / f"input_{position}.npy"
            np.save(path, tensor.dtype.encode(tensor.low).copy(order="C"))
            command.append(f"--input={position}={path}")
        if graph.parameters:
            write_safetensors(self.folder / "weights.safetensors", graph.parameters)
            command.append(f"--weights={self.folder / 'weights.safetensors'}")
        return [*command, *self.flags, *flags]

    def check(self, graph, outputs, *flags, model=None):
        """Runs `graph`, or a `model` file made from it, and holds the outputs to their bounds.

        The new values of its states may follow among `outputs`.
        """
        command = self.command(graph, model or self.write_model(graph, outputs), flags)
        results = Path(tempfile.mkdtemp(dir=self.folder))
        self.call(*command, f"--output-dir={results}", f"--json={results / 'report.json'}")

        run = Run([], json.loads((results / "report.json").read_text()), results)
        files = [f"output_{at}.npy" for at in range(len(run.report.get("outputs", ())))]
        files += [f"updated_{at}.npy" for at in run.report.get("states", ())]
        problems = []
        for position, expected in enumerate(outputs):
            run.outputs.append(expected.dtype.decode(np.load(results / files[position])))
            if problem := describe_mismatch(expected, run.outputs[-1]):
                problems.append(f"output {position}, {graph.definition(expected)},\n  {problem}")
        if problems:
            self.fail(f"{len(problems)} outputs are wrong\n" + "\n".join(problems[:12]))
        return run

    def assert_same_bits(self, first, second):
        for a, b in zip(first.outputs, second.outputs, strict=True):
            self.assertTrue(a.tobytes() == b.tobytes(), "two runs gave different bits")
