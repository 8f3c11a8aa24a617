"""Elementwise ops, with PyTorch's promotion of types."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..._arrays import dtype_name, numpy_dtype
from ..._builder import Value
from ..lowering import NARROW, Lowering, Operand, lowers
from ..probes import ignores_nan_bound, wraps_bounds
from ..symbols import Unsupported
from .formulas import floor_divide
from .terms import Term

aten, prims = torch.ops.aten, torch.ops.prims

_NAMESAKES = """
    Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Erfc Exp Exp2 Expm1 Log Log1p Mish Neg
    Reciprocal Relu Rsqrt Sigmoid Sin Sinh Sqrt Tan Tanh
""".split()
_UNARY = {name.lower(): name for name in _NAMESAKES} | {
    "bitwise_not": "BitwiseNot",
    "hardswish": "HardSwish",
    "logical_not": "Not",
    "silu": "Swish",
}
_ROUNDINGS = {"ceil": "Ceil", "floor": "Floor", "round": "Round", "trunc": "Trunc"}
_BINARY = {
    "bitwise_and": "And",
    "bitwise_or": "Or",
    "bitwise_xor": "Xor",
    "logical_and": "And",
    "logical_or": "Or",
    "maximum": "Max",
    "minimum": "Min",
    "remainder": "Mod",
}
_COMPARISONS = {
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
    "ne": "NotEqual",
}


def _overloads(name: str) -> list[Any]:
    packet = getattr(aten, name)
    kinds = [kind for kind in ("Tensor", "Scalar", "Scalar_Tensor") if kind in packet.overloads()]
    return [getattr(packet, kind) for kind in kinds or ["default"]]


def _is_scalar(x: Any) -> bool:
    """Whether a kernel takes `x` by value."""
    if not isinstance(x, Operand):
        return True
    return x.fake.is_cpu and all(isinstance(size, int) and size == 1 for size in x.shape)


def _use_all(g: Lowering, rounded: Sequence[Any], scalars: Sequence[Any] = ()) -> list[Value]:
    """The operands in one type, for a kernel that keeps f32 in those of `scalars` that are such.

    All else is rounded to the result's type first.
    """
    dtype: torch.dtype = g.result.dtype

    def stays_wide(x: Any) -> bool:
        if dtype not in NARROW or not _is_scalar(x):
            return False
        if isinstance(x, Operand):
            return x.dtype not in (dtype, torch.bool)
        return not isinstance(x, int | float) or not _holds(dtype, x)

    operands = [(x, False) for x in rounded] + [(x, stays_wide(x)) for x in scalars]
    values = [g.use(x, torch.float32 if is_wide else dtype) for x, is_wide in operands]
    is_wide = any(is_wide for _, is_wide in operands)
    return [g.cast(value, torch.float32) for value in values] if is_wide else values


def _holds(dtype: torch.dtype, number: float) -> bool:
    with np.errstate(all="ignore"):
        return bool(float(np.array(float(number)).astype(numpy_dtype(dtype_name(dtype)))) == number)


def _use_pair(g: Lowering, x: Any, y: Any, on_cpu: bool) -> list[Value]:
    """A GPU keeps f32 in a scalar on either side. The CPU does so on the right, if `on_cpu`."""
    if g.result.is_cuda:
        return _use_all(g, [], [x, y])
    return _use_all(g, [x], [y]) if on_cpu else _use_all(g, [x, y])


def _unary(op: str, g: Lowering, x: Operand) -> Value:
    return g.op(op, g.use(x))


def _round(op: str, g: Lowering, x: Operand) -> Value:
    return g.op(op, x.value) if x.dtype.is_floating_point else x.value


def _binary(op: str, g: Lowering, x: Any, y: Any) -> Value:
    return g.op(op, g.use(x), g.use(y))


def _compare(op: str, g: Lowering, x: Operand, y: Any) -> Value:
    if isinstance(y, Operand):
        dtype = torch.result_type(x.fake, y.fake)
    else:
        kind = (
            float if isinstance(y, float | torch.SymFloat) else bool if isinstance(y, bool) else int
        )
        dtype = torch.result_type(x.fake, kind())
    return g.op(op, g.use(x, dtype), g.use(y, dtype))


for _table, _rule in ((_UNARY, _unary), (_BINARY, _binary), (_COMPARISONS, _compare)):
    for _name, _op in _table.items():
        _ops = [getattr(aten, _name).default] if _table is _UNARY else _overloads(_name)
        lowers(*_ops)(functools.partial(_rule, _op))
for _name, _op in _ROUNDINGS.items():
    lowers(getattr(aten, _name).default)(functools.partial(_round, _op))


def _add_or_subtract(op: str, g: Lowering, x: Any, y: Any, alpha: Any = 1) -> Value:
    if g.result.dtype == torch.bool:
        return g.op("Or", g.use(x), g.op("And", g.use(y), g.use(alpha)))
    if isinstance(alpha, int | float) and alpha == 1:
        return g.op(op, *_use_pair(g, x, y, on_cpu=False))
    operands = [x, y, alpha]
    values = _use_all(g, [], operands) if g.result.is_cuda else _use_all(g, operands)
    if g.result.dtype in NARROW:
        values = [g.cast(value, torch.float32) for value in values]
    return g.op(op, values[0], g.op("Mul", *values[1:]))


lowers(*_overloads("add"))(functools.partial(_add_or_subtract, "Add"))
lowers(*_overloads("sub"))(functools.partial(_add_or_subtract, "Sub"))


@lowers(*_overloads("mul"))
def _mul(g: Lowering, x: Any, y: Any) -> Value:
    return g.op("And" if g.result.dtype == torch.bool else "Mul", *_use_pair(g, x, y, on_cpu=True))


@lowers(*_overloads("div"), aten.div.Tensor_mode, aten.div.Scalar_mode)
def _div(g: Lowering, x: Any, y: Any, rounding_mode: str | None = None) -> Value:
    dtype = g.result.dtype
    operands = _use_pair(g, x, y, on_cpu=True)
    if dtype.is_floating_point and rounding_mode == "floor":
        wide = torch.promote_types(dtype, torch.float32)
        return floor_divide(*(Term(g, g.cast(value, wide), wide) for value in operands))
    if rounding_mode and dtype in NARROW and _is_scalar(y):
        operands = [g.cast(value, torch.float32) for value in operands]
    quotient = g.op("FloorDiv" if rounding_mode == "floor" else "Div", *operands)
    return g.op("Trunc", quotient) if rounding_mode and dtype.is_floating_point else quotient


@lowers(*_overloads("fmod"))
def _fmod(g: Lowering, x: Any, y: Any) -> Value:
    return g.op("Mod", g.use(x), g.use(y), fmod=1)


@lowers(aten.pow.Tensor_Tensor, aten.pow.Tensor_Scalar, aten.pow.Scalar)
def _pow(g: Lowering, x: Any, y: Any) -> Value:
    if isinstance(y, float) and y in (0.5, -0.5):
        return g.op("Sqrt" if y > 0 else "Rsqrt", g.use(x))
    return g.op("Pow", g.use(x), g.use(y))


@lowers(aten.sign.default)
def _sign(g: Lowering, x: Operand) -> Value:
    if not x.dtype.is_floating_point:
        return x.value if x.dtype == torch.bool else g.op("Sign", x.value)
    return g.op("Where", g.op("IsNaN", x.value), g.use(0), g.op("Sign", x.value))


def _classify(op: str, g: Lowering, x: Operand) -> Value:
    return g.op(op, x.value) if x.dtype.is_floating_point else g.expand(g.use(False), x.shape)


lowers(aten.isnan.default)(functools.partial(_classify, "IsNaN"))
lowers(aten.isinf.default)(functools.partial(_classify, "IsInf"))


@lowers(aten.where.self)
def _where(g: Lowering, condition: Operand, x: Operand, y: Operand) -> Value:
    return g.op("Where", g.use(condition, torch.bool), g.use(x), g.use(y))


@lowers(aten.clamp_min.default)
def _clip(g: Lowering, x: Operand, min: Any = None, max: Any = None) -> Value:
    dtype = g.result.dtype
    wraps = dtype == torch.uint8 and wraps_bounds(g.result.device)
    if not (wraps or dtype.is_floating_point or dtype in (torch.bool, torch.int64)):
        # A bound that lies beyond the type's own has no effect.
        min = None if min is None or min < torch.iinfo(dtype).min else min
        max = None if max is None or max > torch.iinfo(dtype).max else max
    return g.op("Clip", g.use(x), g.use_optional(min), g.use_optional(max))


@lowers(aten.clamp_max.default)
def _clamp_max(g: Lowering, x: Operand, max: Any) -> Value:
    return _clip(g, x, None, max)


@lowers(aten.clamp.default)
def _clamp(g: Lowering, x: Operand, min: Any = None, max: Any = None) -> Value:
    if min is None or max is None:
        name, bound = ("max", max) if min is None else ("min", min)
        is_nan = isinstance(bound, float) and math.isnan(bound)
        if is_nan and ignores_nan_bound(name, g.result.device):
            return g.use(x)
    return _clip(g, x, min, max)


@lowers(aten.clamp.Tensor)
def _clamp_to_tensors(g: Lowering, x: Operand, min: Any = None, max: Any = None) -> Value:
    value = g.use(x) if min is None else g.op("Max", g.use(x), g.use(min))
    return value if max is None else g.op("Min", value, g.use(max))


@lowers(aten.hardtanh.default)
def _hardtanh(g: Lowering, x: Operand, min_val: Any = -1, max_val: Any = 1) -> Value:
    if not x.dtype.is_floating_point:
        min_val, max_val = torch.sym_int(min_val), torch.sym_int(max_val)
    return _clip(g, x, min_val, max_val)


@lowers(aten.threshold.default)
def _threshold(g: Lowering, x: Operand, threshold: Any, value: Any) -> Value:
    dtype = torch.float32 if x.dtype in NARROW and x.fake.is_cpu else x.dtype
    is_low = g.op("LessOrEqual", g.use(x, dtype), g.use(threshold, dtype))
    return g.op("Where", is_low, g.use(value), x.value)


@lowers(aten.gelu.default)
def _gelu(g: Lowering, x: Operand, approximate: str = "none") -> Value:
    return g.op("Gelu", x.value, approximate=approximate)


@lowers(aten.leaky_relu.default)
def _leaky_relu(g: Lowering, x: Operand, negative_slope: Any = 0.01) -> Value:
    return g.op("LeakyRelu", x.value, alpha=float(negative_slope))


@lowers(aten._to_copy.default, aten.clone.default, aten.lift_fresh_copy.default)
@lowers(aten.alias.default, aten.detach.default, prims.convert_element_type.default)
def _copy(g: Lowering, x: Operand, dtype: Any = None, **placement: Any) -> Value:
    if placement.get("pin_memory"):
        raise Unsupported("pinned memory")
    return g.use(x)
