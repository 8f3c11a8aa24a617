"""A program in the making. Each statement is tried in eager mode, on the inputs of every call."""

import dataclasses
import math
import random
import re

import torch
from inputs import FLOATS, INTEGERS
from program import NAME, Program, Statement, evaluate, find_names

NUMBERS = (*FLOATS, *INTEGERS)
ANY = (*NUMBERS, torch.bool)
MAX_ELEMENTS = 20_000

# The errors that a program may end in. The others tell of a kernel that eager mode lacks, or of
# shapes that do not fit, which Dynamo reports before a back end is asked.
SCALAR_ERRORS = "overflow|negative integer powers|negative limits|by zero"
# On a GPU, eager mode answers these with an arbitrary value, or by ending the process's context.
DATA_ERRORS = "out of range in self|out of bounds|ZeroDivisionError'"

SIZED_BY_DATA = re.compile(r"\[[xv]\d|masked_select|nonzero\(\)|unique|item\(\)|cond\(|where.* > ")


class Rejected(Exception):
    """The move does not fit here."""


def require(condition):
    if not condition:
        raise Rejected


@dataclasses.dataclass(frozen=True)
class Variable:
    name: str
    # Its value in each call.
    values: list[torch.Tensor]

    def __str__(self):
        return self.name

    @property
    def dtype(self):
        return self.values[0].dtype

    @property
    def rank(self):
        return self.values[0].dim()

    @property
    def shape(self):
        """A dim is a tuple of the sizes in each call."""
        return list(zip(*(x.shape for x in self.values), strict=True))

    def holds(self, test):
        return all(bool(torch.as_tensor(test(x)).all()) for x in self.values)

    def is_tame(self):
        """Whether squares and sums of it are far from the ends of f32's range."""
        return self.holds(lambda x: (x == 0) | ((x.double().abs().log10().abs()) < 8))

    def shares_memory(self, other):
        pairs = zip(self.values, other.values, strict=True)
        return any(x.untyped_storage()._cdata == y.untyped_storage()._cdata for x, y in pairs)


class Draft(random.Random):
    def __init__(self, seed, device):
        super().__init__(seed)
        dynamic = self.choices([False, True, None], [6, 3, 1])[0]
        self.program = Program(device, dynamic, calls=2 if dynamic is False else 3)
        self.dims = [self.make_dim() for _ in range(3)]
        self.favorite = self.choice([*FLOATS, *ANY])
        self.has_ended = False
        self.restart()

    def chance(self, probability):
        return self.random() < probability

    def make_dim(self):
        calls = range(self.program.calls)
        if self.program.dynamic is False:
            return (self.choice([2, 3, 4, 5, 6, 7, 8, 9, 16, 33, 64, 129]),) * len(calls)
        return tuple(self.randint(0 if self.chance(0.1) else 2, 12) for _ in calls)

    def dim(self):
        return self.choice(self.dims) if self.chance(0.7) else self.choice([1, 2, 3, 4, 8])

    def spell(self, each):
        """A value, or a tuple of one for each call."""
        if not isinstance(each, tuple):
            return str(each)
        return str(each[0]) if len(set(each)) == 1 else f"[{', '.join(map(str, each))}][call]"

    def restart(self):
        """Runs the program so far, first on the CPU, which survives every error."""
        self.scopes = [
            dataclasses.replace(self.program, device=device).make_inputs(call)
            for device in dict.fromkeys(["cpu", self.program.device])
            for call in range(self.program.calls)
        ]
        for each in self.program.statements:
            for scope in self.scopes:
                scope[each.name] = evaluate(each.text, scope)

    def get(self, name):
        return Variable(name, [scope[name] for scope in self.scopes[: self.program.calls]])

    def list_variables(self):
        names = [name for name in self.scopes[0] if NAME.fullmatch(name)]
        return [self.get(x) for x in names if isinstance(self.scopes[0][x], torch.Tensor)]

    def define(self, text, count=1):
        """Adds inputs."""
        names = [f"x{len(self.program.inputs)}{part}" for part in range(count)]
        self.program.inputs.append(f"{', '.join(names)} = {text}")
        for scope in self.scopes:
            exec(self.program.inputs[-1], scope)
        return self.get(self.choice(names))

    def choose_dtype(self, dtypes):
        is_usual = self.favorite in dtypes and self.chance(0.7)
        return self.favorite if is_usual else self.choice(dtypes)

    def input(self, dtype, shape, kind=None, tame=False):
        if dtype == torch.bool:
            kind = kind or range(2)
        elif kind is None:
            kinds = [range(-4 * dtype.is_signed, 5), range(1, 100), *["edges"] * (not tame)]
            kind = self.choice(kinds + [1, 1, 1, 0.01, 100] * dtype.is_floating_point)
        sizes = [max(each) if isinstance(each, tuple) else each for each in shape]
        require(math.prod(sizes) <= MAX_ELEMENTS)
        dims, seed = ", ".join(map(self.spell, shape)), self.randrange(1000)
        text = f"draw({seed} + call, {dtype}, [{dims}], {kind!r}).to(device)"
        layout = self.randrange(16) if shape else None
        if layout in (0, 1) and len(shape) > 1:
            text += ".movedim(1, -1).contiguous().movedim(-1, 1)"
        elif layout in (2, 3):
            text = f"spread({text}, {layout - 1}, ({seed} + call) % 3)"
        elif layout == 4:
            text += f"[:1].expand({dims})"
        elif layout == 5:
            shifts = tuple(self.choice([0, 1, 2, 99]) for _ in range(self.program.calls))
            return self.define(f"overlap({text}, {self.spell(shifts)})", 2)
        return self.define(text)

    def pick(self, dtypes=ANY, ranks=(0, 1, 1, 2, 2, 2, 3, 3, 4), tame=False):
        """Mostly a recent value."""
        known = [x for x in self.list_variables() if x.dtype in dtypes and x.rank in ranks]
        known = [x for x in known if not tame or x.is_tame()]
        if known and self.chance(0.85):
            return self.choice(known[-2:] if self.chance(0.6) else known)
        shape = [self.dim() for _ in range(self.choice(ranks))]
        return self.input(self.choose_dtype(dtypes), shape, tame=tame)

    def may_be_sized_by_data(self, name):
        text = next((each.text for each in self.program.statements if each.name == name), "")
        return bool(SIZED_BY_DATA.search(text)) or any(
            map(self.may_be_sized_by_data, find_names(text))
        )

    def pick_like(self, x, dtypes, tame=False):
        """A tensor that broadcasts to the shape of `x`."""

        def fits(y):
            pairs = zip(reversed(y.shape), reversed(x.shape), strict=False)
            return y.rank <= x.rank and all(a == b or set(a) == {1} for a, b in pairs)

        known = [y for y in self.list_variables() if y.dtype in dtypes and y.name != x.name]
        known = [y for y in known if fits(y) and (not tame or y.is_tame())]
        # PyTorch takes a size from data not to be a 1 that broadcasts.
        known = [y for y in known if not self.may_be_sized_by_data(y.name)]
        if known and self.chance(0.6):
            return self.choice(known)
        shape = x.shape[self.randint(0, x.rank) if self.chance(0.3) else 0 :]
        shape = [1 if self.chance(0.1) else each for each in shape]
        dtype = x.dtype if x.dtype in dtypes and self.chance(0.7) else self.choice(dtypes)
        return self.input(dtype, shape, tame=tame)

    def size(self, depth=2):
        """Arithmetic on sizes, of either sign."""
        if depth == 0 or self.chance(0.15):
            if self.chance(0.3):
                return f"({self.choice([-7, -3, -2, -1, 1, 2, 3, 5, 12])})"
            x = self.pick(ranks=(1, 2, 3, 4))
            return f"{x}.size({self.randrange(x.rank)})"
        forms = (
            "({} - {});({} - {});({} + {});({} * {});({} // {});({} // {});({} % {});min({}, {});"
            "max({}, {});abs({});(-{});({} ** 2);ceil({} / {});floor({} / {});int({} / {});"
            "round({} / {});({} >> 1);int({} * 0.7)"
        )
        return self.choice(forms.split(";")).format(self.size(depth - 1), self.size(depth - 1))

    def scalar(self, dtype, within_f32=False):
        """A Python number: plain, at an edge of some type, a size, or an argument."""
        if self.chance(0.1):
            return self.size()
        if self.chance(0.45):
            pool = [0, 1, -1, 2, 3, -3, 7, True, 0.5, -0.5, 0.1, 2.5, -1.5, 1.0, 0.0]
        elif dtype in INTEGERS:
            limits = torch.iinfo(dtype if self.chance(0.7) else self.choice(INTEGERS))
            pool = [limits.min, limits.max, -1000, 1000, 256, 300.5, math.inf, math.nan]
            pool += [max(limits.min - 1, -(2**63)), min(limits.max + 1, 2**63 - 1)]
        else:
            pool = [65504, 65520.0, 70000, -1e5, -1e9, 1e-8, 2049, 257, 2**24 + 1, 3.4e38, 1e39]
            pool += [-1e300, 1e-46, 2**40, math.inf, -math.inf, math.nan]
        if within_f32:
            pool = [each for each in pool if not (2**24 < abs(each) < math.inf or each == 1e-46)]
        first = self.choice(pool)
        if not self.chance(0.1):
            return f"({first})"
        alike = [each for each in pool if type(each) is type(first)]
        values = tuple(self.choice(alike) for _ in range(self.program.calls))
        return self.define(self.spell(values)).name

    def add(self, text, size=None, rounds_midway=False):
        name = f"v{len(self.program.statements)}"
        for scope in self.scopes:
            try:
                scope[name] = evaluate(text, scope)
            except Exception as error:
                errors = SCALAR_ERRORS + f"|{DATA_ERRORS}" * (self.program.device == "cpu")
                require(re.search(errors, repr(error)) and self.chance(0.3))
                # The other calls would go unchecked on the CPU, and might harm a GPU.
                require(self.program.device == "cpu" or not re.search(r"//|%|div|mod|rem", text))
                self.has_ended = True
                break
        values = [scope[name] for scope in self.scopes if name in scope]
        tensors = [x for x in values if isinstance(x, torch.Tensor)]
        require(len({(x.dtype, x.dim()) for x in tensors}) <= 1)
        require(all(x.numel() <= MAX_ELEMENTS for x in tensors))
        if tensors and not tensors[0].is_floating_point():
            size = None
        self.program.statements.append(Statement(name, text, size, rounds_midway, self.chance(0.2)))

    def attempt(self, move):
        count = len(self.program.inputs)
        try:
            move(self)
        except Rejected:
            del self.program.inputs[count:]
            self.restart()
