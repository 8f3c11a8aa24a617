"""PyTorch's symbolic sizes as the compiler's dims, and its strides as an order of axes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true
from torch.utils import _pytree as pytree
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


def get_known_values(sizes: Any) -> Any:
    """Of the symbols of a `ShapeEnv`. Older releases have only the second name."""
    return sizes.backed_var_to_val if hasattr(sizes, "backed_var_to_val") else sizes.var_to_val


def get_hint(number: Any) -> Any:
    """Its value in the call that is being compiled."""
    if not isinstance(number, SYMBOLIC):
        return number
    node = number.node
    # A size from data that has been checked to equal another has no value of its own.
    if node.hint is None and isinstance(number, torch.SymInt) and not free_unbacked_symbols(number):
        return int(node.expr.xreplace(get_known_values(node.shape_env)))
    return node.hint


def get_expr(number: Any) -> Any:
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


def to_dim(size: Any, fixed: Mapping[str, int]) -> tuple[Dim, set[str]]:
    """The dim, and the symbols in it that are not `fixed`."""
    if not isinstance(size, torch.SymInt | sympy.Expr):
        return int(size), set()
    expr = get_expr(size)
    expr = expr.xreplace(
        {x: sympy.Integer(fixed[x.name]) for x in expr.free_symbols if x.name in fixed}
    )
    return int(expr) if expr.is_Integer else _spell(expr), {x.name for x in expr.free_symbols}


def to_slack(condition: Any) -> Any:
    """An integer that is negative just where a condition on integers is false."""
    if condition in (sympy.true, sympy.false):
        return sympy.Integer(0 if condition else -1)
    if isinstance(condition, sympy.Not):
        return -1 - to_slack(condition.args[0])
    if isinstance(condition, sympy.And | sympy.Or):
        join = functions.Min if isinstance(condition, sympy.And) else functions.Max
        return join(*map(to_slack, condition.args))
    if not isinstance(condition, sympy.Rel) or not all(x.is_integer for x in condition.args):
        raise Unsupported(f"the condition {condition}")
    excess = condition.lhs - condition.rhs
    if condition.rel_op in ("==", "!="):
        distance = functions.Max(excess, -excess, evaluate=False)
        return -distance if condition.rel_op == "==" else distance - 1
    return (excess if ">" in condition.rel_op else -excess) - int("=" not in condition.rel_op)


def get_unbacked(size: object) -> str | None:
    """The name of `size`, if it is one symbol whose value comes from data."""
    if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol and free_unbacked_symbols(size):
        return str(size.node.expr.name)
    return None


def get_symbol(size: object) -> str | None:
    """The name of `size`, if it is one symbol that is not negative. Dynamo then guards that."""
    if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
        is_usable = statically_known_true(size >= 0) if get_unbacked(size) else bool(size >= 0)
        return str(size.node.expr.name) if is_usable else None
    return None


def find_origins(graph: fx.Graph) -> dict[str, fx.Node]:
    """For each symbol that comes from data, the first node that has it as a size or a value."""
    origins: dict[str, fx.Node] = {}
    for node in graph.nodes:
        for value in pytree.tree_leaves(node.meta.get("val")):
            is_plain = isinstance(value, torch.Tensor) and not value.is_nested
            for name in filter(None, map(get_unbacked, value.shape if is_plain else [value])):
                origins.setdefault(name, node)
    return origins


def _is_dense_in(sizes: Sequence[Any], strides: Sequence[Any], order: Sequence[int]) -> bool:
    step = 1
    for axis in reversed(order):
        if sizes[axis] != 1 and strides[axis] != step:
            return False
        step = step * sizes[axis]
    return True


def _without_floor(stride: Any) -> Any:
    """Where a size may be 0, PyTorch makes strides of `max(1, size)`."""
    return get_expr(stride).replace(
        lambda x: isinstance(x, functions.Max | sympy.Max) and 1 in x.args,
        lambda x: x.func(*(each for each in x.args if each != 1)),
    )


def find_dense_order(tensor: torch.Tensor) -> list[int] | None:
    """The axes from outermost to innermost in memory; None if it has gaps or overlaps."""
    order, sizes, strides = list(range(tensor.dim())), list(tensor.shape), list(tensor.stride())
    if free_unbacked_symbols((*sizes, *strides)):
        # Nothing can be guarded, so expressions are equal only if they look alike.
        sizes, strides = list(map(get_expr, sizes)), list(map(_without_floor, strides))
        hints = [x.xreplace(dict.fromkeys(x.free_symbols, sympy.Integer(64))) for x in strides]
    elif tensor.numel() == 0:
        return order
    else:
        hints = list(map(get_hint, strides))
    if not _is_dense_in(sizes, strides, order):
        order.sort(key=lambda axis: -hints[axis])
    return order if _is_dense_in(sizes, strides, order) else None


def invert(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
