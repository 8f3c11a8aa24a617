"""Tensors that stand for values of a graph that is yet to be traced."""

import copy
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _arrays
from ._builder import ONNX_DTYPES, Builder, Constant, Dim, Value
from ._native import Error

Emit = Callable[[Builder, list[Value]], list[Value]]
Axes = int | Sequence[int] | None

# The compiler evaluates small tensors, as it does the shape of a reshape. To check an op, they
# are built anew.
_MAX_KNOWN_ELEMENTS = 256
_MAX_REBUILT_NODES = 64
_serials = itertools.count()


class Node:
    """How to build some tensors from others. A symbol has no `emit`."""

    def __init__(self, operands: Sequence["Tensor"], emit: Emit | None, is_known: bool) -> None:
        self.operands, self.emit = operands, emit
        self.tree_size: int = min(1 + sum(x._node.tree_size for x in operands), _MAX_REBUILT_NODES)
        self.is_known = is_known and self.tree_size < _MAX_REBUILT_NODES
        self.serial = next(_serials)


class Tensor:
    """Has a `dtype` and a `shape`, whose dims are numbers or expressions, but no elements."""

    # Makes NumPy leave `array + tensor` to us.
    __array_ufunc__ = None

    def __init__(
        self, node: Node, position: int, dtype: str, shape: tuple[Dim, ...], name: str = ""
    ) -> None:
        self._node, self._position = node, position
        self.dtype, self.shape, self.name = dtype, shape, name

    def __repr__(self) -> str:
        return f"Tensor({self.name + ': ' if self.name else ''}{self.dtype}{list(self.shape)})"

    def __bool__(self) -> bool:
        raise TypeError("a symbolic tensor has no value to branch on; use ops.where")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError("a symbolic tensor has no elements to make an array of; see ops.concat")

    def __contains__(self, element: Any) -> bool:
        raise TypeError("a symbolic tensor has no elements to search; use (x == element).any()")

    def __len__(self) -> int:
        if not self.shape or not isinstance(self.shape[0], int):
            raise TypeError(f"{self!r} has no length that is a number")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: Any) -> "Tensor":
        """As in NumPy. A dim such as "seq - 1" may stand for an integer."""
        from ._indexing import index

        return index(self, key)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Tensor":
        return self.transpose()

    def transpose(self, *axes: Any) -> "Tensor":
        """Permutes the axes, and by default reverses them."""
        order = _gather_arguments(axes) if axes else range(self.ndim)[::-1]
        order = [each + self.ndim if each < 0 else each for each in order]
        return self if order == [*range(self.ndim)] else apply("Transpose", self, perm=order)

    def reshape(self, *shape: Any) -> "Tensor":
        return apply("Reshape", self, dims(_gather_arguments(shape)), allowzero=1)

    def __add__(self, other: Any) -> "Tensor":
        return elementwise("Add", self, other)

    def __radd__(self, other: Any) -> "Tensor":
        return elementwise("Add", other, self)

    def __sub__(self, other: Any) -> "Tensor":
        return elementwise("Sub", self, other)

    def __rsub__(self, other: Any) -> "Tensor":
        return elementwise("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return elementwise("Mul", self, other)

    def __rmul__(self, other: Any) -> "Tensor":
        return elementwise("Mul", other, self)

    def __truediv__(self, other: Any) -> "Tensor":
        return elementwise("Div", self._require_float("/"), other)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return elementwise("Div", other, self._require_float("/"))

    def __floordiv__(self, other: Any) -> "Tensor":
        return elementwise("FloorDiv", self, other)

    def __rfloordiv__(self, other: Any) -> "Tensor":
        return elementwise("FloorDiv", other, self)

    def __mod__(self, other: Any) -> "Tensor":
        return elementwise("Mod", self, other)

    def __rmod__(self, other: Any) -> "Tensor":
        return elementwise("Mod", other, self)

    def __pow__(self, other: Any) -> "Tensor":
        return _power(self, other)

    def __rpow__(self, other: Any) -> "Tensor":
        return _power(other, self)

    def __abs__(self) -> "Tensor":
        return apply("Abs", self)

    def __invert__(self) -> "Tensor":
        return apply(self._name_logic("Not"), self)

    def __and__(self, other: Any) -> "Tensor":
        return elementwise(self._name_logic("And"), self, other)

    def __or__(self, other: Any) -> "Tensor":
        return elementwise(self._name_logic("Or"), self, other)

    def __xor__(self, other: Any) -> "Tensor":
        return elementwise(self._name_logic("Xor"), self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None else elementwise("Equal", self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None else elementwise("NotEqual", self, other)

    # A tensor can still be the key of a dictionary.
    __hash__ = object.__hash__

    def __neg__(self) -> "Tensor":
        return apply("Neg", self)

    def __lt__(self, other: Any) -> "Tensor":
        return elementwise("Less", self, other)

    def __le__(self, other: Any) -> "Tensor":
        return elementwise("LessOrEqual", self, other)

    def __gt__(self, other: Any) -> "Tensor":
        return elementwise("Greater", self, other)

    def __ge__(self, other: Any) -> "Tensor":
        return elementwise("GreaterOrEqual", self, other)

    def __matmul__(self, other: Any) -> "Tensor":
        return apply("MatMul", self, other)

    def __rmatmul__(self, other: Any) -> "Tensor":
        return apply("MatMul", other, self)

    def astype(self, dtype: Any) -> "Tensor":
        return apply("Cast", self, to=ONNX_DTYPES[_arrays.dtype_name(dtype)])

    def sum(self, axis: Axes = None, keepdims: bool = False, *, dtype: Any = None) -> "Tensor":
        """As in NumPy, booleans and integers are summed in 64 bits unless `dtype` is given."""
        return self._widen(dtype)._reduce("ReduceSum", axis, keepdims)

    def prod(self, axis: Axes = None, keepdims: bool = False, *, dtype: Any = None) -> "Tensor":
        return self._widen(dtype)._reduce("ReduceProd", axis, keepdims)

    def cumsum(self, axis: int | None = None, *, dtype: Any = None) -> "Tensor":
        x = self._flatten() if axis is None else self
        return apply("CumSum", x._widen(dtype), dims([axis or 0]))

    def mean(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self._require_float("mean")._reduce("ReduceMean", axis, keepdims)

    def var(self, axis: Axes = None, keepdims: bool = False, *, ddof: float = 0) -> "Tensor":
        return self._require_float("var")._reduce("ReduceVariance", axis, keepdims, correction=ddof)

    def std(self, axis: Axes = None, keepdims: bool = False, *, ddof: float = 0) -> "Tensor":
        # The variance may be beyond the range of 16 bits where its root is not.
        x = self._require_float("std").astype("float64" if self.dtype == "float64" else "float32")
        return apply("Sqrt", x.var(axis, keepdims, ddof=ddof)).astype(self.dtype)

    def max(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self._reduce("ReduceMax", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self._reduce("ReduceMin", axis, keepdims)

    def any(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self.astype("bool").max(axis, keepdims)

    def all(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return self.astype("bool").min(axis, keepdims)

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> "Tensor":
        return self._find("ArgMax", axis, keepdims)

    def argmin(self, axis: int | None = None, keepdims: bool = False) -> "Tensor":
        return self._find("ArgMin", axis, keepdims)

    def _reduce(self, op: str, axis: Axes, keepdims: bool, **attributes: object) -> "Tensor":
        axes = [*range(self.ndim)] if axis is None else _gather_arguments([axis])
        if not axes:  # To ONNX, none would mean all.
            return self[None]._reduce(op, 0, False, **attributes)
        return apply(op, self, axes=axes, keepdims=keepdims, **attributes)

    def _find(self, op: str, axis: int | None, keepdims: bool) -> "Tensor":
        if axis is not None:
            return apply(op, self, axis=axis, keepdims=keepdims)
        return self._flatten()._find(op, 0, False).reshape([1] * self.ndim if keepdims else [])

    def _flatten(self) -> "Tensor":
        return self.reshape(" * ".join(f"({each})" for each in (1, *self.shape)))

    def _widen(self, dtype: Any) -> "Tensor":
        if dtype is None and "float" not in self.dtype:
            dtype = "uint64" if self.dtype.startswith("u") else "int64"
        return self if dtype is None else self.astype(dtype)

    def _name_logic(self, op: str) -> str:
        return op if self.dtype == "bool" else "Bitwise" + op

    def _require_float(self, what: str) -> "Tensor":
        if "float" not in self.dtype:
            advice = "// or astype" if what == "/" else "astype"
            raise Error(f"{what} needs floats, not {self.dtype}; use {advice}")
        return self


def _gather_arguments(arguments: Sequence[Any]) -> list[Any]:
    """NumPy takes `f(1, 2)` as it does `f((1, 2))`."""
    return list(arguments[0] if len(arguments) == 1 and np.ndim(arguments[0]) else arguments)


def _derive(operands: Sequence[Tensor], emit: Emit) -> list[Tensor]:
    """Has the compiler check the op and infer its types, in a graph of its own."""
    builder = Builder()

    def declare(tensor: Tensor) -> Value:
        node = tensor._node
        if node.is_known and node.emit:
            return node.emit(builder, [declare(each) for each in node.operands])[tensor._position]
        return builder.input("operand", tensor.dtype, tensor.shape)

    types = [builder.describe(each) for each in emit(builder, [declare(x) for x in operands])]
    node = Node(operands, emit, is_known=all(each._node.is_known for each in operands))
    return [Tensor(node, position, *each) for position, each in enumerate(types)]


def symbol(shape: Sequence[Dim], dtype: Any = "float32", name: str = "") -> Tensor:
    """An input. A dim is a number, a name such as "seq", or an expression such as "past + seq"."""
    if isinstance(shape, str) or any(each is None for each in shape):
        raise Error(f"the shape {shape!r} must be a list of numbers and names, such as ['seq', 8]")
    builder = Builder()
    found = builder.describe(builder.input(name, _arrays.dtype_name(dtype), shape))
    return Tensor(Node((), None, is_known=False), 0, *found, name)


def constant(value: Any, name: str = "") -> Tensor:
    """A weight or a constant, with the values that `value` has now."""
    kept = Constant(value)
    is_known = math.prod(kept.shape) <= _MAX_KNOWN_ELEMENTS
    node = Node((), lambda b, _: [b.constant(kept, name)], is_known)
    return Tensor(node, 0, kept.dtype, kept.shape, name)


def as_tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else constant(value)


def dims(values: Sequence[Dim]) -> Tensor:
    """The vector of `int64` that holds these numbers and expressions."""
    kept = list(values)
    return Tensor(Node((), lambda b, _: [b.dims(kept)], is_known=True), 0, "int64", (len(kept),))


def apply_many(op: str, count: int, /, *inputs: Any, **attributes: object) -> list[Tensor]:
    """An ONNX operator with `count` outputs. An input may be an array, or None to leave it out."""
    operands = [as_tensor(each) for each in inputs if each is not None]
    is_given = [each is not None for each in inputs]
    given = {name: copy.deepcopy(x) for name, x in attributes.items() if x is not None}

    def emit(builder: Builder, values: list[Value]) -> list[Value]:
        rest = iter(values)
        return builder.ops(op, [next(rest) if each else None for each in is_given], count, **given)

    return _derive(operands, emit)


def apply(op: str, /, *inputs: Any, **attributes: object) -> Tensor:
    """Any ONNX operator that the compiler has, such as `apply("Elu", x, alpha=0.5)`."""
    return apply_many(op, 1, *inputs, **attributes)[0]


def _holds(dtype: str, number: float) -> bool:
    """Whether the type has the number, or for a float one that is as near as it usually is."""
    if "float" not in dtype:
        least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return isinstance(number, int) and least <= number <= most
    # bfloat16 has the exponents of float32.
    limits = np.finfo("float32" if dtype == "bfloat16" else dtype)
    greatest = float(limits.max) * (1 - 2**-9 if dtype == "bfloat16" else 1 + float(limits.eps) / 4)
    if isinstance(number, float) and (dtype == "float64" or not math.isfinite(number)):
        return True
    return number == 0 or float(limits.tiny) <= abs(number) <= greatest


def elementwise(op: str, *operands: Any) -> Tensor:
    """Numbers take the type of the last tensor among the operands. If a float type cannot hold
    one, the op works in a wider type, and only its result is rounded."""
    numbers = [each for each in operands if isinstance(each, int | float)]
    values = [x if isinstance(x, int | float) else as_tensor(x) for x in operands]
    dtype = next((x.dtype for x in reversed(values) if isinstance(x, Tensor)), "float32")
    choices = (dtype, "float32", "float64") if "float" in dtype else (dtype,)
    wide = next((x for x in choices if all(_holds(x, number) for number in numbers)), None)
    if wide is None:
        number = next(each for each in numbers if not _holds(choices[-1], each))
        raise Error(f"{op}: {number} is no {dtype}; nothing converts implicitly, use astype")
    if op in ("Max", "Min", "Where"):  # These give the same if the number is rounded first.
        wide = dtype

    def convert(value: Any) -> Any:
        if not isinstance(value, Tensor):
            with np.errstate(over="ignore"):
                number = float(value) if "float" in wide else value
                return np.array(number, _arrays.numpy_dtype(wide))
        return value.astype(wide) if value.dtype == dtype != wide else value

    result = apply(op, *map(convert, values))
    return result.astype(dtype) if result.dtype == wide != dtype else result


def _power(base: Any, exponent: Any) -> Tensor:
    """ONNX would cut the fractions off a power of integers."""
    base, exponent = (x if isinstance(x, int | float) else as_tensor(x) for x in (base, exponent))
    if isinstance(base, Tensor):
        if isinstance(exponent, int) and exponent < 0:
            base._require_float("a negative power")
        if isinstance(exponent, Tensor) and exponent.dtype != base.dtype:
            base._require_float(f"a power of {exponent.dtype}")
    return elementwise("Pow", base, exponent)
