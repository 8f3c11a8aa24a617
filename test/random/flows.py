"""Random programs of branches, loops, state, updates and sizes that depend on data.

They put the plan to the test: which buffers may be one, and how long each lives. So their ops are
few, and on `i32`, where each result is exact. An op is written as text and as a function on NumPy
arrays side by side. A tensor has `WIDTH` columns, and rows that are a number or an expression.
"""

import contextlib
import itertools
import random
from dataclasses import dataclass

import numpy as np
from harness.dtypes import I32
from harness.graph import Dim, joined, tensor_type

SCALAR, CONDITION = "tensor<i32>", "tensor<i1>"
MAX_DEPTH = 3
MAX_ELEMENTS = 20_000
ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum}


class TooLargeError(Exception):
    """A tensor has doubled too often."""


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    # Of a tensor.
    rows: object = None


def execute(actions, values):
    """`values` has the arrays by name, and the symbols too."""
    for action in actions:
        action(values)


class Writer(random.Random):
    """The region that is being written has `lines` and `actions`, and sees `visible`."""

    def __init__(self, seed):
        super().__init__(seed)
        self.prefix, self.numbers = f"f{seed}_", itertools.count()
        self.width = self.choice((1, 3, 4, 8, 33))
        self.lines, self.actions, self.visible, self.depth = [], [], [], 0
        self.inputs, self.states, self.values = [], [], {}

    def chance(self, probability):
        return self.random() < probability

    def make_name(self):
        return f"{self.prefix}{next(self.numbers)}"

    def type_of(self, rows):
        return tensor_type(I32, (rows if isinstance(rows, int) else Dim(rows, 0), self.width))

    def make_tensor(self, rows):
        return Value(f"%{self.make_name()}", self.type_of(rows), rows)

    def make_like(self, x):
        return Value(f"%{self.make_name()}", x.type, x.rows)

    def pick(self, wanted=None):
        """A value of this type, or else any tensor. A recent one is likelier."""
        found = [x for x in self.visible if (x.type == wanted if wanted else x.rows is not None)]
        return found[-1] if self.chance(0.4) else self.choice(found)

    def add(self, op, operands, syntax, function, result):
        """`result` is a new value, or the type of one that is no tensor and is not offered.

        The operands go before `syntax`, unless that names any itself.
        """
        y = Value(f"%{self.make_name()}", result) if isinstance(result, str) else result
        types = f"({joined(x.type for x in operands)}) -> {y.type}" if operands else y.type
        text = syntax if "%" in syntax else f"{joined(x.name for x in operands)} {syntax}"
        self.lines.append(f"{y.name} = hgraph.{op} {text} : {types}")

        def compute(values):
            arguments = [values[x.name] for x in operands] or [values]
            values[y.name] = np.asarray(function(*arguments))
            if values[y.name].size > MAX_ELEMENTS:
                raise TooLargeError

        self.actions.append(compute)
        if y.rows is not None or y.type == SCALAR:
            self.visible.append(y)
        return y

    def constant(self, number):
        return self.add("constant", [], f"dense<{number}>", lambda _: np.int32(number), SCALAR)

    def wrapped(self, modulus):
        """Some scalar, brought below `modulus`."""
        return self.add("mod", [self.pick(SCALAR), self.constant(modulus)], "", np.mod, SCALAR)

    def less(self, x, y):
        return self.add("less", [x, y], "", np.less, CONDITION)

    def add_input(self, rows, size, is_state=False):
        x = self.make_tensor(rows) if rows is not None else Value(f"%{self.make_name()}", SCALAR)
        shape = () if rows is None else (size, self.width)
        generator = np.random.default_rng(self.getrandbits(32))
        self.values[x.name] = generator.integers(-9, 10, shape, np.int32)
        self.inputs.append(x)
        (self.states if is_state else self.visible).append(x)

    @contextlib.contextmanager
    def region(self, arguments=()):
        """Gives the actions of the region, once that has ended."""
        outer, actions = (self.actions, self.visible), []
        self.actions, self.visible = actions, [*self.visible, *arguments]
        self.depth += 1
        yield actions
        self.depth -= 1
        self.actions, self.visible = outer

    def fill(self, most):
        moves = MOVES | (REGIONS if self.depth < MAX_DEPTH else {})
        for move in self.choices(list(moves), list(moves.values()), k=self.randint(0, most)):
            move(self)

    def end_region(self, passed, after=""):
        names, types = joined(x.name for x in passed), joined(x.type for x in passed)
        self.lines += [f"hgraph.yield {names} : {types}" if passed else "hgraph.yield", "}" + after]

    def declare_results(self):
        """Those of a branch or a loop, the ones among them whose rows vary, and the clause."""
        results = [self.make_like(self.choice(self.visible)) for _ in range(self.randint(0, 3))]
        varying = [self.make_tensor(self.make_name()) for _ in range(2) if self.chance(0.12)]
        symbols = joined(f'"{x.rows}"' for x in varying)
        return results + varying, varying, f"varying [{symbols}]" if varying else ""

    def pick_passed(self, results, varying):
        return [self.pick(None if x in varying else x.type) for x in results]


def assign(values, targets, sources, varying):
    arrays = [values[x.name] for x in sources]
    for target, array in zip(targets, arrays, strict=True):
        values[target.name] = array
        if target.rows in [x.rows for x in varying]:
            values[target.rows] = len(array)


def combine(w):
    x, op = w.choice(w.visible), w.choice(list(ARITHMETIC))
    other = w.pick(SCALAR if w.chance(0.3) else x.type)
    w.add(op, [x, other], "", ARITHMETIC[op], w.make_like(x))


def reverse(w):
    """Fused with a write to the same memory, it would read what is already overwritten."""
    x = w.pick()
    syntax = f"starts [{x.rows} - 1, {w.width - 1}] sizes [{x.rows}, {w.width}] steps [-1, -1]"
    w.add("slice", [x], syntax, lambda a: a[::-1, ::-1], w.make_like(x))


def reshape(w):
    """Leaves a view of a tensor that has another shape in memory."""
    x = w.pick()
    size = x.rows * w.width if isinstance(x.rows, int) else Dim(f"{x.rows} * {w.width}", 0)
    flat = w.add("reshape", [x], "", np.ravel, tensor_type(I32, (size,)))
    sums = w.add("cumsum", [flat], "{axis = 0}", lambda a: a.cumsum(dtype=np.int32), flat.type)
    w.add("reshape", [sums], "", lambda a: a.reshape(-1, w.width), w.make_like(x))


def total(w):
    x = w.pick()
    w.add("reduce", [x], f"sum {x.name} [0, 1]", lambda a: a.sum(dtype=np.int32), SCALAR)


def concat(w):
    x, y = w.pick(), w.pick()
    are_numbers = isinstance(x.rows, int) and isinstance(y.rows, int)
    result = w.make_tensor(x.rows + y.rows if are_numbers else f"({x.rows} + {y.rows})")
    w.add("concat", [x, y], "{axis = 0}", lambda *parts: np.concatenate(parts), result)


def update(w, x=None):
    """Replaces a row, which may lie outside, by the sums of a tensor's columns."""
    x = x or w.pick()

    def add_up(a):
        return a.sum(0, np.int32, keepdims=True)

    def replace(a, row, position):
        return np.where(np.arange(len(a))[:, None] == position, row, a)

    source = x if w.chance(0.5) else w.pick()
    syntax = f"sum {source.name} [0] {{keep_dims}}"
    row = w.add("reduce", [source], syntax, add_up, w.make_tensor(1))
    position = w.add("sub", [w.wrapped(6), w.constant(1)], "", np.subtract, SCALAR)
    position = w.add("reshape", [position], "", np.atleast_2d, "tensor<1x1xi32>")
    syntax = f"{x.name}, {row.name} at({position.name}) axes [0] starts [0, 0] steps [1, 1]"
    return w.add("update", [x, row, position], syntax, replace, w.make_like(x))


def read(w):
    state = w.choice(w.states)
    old = w.add("read", [], state.name, lambda values: values[state.name], w.make_like(state))
    return state, old


def write(w, state=None, x=None):
    state = state or w.choice(w.states)
    x = x or w.pick(state.type)
    w.lines.append(f"hgraph.write {x.name} to {state.name} : {x.type}")
    w.actions.append(lambda values: assign(values, [state], [x], []))


def update_state(w):
    state, old = read(w)
    write(w, state, update(w, old))


def define(w):
    symbol, size = w.make_name(), w.add("cast", [w.wrapped(5)], "", np.int64, "tensor<i64>")
    w.lines.append(f'hgraph.define ["{symbol}"] = {size.name} for "a test" : {size.type}')
    w.actions.append(lambda values: values.update({symbol: int(values[size.name])}))

    def number_rows(values):
        return np.arange(values[symbol], dtype=np.int32)[:, None].repeat(w.width, 1)

    w.add("iota", [], "{axis = 0}", number_rows, w.make_tensor(symbol))


def measure(w):
    x = w.pick()
    w.add("evaluate", [], f"[{x.rows}]", lambda values: np.int32(len(values[x.name])), SCALAR)


def branch(w):
    condition = w.less(w.pick(SCALAR), w.pick(SCALAR))
    results, varying, clause = w.declare_results()
    head = f"{joined(x.name for x in results)} = " if results else ""
    types = f"-> {joined(x.type for x in results)}" if results else ""
    w.lines.append(f"{head}hgraph.if {condition.name} {clause} {types} {{")
    cases = []
    for after in (" else {", ""):
        with w.region() as actions:
            w.fill(4)
            cases.append((actions, w.pick_passed(results, varying)))
            w.end_region(cases[-1][1], after)

    def run(values):
        actions, passed = cases[not values[condition.name]]
        execute(actions, values)
        assign(values, results, passed, varying)

    w.actions.append(run)
    w.visible += results


def loop(w):
    """It takes up to three turns, which a counter decides."""
    zero, turns = w.constant(0), w.wrapped(4)
    carried, varying, clause = w.declare_results()
    initial = [w.less(zero, turns), zero, *w.pick_passed(carried, varying)]
    carried = [w.make_like(zero), *carried]
    results = list(map(w.make_like, carried))
    types = f"({joined(x.type for x in initial[1:])}) -> ({joined(x.type for x in results)})"
    operands = f"{initial[0].name} ({joined(x.name for x in initial[1:])})"
    w.lines.append(
        f"{joined(x.name for x in results)} = hgraph.while {operands} {clause} : {types} {{"
    )
    w.lines.append(f"^bb0({joined(f'{x.name}: {x.type}' for x in carried)}):")
    with w.region(carried) as actions:
        w.fill(6)
        counter = w.add("add", [carried[0], w.constant(1)], "", np.add, SCALAR)
        passed = [w.less(counter, turns), counter, *w.pick_passed(carried[1:], varying)]
        w.end_region(passed)

    def run(values):
        given = initial
        while True:
            goes_on = values[given[0].name]
            assign(values, carried, given[1:], varying)
            if not goes_on:
                break
            execute(actions, values)
            given = passed
        assign(values, results, carried, [])

    w.actions.append(run)
    w.visible += results


MOVES = {
    combine: 8,
    reverse: 3,
    reshape: 1,
    total: 3,
    concat: 1,
    update: 5,
    read: 4,
    write: 4,
    update_state: 2,
    define: 0.7,
    measure: 0.7,
}
REGIONS = {branch: 3, loop: 3}


def write_program(seed, salt):
    w = Writer(seed)
    w.seed(f"{seed} {salt}")
    w.add_input(None, 0)
    for _ in range(w.randint(1, 2)):
        size = w.choice((1, 2, 3, 5, 40))
        rows = size if w.chance(0.6) else w.make_name()
        size = size if isinstance(rows, int) or w.chance(0.9) else 0
        for is_state in [False, True] + [w.chance(0.5) for _ in range(w.randint(0, 2))]:
            w.add_input(rows, size, is_state)
    while not any(line.endswith("{") or "write" in line for line in w.lines):
        w.fill(10)
    return w, [w.pick() if w.chance(0.8) else w.pick(SCALAR) for _ in range(w.randint(1, 4))]


class Flow:
    """Serves as a `Program` does. It cannot be made smaller."""

    symbols = ()

    def __init__(self, seed):
        self.seed = seed
        for salt in itertools.count():
            self._writer, self._outputs = write_program(seed, salt)
            self._values = dict(self._writer.values)
            with contextlib.suppress(TooLargeError), np.errstate(over="ignore"):
                execute(self._writer.actions, self._values)
                break
        self.outputs = tuple(range(len(self._outputs)))

    def _describe(self, graph, x, values):
        array = values[x.name]
        rows = Dim(x.rows, len(array)) if isinstance(x.rows, str) else x.rows
        return graph.known(x.name, I32, () if rows is None else (rows, array.shape[1]), array)

    def replay(self, graph):
        w = self._writer
        for x in w.inputs:
            graph.inputs.append(self._describe(graph, x, w.values))
            if x in w.states:
                graph.states[x.name] = self._describe(graph, x, self._values)
        graph.add_lines(w.lines)
        return [self._describe(graph, y, self._values) for y in self._outputs]
