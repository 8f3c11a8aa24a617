"""A program: lines of Python that make its inputs for each call, and lines that compute."""

import dataclasses
import re
import textwrap

import torch

HEADER = """\
from math import ceil, floor, inf, nan

import torch
import torch.nn.functional as F
from control import cond, scan, while_loop
from inputs import draw, overlap, spread

torch._dynamo.config.capture_dynamic_output_shape_ops = True
torch._dynamo.config.capture_scalar_outputs = True
"""
# Inputs are x0, x1, ..., and the results of statements v0, v1, ...
NAME = re.compile(r"\b[xv]\d+\b")


def find_names(text):
    return list(dict.fromkeys(NAME.findall(text)))


def evaluate(text, scope):
    """In eager mode. For `alpha=0`, oneDNN leaves the result unwritten, so PyTorch computes it."""
    was_enabled = torch.backends.mkldnn.enabled
    torch.backends.mkldnn.enabled = was_enabled and "alpha=0," not in text
    try:
        return eval(text, scope)
    finally:
        torch.backends.mkldnn.enabled = was_enabled


@dataclasses.dataclass(frozen=True)
class Statement:
    name: str
    text: str
    # None if one result alone is right. Otherwise an expression for the magnitude of the terms
    # that make up the result, in proportion to which it may be off.
    size: str | None = None
    # Whether eager mode itself rounds to the result's type on the way.
    rounds_midway: bool = False
    # Whether the program returns it even though later statements use it.
    is_kept: bool = False


@dataclasses.dataclass
class Program:
    device: str
    dynamic: bool | None
    calls: int
    # Assignments, which may use `call`.
    inputs: list[str] = dataclasses.field(default_factory=list)
    statements: list[Statement] = dataclasses.field(default_factory=list)

    @property
    def parameters(self):
        used = find_names(" ".join(each.text for each in self.statements))
        return sorted(name for name in used if name.startswith("x"))

    @property
    def results(self):
        used = find_names(" ".join(each.text for each in self.statements))
        return [x.name for x in self.statements if x.is_kept or x.name not in used]

    def make_scope(self):
        scope = {"device": self.device, "__name__": "a_program"}
        exec(HEADER, scope)
        return scope

    def make_inputs(self, call):
        """A scope that holds them."""
        scope = self.make_scope() | {"call": call}
        exec("\n".join(self.inputs), scope)
        return scope

    def write_function(self):
        """It returns its results, and a copy of each value that need not be eager's to the bit."""
        lines = ["seen = {}"]
        for each in self.statements:
            lines.append(f"{each.name} = {each.text}")
            if each.size is not None:
                lines.append(f"seen['{each.name}'] = {each.name}.clone()")
        lines.append(f"return [{', '.join(self.results)}], seen")
        body = textwrap.indent("\n".join(lines), "    ")
        return f"def program({', '.join(self.parameters)}):\n{body}\n"

    def write_script(self, options):
        needed, inputs = set(self.parameters), []
        for line in reversed(self.inputs):
            if needed.intersection(find_names(line.partition("=")[0])):
                needed.update(find_names(line))
                inputs.insert(0, line)
        inputs.append(f"return [{', '.join(self.parameters)}]")
        made = textwrap.indent("\n".join(inputs), "    ")
        settings = f"backend='hidet_mlir', dynamic={self.dynamic}, options={options}"
        return (
            f"{HEADER}device = {self.device!r}\n{self.write_function()}def make(call):\n{made}\n"
            f"compiled = torch.compile(program, {settings})\n"
            f"for call in range({self.calls}):\n"
            "    print(compiled(*make(call)), program(*make(call)), sep='\\n')\n"
        )

    def without(self, name):
        """The program less that statement, and less those that need it."""
        gone, kept = {name}, []
        for each in self.statements:
            if each.name in gone or gone.intersection(find_names(each.text)):
                gone.add(each.name)
            else:
                kept.append(each)
        return dataclasses.replace(self, statements=kept)
