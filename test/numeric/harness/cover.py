"""Runs few of a template's candidates, which between them have each pair of values of its knobs.

The candidates are those that the compiler enumerates at space 2, so a new knob or value is covered
with no change to the tests.
"""

import itertools
import re
from dataclasses import dataclass, field

from .case import NumericTest
from .graph import Dim

TASK = re.compile(r"^  htask\.task @(\w+)\(([^\n]*)\n.*?^  }\n", re.MULTILINE | re.DOTALL)
CALLEES = re.compile(r"(?<=hplan\.dispatch \[)[^]]*")
SCHEDULE = re.compile(r"#htask\.schedule<(\w+)([^>]*)>")
GUARD = re.compile(r"htask\.guard (.*) (multiple_of|at_most|at_least) (\d+)")
RELATIONS = {
    "multiple_of": lambda value, bound: value % bound == 0,
    "at_most": lambda value, bound: value <= bound,
    "at_least": lambda value, bound: value >= bound,
}


@dataclass(eq=False)
class Problem:
    """A graph of one task. With symbolic dims, its candidates include those for large sizes."""

    name: str
    graph: object
    outputs: list
    target: str = "sm_90a"
    parallel_k: object = "default"
    # The module of its candidates.
    text: str = field(default="", repr=False)

    def evaluate(self, expression):
        dims = (dim for x in self.graph.inputs for dim in x.shape if isinstance(dim, Dim))
        symbols = {dim.text: int(dim) for dim in dims}
        return eval(expression.replace("floordiv", "//"), symbols)

    def candidates(self):
        for task in TASK.finditer(self.text):
            if "trusted" not in task[2]:
                template, knobs = SCHEDULE.search(task[2]).groups()
                knobs = dict(re.findall(r"(\w+) = (\d+)", knobs))
                guards = GUARD.findall(task[0])
                holds = all(RELATIONS[r](self.evaluate(e), int(bound)) for e, r, bound in guards)
                yield Candidate(self, task[0], task[1], template, knobs, holds)


@dataclass(eq=False)
class Candidate:
    problem: Problem
    text: str
    symbol: str
    template: str
    knobs: dict
    is_eligible: bool

    @property
    def schedule(self):
        """As `hidet-run` writes it."""
        return " ".join([self.template, *(f"{knob}={value}" for knob, value in self.knobs.items())])

    def values(self, knobs):
        """A schedule leaves out the knobs that are 0."""
        return [f"{knob}={self.knobs.get(knob, 0)}" for knob in knobs]

    def features(self, knobs):
        """What running it covers: its problem, and its knobs' values alone and in pairs."""
        values = self.values(knobs)
        return {self.problem.name, *values, *itertools.combinations(values, 2)}

    def alone(self):
        """The problem's module without the other candidates, which are slow to compile."""
        text = TASK.sub(lambda task: task[0] * (task[1] == self.symbol), self.problem.text)
        return CALLEES.sub(f"@{self.symbol}", text)


def greedy_cover(candidates, knobs):
    """Takes the candidate that adds the most, until none adds anything."""
    features = {candidate: candidate.features(knobs) for candidate in candidates}
    chosen, covered = [], set()
    while True:
        best = max(candidates, key=lambda candidate: len(features[candidate] - covered))
        if features[best] <= covered:
            return chosen, covered
        chosen.append(best)
        covered |= features[best]


class CoverTest(NumericTest):
    devices = ("sim",)

    def enumerate(self, problem):
        options = f"target={problem.target} space=2 parallel-k={problem.parallel_k}"
        model = self.write_model(problem.graph, problem.outputs)
        problem.text = self.call(self.tool("hidet-opt"), model, f"--hidet-task-pipeline={options}")
        self.assertEqual(len(CALLEES.findall(problem.text)), 1, f"the tasks of {problem.name}")
        return problem.candidates()

    def knobs_of(self, candidate):
        """All knobs of its template, which the error for an unknown one lists."""
        path = self.folder / "unknown-knob.mlir"
        path.write_text(SCHEDULE.sub(r"#htask.schedule<\1, unknown = 1>", candidate.alone()))
        message = self.call(self.tool("hidet-opt"), path, "--hidet-apply-schedule", status=(1,))
        return re.search(r'has no knob "unknown", only (.*)', message)[1].split(", ")

    def check_candidate(self, candidate):
        """Holds it to `ref`, and to NumPy."""
        problem, path = candidate.problem, self.folder / "candidate.mlir"
        path.write_text(candidate.alone())
        self.target = problem.target
        run = self.check(problem.graph, problem.outputs, "--check", model=path)
        self.assertEqual([step["schedule"] for step in run.report["steps"]], [candidate.schedule])

    def force(self, problem, template, **knobs):
        """Runs one schedule, whatever it costs, and holds it to NumPy."""
        candidate = next(c for c in self.enumerate(problem) if c.is_eligible)
        words = "".join(f", {knob} = {value}" for knob, value in knobs.items())
        path = self.folder / "forced.mlir"
        path.write_text(SCHEDULE.sub(f"#htask.schedule<{template}{words}>", candidate.alone()))
        self.use_target(problem.target)
        return self.check(problem.graph, problem.outputs, model=path)

    def check_cover(self, template, problems, unused=()):
        """Fails unless each problem and each enumerated value of each knob gets to run.

        `unused` are the knobs that serve only other problems, or another template of the same code.
        """
        offered = [c for p in problems for c in self.enumerate(p) if c.template == template]
        knobs = self.knobs_of(offered[0])
        chosen, covered = greedy_cover([c for c in offered if c.is_eligible], knobs)
        wanted = {problem.name for problem in problems}.union(*(c.values(knobs) for c in offered))
        self.assertEqual(wanted - covered, set(), "no problem is of a size at which these run")
        for knob in knobs:
            values = {candidate.knobs.get(knob) for candidate in chosen}
            if knob in unused:
                self.assertEqual(values, {None}, f"the knob '{knob}' is in use")
            else:
                self.assertGreater(len(values), 1, f"no problem varies the knob '{knob}'")

        if self.settings.verbose:
            print(f"{template}: running {len(chosen)} of {len(offered)} candidates")
        failures = []
        for candidate in chosen:
            try:
                self.check_candidate(candidate)
            except AssertionError as error:
                failures.append(f"{candidate.schedule} on {candidate.problem.name}: {error}")
        if failures:
            self.fail("\n".join(failures))
