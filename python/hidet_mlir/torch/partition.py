"""Splits an ATen graph into segments that we run, and the ops between them that PyTorch runs.

The order of the nodes is kept, as collectives need it. Views and arithmetic on sizes belong to no
side: they cost nothing, and are repeated wherever they are used. So a view that leaves the graph
is a real view of its base, as in eager mode.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils import _pytree as pytree

from .._native import Error
from .aten import attention
from .config import Options
from .in_place import PARTIAL_WRITES, changes_layout
from .layouts import KEEPS_LAYOUT, is_strided, make_dense
from .lowering import Lowering, get_fake, is_view
from .segment import Segment
from .stealing import give_back
from .symbols import Unsupported, find_dense_order, get_symbol
from .writes import follow_views, is_write

aten = torch.ops.aten

_SIZES = (torch.SymInt, torch.SymBool, torch.SymFloat, int, float)
# These compute nothing, so nobody is told that PyTorch runs them.
_QUIET = (
    *(operator.getitem, aten._assert_scalar.default, aten.sym_constrain_range_for_size.default),
    *(aten.copy_.default, torch.Tensor.detach, *PARTIAL_WRITES),
)
_READS_MEMORY = (aten.as_strided.default, aten.as_strided_scatter.default)


def _specialize(node: fx.Node) -> None:
    """Has Dynamo fix the sizes for which kernels are made."""
    shapes = [x.shape for x in map(get_fake, node.all_input_nodes) if isinstance(x, torch.Tensor)]
    fixed: list[Any] = []
    if node.target is aten.convolution.default:
        fixed += get_fake(node.args[1]).shape
    elif node.target in attention.OPS:
        for tensor in map(get_fake, node.args[:3]):
            fixed += [tensor.size(-1), *tensor.shape[-3:-2]]
    elif node.target is aten.native_group_norm.default:
        fixed.append(shapes[0][1])
    for size in fixed:
        if not free_unbacked_symbols(size):
            int(size)


def _has_gaps(fake: torch.Tensor) -> bool:
    return not free_unbacked_symbols(fake) and find_dense_order(fake) is None


def _find_exposed(graph: fx.Graph, updates: int) -> set[fx.Node]:
    """The copies that keep the gaps or the offset of their operand, where that can be seen.

    A segment writes only dense tensors, so these are PyTorch's. `slice_scatter` is such an op.
    """
    results = set(pytree.tree_leaves(graph.output_node().args)[updates:])
    # For each tensor whose strides show, whether its offset does too.
    shown: dict[fx.Node, bool] = {}
    exposed = set()
    for node in reversed(graph.nodes):
        fake, first = get_fake(node), next(iter(node.args), None)
        if not isinstance(first, fx.Node) or not is_strided(get_fake(first)):
            continue
        shows_offset = shown.get(node, False)
        if node.target in _READS_MEMORY:
            shown[first] = True
        elif node not in shown and node not in results:
            continue
        elif is_view(node):
            shown[first] = shown.get(first, False) or shows_offset
        elif node.target in KEEPS_LAYOUT and (shows_offset or _has_gaps(fake)):
            exposed.add(node)
            shown[first] = shown.get(first, False) or shows_offset
    return exposed


def _choose_device(graph: fx.Graph) -> torch.device:
    fakes = pytree.tree_leaves([get_fake(node) for node in graph.nodes])
    gpus = (x.device for x in fakes if isinstance(x, torch.Tensor) and x.is_cuda)
    return next(gpus, torch.device("cpu"))


class Partition:
    """The first `updates` results of the graph are the new values of inputs. A segment may write
    an input only if the inputs `are_apart` in memory."""

    def __init__(self, module: fx.GraphModule, updates: int = 0, are_apart: bool = False) -> None:
        self._are_apart = are_apart
        self._module = module
        self._device = _choose_device(module.graph)
        self._constants = {
            node: operator.attrgetter(node.target)(module)
            for node in module.graph.find_nodes(op="get_attr")
        }
        # Where the value of each symbol comes from: an integer, or an axis of a tensor.
        self._sources: dict[str, tuple[fx.Node, int | None]] = {}
        self._floating: set[fx.Node] = set(self._constants)
        # Lists of nodes for us, and single nodes for PyTorch.
        self._stages: list[list[fx.Node] | fx.Node] = []
        # Why each op is left to PyTorch, and the first node with it.
        self.fallbacks: dict[str, tuple[str, fx.Node]] = {}
        self._exposed = _find_exposed(module.graph, updates)

        for node in module.graph.nodes:
            _specialize(node)
        for node in module.graph.find_nodes(op="placeholder"):
            fake = get_fake(node)
            sizes = enumerate(fake.shape) if isinstance(fake, torch.Tensor) else [(None, fake)]
            for axis, size in sizes:
                if (name := get_symbol(size)) and (axis is None or name not in self._sources):
                    self._sources[name] = (node, axis)
        self._assign()

    def _assign(self) -> None:
        ours: set[fx.Node] = set()
        trial = Lowering(ours, self._device, self._constants)
        stage_of: dict[fx.Node, list[fx.Node]] = {}
        for node in self._module.graph.nodes:
            parent = node.args[0] if node.target is operator.getitem else None
            if node.op == "get_attr" or node.target is aten._assert_tensor_metadata.default:
                continue
            if node.op == "call_function" and isinstance(get_fake(node), _SIZES):
                self._floating.add(node)
            elif node.op != "call_function" or not (parent in ours or self._try(node, trial, ours)):
                self._stages.append(node)
            elif is_view(node):
                ours.add(node)
                self._floating.add(node)
            else:
                ours.add(node)
                if not self._stages or not isinstance(self._stages[-1], list):
                    self._stages.append([])
                stage_of[node] = stage_of.get(parent, self._stages[-1])
                stage_of[node].append(node)

    def _can_write(self, node: fx.Node) -> bool:
        """Whether the last segment computes the value, and sees the old one under only one name."""
        if not self._are_apart or not is_write(node) or get_fake(node).device != self._device:
            return False
        stage, (*_, source) = self._stages[-1], follow_views(node.args[1])
        views = (x for x in self._stages if isinstance(x, fx.Node) and is_view(x))
        is_shown = any(node.args[0] in follow_views(each) for each in views)
        return isinstance(stage, list) and source in stage and not is_shown

    def leaves_writes(self) -> bool:
        """Whether PyTorch makes any."""
        return any(getattr(x, "target", None) is aten.copy_.default for x in self._stages)

    def _try(self, node: fx.Node, trial: Lowering, ours: set[fx.Node]) -> bool:
        is_quiet = node.target in _QUIET and not self._can_write(node)
        if is_quiet or node in self._exposed or changes_layout(node):
            return False
        ours.add(node)
        trial.symbols.clear()
        try:
            trial.get(node)
            if not trial.symbols <= self._sources.keys():
                raise Unsupported("a size that may be negative")
        except (Unsupported, Error) as reason:
            ours.remove(node)
            trial.forget(node)
            self.fallbacks.setdefault(str(node.target), (str(reason), node))
        return node in ours

    def _is_read_outside(self, node: fx.Node, stage: set[fx.Node], by_torch: bool = False) -> bool:
        """A segment reads no tensor to learn a size, so only PyTorch does through one."""
        for user in node.users:
            if user in self._floating:
                is_size = by_torch or isinstance(get_fake(user), _SIZES)
                if self._is_read_outside(user, stage, is_size):
                    return True
            elif user in self._in_torch or (
                not by_torch and user not in stage and user in self._ours
            ):
                return True
        return False

    def build(
        self, options: Options, weights: Sequence[fx.Node], parameters: Sequence[fx.Node] = ()
    ) -> Callable[..., Any]:
        """The function that stands for the graph. `weights` are its inputs to freeze, and
        `parameters` those that `steal_weights` may have freed."""
        self._in_torch = {each for each in self._stages if isinstance(each, fx.Node)}
        self._ours = {node for each in self._stages if isinstance(each, list) for node in each}
        graph = fx.Graph()
        copies: dict[fx.Node, fx.Node] = {}
        segments: list[Segment] = []

        def copy(node: fx.Node) -> fx.Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy)
            return copies[node]

        for stage in self._stages:
            if isinstance(stage, fx.Node):
                copy(stage)
            elif segment := self._make_segment(stage, options, weights):
                results = graph.call_function(segment.run, self._pass(segment, graph, copy))
                for position, node in enumerate(segment.outputs):
                    copies[node] = graph.call_function(operator.getitem, (results, position))
                    if (device := get_fake(node).device) != self._device:
                        copies[node] = graph.call_method("to", (copies[node], device))
                copies.update({x: copy(x.args[0]) for x in stage if is_write(x)})
                segments.append(segment)
        # Segments steal the weights that only they read. Another graph may have stolen the rest.
        runs = [segment.run for segment in segments]
        loot = {x for x in weights if all(user.target in runs for user in copies[x].users)}
        for segment in segments if options.steal_weights else ():
            segment.loot = [node for node in segment.weights if node in loot]
        with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
            for node in parameters:
                if node not in loot and is_strided(get_fake(node)):
                    graph.call_function(give_back, (copies[node],))
        return fx.GraphModule(self._module, graph).forward  # type: ignore[no-any-return]

    def _make_segment(
        self, stage: list[fx.Node], options: Options, weights: Sequence[fx.Node]
    ) -> Segment | None:
        members = set(stage)
        tensors = [node for node in stage if isinstance(get_fake(node), torch.Tensor)]
        outputs = [x for x in tensors if not is_write(x) and self._is_read_outside(x, members)]
        if not outputs and not any(map(is_write, stage)):
            return None
        inside = members | (self._floating - self._constants.keys())
        nodes = [node for node in tensors if node.users or is_write(node)]
        return Segment(nodes, inside, outputs, self._constants, weights, self._device, options)

    def _pass(
        self, segment: Segment, graph: fx.Graph, copy: Callable[[fx.Node], fx.Node]
    ) -> tuple[fx.Node, ...]:
        """The arguments of `segment.run`."""
        tensors = []
        for node, order in segment.inputs.items():
            tensor = copy(node)
            if get_fake(node).device != self._device:
                tensor = graph.call_method("to", (tensor, self._device))
            # Dynamo guards the strides of inputs, but an op's may differ from what was inferred.
            if order is None or (node.op != "placeholder" and node not in self._ours):
                tensor = graph.call_function(make_dense, (tensor, order))
            tensors.append(tensor)
        sizes = [
            copy(node) if axis is None else graph.call_method("size", (copy(node), axis))
            for node, axis in map(self._sources.__getitem__, segment.symbols)
        ]
        return (*tensors, *sizes, *map(copy, segment.weights))
