"""Attention: our own op, and PyTorch's kernels, which come from within its built-in layers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

from ..._builder import Value
from ..attention import OP
from ..lowering import Lowering, Operand, get_fake, lowers
from ..symbols import Unsupported

aten = torch.ops.aten
_WITH_BIAS = (
    aten._scaled_dot_product_efficient_attention.default,
    aten._scaled_dot_product_cudnn_attention.default,
)
_FLASH = aten._scaled_dot_product_flash_attention.default
# Each takes queries, keys and values first.
OPS = (OP, *_WITH_BIAS, _FLASH)


def _has_heads(rank: int, enable_gqa: object) -> bool:
    """The number of heads becomes fixed, which the first of three dims should not."""
    return rank != 3 or bool(enable_gqa)


def find_fixed_sizes(node: fx.Node) -> list[Any]:
    has_heads = node.target is not OP or _has_heads(get_fake(node).dim(), node.args[6])
    shapes = [get_fake(x).shape for x in node.args[:3]]
    return [x[-1] for x in shapes] + [x[-3] for x in shapes if has_heads and len(x) > 2]


def _attend(
    g: Lowering,
    shape: Sequence[Any],
    operands: Sequence[Operand],
    mask: Operand | None,
    is_causal: bool,
    scale: Any,
    has_heads: bool = True,
) -> Value:
    """`shape` is that of the result. All dims before the heads become one batch."""

    def complete(dims: Sequence[Any]) -> list[Any]:
        own = list(dims) if has_heads else [*dims[:-2], 1, *dims[-2:]]
        return [1] * (max(len(shape), 4) - len(own)) + own

    full = complete(shape)
    batch = full[:-3]

    def fold(x: Operand, keeps_ones: bool = False, least_heads: Any = 1) -> Value:
        *front, heads, rows, columns = complete(x.shape)
        padded = g.reshape(x.value, [*front, heads, rows, columns])
        if keeps_ones and len(batch) == 1:
            return padded
        tail = [least_heads if heads == 1 else heads, rows, columns]
        return g.reshape(g.expand(padded, batch + tail), [math.prod(batch), *tail])

    query, key, value = operands
    groups = max(int(complete(x.shape)[-3]) for x in (key, value))
    folded = [fold(query, False, full[-3]), fold(key, False, groups), fold(value, False, groups)]
    given = {} if scale is None else {"scale": float(scale)}
    op = "ScaledDotProductAttention"
    result = g.op(op, *folded, fold(mask, True) if mask else None, is_causal=is_causal, **given)
    return g.reshape(result, shape)


@lowers(OP)
def _whole(
    g: Lowering,
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Operand | None,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
    order: Sequence[int],
) -> Value:
    shape = [g.result.size(order.index(x)) for x in range(len(order))]
    has_heads = _has_heads(len(shape), enable_gqa)
    result = _attend(g, shape, (query, key, value), mask, is_causal, scale, has_heads)
    return g.permute(result, order)


@lowers(*_WITH_BIAS)
def _kernel_with_bias(
    g: Lowering,
    query: Operand,
    key: Operand,
    value: Operand,
    attn_bias: Operand | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: Any = None,
) -> list[Value]:
    if dropout_p:
        raise Unsupported("dropout")
    return [_attend(g, g.result[0].shape, (query, key, value), attn_bias, is_causal, scale)]


@lowers(_FLASH)
def _flash_kernel(
    g: Lowering,
    query: Operand,
    key: Operand,
    value: Operand,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: Any = None,
) -> list[Value]:
    # This kernel alone lets the diagonal end at the last key.
    if is_causal and query.shape[-2] != key.shape[-2]:
        raise Unsupported("a causal mask with unequal lengths")
    return _kernel_with_bias(g, query, key, value, None, False, dropout_p, is_causal, scale=scale)
