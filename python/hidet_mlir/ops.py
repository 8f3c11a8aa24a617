"""Operators on symbolic tensors. Where a tensor is expected, an array is a constant.

They follow NumPy, and PyTorch for layers. `apply` reaches every other operator of ONNX.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ._builder import Dim
from .tensor import Tensor, apply, apply_many, as_tensor, dims, elementwise

Sizes = int | Sequence[int]


def _unary(op: str) -> Callable[[Tensor], Tensor]:
    return lambda x: apply(op, x)


def _binary(op: str) -> Callable[[Any, Any], Tensor]:
    return lambda x, y: elementwise(op, x, y)


def _reduction(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(method)
    def reduce(x: Any, *arguments: Any, **keywords: Any) -> Tensor:
        return method(as_tensor(x), *arguments, **keywords)

    return reduce


abs, ceil, cos, erf = map(_unary, ("Abs", "Ceil", "Cos", "Erf"))
exp, floor, log, relu = map(_unary, ("Exp", "Floor", "Log", "Relu"))
rsqrt, sigmoid, silu = map(_unary, ("Rsqrt", "Sigmoid", "Swish"))
sin, sqrt, tanh = map(_unary, ("Sin", "Sqrt", "Tanh"))
equal, maximum, minimum = map(_binary, ("Equal", "Max", "Min"))
max, mean, min = map(_reduction, (Tensor.max, Tensor.mean, Tensor.min))
cumsum, prod, sum = map(_reduction, (Tensor.cumsum, Tensor.prod, Tensor.sum))
all, any, std, var = map(_reduction, (Tensor.all, Tensor.any, Tensor.std, Tensor.var))
argmax, argmin = map(_reduction, (Tensor.argmax, Tensor.argmin))


def gelu(x: Tensor, approximate: str = "none") -> Tensor:
    return apply("Gelu", x, approximate=approximate)


def where(condition: Tensor, x: Any, y: Any) -> Tensor:
    if isinstance(x, int | float) and isinstance(y, int | float):
        raise TypeError("where needs a tensor or an array for x or y, to know their type")
    return elementwise("Where", as_tensor(condition), x, y)


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return apply("Softmax", x, axis=axis)


def top_k(x: Tensor, k: int, axis: int = -1) -> list[Tensor]:
    """The values and their positions."""
    return apply_many("TopK", 2, x, k=k, axis=axis)


def reshape(x: Tensor, shape: Sequence[Dim]) -> Tensor:
    return as_tensor(x).reshape(shape)


def transpose(x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    return as_tensor(x).transpose() if axes is None else as_tensor(x).transpose(axes)


def broadcast(x: Tensor, shape: Sequence[Dim]) -> Tensor:
    return apply("Expand", x, dims(shape))


def concat(parts: Sequence[Any], axis: int) -> Tensor:
    return apply("Concat", *parts, axis=axis)


def narrow(x: Tensor, axis: int, start: Dim, size: Dim, step: int = 1) -> Tensor:
    """`size` elements along `axis`. They are not clamped, and must lie within `x`."""
    return apply("Narrow", x, dims([start, size]), axis=axis, step=step)


def take(x: Any, indices: Any, axis: int = 0) -> Tensor:
    return apply("Gather", x, indices, axis=axis)


def matmul(x: Any, y: Any) -> Tensor:
    return apply("MatMul", x, y)


def einsum(equation: str, *operands: Any) -> Tensor:
    return apply("Einsum", *operands, equation=equation)


def linear(x: Tensor, weight: Any, bias: Any = None) -> Tensor:
    """A tensor or an array of biases is added before the sums are rounded."""
    if isinstance(bias, int | float):
        return linear(x, weight) + bias
    return apply("BatchedGemm", x, transpose(weight), bias)


def _per_axis(x: Tensor, sizes: Sizes) -> list[int]:
    return [sizes] * (len(x.shape) - 2) if isinstance(sizes, int) else list(sizes)


def conv(
    x: Tensor,
    weight: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Of `[batch, channels, spatial...]`, with any number of spatial dims."""
    strides, pads, dilations = (_per_axis(x, each) for each in (stride, padding, dilation))
    return apply(
        "Conv", x, weight, bias, strides=strides, pads=pads * 2, dilations=dilations, group=groups
    )


def _pool(op: str, **fixed: int) -> Callable[..., Tensor]:
    def pool(x: Tensor, kernel: Sizes, stride: Sizes | None = None, padding: Sizes = 0) -> Tensor:
        taps, strides, pads = (_per_axis(x, each) for each in (kernel, stride or kernel, padding))
        return apply(op, x, kernel_shape=taps, strides=strides, pads=pads * 2, **fixed)

    return pool


max_pool, avg_pool = _pool("MaxPool"), _pool("AveragePool", count_include_pad=1)


def layer_norm(x: Tensor, scale: Any, bias: Any = None, epsilon: float = 1e-5) -> Tensor:
    return apply("LayerNormalization", x, scale, bias, epsilon=epsilon)


def rms_norm(x: Tensor, scale: Any, epsilon: float = 1e-5) -> Tensor:
    return apply("RMSNormalization", x, scale, epsilon=epsilon)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any = None,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """PyTorch's `scaled_dot_product_attention`, of `[batch, heads, seq, size]`."""
    op = "ScaledDotProductAttention"
    return apply(op, query, key, value, mask, is_causal=is_causal, scale=scale)
