"""Lets the compiled code write the inputs of a functional graph.

PyTorch ends such a graph with a `copy_` of the new value to each input that the program writes. If
one segment holds that and computes the value, the input is its state, and only the part that
changes is touched. So each `copy_` moves up to its value, and later ops read the input again.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import fx
from torch._functorch._aot_autograd.schemas import OutputType
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .layouts import is_strided
from .lowering import get_fake, is_view
from .symbols import find_dense_order

_ALIASES = (OutputType.alias_of_input, OutputType.is_input)


def is_write(node: fx.Node) -> bool:
    """Whether it is a `copy_` to an input that has neither gaps nor overlaps."""
    if node.target is not torch.ops.aten.copy_.default or node.args[0].op != "placeholder":
        return False
    target = get_fake(node.args[0])
    return is_strided(target) and find_dense_order(target) is not None


def follow_views(node: Any) -> Iterator[fx.Node]:
    """The node, and each of which it is a view."""
    while isinstance(node, fx.Node):
        yield node
        node = node.args[0] if is_view(node) else None


def _find_readers(node: fx.Node) -> set[fx.Node]:
    readers, shown = set(), [node]
    while shown:
        users = shown.pop().users
        readers.update(users)
        shown += filter(is_view, users)
    return readers


def _have_same_strides(x: torch.Tensor, y: torch.Tensor) -> bool:
    is_same = statically_known_true(sym_eq((x.shape, x.stride()), (y.shape, y.stride())))
    return bool(is_same) and (x.dtype, x.device) == (y.dtype, y.device)


def _describe_results(graph: fx.Graph, metadata: Any) -> list[tuple[Any, int | None]]:
    """Each, with the position of the input that it is meant to be a view of."""
    first = len(metadata.tokens) + metadata.num_mutated_inp_runtime_indices
    bases = {
        first + position: each.base_idx
        for position, each in enumerate(metadata.output_info)
        if each.output_type in _ALIASES
    }
    return [(x, bases.get(position)) for position, x in enumerate(graph.output_node().args[0])]


def move_writes_up(graph: fx.Graph, metadata: Any) -> None:
    results = _describe_results(graph, metadata)
    # A decomposition may give back its operand, where the op gives a new tensor.
    apart = {each for node, base in results if base is None for each in follow_views(node)}
    for write in list(filter(is_write, graph.nodes)):
        target, value = write.args[:2]
        last = max(_find_readers(target) - {write} | {value})
        if last.op != "call_function" or last > write:
            continue
        last.append(write)
        if value not in apart and _have_same_strides(get_fake(value), get_fake(target)):
            for user in [each for each in value.users if each > write]:
                user.replace_input_with(value, write)


def returns_stale_view(graph: fx.Graph, metadata: Any) -> bool:
    """PyTorch would make a view of a written input by the strides and offset of its new value."""
    kinds = [None] * (len(metadata.tokens) + metadata.num_mutated_inp_runtime_indices)
    kinds += [each.output_type for each in metadata.output_info]
    return any(
        kind is OutputType.alias_of_input
        and metadata.input_info[base].mutates_data
        and not any(map(is_write, follow_views(node)))
        for (node, base), kind in zip(_describe_results(graph, metadata), kinds, strict=False)
    )


def count_writes(run: Callable[..., Any], metadata: Any) -> Callable[..., Any]:
    """Advances the versions of the inputs that `run` writes, as PyTorch's wrapper would."""
    positions: Sequence[int] = metadata.mutated_graph_handled_indices_seen_by_autograd
    advance = torch.autograd.graph.increment_version

    def run_counted(*arguments: Any) -> Any:
        advance([arguments[position] for position in positions])
        return run(*arguments)

    return run_counted if positions else run
