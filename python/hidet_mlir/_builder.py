"""The C API's graph builder."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from ctypes import CFUNCTYPE, byref, c_char_p, c_int32, c_size_t, c_void_p
from typing import Any, NewType

from . import _arrays, _native

Value = NewType("Value", int)
Values = Sequence[Value]
# A number, or an expression over symbols such as "past + seq".
Dim = int | str

ONNX_DTYPES = dict(zip(_arrays.DTYPES, (9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 16, 1, 11), strict=True))


def _spell(dims: Iterable[Dim]) -> str:
    return f"[{', '.join(map(str, dims))}]"


def pack_names(names: Iterable[str]) -> Any:
    """As an array of C's strings."""
    names = list(names)
    if bad := [each for each in names if not isinstance(each, str) or "\0" in each]:
        raise _native.Error(f"{bad[0]!r} is no name; a name is a text without a null character")
    return _native.array(c_char_p, (each.encode() for each in names))


# The arrays that the library has borrowed, each under the number by which it gives it back.
_loans: dict[int, _arrays.View] = {}
_loan_numbers = itertools.count(1)
_release = CFUNCTYPE(None, c_void_p)(_loans.__delitem__)


class Constant:
    """The values that an array has now. A process holds one copy of equal large ones. An array that
    `is_lent` is neither copied nor read here, and must not change while a model has it."""

    def __init__(self, value: Any, is_lent: bool = False) -> None:
        shown = _arrays.view_on_host(value)
        self.dtype, self.shape = shown.dtype, shown.shape
        tensor = byref(shown.to_native())
        if is_lent:
            _loans[number := next(_loan_numbers)] = shown
            loan = _release, c_void_p(number)
            self.handle = _native.create("Constant", "ConstantLend", tensor, *loan)
        else:
            self.handle = _native.create("Constant", "ConstantCreate", tensor)

    def to_numpy(self) -> Any:
        shown = _native.Tensor()
        _native.function("ConstantGet", None)(self.handle, byref(shown))
        return _arrays.copy_to_numpy(shown)


class Builder:
    def __init__(self) -> None:
        self._handle = _native.Handle("Builder", _native.function("BuilderCreate")())
        # Names the ops that follow in reports.
        self.place = ""

    def _add(self, name: str, *arguments: object) -> Value:
        result = c_int32()
        _native.call("BuilderAdd" + name, self._handle, *arguments, byref(result))
        return Value(result.value)

    def input(self, name: str, dtype: str, dims: Iterable[Dim]) -> Value:
        return self._add("Input", name, _arrays.DTYPES.index(dtype), _spell(dims))

    def constant(self, value: Any, name: str = "") -> Value:
        """Takes an array or a `Constant`."""
        kept = value if isinstance(value, Constant) else Constant(value)
        return self._add("SharedConstant", name, kept.handle)

    def dims(self, dims: Iterable[Dim]) -> Value:
        return self._add("Dims", _spell(dims))

    def ops(
        self, op: str, inputs: Sequence[Value | None], count: int, /, **attributes: object
    ) -> list[Value]:
        """Applies an operator that has `count` outputs."""
        operands = _native.array(c_int32, (-1 if each is None else each for each in inputs))
        outputs = (c_int32 * count)()
        sized = (operands, c_size_t(len(inputs)), outputs, c_size_t(count))
        _native.call("BuilderAddOp", self._handle, op, self.place, attributes, *sized)
        return [Value(each) for each in outputs]

    def op(self, op: str, /, *inputs: Value | None, **attributes: object) -> Value:
        return self.ops(op, inputs, 1, **attributes)[0]

    def write(self, given: Value, value: Value) -> None:
        """Each run leaves `value` in the memory of the input `given`."""
        _native.call("BuilderAddWrite", self._handle, given, value)

    def define_dim(self, name: str, size: Value) -> None:
        """Lets later dims name the one integer of `size`."""
        _native.call("BuilderDefineDim", self._handle, name, size)

    def _pass(self, name: str, values: Sequence[Value], *front: object) -> list[Value]:
        results = (c_int32 * len(values))()
        sized = (_native.array(c_int32, values), c_size_t(len(values)))
        _native.call("Builder" + name, self._handle, *front, *sized, results)
        return [Value(each) for each in results]

    def branch(
        self, condition: Value, first: Callable[[], Values], second: Callable[[], Values]
    ) -> list[Value]:
        """The values that `first` builds if the condition holds, and else those of `second`."""
        _native.call("BuilderBeginIf", self._handle, self.place, condition)
        values = first()
        sized = (_native.array(c_int32, values), c_size_t(len(values)))
        _native.call("BuilderBeginElse", self._handle, *sized)
        return self._pass("EndIf", second())

    def loop(
        self, condition: Value, initial: Values, turn: Callable[[Values], tuple[Value, Values]]
    ) -> list[Value]:
        """`turn` builds the next condition and values. Gives the last values."""
        again, following = turn(self._pass("BeginLoop", initial, self.place, condition))
        return self._pass("EndLoop", following, again)

    def describe(self, value: Value) -> tuple[str, tuple[Dim, ...]]:
        found = _native.query("BuilderDescribe", self._handle, value)
        return _arrays.DTYPES[found["dtype"]], tuple(found["shape"])

    def finish(self, outputs: Sequence[Value], names: Sequence[str] = ()) -> _native.Handle:
        lists = (_native.array(c_int32, outputs), pack_names(names) if names else None)
        count = c_size_t(len(outputs))
        return _native.create("Model", "BuilderFinishNamed", self._handle, *lists, count)
