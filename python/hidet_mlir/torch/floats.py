"""Decides which of a function's Python floats are built into its graph.

Dynamo makes a float an input once it has seen two values, and with `dynamic=True` from the start.
But most floats of a model, such as an epsilon, never change, and as constants they cost a call
nothing and let whole norms be recognized. So an attribute or a global is fixed until it changes.
"""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import fx
from torch._dynamo.source import AttrSource, GlobalSource
from torch._functorch._aot_autograd import graph_compile
from torch._guards import CompileContext
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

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


def fix_settings(module: fx.GraphModule) -> None:
    for node in module.graph.find_nodes(op="call_method", target="item"):
        value = node.meta.get("example_value")
        if not isinstance(value, torch.SymFloat) or free_unbacked_symbols(value):
            continue
        if value.node.expr.is_number or _stays_fixed(node.args[0], get_hint(value)):
            # Dynamo guards the value that is read.
            with module.graph.inserting_before(node):
                fixed = module.graph.call_function(operator.pos, (float(value),))
            fixed.meta["example_value"] = float(value)
            node.replace_all_uses_with(fixed)
            module.graph.erase_node(node)
    module.recompile()


@contextlib.contextmanager
def keeping_floats() -> Iterator[None]:
    """PyTorch would make tensors of those that the four basic operations take, and fix the rest."""
    with mock.patch.object(graph_compile, "tensorify_python_scalars", lambda *_: None, create=True):
        yield
