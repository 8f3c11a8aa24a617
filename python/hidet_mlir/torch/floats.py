"""Decides which of a function's Python floats are built into its graph.

Dynamo makes a float an input once it has seen two values, and with `dynamic=True` from the start.
But most floats of a model, such as an epsilon, never change, and as constants they cost a call
nothing and let whole norms be recognized. So an attribute or a global is fixed until it changes.
"""

import contextlib
import copy
import operator
from collections.abc import Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from torch import fx
from torch._dynamo.source import AttrSource, GlobalSource
from torch._functorch._aot_autograd import graph_compile
from torch._guards import CompileContext
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from .lowering import is_arithmetic
from .symbols import get_hint

# By Dynamo's frame and the float's name, the only value that it has had, or None.
_seen: dict[tuple[Any, str], float | None] = {}


def _is_setting(source: Any) -> bool:
    while source is not None and not isinstance(source, AttrSource | GlobalSource):
        source = getattr(source, "base", None)
    return source is not None


def _stays_fixed(given: fx.Node, value: float) -> bool:
    source = getattr(given.meta.get("grapharg"), "source", None)
    if torch._dynamo.config.assume_static_by_default or not _is_setting(source):
        return False
    compilation = CompileContext.current_compile_id()
    key = compilation and compilation.frame_id, given.name
    is_first = not compilation or not compilation.frame_compile_id
    _seen[key] = value if is_first or _seen.get(key, value) == value else None
    return _seen[key] is not None


def _fix(node: fx.Node, value: float) -> None:
    with node.graph.inserting_before(node):
        fixed = node.graph.call_function(operator.pos, (value,))
    fixed.meta["example_value"] = value
    node.replace_all_uses_with(fixed)
    node.graph.erase_node(node)


def fix_settings(module: fx.GraphModule) -> None:
    for node in module.graph.find_nodes(op="call_method", target="item"):
        value = node.meta.get("example_value")
        if not isinstance(value, torch.SymFloat) or free_unbacked_symbols(value):
            continue
        if value.node.expr.is_number or _stays_fixed(node.args[0], get_hint(value)):
            # Dynamo guards the value that is read.
            _fix(node, float(value))
    module.recompile()


def find_floats(aten: fx.Graph) -> list[int]:
    """The positions of the inputs that are Python floats, each in a tensor."""
    reads = aten.find_nodes(op="call_function", target=torch.ops.aten._local_scalar_dense.default)
    holders = {node.args[0] for node in reads if is_arithmetic(node)}
    return [x for x, node in enumerate(aten.find_nodes(op="placeholder")) if node in holders]


def with_floats(module: fx.GraphModule, floats: Mapping[int, float]) -> fx.GraphModule:
    """A copy of Dynamo's graph, with the inputs at these positions built in."""
    graph = copy.deepcopy(module.graph)
    inputs = graph.find_nodes(op="placeholder")
    for position, value in floats.items():
        for node in [x for x in inputs[position].users if x.target == "item"]:
            _fix(node, value)
    return fx.GraphModule(module, graph)


@contextlib.contextmanager
def keeping_floats() -> Iterator[None]:
    """PyTorch would make tensors of those that the four basic operations take, and fix the rest."""
    with mock.patch.object(graph_compile, "tensorify_python_scalars", lambda *_: None, create=True):
        yield
