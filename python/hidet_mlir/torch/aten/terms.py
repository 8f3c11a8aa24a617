"""Lets a rule write a formula with Python's operators."""

from collections.abc import Callable
from typing import Any

import torch

from ..._arrays import dtype_name
from ..._builder import ONNX_DTYPES, Value
from ..lowering import NARROW, Lowering


def _binary(
    op: str, result: torch.dtype | None = None, **attributes: object
) -> Callable[["Term", Any], "Term"]:
    def apply(x: "Term", y: Any) -> "Term":
        return Term(x.g, x.g.op(op, x.value, x.like(y).value, **attributes), result or x.dtype)

    return apply


class Term:
    """A value and its type. A number takes the type of the term that it meets."""

    def __init__(self, g: Lowering, value: Value, dtype: torch.dtype) -> None:
        self.g, self.value, self.dtype = g, value, dtype

    @staticmethod
    def read(g: Lowering, x: Any, dtype: torch.dtype | None = None) -> "Term":
        """As `Lowering.use`, but a float of 16 bits is then extended."""
        dtype = dtype or g.result.dtype
        return Term(g, g.use(x, dtype), dtype).to(torch.float32 if dtype in NARROW else dtype)

    @staticmethod
    def count(g: Lowering, length: Any, trailing: int = 0) -> "Term":
        """0, 1, 2, ..., along an axis that `trailing` dims of 1 follow."""
        bounds = (g.reshape(g.dims([each]), []) for each in (0, length, 1))
        return Term(g, g.reshape(g.op("Range", *bounds), [length] + [1] * trailing), torch.int64)

    def like(self, x: Any) -> "Term":
        return x if isinstance(x, Term) else Term(self.g, self.g.use(x, self.dtype), self.dtype)

    def apply(self, op: str, *others: Any, **attributes: object) -> "Term":
        """For an op whose result has the type of this term."""
        values = (self.like(each).value for each in others)
        return Term(self.g, self.g.op(op, self.value, *values, **attributes), self.dtype)

    def to(self, dtype: torch.dtype) -> "Term":
        return self if dtype == self.dtype else Term(self.g, self.g.cast(self.value, dtype), dtype)

    def view(self, dtype: torch.dtype) -> "Term":
        if dtype == self.dtype:
            return self
        return Term(
            self.g, self.g.op("BitCast", self.value, to=ONNX_DTYPES[dtype_name(dtype)]), dtype
        )

    def where(self, condition: "Term", other: Any) -> "Term":
        """This term where the condition holds, and elsewhere `other`."""
        chosen = self.g.op("Where", condition.value, self.value, self.like(other).value)
        return Term(self.g, chosen, self.dtype)

    def as_position(self, size: Any) -> "Term":
        """For an index that is known to lie within `size`. The clamp proves that it needs no
        check."""
        last = self.g.reshape(self.g.dims([size - 1]), [])
        return self.apply("Max", 0).apply("Min", Term(self.g, last, torch.int64))

    def __abs__(self) -> "Term":
        return self.apply("Abs")

    def __neg__(self) -> "Term":
        return self.apply("Neg")

    __add__, __sub__, __mul__, __truediv__ = map(_binary, ("Add", "Sub", "Mul", "Div"))
    __and__, __or__, __xor__ = map(_binary, ("And", "Or", "Xor"))
    __floordiv__, __mod__ = map(_binary, ("FloorDiv", "Mod"))
    __lshift__ = _binary("BitShift", direction="LEFT")
    __rshift__ = _binary("BitShift", direction="RIGHT")
    __lt__, __le__ = _binary("Less", torch.bool), _binary("LessOrEqual", torch.bool)
    __gt__, __ge__ = _binary("Greater", torch.bool), _binary("GreaterOrEqual", torch.bool)
    equals, differs = _binary("Equal", torch.bool), _binary("NotEqual", torch.bool)
