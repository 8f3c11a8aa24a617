"""PyTorch's symbolic sizes as the compiler's dims, and its strides as an order of axes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy import functions

from .._builder import Dim

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_INFIX = (
    (sympy.Add, " + "),
    (sympy.Mul, " * "),
    (functions.FloorDiv, " floordiv "),
    ((functions.Mod, functions.PythonMod, sympy.Mod), " mod "),
)
_PREFIX = (((functions.Max, sympy.Max), "max"), ((functions.Min, sympy.Min), "min"))
_ROUNDINGS = (functions.FloorToInt, functions.CeilToInt, functions.TruncToInt)
# A size times a float of so few digits is exact.
_MAX_DENOMINATOR = 1024


class Unsupported(Exception):
    """Why PyTorch must run an op."""


def _as_fraction(expr: Any) -> tuple[Any, Any] | None:
    """The integers whose quotient a float is, if no rounding of it crosses an integer."""
    if isinstance(expr, functions.IntTrueDiv):
        return expr.args[0], expr.args[1]
    factor, rest = expr.as_coeff_Mul()
    if isinstance(rest, functions.ToFloat) and factor.is_finite:
        above, below = float(factor).as_integer_ratio()
        if below <= _MAX_DENOMINATOR:
            return above * rest.args[0], sympy.Integer(below)
    return None


def _spell_rounded(kind: type, above: str, below: str) -> str:
    floor, ceiling = f"({above} floordiv {below})", f"(0 - ((0 - {above}) floordiv {below}))"
    if kind is functions.TruncToInt:
        return f"(max({floor}, 0) + min({ceiling}, 0))"
    return floor if kind is functions.FloorToInt else ceiling


def _spell(expr: Any) -> str:
    if expr.is_Integer or expr.is_Symbol:
        return f"({expr})"
    if isinstance(expr, sympy.Pow | functions.PowByNatural):
        base, power = expr.args
        if power.is_Integer and power > 0:
            return f"({' * '.join([_spell(base)] * int(power))})"
    if isinstance(expr, sympy.Abs):
        return f"max({_spell(expr.args[0])}, {_spell(-expr.args[0])})"
    if isinstance(expr, _ROUNDINGS) and (fraction := _as_fraction(expr.args[0])):
        is_floor = isinstance(expr, functions.TruncToInt) and all(
            x.is_nonnegative for x in fraction
        )
        kind = functions.FloorToInt if is_floor else type(expr)
        return _spell_rounded(kind, *map(_spell, fraction))
    for kind, sign in _INFIX:
        if isinstance(expr, kind):
            return f"({sign.join(map(_spell, expr.args))})"
    for kind, name in _PREFIX:
        if isinstance(expr, kind):
            return functools.reduce(f"{name}({{}}, {{}})".format, map(_spell, expr.args))
    raise Unsupported(f"the size {expr}")


def get_hint(number: Any) -> Any:
    """Its value in the call that is being compiled."""
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def to_dim(size: Any, fixed: Mapping[str, int]) -> tuple[Dim, set[str]]:
    """The dim, and the symbols in it that are not `fixed`."""
    if not isinstance(size, torch.SymInt):
        return int(size), set()
    if free_unbacked_symbols(size):
        raise Unsupported("a size that depends on data")
    expr = size.node.expr
    expr = expr.xreplace(
        {x: sympy.Integer(fixed[x.name]) for x in expr.free_symbols if x.name in fixed}
    )
    return int(expr) if expr.is_Integer else _spell(expr), {x.name for x in expr.free_symbols}


def get_symbol(size: object) -> str | None:
    """The name of `size`, if it is one symbol that is not negative. Dynamo then guards that."""
    if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
        is_usable = not free_unbacked_symbols(size) and bool(size >= 0)
        return str(size.node.expr.name) if is_usable else None
    return None


def _is_dense_in(tensor: torch.Tensor, order: Sequence[int]) -> bool:
    step = 1
    for axis in reversed(order):
        if tensor.size(axis) != 1 and tensor.stride(axis) != step:
            return False
        step = step * tensor.size(axis)
    return True


def find_dense_order(tensor: torch.Tensor) -> list[int] | None:
    """The axes from outermost to innermost in memory; None if it has gaps or overlaps."""
    order = list(range(tensor.dim()))
    if tensor.numel() == 0 or _is_dense_in(tensor, order):
        return order
    hints = list(map(get_hint, tensor.stride()))
    order.sort(key=lambda axis: -hints[axis])
    return order if _is_dense_in(tensor, order) else None


def invert(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
