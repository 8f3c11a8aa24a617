"""Runs programs in one of their forms, side by side in one model, and judges the results."""

import random
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
from bounds import BoundedGraph
from harness.case import GPU_DEVICES, describe_mismatch, write_safetensors
from harness.cover import CALLEES, TASK

# The key of a problem that belongs to no single program.
WHOLE = None
COST = re.compile(r"cost = #htask\.expr<[^>]*>")


class ToolError(Exception):
    """A tool crashed, hung, or refused a valid graph."""


def choose_candidates(text, generator):
    """Leaves each task two candidates, to be tried in a random order before the trusted one."""
    trusted = {task[1] for task in TASK.finditer(text) if "trusted" in task[2]}
    costs, callees = {}, {}
    for listed in dict.fromkeys(CALLEES.findall(text)):
        names = listed.replace("@", "").split(", ")
        others = [name for name in names if name not in trusted]
        kept = generator.sample(others, min(len(others), 2)) + sorted(trusted.intersection(names))
        costs |= {name: rank for rank, name in enumerate(kept)}
        callees[listed] = ", ".join(f"@{name}" for name in names if name in kept)

    def rewrite(task):
        return (
            COST.sub(f"cost = #htask.expr<{costs[task[1]]}>", task[0]) if task[1] in costs else ""
        )

    text = CALLEES.sub(lambda listed: callees[listed[0]], TASK.sub(rewrite, text))
    return text.replace("htask.space = 2", "htask.space = 0")


@dataclass
class Trial:
    """A form, with the compiler's options. It keeps the files of its last run in `folder`."""

    form: str
    settings: object
    folder: object
    options: dict

    @property
    def device(self):
        return "ref" if self.form == "ref" else self.settings.device

    def run(self, programs):
        """What is wrong, by the seed of each program that fails."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        graph = BoundedGraph(tensor_cores=self.device in GPU_DEVICES, mma=self.options["mma"])
        results, holders = [], []
        for program in programs:
            results.append(program.replay(graph))
            holders += [program.seed] * (len(graph.states) - len(holders))
        owners = [program.seed for program in programs for _ in program.outputs]
        outputs = [ys[at] for p, ys in zip(programs, results, strict=True) for at in p.outputs]
        (self.folder / "model.mlir").write_text(graph.text(outputs))
        owners, outputs = owners + holders, [*outputs, *graph.states.values()]
        try:
            if self.form == "onnx":
                problems = self._run_onnx(graph, programs, results, outputs)
            else:
                problems = self._compare(outputs, self._run_model(graph, *self._prepare(graph)))
        except ToolError as error:
            return {WHOLE: str(error)}
        return {
            owners[position]: f"output {position}, {graph.definition(outputs[position])},\n  {text}"
            for position, text in problems.items()
        }

    def _prepare(self, graph):
        """The model's file and the flags for it."""
        write_safetensors(self.folder / "weights.safetensors", graph.parameters)
        weights = ["--weights=weights.safetensors"] * bool(graph.parameters)
        if self.form == "ref":
            return "model.mlir", *weights
        if self.form != "candidates":
            return "model.mlir", *weights, *self._flags(), f"--fuse={int(self.form != 'unfused')}"
        options = " ".join(flag.removeprefix("--") for flag in self._flags())
        text = self._call("hidet-opt", "model.mlir", f"--hidet-task-pipeline=space=2 {options}")
        generator = random.Random(options)
        (self.folder / "candidates.mlir").write_text(choose_candidates(text, generator))
        return "candidates.mlir", *weights

    def _run_onnx(self, graph, programs, results, outputs):
        # The other forms need neither onnx nor onnxruntime.
        import export

        path = self.folder / "model.onnx"
        export.write_model(path, graph, zip(programs, results, strict=True), outputs)
        problems = self._compare(outputs, self._run_model(graph, path.name, *self._flags()))
        try:
            theirs = self._compare(*export.run_onnxruntime(path, graph, outputs))
        # Its errors have no other base in common.
        except Exception as error:
            raise ToolError(f"onnxruntime failed: {error}") from error
        return {position: f"in onnxruntime {text}" for position, text in theirs.items()} | problems

    def _run_model(self, graph, model, *flags):
        inputs = []
        for position, x in enumerate(graph.inputs):
            np.save(self.folder / f"{position}.npy", x.dtype.encode(x.low).copy(order="C"))
            inputs.append(f"--input={position}={position}.npy")
        places = [f"--device={self.device}", "--output-dir=out", "--cache-dir=cache"]
        self._call("hidet-run", model, *places, *flags, *inputs)
        count = len(list((self.folder / "out").glob("output_*.npy")))
        files = [f"output_{at}.npy" for at in range(count)]
        files += [
            f"updated_{at}.npy" for at, x in enumerate(graph.inputs) if x.name in graph.states
        ]
        return [np.load(self.folder / "out" / name) for name in files]

    def _flags(self):
        return [f"--{name}={value}" for name, value in self.options.items()]

    def _call(self, tool, *arguments):
        command = [str(self.settings.bin / tool), *arguments]
        with (self.folder / "commands.sh").open("a") as script:
            print(shlex.join(command), file=script)
        try:
            result = subprocess.run(
                command,
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=self.settings.timeout,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise ToolError(f"{tool} timed out") from error
        if result.returncode:
            raise ToolError(f"{tool} exited with {result.returncode}:\n{result.stderr[:1500]}")
        return result.stdout

    @staticmethod
    def _compare(outputs, arrays):
        pairs = zip(outputs, arrays, strict=True)
        texts = (describe_mismatch(y, y.dtype.decode(array)) for y, array in pairs)
        return {position: text for position, text in enumerate(texts) if text}
