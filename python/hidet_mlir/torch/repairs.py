"""Mends Dynamo's graph where it would not compute what eager mode does."""

import operator
import re
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import (
    free_unbacked_symbols,
    statically_known_true,
    sym_eq,
)
from torch.utils._sympy.functions import FloorDiv

_DIVISIONS = {
    getattr(operator, prefix + name): name
    for name in ("floordiv", "mod", "truediv")
    for prefix in ("", "i")
}
_PRODUCTS = (torch.mul, operator.mul)


def _get_example(x: Any) -> Any:
    return x.meta.get("example_value") if isinstance(x, fx.Node) else x


def _divide(name: str, above: Any, below: Any) -> Any:
    """Each comparison becomes a guard."""
    if below == 0:
        raise ZeroDivisionError("division by zero")
    if name == "truediv":
        return above / below
    # PyTorch simplifies as if divisors were positive: (a // b) // c becomes a // (b * c).
    is_nested = isinstance(above, torch.SymInt) and above.node.expr.has(FloorDiv)
    if statically_known_true(below < 0) or (is_nested and below < 0):
        return -above // -below if name == "floordiv" else -(-above % -below)
    return getattr(operator, name)(above, below)


def _guard_division(node: fx.Node) -> None:
    values = list(map(_get_example, node.args))
    if all(isinstance(x, int | torch.SymInt) for x in values) and not free_unbacked_symbols(values):
        node.target, node.args = _divide, (_DIVISIONS[node.target], *node.args)


def _is_step(x: Any, user: fx.Node, *targets: Callable[..., Any]) -> bool:
    """Whether Dynamo has made `x` as a part of the same call as `user`."""
    if not isinstance(x, fx.Node) or x.target not in targets:
        return False
    trace = user.stack_trace or ""
    if x.target is operator.mul:
        is_dynamos = "addcmul_(" in trace
    else:
        # A line that spells a step out asks for its rounding.
        is_dynamos = not re.search(rf"\b{x.target.__name__}\(", trace)
    shape = len(x.users), len(x.args), len(x.kwargs), x.stack_trace
    return is_dynamos and shape == (1, 2, 0, user.stack_trace)


def _rejoin(node: fx.Node, x: Any, factor: Any, scale: Any) -> None:
    """Makes `node` one op for `x + factor * scale`. Dynamo splits `addcmul`, `addcdiv` and `add_`
    with `alpha` into steps, each of which would round."""
    if isinstance(_get_example(scale), torch.Tensor):
        return
    is_method, steps = node.op == "call_method", [each for each in node.args if each is not x]
    if _is_step(factor, node, *_PRODUCTS, torch.div):
        if not isinstance(factor.args[1], fx.Node):
            return
        name = "addcdiv" if factor.target is torch.div else "addcmul"
        node.target = name + "_" if is_method else getattr(torch, name)
        node.args, node.kwargs = (x, *factor.args), {"value": scale}
    elif is_method:
        node.args, node.kwargs = (x, factor), {"alpha": scale}
    for step in dict.fromkeys([*steps, factor]):
        if isinstance(step, fx.Node) and not step.users:
            node.graph.erase_node(step)


def _write_out(function: Callable[..., Any], *args: Any, out: torch.Tensor, **kwargs: Any) -> Any:
    """Keeps the strides of `out`. A functional graph would give it those of the op's own result."""
    result = function(*args, out=torch.empty_like(out), **kwargs)
    if statically_known_true(sym_eq(result.shape, out.shape)):
        return out.copy_(result)
    return function(*args, out=out, **kwargs)


def repair(module: fx.GraphModule) -> None:
    for node in list(module.graph.nodes):
        has_out = isinstance(_get_example(node.kwargs.get("out")), torch.Tensor)
        if has_out and isinstance(node.target, types.BuiltinFunctionType):
            node.target, node.args = _write_out, (node.target, *node.args)
        if node.op not in ("call_function", "call_method") or node.kwargs:
            continue
        if node.target in _DIVISIONS:
            _guard_division(node)
        elif str(node.target) == "prims.fma.default":
            factor, scale, x = node.args
            _rejoin(node, x, factor, scale)
        elif node.target in (torch.add, "add_") and _is_step(node.args[-1], node, *_PRODUCTS):
            x, scaled = node.args
            _rejoin(node, x, *scaled.args)
    module.recompile()
