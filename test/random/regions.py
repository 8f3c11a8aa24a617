"""Puts a part of a random program into a branch or a loop, in a way that changes no result.

So every op meets the borders of a region, and the hoisting out of loops.
"""

import random
import re
from dataclasses import dataclass

from harness.dtypes import BOOL, I64
from harness.graph import joined

NAME = re.compile(r"%\d+")


def _make_zeros(graph, x):
    return graph.broadcast(graph.constant(x.dtype, (), 0), x.shape)


def _branch(graph, generator, lines, passed):
    is_taken = generator.random() < 0.5
    condition = graph.input(BOOL, (), is_taken)
    zeros = [_make_zeros(graph, x) for x in passed]
    types = joined(x.type for x in passed)
    ours = [*lines, f"hgraph.yield {joined(x.name for x in passed)} : {types}"]
    other = [f"hgraph.yield {joined(x.name for x in zeros)} : {types}"]
    first, second = (ours, other) if is_taken else (other, ours)
    head = f"{joined(x.name for x in passed)} = hgraph.if {condition.name} -> {types} {{"
    return [head, *first, "} else {", *second, "}"]


def _loop(graph, generator, lines, passed):
    turns, one = graph.input(I64, (), generator.randint(1, 2)), graph.constant(I64, (), 1)
    is_known = generator.random() < 0.5
    go = graph.constant(BOOL, (), True) if is_known else graph.input(BOOL, (), True)
    zeros = [_make_zeros(graph, x) for x in passed]
    stem, names = f"%loop{one.name[1:]}", joined(x.name for x in passed)
    types = joined(x.type for x in [turns, *passed])
    arguments = joined(f"{stem}_{at}: {x.type}" for at, x in enumerate([turns, *passed]))
    operands = f"{go.name} ({joined(x.name for x in [turns, *zeros])})"
    return [
        f"{stem}, {names} = hgraph.while {operands} : ({types}) -> ({types}) {{",
        f"^bb0({arguments}):",
        *lines,
        f"{stem}_left = hgraph.sub {stem}_0, {one.name} : {one.type}",
        f"{stem}_again = hgraph.cast {stem}_left : ({one.type}) -> {go.type}",
        f"hgraph.yield {stem}_again, {stem}_left, {names} : {go.type}, {types}",
        "}",
    ]


@dataclass(frozen=True)
class InRegion:
    """Serves as its `program` does. It cannot be made smaller."""

    program: object
    symbols = ()

    @property
    def seed(self):
        return self.program.seed

    @property
    def outputs(self):
        return self.program.outputs

    def replay(self, graph):
        start, generator = graph.count_lines(), random.Random(self.seed)
        results = self.program.replay(graph)
        end = graph.count_lines()
        if start == end:
            return results
        first, last = sorted(generator.sample(range(start, end + 1), 2))
        after, lines = graph.take_lines(last), graph.take_lines(first)
        used = {*NAME.findall(" ".join(after)), *(results[at].name for at in self.outputs)}
        passed = [graph.tensors[name] for line in lines if (name := line.split()[0]) in used]
        if passed:
            lines = generator.choice((_branch, _loop))(graph, generator, lines, passed)
        graph.add_lines(lines + after)
        return results
