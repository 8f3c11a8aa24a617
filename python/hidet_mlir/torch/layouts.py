"""Where the elements of a tensor lie in memory."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils import _pytree as pytree

from .lowering import get_arguments, get_fake
from .symbols import get_hint, invert

aten = torch.ops.aten

# These copies have the strides and the offset of their operand.
KEEPS_LAYOUT = (
    *(aten.copy.default, aten.slice_scatter.default, aten.select_scatter.default),
    *(aten.diagonal_scatter.default, aten.as_strided_scatter.default),
)


def get_storage(tensor: torch.Tensor) -> int:
    """A number that the views of one base share, also if they are fake."""
    return int(tensor.untyped_storage()._cdata)


def is_strided(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.is_nested:
        return False
    # What `vmap` makes of a tensor has no memory.
    return not torch._C._functorch.is_functorch_wrapped_tensor(value)


def may_overlap_itself(tensor: torch.Tensor) -> bool:
    """As the results of `expand` and `unfold` do. It judges symbols by their present values."""
    if free_unbacked_symbols(tensor):
        return False
    sizes, strides = (list(map(get_hint, each)) for each in (tensor.shape, tensor.stride()))
    reach = 0
    for stride, size in sorted(zip(strides, sizes, strict=True)):
        if size > 1 and stride <= reach:
            return 0 not in sizes
        reach += (size - 1) * stride
    return False


def _find_origin(node: fx.Node) -> fx.Node:
    """The first tensor on whose offset that of `node` depends."""
    while isinstance(operand := next(iter(node.args), None), fx.Node):
        before, after = (
            {get_storage(x) for x in pytree.tree_leaves(get_fake(each)) if is_strided(x)}
            for each in (operand, node)
        )
        if node.target not in KEEPS_LAYOUT and not before & after:
            break
        node = operand
    return node


def find_fixed_offsets(graph: fx.Graph) -> list[int]:
    """The positions of the inputs whose present offsets may be part of an ATen graph.

    Ops such as `fill_diagonal_` are traced into `as_strided` at an offset, which Dynamo does not
    guard.
    """
    origins = {
        _find_origin(node.args[0])
        for node in graph.nodes
        if get_arguments(node).get("storage_offset") is not None
    }
    return [x for x, node in enumerate(graph.find_nodes(op="placeholder")) if node in origins]


def measure_span(tensor: torch.Tensor) -> int:
    """The bytes from its first element to the end of its last."""
    if tensor.is_contiguous():
        return int(tensor.numel() * tensor.element_size())
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return int((1 + sum((size - 1) * stride for size, stride in steps)) * tensor.element_size())


def make_dense(tensor: torch.Tensor, order: Sequence[int] | None) -> torch.Tensor:
    """`tensor`, or a copy, whose memory holds just its values, with the axes in `order`."""
    if not order or list(order) == sorted(order):
        return tensor.contiguous().resolve_neg()
    return tensor.permute(order).contiguous().resolve_neg().permute(invert(order))


def _get_dense_strides(sizes: Sequence[Any], order: Sequence[int]) -> list[Any]:
    strides, step = [0] * len(order), 1
    for axis in reversed(order):
        strides[axis], step = step, step * sizes[axis]
    return strides


class Result:
    """Allocates a result that the compiled code writes densely, with its axes in `order`."""

    def __init__(self, fake: torch.Tensor, order: Sequence[int]) -> None:
        self._order, self._dtype = order, fake.dtype
        # The stride of an axis of 1 moves nothing, but PyTorch reads the memory format from it.
        sizes, strides = (
            [x.node.expr if isinstance(x, torch.SymInt) else x for x in each]
            for each in (fake.shape, fake.stride())
        )
        # A size from data is among no call's symbols.
        self._named = {x.name: axis for axis, x in enumerate(sizes) if isinstance(x, sympy.Symbol)}
        self._unusual = {
            axis: strides[axis]
            for axis, usual in enumerate(_get_dense_strides(sizes, order))
            if sizes[axis] == 1 and strides[axis] != usual
        }

    def make_allocator(
        self, written: Sequence[int], symbols: Mapping[str, int], device: torch.device
    ) -> Callable[[], torch.Tensor]:
        """`written` is the shape that the compiled code knows."""
        sizes = [written[position] for position in invert(self._order)]
        symbols = {**symbols, **{name: sizes[axis] for name, axis in self._named.items()}}
        strides = _get_dense_strides([max(size, 1) for size in sizes], self._order)
        for axis, stride in self._unusual.items():
            if isinstance(stride, int):
                strides[axis] = stride
            elif all(x.name in symbols for x in stride.free_symbols):
                values = {x: symbols[x.name] for x in stride.free_symbols}
                # Of an empty result, eager mode gives such an axis the stride 0 only on the host.
                strides[axis] = max(int(stride.xreplace(values)), int(device.type == "cuda"))
        # Inductor's skips the dispatcher, which takes most of the time, but cannot name a GPU.
        if device.type == "cuda" and torch.cuda.device_count() > 1:
            placement = {"dtype": self._dtype, "device": device}
            return functools.partial(torch.empty_strided, sizes, strides, **placement)
        allocate = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
        return functools.partial(allocate, tuple(sizes), tuple(strides), self._dtype)
