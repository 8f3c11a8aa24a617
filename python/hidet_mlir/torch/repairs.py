"""Mends Dynamo's graph where it would not compute what eager mode does."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true
from torch.utils._sympy.functions import FloorDiv

_DIVISIONS = {
    getattr(operator, prefix + name): name
    for name in ("floordiv", "mod", "truediv")
    for prefix in ("", "i")
}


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
    """Whether Dynamo may have made `x` as a part of the same call as `user`."""
    return (
        isinstance(x, fx.Node)
        and x.target in targets
        and (len(x.users), len(x.args), len(x.kwargs), x.stack_trace) == (1, 2, 0, user.stack_trace)
    )


def _rejoin(node: fx.Node, x: Any, value: Any, steps: list[fx.Node]) -> None:
    """Dynamo splits `addcmul` and `addcdiv` into steps, each of which would round."""
    if isinstance(_get_example(value), torch.Tensor) or not isinstance(steps[-1].args[1], fx.Node):
        return
    node.target = torch.addcdiv if steps[-1].target is torch.div else torch.addcmul
    node.args, node.kwargs = (x, *steps[-1].args), {"value": value}
    for step in steps:
        node.graph.erase_node(step)


def repair(module: fx.GraphModule) -> None:
    for node in list(module.graph.nodes):
        if node.op != "call_function" or node.kwargs:
            continue
        if node.target in _DIVISIONS:
            _guard_division(node)
        elif str(node.target) == "prims.fma.default":
            step, value, x = node.args
            if _is_step(step, node, torch.mul, torch.div):
                _rejoin(node, x, value, [step])
        elif node.target is torch.add and _is_step(scaled := node.args[-1], node, torch.mul):
            step, value = scaled.args
            # A line that spells the steps out asks for their roundings.
            if _is_step(step, node, torch.div) and "mul(" not in (node.stack_trace or ""):
                _rejoin(node, node.args[0], value, [scaled, step])
    module.recompile()
