"""Elementwise ops that are made of the compiler's own, and those that work on bits."""

import functools
import math
import operator
from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported
from .terms import Term

aten = torch.ops.aten

_UNSIGNED = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32, 8: torch.uint64}


def _get_bits(x: Term) -> Term:
    return x.to(torch.uint8) if x.dtype == torch.bool else x.view(_UNSIGNED[x.dtype.itemsize])


def _get_sign_mask(x: Term) -> int:
    return 1 << (8 * int(x.dtype.itemsize) - 1)


def _has_sign(x: Term) -> Any:
    return _get_bits(x) >= _get_sign_mask(x)


def _with_sign(x: Term, sign: Term) -> Any:
    mask = _get_sign_mask(x)
    return (_get_bits(x) & (mask - 1) | _get_bits(sign) & mask).view(x.dtype)


@lowers(aten.signbit.default)
def _signbit(g: Lowering, x: Operand) -> Any:
    term = Term(g, x.value, x.dtype)
    return (_has_sign(term) if x.dtype.is_floating_point else term < 0).value


@lowers(aten.copysign.Tensor, aten.copysign.Scalar)
def _copysign(g: Lowering, x: Operand, y: Any) -> Any:
    return _with_sign(*(Term(g, g.use(each), g.result.dtype) for each in (x, y))).value


def _shift(direction: str, g: Lowering, x: Any, y: Any) -> Value:
    return g.op("BitShift", g.use(x), g.use(y), direction=direction)


for _side in "left", "right":
    _named, _infix = getattr(aten, f"bitwise_{_side}_shift"), getattr(aten, f"__{_side[0]}shift__")
    lowers(_named.Tensor, _named.Tensor_Scalar, _named.Scalar_Tensor, _infix.Tensor, _infix.Scalar)(
        functools.partial(_shift, _side.upper())
    )


@lowers(aten.view.dtype)
def _reinterpret(g: Lowering, x: Operand, dtype: torch.dtype) -> Value:
    """Where the widths differ, the first of the narrow elements has the lowest bits."""
    bits, unsigned = _get_bits(Term(g, x.value, x.dtype)), _UNSIGNED[dtype.itemsize]
    old, new = x.dtype.itemsize, dtype.itemsize
    if old > new:
        whole = Term(g, g.reshape(bits.value, [*x.shape, 1]), bits.dtype)
        parts = whole >> (Term.count(g, old // new) * (8 * new)).to(bits.dtype)
        bits = Term(g, g.reshape(parts.to(unsigned).value, g.result.shape), unsigned)
    elif old < new:
        rows = g.reshape(bits.value, [*g.result.shape, new // old])
        columns = (g.narrow(rows, x.rank, each, 1) for each in range(new // old))
        placed = (Term(g, y, bits.dtype).to(unsigned) << 8 * old * n for n, y in enumerate(columns))
        bits = functools.reduce(operator.or_, placed)
    return (bits.to(dtype) if dtype == torch.bool else bits.view(dtype)).value


@lowers(aten.log2.default)
def _log2(g: Lowering, operand: Operand) -> Any:
    """The nearest power of 2 is taken out first, so that its own logarithm is exact."""
    x = Term.read(g, operand)
    limit = 1000 if x.dtype == torch.float64 else 120
    whole = (x.apply("Log") * (1 / math.log(2))).apply("Round").apply("Clip", -limit, limit)
    return ((x * (-whole).apply("Exp2")).apply("Log") * (1 / math.log(2)) + whole).value


@lowers(aten.log10.default)
def _log10(g: Lowering, operand: Operand) -> Any:
    """The same, for the powers of 10 that the type holds exactly."""
    x = Term.read(g, operand)
    limit = 22 if x.dtype == torch.float64 else 10
    whole = (x.apply("Log") * (1 / math.log(10))).apply("Round").apply("Clip", -limit, limit)
    power, digits = x.like(1), abs(whole).to(torch.int32)
    for bit in (1 << each for each in range(limit.bit_length())):
        power = (power * 10.0**bit).where((digits & bit) > 0, power)
    rest = (x * power).where(whole < 0, x / power)
    return (rest.apply("Log") * (1 / math.log(10)) + whole).value


@lowers(aten.atan2.default)
def _atan2(g: Lowering, above: Operand, below: Operand) -> Any:
    y, x = Term.read(g, above), Term.read(g, below)
    # Two zeros lie on the axis, and two infinities on a diagonal.
    slope = (abs(y) / abs(x)).where(abs(y).differs(abs(x)), y.differs(0).to(x.dtype))
    angle = slope.apply("Atan")
    return _with_sign((x.like(math.pi) - angle).where(_has_sign(x), angle), y).value


@lowers(aten.hypot.default)
def _hypot(g: Lowering, first: Operand, second: Operand) -> Any:
    x, y = abs(Term.read(g, first)), abs(Term.read(g, second))
    longer = x.apply("Max", y)
    ratio = x.apply("Min", y) / longer
    length = (longer * (ratio * ratio + 1).apply("Sqrt")).where(longer.differs(0), 0)
    return length.where(x.differs(math.inf) & y.differs(math.inf), math.inf).value


def _pass_over_nan(op: str, g: Lowering, first: Operand, second: Operand) -> Value:
    x, y = Term.read(g, first), Term.read(g, second)
    return x.where(x.equals(x), y).apply(op, y.where(y.equals(y), x)).value


lowers(aten.fmax.default)(functools.partial(_pass_over_nan, "Max"))
lowers(aten.fmin.default)(functools.partial(_pass_over_nan, "Min"))


@lowers(aten.round.decimals)
def _round_to_decimals(g: Lowering, operand: Operand, decimals: int) -> Any:
    if not operand.dtype.is_floating_point or abs(decimals) > 300:
        raise Unsupported("integers, or more decimals than any float has")
    x, scale = Term.read(g, operand), 10.0 ** abs(decimals)
    if decimals < 0:
        return ((x / scale).apply("Round") * scale).value
    return ((x * scale).apply("Round") / scale).value


def floor_divide(x: Term, y: Term) -> Value:
    """Of floats, by Python's rule: the result agrees with the remainder."""
    quotient, rest = x / y, x.apply("Mod", y, fmod=1)
    borrows = rest.differs(0) & ((y < 0) ^ (rest < 0))
    near = (x - rest) / y - borrows.to(x.dtype)
    below = near.apply("Floor")
    whole = (below + 1).where(near - below > 0.5, below)
    zero = _with_sign(x.like(0), quotient)
    return whole.where(near.differs(0), zero).where(y.differs(0), quotient).value
