"""Reductions, scans and softmaxes."""

import functools
from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from .indexing import as_vector

aten, prims = torch.ops.aten, torch.ops.prims


def _list_axes(x: Operand, dim: Any) -> list[int]:
    return [dim] if isinstance(dim, int) else list(dim or range(max(x.rank, 1)))


def _reduce(
    op: str, g: Lowering, x: Operand, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Value:
    value = as_vector(g, x, g.result.dtype)
    if g.result.dtype == torch.bool:
        value = g.cast(value, torch.uint8)
        op = {"ReduceSum": "ReduceMax", "ReduceProd": "ReduceMin"}.get(op, op)
    return g.op(op, value, axes=_list_axes(x, dim), keepdims=keepdim)


for _op, _ops in {
    "ReduceMax": (aten.amax.default, aten.max.default),
    "ReduceMean": (aten.mean.default, aten.mean.dim),
    "ReduceMin": (aten.amin.default, aten.min.default),
    "ReduceProd": (aten.prod.default, aten.prod.dim_int),
    "ReduceSum": (aten.sum.default, aten.sum.dim_IntList),
}.items():
    lowers(*_ops)(functools.partial(_reduce, _op))


@lowers(aten.any.default, aten.any.dim, aten.any.dims)
def _any(g: Lowering, x: Operand, dim: Any = None, keepdim: bool = False) -> Value:
    value = g.cast(as_vector(g, x, torch.bool), torch.uint8)
    if isinstance(dim, list | tuple) and not dim:
        return value
    return g.op("ReduceMax", value, axes=_list_axes(x, dim), keepdims=keepdim)


def _find(op: str, g: Lowering, x: Operand, dim: Any = None, keepdim: bool = False) -> Value:
    value = as_vector(g, x, torch.uint8 if x.dtype == torch.bool else None)
    if dim is None:
        value = g.reshape(value, [x.fake.numel()])
    return g.op(op, value, axis=dim or 0, keepdims=keepdim)


def _extreme(kind: str, g: Lowering, x: Operand, dim: int, keepdim: bool = False) -> list[Value]:
    value = as_vector(g, x, torch.uint8 if x.dtype == torch.bool else None)
    best = g.op("Reduce" + kind, value, axes=[dim], keepdims=keepdim)
    return [best, _find("Arg" + kind, g, x, dim, keepdim)]


lowers(aten.argmax.default)(functools.partial(_find, "ArgMax"))
lowers(aten.argmin.default)(functools.partial(_find, "ArgMin"))
lowers(aten.max.dim)(functools.partial(_extreme, "Max"))
lowers(aten.min.dim)(functools.partial(_extreme, "Min"))


@lowers(aten.var.correction, prims.var.default)
def _var(
    g: Lowering, x: Operand, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> Value:
    correction = 1 if correction is None else float(correction)
    axes = _list_axes(x, dim)
    return g.op(
        "ReduceVariance", as_vector(g, x), axes=axes, correction=correction, keepdims=keepdim
    )


@lowers(aten.var_mean.correction)
def _var_mean(
    g: Lowering, x: Operand, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> list[Value]:
    mean = g.op("ReduceMean", as_vector(g, x), axes=_list_axes(x, dim), keepdims=keepdim)
    return [_var(g, x, dim, correction, keepdim), mean]


@lowers(aten.cumsum.default)
def _cumsum(g: Lowering, x: Operand, dim: int, dtype: Any = None) -> Value:
    return g.op("CumSum", as_vector(g, x, g.result.dtype), g.dims([dim]))


def _softmax(op: str, g: Lowering, x: Operand, dim: int, half_to_float: bool) -> Value:
    return g.op(op, as_vector(g, x, g.result.dtype), axis=dim)


lowers(aten._softmax.default)(functools.partial(_softmax, "Softmax"))
lowers(aten._log_softmax.default)(functools.partial(_softmax, "LogSoftmax"))
