"""Traces a graph with its writes left where they are, for programs that can tell.

PyTorch makes a graph functional: a write becomes a new value, and inputs are updated at the end.
That lets writes fuse, but holds only if each element has one name. In

    m[0] = -1
    m.as_strided((2, 2), (6, 1))

the second line reads the memory around `m`, which the new value of `m` lacks. Inputs that overlap,
a write through `expand` and an assignment to `.data` break it too.

Here each write stays an op on real memory. PyTorch runs it between two segments, and as views
are real too, all that is read later sees it.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import TracingContext
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.traceback import preserve_node_meta
from torch.utils import _pytree as pytree

from .aten import RULES, get_table
from .layouts import get_storage, is_strided, may_overlap_itself
from .lowering import get_arguments, get_fake

aten = torch.ops.aten

# These show how memory is laid out, or give a tensor other memory.
_MEMORY_OPS = frozenset(
    """
    _reshape_alias as_strided as_strided_ as_strided_copy as_strided_scatter empty_strided
    fill_diagonal_ new_empty_strided resize_ resize_as_ set_ shallow_copy_data_
    """.split()
)

# Split into a new value and a copy, these would take as long as their target is large.
PARTIAL_WRITES = (
    *(aten.index_put_.default, aten.index_copy_.default, aten.index_add_.default),
    *(aten.scatter_.src, aten.scatter_.value),
)


def _get_name(node: fx.Node) -> str:
    """Of a method, a function or an op, without the overload."""
    name = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
    return str(name).partition(".")[0]


def _get_example(node: Any) -> Any:
    return node.meta.get("example_value") if isinstance(node, fx.Node) else None


def _writes_to_repeated_elements(graph: fx.Graph) -> bool:
    # The tensors that overlap themselves, and their views.
    repeating: set[fx.Node] = set()
    for node in graph.nodes:
        value, first = _get_example(node), next(iter(node.args), None)
        inherits = isinstance(first, fx.Node) and first in repeating
        base: Any = _get_example(first) if inherits else None
        is_write = _get_name(node) == "setitem" or value is base
        if is_write and is_strided(base) and base._version:
            return True
        bases = list(filter(is_strided, pytree.tree_leaves(base)))
        for tensor in filter(is_strided, pytree.tree_leaves(value)):
            if may_overlap_itself(tensor) or get_storage(tensor) in map(get_storage, bases):
                repeating.add(node)
    return False


def _writes_to_shared_input(graph: fx.Graph) -> bool:
    inputs = list(filter(is_strided, map(_get_example, graph.find_nodes(op="placeholder"))))
    storages = list(map(get_storage, inputs))
    return any(x._version and storages.count(get_storage(x)) > 1 for x in inputs)


def _shows_memory(node: fx.Node) -> bool:
    if _get_name(node) == "as_strided" and is_strided(view := _get_example(node)):
        # The views of one base share their version.
        return bool(view._version)
    return _get_name(node) in _MEMORY_OPS


def depends_on_memory(graph: fx.Graph) -> bool:
    """Whether Dynamo's graph would mean something else if it were made functional."""
    return (
        any(map(_shows_memory, graph.nodes))
        or _writes_to_shared_input(graph)
        or _writes_to_repeated_elements(graph)
    )


def _write_result(op: Any, target: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Splits `add_` into `add`, which is compiled, and a copy."""
    if may_overlap_itself(target):
        return NotImplemented
    return target.copy_(op(target, *args, **kwargs))


def _assign_data(target: torch.Tensor, source: torch.Tensor) -> Any:
    """A fake tensor takes on the shape of its new data only by `set_`."""
    if (target.dtype, target.device) != (source.dtype, source.device):
        return NotImplemented
    return target.set_(source)


def _keep_apart(decompose: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A decomposition may give back its operand, where the op gives a new tensor."""
    given = set(map(get_storage, filter(is_strided, pytree.tree_leaves((args, kwargs)))))
    return pytree.tree_map(
        lambda x: x.clone() if is_strided(x) and get_storage(x) in given else x,
        decompose(*args, **kwargs),
    )


def _find_writing_form(op: Any) -> Any:
    packet = getattr(aten, op.overloadpacket.__name__ + "_", None)
    found = getattr(packet, op._overloadname, None)
    tags = {torch.Tag.inplace_view, torch.Tag.nondeterministic_seeded}
    if found is None or found is aten.copy_.default or tags & set(found.tags):
        return None
    ours, theirs = ([x.name for x in each._schema.arguments] for each in (found, op))
    return found if ours == theirs else None


@functools.cache
def _get_table() -> dict[Any, Callable[..., Any]]:
    table = dict(get_table())
    for op in [x for x in (*table, *RULES) if getattr(x, "namespace", "") == "aten"]:
        if op in get_table() and not any(x.alias_info for x in op._schema.arguments):
            table[op] = functools.partial(_keep_apart, table[op])
        if writing := _find_writing_form(op):
            table[writing] = functools.partial(_write_result, op)
    if hasattr(aten, "shallow_copy_data_"):  # Older releases use `set_` by themselves.
        table[aten.shallow_copy_data_.default] = _assign_data
    return {op: decompose for op, decompose in table.items() if op not in PARTIAL_WRITES}


def find_targets(node: fx.Node) -> Iterator[fx.Node]:
    """The tensors that an op writes."""
    parameters = node.target._schema.arguments if hasattr(node.target, "_schema") else ()
    given = get_arguments(node)
    # The schema of this op does not admit that it updates the statistics.
    is_training = node.target is aten.native_batch_norm.default and given["training"]
    for each in parameters:
        is_statistic = is_training and each.name.startswith("running_")
        if is_statistic or (each.alias_info and each.alias_info.is_write):
            yield from filter(None, pytree.tree_leaves(given.get(each.name)))


def changes_layout(node: fx.Node) -> bool:
    """Whether the op gives a tensor other sizes, strides or memory."""
    if torch.Tag.inplace_view in getattr(node.target, "tags", ()):
        return True
    return _get_name(node) in _MEMORY_OPS and any(find_targets(node))


def _keep_old_layouts(graph: fx.Graph) -> None:
    """A view is made where it is used, and by then `t_` or `set_` may have changed its base.

    So all but the op that changes a tensor get an alias of it. Later ones use that op's result.
    """
    for node in list(filter(changes_layout, graph.nodes)):
        changed = node.args[0]
        if others := [user for user in changed.users if user is not node]:
            with graph.inserting_before(min(others)):
                alias = graph.call_function(torch.Tensor.detach, (changed,))
            alias.meta["val"] = get_fake(changed)
            for user in others:
                user.replace_input_with(changed, alias)


def make_fake(value: Any) -> Any:
    """With the symbols that Dynamo has given it."""
    if not isinstance(value, torch.Tensor):
        return value
    context = TracingContext.get()
    sizes = context.tensor_to_context.get(value)
    source = sizes and sizes.tensor_source
    return context.fake_mode.from_tensor(value, symbolic_context=sizes, source=source)


class InPlaceTrace:
    """`module` is the ATen graph, and `written` has the positions of the inputs that it writes."""

    def __init__(self, module: fx.GraphModule, inputs: Sequence[Any]) -> None:
        fakes = list(map(make_fake, inputs))
        storages = [get_storage(x) if is_strided(x) else None for x in fakes]
        mode = TracingContext.get().fake_mode

        def run(*arguments: Any) -> Any:
            return fx.Interpreter(module).run(*arguments)

        # The graph may hold constants, and may leave gradients on or off.
        with_constants = mock.patch.object(mode, "allow_non_fake_inputs", True)
        with with_constants, torch.set_grad_enabled(torch.is_grad_enabled()):
            with mode, enable_python_dispatcher(), preserve_node_meta():
                self.module = make_fx(run, _get_table())(*fakes)
            self._leaves_grad_enabled = torch.is_grad_enabled()
        graph = self.module.graph
        targets = [get_fake(x) for node in graph.nodes for x in find_targets(node)]
        written = set(map(get_storage, filter(is_strided, targets)))
        self.written = [position for position, each in enumerate(storages) if each in written]
        _keep_old_layouts(graph)

    def wrap(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """What autocast and autograd would do is in the graph already."""
        leaves_grad_enabled = self._leaves_grad_enabled

        def run_in_place(*arguments: Any) -> Any:
            with torch.no_grad(), torch._C._DisableAutocast():
                results = run(*arguments)
            torch.set_grad_enabled(leaves_grad_enabled)
            return results

        return run_in_place
