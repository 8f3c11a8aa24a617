"""Writes a graph as MLIR and, op by op, works out with NumPy what it must compute.

Each tensor carries the least and the greatest value that each element may have. They are equal
as long as all ops are correctly rounded, and part by the error bound of each op that is not. So
no test states a tolerance, and a fused kernel that skips a rounding falls outside.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .dtypes import BOOL, F32, convert
from .elementwise import OPS

# The relative error of one product of f32 operands. `tf32` rounds both to 11 bits, and
# compensation keeps 22 bits of each and leaves out the product of the two low parts.
PRODUCT_ERROR = {
    "mma": 3 * 2.0**-22,
    "tf32": 2.0**-10 + 2.0**-22,
    "tf32x3": 3 * 2.0**-22,
    "simt": 0.0,
}


class Dim(int):
    """A size that the graph knows only as an expression over symbols."""

    def __new__(cls, text, size):
        dim = super().__new__(cls, size)
        dim.text = text
        return dim

    def __str__(self):
        return self.text

    def __add__(self, other):
        return Dim(f"({self} + {other!s})", int(self) + int(other))

    __radd__ = __add__

    def __sub__(self, other):
        return Dim(f"({self} - {other!s})", int(self) - int(other))

    def __mul__(self, other):
        return Dim(f"({self} * {other!s})", int(self) * int(other))

    def __format__(self, _):
        return self.text


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value of the graph, and the bounds of its elements."""

    name: str
    dtype: object
    shape: tuple
    low: np.ndarray
    high: np.ndarray

    @property
    def is_exact(self):
        return self.low is self.high

    @property
    def type(self):
        return tensor_type(self.dtype, self.shape)

    def map(self, function):
        """The bounds after a function that moves elements, or keeps their order."""
        low = function(self.low)
        return low, low if self.is_exact else function(self.high)


def joined(items):
    return ", ".join(map(str, items))


def tensor_type(dtype, shape):
    sizes = "".join("?x" if isinstance(dim, Dim) else f"{dim}x" for dim in shape)
    symbolic = [dim for dim in shape if isinstance(dim, Dim)]
    encoding = f", #hgraph.dims<{joined(symbolic)}>" if symbolic else ""
    return f"tensor<{sizes}{dtype}{encoding}>"


def broadcast_shapes(*shapes):
    columns = itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    shape = [next((d for d in dims if isinstance(d, Dim) or d != 1), 1) for dims in columns]
    return tuple(shape[::-1])


def swap_last(shape):
    return (*shape[:-2], shape[-1], shape[-2])


def sum_error(length, dtype):
    """The error of a sum in any order, relative to the sum of its terms' magnitudes.

    A step may be off by a whole epsilon, as tensor cores truncate. On data of both signs the
    partial sums stay near the square root of the length, and so does this bound.
    """
    return min(length + 1, 4 * math.sqrt(length)) * dtype.arithmetic.epsilon


def product_bounds(a, b, dtype, product_error):
    """The bounds of a matrix product, from the pairs of bounds of its operands."""
    if not dtype.is_float:
        exact = dtype.round(a[0].astype(np.uint64) @ b[0].astype(np.uint64))
        return exact, exact
    a_middle, b_middle = (a[0] + a[1]) / 2, (b[0] + b[1]) / 2
    a_size, b_size = np.maximum(abs(a[0]), abs(a[1])), np.maximum(abs(b[0]), abs(b[1]))
    slack = (product_error + sum_error(a[0].shape[-1], dtype)) * (a_size @ b_size)
    if a[0] is not a[1] or b[0] is not b[1]:
        slack += (a[1] - a_middle) @ b_size + a_size @ (b[1] - b_middle)
    middle, slack = a_middle @ b_middle, np.where(np.isfinite(slack), slack, 0)
    return dtype.round(middle - slack), dtype.round(middle + slack)


class Graph:
    """A function under construction. Each elementwise op is a method of its name."""

    def __init__(self, *, symbolic=False, tensor_cores=False, mma="mma", seed=0):
        self.symbolic = symbolic
        self.tensor_cores = tensor_cores
        self.default_mma = mma
        self.generator = np.random.default_rng(seed)
        self.inputs = []
        self.parameters = {}
        # By name: the values that ops define, and what the inputs that are states hold in the end.
        self.tensors = {}
        self.states = {}
        self._lines = []

    def text(self, outputs):
        arguments = joined(
            f"{x.name}: !hgraph.state<{x.type}>" if x.name in self.states else f"{x.name}: {x.type}"
            for x in self.inputs
        )
        types = joined(y.type for y in outputs)
        body = [*self._lines, f"return {joined(y.name for y in outputs)} : {types}"]
        return f"func.func @main({arguments}) -> ({types}) {{\n  " + "\n  ".join(body) + "\n}\n"

    def dim(self, name, size):
        """A symbol in a symbolic graph, and a constant in a static one."""
        return Dim(name, size) if self.symbolic else size

    def input(self, dtype, shape, values=None):
        """An argument of the function; standard normal or uniform, unless `values` is given."""
        values = self._values(dtype, shape, values)
        self.inputs.append(Tensor(f"%arg{len(self.inputs)}", dtype, tuple(shape), values, values))
        return self.inputs[-1]

    def parameter(self, dtype, shape, values=None):
        name, values = f"weight.{len(self.parameters)}", self._values(dtype, shape, values)
        text = f'hgraph.parameter "{name}" : {tensor_type(dtype, shape)}'
        self.parameters[name] = self._define(text, dtype, shape, (values, values))
        return self.parameters[name]

    def constant(self, dtype, shape, values=None):
        values = self._values(dtype, shape, values)
        literal = f'"0x{dtype.encode(values).tobytes().hex()}"'
        if dtype is BOOL:
            literal = str(values.tolist()).lower()
        text = f"hgraph.constant dense<{literal}> : {tensor_type(dtype, shape)}"
        return self._define(text, dtype, shape, (values, values))

    def __getattr__(self, name):
        if name not in OPS:
            raise AttributeError(name)
        return lambda *operands, **attributes: self.elementwise(name, *operands, **attributes)

    def elementwise(self, name, *operands, **attributes):
        """Among the operands, a number stands for a constant of rank 0."""
        op = OPS[name]
        dtype = [x.dtype for x in operands if isinstance(x, Tensor)][-1]
        operands = [x if isinstance(x, Tensor) else self.constant(dtype, (), x) for x in operands]
        dtype = BOOL if op.is_predicate else dtype
        shape = broadcast_shapes(*(x.shape for x in operands))
        syntax = joined(f"{key} = {value:#} : f64" for key, value in attributes.items())
        bounds = op.bounds(operands, dtype, **attributes)
        return self.op(name, operands, f"{{{syntax}}}" if syntax else "", dtype, shape, bounds)

    def cast(self, x, dtype):
        bounds = x.map(lambda values: convert(values, x.dtype, dtype))
        return self.op("cast", [x], "", dtype, x.shape, bounds)

    def reshape(self, x, shape):
        bounds = x.map(lambda values: values.reshape(shape))
        return self.op("reshape", [x], "", x.dtype, shape, bounds)

    def transpose(self, x, permutation=(1, 0)):
        shape = [x.shape[axis] for axis in permutation]
        bounds = x.map(lambda values: values.transpose(permutation))
        return self.op("transpose", [x], f"[{joined(permutation)}]", x.dtype, shape, bounds)

    def broadcast(self, x, shape):
        bounds = x.map(lambda values: np.broadcast_to(values, shape))
        return self.op("broadcast", [x], "", x.dtype, shape, bounds)

    def slice(self, x, starts, sizes, steps=None):
        steps = steps or [1] * len(starts)
        axes = zip(starts, sizes, steps, strict=True)
        index = np.ix_(*(int(start) + step * np.arange(size) for start, size, step in axes))
        syntax = f"starts [{joined(starts)}] sizes [{joined(sizes)}] steps [{joined(steps)}]"
        return self.op("slice", [x], syntax, x.dtype, sizes, x.map(lambda values: values[index]))

    def matmul(self, a, b, transpose_a=False, transpose_b=False, mma=None, wide=False):
        dtype = a.dtype.arithmetic if wide else a.dtype
        a_shape = swap_last(a.shape) if transpose_a else a.shape
        b_shape = swap_last(b.shape) if transpose_b else b.shape
        columns = b_shape[-1:] if len(b_shape) > 1 else ()
        shape = broadcast_shapes(a_shape[:-2], b_shape[:-2]) + a_shape[-2:-1] + columns
        rounds_operands = self.tensor_cores and a.dtype is F32
        bounds = product_bounds(
            a.map(lambda values: values.swapaxes(-1, -2) if transpose_a else values),
            b.map(lambda values: values.swapaxes(-1, -2) if transpose_b else values),
            dtype,
            PRODUCT_ERROR[mma or self.default_mma] if rounds_operands else 0,
        )
        attributes = ["transpose_a"] * transpose_a + ["transpose_b"] * transpose_b + ["wide"] * wide
        attributes += [f"mma = #hgraph.mma<{mma}>"] if mma else []
        return self.op("matmul", [a, b], f"{{{joined(attributes)}}}", dtype, shape, bounds)

    def grouped_matmul(self, a, b, ends, transpose_b=False):
        """A row belongs to the first group that ends after it, or else to the last."""
        is_before = np.arange(len(a.low))[:, None] < np.append(ends.low[:-1], len(a.low))
        groups = is_before.argmax(1)
        rounds_operands = self.tensor_cores and a.dtype is F32
        bounds = product_bounds(
            a.map(lambda values: values[:, None]),
            b.map(lambda values: (values.swapaxes(1, 2) if transpose_b else values)[groups]),
            a.dtype,
            PRODUCT_ERROR[self.default_mma] if rounds_operands else 0,
        )
        shape = (a.shape[0], b.shape[1 if transpose_b else 2])
        syntax = "{transpose_b}" * transpose_b
        rows = [bound[:, 0] for bound in bounds]
        return self.op("grouped_matmul", [a, b, ends], syntax, a.dtype, shape, rows)

    def product(self, dtype, m, n, k, layout="nn", batch=(), mma=None):
        """A matmul of two new inputs. A `t` in `layout` stores that operand transposed."""
        transpose_a, transpose_b = (letter == "t" for letter in layout)
        a = self.input(dtype, (*batch, k, m) if transpose_a else (*batch, m, k))
        b = self.input(dtype, (*batch, n, k) if transpose_b else (*batch, k, n))
        return self.matmul(a, b, transpose_a, transpose_b, mma)

    def op(self, name, operands, syntax, dtype, shape, bounds):
        """Adds any op whose custom form is its operands, `syntax` and a functional type."""
        types = f"({joined(x.type for x in operands)}) -> {tensor_type(dtype, shape)}"
        text = f"hgraph.{name} {joined(x.name for x in operands)} {syntax} : {types}"
        return self._define(text, dtype, shape, bounds)

    def known(self, name, dtype, shape, values):
        """A value that text of the caller's defines."""
        values = self._values(dtype, shape, values)
        return Tensor(name, dtype, tuple(shape), values, values)

    def count_lines(self):
        return len(self._lines)

    def take_lines(self, start):
        self._lines, taken = self._lines[:start], self._lines[start:]
        return taken

    def add_lines(self, lines):
        self._lines += lines

    def definition(self, tensor):
        """The line that defines `tensor`, for messages."""
        lines = (line for line in self._lines if line.startswith(f"{tensor.name} "))
        return next(lines, tensor.name)

    def _define(self, text, dtype, shape, bounds):
        tensor = Tensor(f"%{len(self.tensors)}", dtype, tuple(shape), *bounds)
        self.tensors[tensor.name] = tensor
        self._lines.append(f"{tensor.name} = {text}")
        return tensor

    def _values(self, dtype, shape, values):
        if values is None:
            return np.asarray(dtype.random(self.generator, shape))
        return np.broadcast_to(dtype.round(values), shape)
