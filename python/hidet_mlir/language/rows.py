"""Proves that the rows of a traced model meet only in attention.

A model is traced on one whole sequence, but a step holds pieces of many. That gives the same
results if each other op computes a token's row from that token's rows alone.

An axis holds rows if its size is a multiple of a symbol. Each row is a *run* of consecutive indices
along it: of 1 in `[tokens, 8]`, and of 8 once that is flattened. The proof follows the run through
the graph, and refuses each op that works along such an axis, or that it does not know.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

from ..torch.lowering import RULES, get_arguments, get_fake
from ..torch.symbols import SYMBOLIC, get_expr
from .interfaces import ATTEND, MASK, PICK
from .recording import refuse


def _name_ops(names: str) -> set[Any]:
    return {getattr(torch.ops.aten, name) for name in names.split()}


_RESHAPES = _name_ops("view _unsafe_view squeeze unsqueeze")
# Beside the ops that PyTorch tags as pointwise.
_ELEMENTWISE = _name_ops(
    "_to_copy alias clone copy detach empty empty_permuted empty_strided expand full full_like "
    "permute repeat gelu hardtanh leaky_relu softplus floor_divide"
)
# These work along their `dim`, which by default is the given one. None stands for all.
_ALONG = {
    **dict.fromkeys(_name_ops("amax amin any argmax argmin max mean min prod sum var var_mean")),
    **dict.fromkeys(_name_ops("sort topk"), -1),
    **dict.fromkeys(_name_ops("cat slice slice_scatter split_with_sizes"), 0),
    **dict.fromkeys(_name_ops("_log_softmax _softmax cumsum index_select select select_scatter")),
    **dict.fromkeys(_name_ops("flip gather scatter scatter_add")),
}
_PRODUCTS = _name_ops("addmm baddbmm bmm mm")
_NORMS = _name_ops("_fused_rms_norm native_layer_norm")
_SIZES = {"size", "stride", "repeats", "end"}


def find_row_axes(value: Any) -> list[int]:
    shape = value.shape if isinstance(value, torch.Tensor) else ()
    return [axis for axis, size in enumerate(shape) if get_expr(size).free_symbols]


def _find_worked_axes(node: fx.Node) -> Sequence[int] | None:
    """Those axes of the first operand along which elements meet or move. None if unknown."""
    op, given = getattr(node.target, "overloadpacket", None), get_arguments(node)
    if node.target is operator.getitem or node.target is PICK or op in _RESHAPES | _ELEMENTWISE:
        return ()
    if torch.Tag.pointwise in node.target.tags or node.target.namespace != "aten":
        return () if node.target.namespace in ("aten", "prims", "hidet_mlir") else None
    if not node.all_input_nodes or not isinstance(get_fake(node.all_input_nodes[0]), torch.Tensor):
        return None
    first = get_fake(node.all_input_nodes[0])
    if op is torch.ops.aten.slice and get_expr(first.numel()) == get_expr(get_fake(node).numel()):
        return ()
    if op in _ALONG:
        dims = given.get("dim", given.get("dims", _ALONG[op]))
        return [dims] if isinstance(dims, int) else dims or range(first.dim())
    if op in _NORMS:
        return range(-len(given["normalized_shape"]), 0)
    if op is torch.ops.aten.embedding:
        return range(first.dim())
    if op is torch.ops.aten.index:
        return [axis for axis, index in enumerate(given["indices"]) if index is not None]
    if op is torch.ops.aten.index_put:
        # `x[mask] = number` is a `where`.
        kinds = [index and get_fake(index).dtype for index in given["indices"]]
        return () if kinds == [torch.bool] and not get_fake(given["values"]).dim() else None
    if op is torch.ops.aten.constant_pad_nd:
        return [-1 - place // 2 for place, amount in enumerate(given["pad"]) if amount != 0]
    return () if op in _PRODUCTS else None


def _keeps_rows_apart(node: fx.Node, axes: Sequence[int]) -> bool:
    op = getattr(node.target, "overloadpacket", None)
    if op in _PRODUCTS:
        return not get_expr(get_fake(node.args[-1]).size(-2)).free_symbols
    first = get_fake(node.all_input_nodes[0])
    own = find_row_axes(first)
    if own and own[0] in (axis % first.dim() for axis in axes):
        return False
    if op in _name_ops("gather scatter scatter_add"):
        # On the other axes, an index's own place says which element it means.
        lookup = [axes[0] % first.dim()] if op is torch.ops.aten.gather and not own else own
        return find_row_axes(get_fake(node.args[2])) == lookup
    return True


def _count_after(fake: torch.Tensor) -> int:
    return int(math.prod(fake.shape[find_row_axes(fake)[0] + 1 :]))


def _follow(node: fx.Node, runs: dict[fx.Node, int]) -> int | None:
    """The run of the result, or None if it has no rows."""
    fake, name = get_fake(node), getattr(node.target, "__name__", "").partition(".")[0]
    results = fake if isinstance(fake, tuple | list) else [fake]
    operands = node.all_input_nodes
    sizes = [x for x in operands if isinstance(get_fake(x), SYMBOLIC)]
    if node.op == "call_function" and not sizes and not any(x in runs for x in operands):
        return None
    axes = find_row_axes(results[0])
    count, symbol = get_expr(results[0].size(axes[0])).as_coeff_Mul() if axes else (0, get_expr(0))
    has_rows = len(axes) == 1 and symbol.is_Symbol
    if node.op == "placeholder" or node.meta.get("is_ours"):
        return int(count) if has_rows else None
    worked = _find_worked_axes(node)
    if worked is None and node.target not in RULES:
        raise refuse(node, f"needs `{name}`, which does not compile")
    found = {runs[x] for x in operands if x in runs}
    if worked is None or not has_rows or len(found) > 1 or not _keeps_rows_apart(node, worked):
        raise refuse(
            node, f"mixes tokens in `{name}`, outside transformers' interface for attention"
        )
    for parameter, value in get_arguments(node).items():
        if parameter not in _SIZES and isinstance(value, fx.Node) and value in sizes:
            raise refuse(node, f"computes with the length of the sequence, in `{name}`")
    if not found:
        if node.target.overloadpacket not in _ELEMENTWISE:
            raise refuse(node, f"tells tokens by their place in the step, in `{name}`")
        return int(count)
    if getattr(node.target, "overloadpacket", None) not in _RESHAPES:
        return found.pop()
    run, rest = divmod(found.pop() * _count_after(get_fake(operands[0])), _count_after(fake))
    if rest or not run or count % run:
        raise refuse(node, f"mixes tokens in `{name}`")
    return run


def prove_rows_apart(nodes: Sequence[fx.Node]) -> None:
    """Raises the reason if they are not. `nodes` are in order, and have no masks or biases left."""
    runs: dict[fx.Node, int] = {}
    for node in nodes:
        if node.target is MASK:
            user = next(x for x in nodes if node in x.all_input_nodes)
            raise refuse(
                user, "computes attention by itself, and not through transformers' interface"
            )
        if node.target is ATTEND:
            if any(find_row_axes(get_fake(x)) != [2] or runs.get(x) != 1 for x in node.args[:3]):
                raise refuse(node, "attends to other rows than those of its tokens")
            if node.args[4] in runs:
                raise refuse(node, "has sinks that depend on the tokens")
            runs[node] = 1
        elif not isinstance(get_fake(node), SYMBOLIC) and (run := _follow(node, runs)):
            runs[node] = run
