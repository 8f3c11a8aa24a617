"""Products, convolutions, pools and norms, each of which stays whole."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._builder import Value
from ..lowering import Lowering, Operand, lowers
from ..probes import skips_product
from ..symbols import Unsupported
from .terms import Term

aten = torch.ops.aten


@lowers(aten.mm.default, aten.bmm.default)
def _matmul(g: Lowering, x: Operand, y: Operand) -> Value:
    return g.op("MatMul", x.value, y.value)


@lowers(aten.addmm.default, aten.addmv.default, aten.baddbmm.default)
def _addmm(
    g: Lowering, bias: Operand, x: Operand, y: Operand, beta: Any = 1, alpha: Any = 1
) -> Value:
    if not x.dtype.is_floating_point:
        # An attribute could not hold every integer.
        product = g.op("Mul", _matmul(g, x, y), g.use(alpha))
        return g.op("Add", product, g.op("Mul", g.use(bias), g.use(beta)))
    factors = x.value, y.value
    if float(alpha) == 0 and skips_product(bias.fake, x.fake, y.fake, float(beta)):
        factors = g.narrow(x.value, -1, 0, 0), g.narrow(y.value, max(y.rank - 2, 0), 0, 0)
    return g.op("BatchedGemm", *factors, g.use(bias), alpha=float(alpha), beta=float(beta))


def _per_axis(sizes: Any, count: int) -> list[int]:
    numbers = [int(each) for each in (sizes if isinstance(sizes, Sequence) else [sizes])]
    return numbers * count if len(numbers) == 1 else numbers


def _describe_window(count: int, stride: Any, padding: Any, dilation: Any) -> dict[str, object]:
    return {
        "strides": _per_axis(stride, count),
        "pads": _per_axis(padding, count) * 2,
        "dilations": _per_axis(dilation, count),
    }


@lowers(aten.convolution.default)
def _convolution(
    g: Lowering,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: Any,
) -> Value:
    window = _describe_window(x.rank - 2, stride, padding, dilation)
    if transposed:
        window["output_padding"] = _per_axis(output_padding, x.rank - 2)
    op = "ConvTranspose" if transposed else "Conv"
    return g.op(op, x.value, weight.value, g.use_optional(bias), group=int(groups), **window)


def _pool(
    g: Lowering, op: str, count: int, x: Operand, window: Sequence[Any], results: int, **flags: bool
) -> list[Value]:
    kernel, stride, padding, dilation = window
    batched = x.value if x.rank == count + 2 else g.reshape(x.value, [1, *x.shape])
    moves = _describe_window(count, stride or kernel, padding, dilation)
    return g.builder.ops(
        op, [batched], results, kernel_shape=_per_axis(kernel, count), **moves, **flags
    )


def _add_pools(count: int, maximum: Any, average: Any) -> None:
    @lowers(maximum)
    def max_pool(
        g: Lowering,
        x: Operand,
        kernel: Any,
        stride: Any = (),
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
    ) -> list[Value]:
        window = (kernel, stride, padding, dilation)
        values, places = _pool(g, "MaxPool", count, x, window, 2, ceil_mode=ceil_mode)
        # PyTorch counts within each image, and finds the last NaN.
        image = x.shape[-count:]
        places = g.op("Mod", places, g.use(math.prod(image), torch.int64))
        if x.dtype.is_floating_point and any(y.users and y.args[1] for y in g.node.users):
            numbers = g.reshape(Term.count(g, math.prod(image)).to(torch.float64).value, image)
            marks = g.op("Where", g.op("IsNaN", x.value), numbers, g.use(-1, torch.float64))
            marked = Operand(marks, x.fake)
            (last,) = _pool(g, "MaxPool", count, marked, window, 1, ceil_mode=ceil_mode)
            places = g.op("Where", g.op("IsNaN", values), g.cast(last, torch.int64), places)
        return [values, places]

    @lowers(average)
    def avg_pool(
        g: Lowering,
        x: Operand,
        kernel: Any,
        stride: Any = (),
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: Any = None,
    ) -> Value:
        if divisor_override is not None:
            raise Unsupported("divisor_override")
        flags = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
        return _pool(g, "AveragePool", count, x, (kernel, stride, padding, 1), 1, **flags)[0]


_add_pools(2, aten.max_pool2d_with_indices.default, aten.avg_pool2d.default)
_add_pools(3, aten.max_pool3d_with_indices.default, aten.avg_pool3d.default)


def _get_factor(g: Lowering, x: Operand | None, absent: int, shape: Sequence[Any]) -> Value:
    return x.value if x else g.expand(g.use(absent), shape)


@lowers(aten.native_layer_norm.default)
def _layer_norm(
    g: Lowering, x: Operand, shape: Any, weight: Operand | None, bias: Operand | None, eps: Any
) -> list[Value]:
    operands = [x.value, _get_factor(g, weight, 1, shape), bias.value if bias else None]
    stash = {"stash_type": 11} if x.dtype == torch.float64 else {}
    return g.builder.ops(
        "LayerNormalization", operands, 3, axis=-len(shape), epsilon=float(eps), **stash
    )


@lowers(aten._fused_rms_norm.default)
def _rms_norm(g: Lowering, x: Operand, shape: Any, weight: Operand | None, eps: Any) -> list[Value]:
    if eps is None:
        eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
    scale = _get_factor(g, weight, 1, shape)
    return [g.op("RMSNormalization", x.value, scale, axis=-len(shape), epsilon=float(eps))]


@lowers(aten.native_group_norm.default)
def _group_norm(
    g: Lowering, x: Operand, weight: Operand | None, bias: Operand | None, *sizes: Any
) -> list[Value]:
    *_, groups, eps = sizes
    scale, shift = _get_factor(g, weight, 1, x.shape[1:2]), _get_factor(g, bias, 0, x.shape[1:2])
    op = "GroupNormalization"
    return [g.op(op, x.value, scale, shift, num_groups=int(groups), epsilon=float(eps))]


def _instance_norm(x: torch.Tensor, *arguments: Any) -> Any:
    """PyTorch makes a batch norm in training of it, whose statistics would take two passes."""
    weight, bias, mean, variance, measures, _, eps, _ = arguments
    is_plain = measures and mean is None and variance is None
    is_alike = all(each is None or each.dtype == x.dtype for each in (weight, bias))
    if is_plain and is_alike and x.dim() > 2 and isinstance(x.size(1), int) and x.numel() > 0:
        return torch.group_norm(x, x.size(1), weight, bias, eps).contiguous()
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    return aten.instance_norm.default._op_dk(key, x, *arguments)


STAND_INS: dict[Any, Callable[..., Any] | None] = {aten.instance_norm.default: _instance_norm}


@lowers(aten._native_batch_norm_legit_no_training.default)
def _batch_norm(
    g: Lowering,
    x: Operand,
    weight: Operand | None,
    bias: Operand | None,
    mean: Operand,
    variance: Operand,
    momentum: Any,
    eps: Any,
) -> list[Value]:
    scale, shift = _get_factor(g, weight, 1, mean.shape), _get_factor(g, bias, 0, mean.shape)
    operands = (x.value, scale, shift, mean.value, variance.value)
    return [g.op("BatchNormalization", *operands, epsilon=float(eps))]
