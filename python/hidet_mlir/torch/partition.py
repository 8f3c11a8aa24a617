"""Splits an ATen graph into segments that we run, and the ops between them that PyTorch runs.

The order of the nodes is kept, as collectives need it. Views and arithmetic on sizes belong to no
side: they cost nothing, and are repeated wherever they are used. So a view that leaves the graph
is a real view of its base, as in eager mode. In a graph on a GPU, the same holds for ops on the
host's tensors: PyTorch runs them for the host, and a segment for the GPU.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, free_unbacked_symbols
from torch.utils import _pytree as pytree

from .._native import Error
from .aten import attention
from .aten.masks import ASSERTIONS
from .aten.sampling import draw_seeds
from .caller import Interface
from .complex import is_complex, is_complex_view
from .config import Options
from .in_place import PARTIAL_WRITES, changes_layout, find_targets
from .layouts import KEEPS_LAYOUT, is_strided, make_dense
from .lowering import Lowering, get_attribute, get_fake, is_arithmetic, is_needless, is_view, walk
from .segment import Segment
from .stealing import give_back
from .symbols import Unsupported, find_dense_order, find_origins, get_hint, get_symbol, get_unbacked
from .transfers import send_float, send_tensor
from .writes import follow_views, is_write

aten = torch.ops.aten

_TESTS = (aten._assert_async.default, aten._assert_async.msg)
# These compute nothing, so nobody is told that PyTorch runs them.
_QUIET = (
    *_TESTS,
    *(operator.getitem, aten._local_scalar_dense.default, *ASSERTIONS),
    *(aten.copy_.default, torch.Tensor.detach, draw_seeds, *PARTIAL_WRITES),
)
# The most elements of a tensor that is copied to a GPU only because an op on the host reads it.
_MAX_SENT = 1 << 16
_READS_MEMORY = (aten.as_strided.default, aten.as_strided_scatter.default)


def _specialize(node: fx.Node) -> None:
    """Has Dynamo fix the sizes for which kernels are made."""
    shapes = [x.shape for x in map(get_fake, node.all_input_nodes) if isinstance(x, torch.Tensor)]
    fixed: list[Any] = []
    if node.target is aten.convolution.default:
        fixed += get_fake(node.args[1]).shape
    elif node.target in attention.OPS:
        fixed += attention.find_fixed_sizes(node)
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


def _postpone_tests(graph: fx.Graph) -> None:
    """To the end, where they cut no segment. They are not waited for in eager mode either."""
    for node in [x for x in graph.nodes if x.target in _TESTS]:
        *_, source = follow_views(node.args[0])
        if source.op == "call_function" and not node.users:
            graph.output_node().prepend(node)


def _list_devices(*nodes: fx.Node) -> set[str]:
    fakes = pytree.tree_leaves(list(map(get_fake, nodes)))
    return {x.device.type for x in fakes if isinstance(x, torch.Tensor)}


def _choose_device(graph: fx.Graph) -> torch.device:
    fakes = pytree.tree_leaves([get_fake(node) for node in graph.nodes])
    gpus = (x.device for x in fakes if isinstance(x, torch.Tensor) and x.is_cuda)
    return next(gpus, torch.device("cpu"))


def _find_interface(graph: fx.Graph, segment: Segment) -> Interface | None:
    """If the graph only hands inputs to the segment, and returns its outputs, each at most once."""
    inputs = {node: place for place, node in enumerate(graph.find_nodes(op="placeholder"))}
    call, *picks, output = (node for node in graph.nodes if node not in inputs)
    (results,) = output.args
    is_plain = call.target is segment.run and all(
        x.target is operator.getitem and x.args[0] is call for x in picks
    )
    if not is_plain or not isinstance(results, tuple | list):
        return None
    for given, known in (call.args, inputs), (results, set(picks)):
        if not all(isinstance(x, fx.Node) and x in known for x in given) or len({*given}) < len(
            given
        ):
            return None
    return Interface(len(inputs), [inputs[x] for x in call.args], [x.args[1] for x in results])


class Partition:
    """The first `updates` results of the graph are the new values of inputs. A segment may write
    an input only if the inputs `are_apart` in memory."""

    def __init__(self, module: fx.GraphModule, updates: int = 0, are_apart: bool = False) -> None:
        self._are_apart = are_apart
        self._module = module
        self._device = _choose_device(module.graph)
        self._constants = {x: get_attribute(x) for x in module.graph.find_nodes(op="get_attr")}
        self._origins = find_origins(module.graph)
        # Where the value of each symbol comes from: an integer, or an axis of a tensor.
        self._sources: dict[str, tuple[fx.Node, int | None]] = {}
        # Those sources that a segment reads.
        self._measured: set[fx.Node] = set()
        self._floating: set[fx.Node] = set(self._constants)
        # Those of them that no segment can compute.
        self._given: set[fx.Node] = set(self._constants)
        self._is_host_fixed = not any(
            "cpu" in _list_devices(*find_targets(node)) for node in module.graph.nodes
        )
        # Lists of nodes for us, and single nodes for PyTorch.
        self._stages: list[list[fx.Node] | fx.Node] = []
        # Why each op is left to PyTorch, and the first node with it.
        self.fallbacks: dict[str, tuple[str, fx.Node]] = {}
        self._exposed = _find_exposed(module.graph, updates)

        if are_apart:
            _postpone_tests(module.graph)
        for node in walk(module.graph.nodes):
            _specialize(node)
        self._assign()

    def _note_sources(self, node: fx.Node) -> None:
        fake = get_fake(node)
        is_tensor, is_input = isinstance(fake, torch.Tensor), node.op == "placeholder"
        for axis, size in enumerate(fake.shape) if is_tensor else [(None, fake)]:
            name = (is_input or get_unbacked(size)) and get_symbol(size)
            if name and (name not in self._sources or (is_input and axis is None)):
                self._sources[name] = (node, axis)

    def _assign(self) -> None:
        # The views that we can make, and the nodes of the last stage if that is ours.
        inside: set[fx.Node] = set()
        trial: Lowering | None = None
        stage_of: dict[fx.Node, list[fx.Node]] = {}
        for node in self._module.graph.nodes:
            if node.op == "get_attr" or is_needless(node):
                continue
            parent = node.args[0] if node.target is operator.getitem else None
            if is_arithmetic(node):
                self._floating.add(node)
                continue
            if parent in stage_of:
                stage_of[parent].append(node)
                if stage_of[parent] is self._stages[-1]:
                    inside.add(node)
            elif parent in inside:
                inside.add(node)
                self._floating.add(node)
            elif self._is_view_for_torch(node) and self._is_ready(node):
                self._floating.add(node)
                self._given.add(node)
            else:
                is_ours = self._may_try(node, inside)
                if is_ours:
                    trial = trial or Lowering(inside, self._device, self._constants, self._origins)
                    is_ours = self._try(node, trial, inside)
                if not is_ours:
                    inside.difference_update(self._get_open_stage())
                    self._stages.append(node)
                    trial = None
                elif is_view(node) or self._is_for_host(node):
                    self._floating.add(node)
                else:
                    if not self._get_open_stage():
                        self._stages.append([])
                    stage_of[node] = self._stages[-1]
                    stage_of[node].append(node)
            self._note_sources(node)

    def _get_open_stage(self) -> list[fx.Node]:
        return self._stages[-1] if self._stages and isinstance(self._stages[-1], list) else []

    def _stays_on_host(self, node: fx.Node) -> bool:
        """Whether it is a large tensor that PyTorch has there."""
        fake = get_fake(node)
        if self._device.type == "cpu" or not isinstance(fake, torch.Tensor) or not fake.is_cpu:
            return False
        is_large = (get_hint(fake.numel()) or 0) > _MAX_SENT
        return is_large and (node in self._given or node in self._stages)

    def _is_view_for_torch(self, node: fx.Node) -> bool:
        return is_complex_view(node) or (is_view(node) and self._stays_on_host(node.args[0]))

    def _is_ready(self, view: fx.Node) -> bool:
        """Whether PyTorch can make it before any segment that may read it."""
        *_, base = follow_views(view)
        is_pending = base in self._get_open_stage() or base in self._floating - self._given
        return is_complex(view) or not is_pending

    def _is_for_host(self, node: fx.Node) -> bool:
        """Whether it may be run at any time by PyTorch, without the GPU."""
        if self._device.type == "cpu" or not self._is_host_fixed or "seed" in node.meta:
            return False
        is_plain = isinstance(node.target, torch._ops.OpOverload) and node.target not in _QUIET
        is_plain = is_plain and not free_unbacked_symbols(get_fake(node))
        return is_plain and _list_devices(node, *node.all_input_nodes) == {"cpu"}

    def _can_write(self, node: fx.Node) -> bool:
        """Whether the last segment computes the value, and sees the old one under only one name."""
        if not self._are_apart or not is_write(node) or get_fake(node).device != self._device:
            return False
        *_, source = follow_views(node.args[1])
        views = (x for x in self._stages if isinstance(x, fx.Node) and is_view(x))
        is_shown = any(node.args[0] in follow_views(each) for each in views)
        return source in self._get_open_stage() and not is_shown

    def leaves_writes(self) -> bool:
        """Whether PyTorch makes any."""
        return any(getattr(x, "target", None) is aten.copy_.default for x in self._stages)

    def _may_try(self, node: fx.Node, inside: set[fx.Node]) -> bool:
        if node.target in ASSERTIONS:
            # PyTorch would have to cut the segment to learn the size.
            symbols = free_unbacked_symbols(list(map(get_fake, node.all_input_nodes)))
            is_ours = any(self._origins.get(each.name) in inside for each in symbols)
            return is_ours and bool(self._get_open_stage())
        if node.target is aten._local_scalar_dense.default:
            return bool(get_fake(node.args[0]).device == self._device)
        if node.target in _QUIET or is_complex_view(node):
            return self._can_write(node)
        return node.op == "call_function" and node not in self._exposed and not changes_layout(node)

    def _try(self, node: fx.Node, trial: Lowering, inside: set[fx.Node]) -> bool:
        inside.add(node)
        trial.symbols.clear()
        try:
            is_copy = node.target is aten._to_copy.default
            if not is_copy and any(map(self._stays_on_host, node.all_input_nodes)):
                raise Unsupported(f"a large tensor on the host in a graph on {self._device}")
            trial.get(node)
            if not trial.symbols <= self._sources.keys():
                raise Unsupported("a size that may be negative")
            self._measured.update(self._sources[name][0] for name in trial.symbols)
        except (Unsupported, Error, GuardOnDataDependentSymNode) as reason:
            inside.remove(node)
            is_open = isinstance(reason, GuardOnDataDependentSymNode)
            why = "a choice that depends on data" if is_open else str(reason)
            if node.target not in _QUIET:
                self.fallbacks.setdefault(str(node.target), (why, node))
        return node in inside

    def _is_read_outside(self, node: fx.Node, stage: set[fx.Node], by_torch: bool = False) -> bool:
        """A segment reads no tensor to learn a size, so only PyTorch does through one."""
        if node in self._measured:
            return True
        for user in node.users:
            if user in self._given:
                return True
            if user in self._floating:
                is_size = by_torch or is_arithmetic(user)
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
                    if not isinstance(get_fake(node), torch.Tensor):
                        copies[node] = graph.call_method("item", (copies[node],))
                    elif (device := get_fake(node).device) != self._device:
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
        if len(segments) == 1 and (interface := _find_interface(graph, segments[0])):
            return segments[0].make_caller(interface)
        return fx.GraphModule(self._module, graph).forward  # type: ignore[no-any-return]

    def _make_segment(
        self, stage: list[fx.Node], options: Options, weights: Sequence[fx.Node]
    ) -> Segment | None:
        members = set(stage)
        single = [x for x in stage if not isinstance(get_fake(x), tuple | list | None)]
        outputs = [x for x in single if not is_write(x) and self._is_read_outside(x, members)]
        effects = [x for x in stage if is_write(x) or x.target in ASSERTIONS]
        if not outputs and not any(map(is_write, effects)):
            if not effects:
                return None
            # A model needs an output.
            outputs = single[-1:]
        inside = members | (self._floating - self._given)
        nodes = [node for node in stage if node.users or node in effects]
        start = functools.partial(Lowering, inside, self._device, origins=self._origins)
        return Segment(nodes, start, outputs, self._constants, weights, self._device, options)

    def _pass(
        self, segment: Segment, graph: fx.Graph, copy: Callable[[fx.Node], fx.Node]
    ) -> tuple[fx.Node, ...]:
        """The arguments of `segment.run`."""
        tensors = []
        for node, order in segment.inputs.items():
            tensor = copy(node)
            if not isinstance(get_fake(node), torch.Tensor):
                tensors.append(graph.call_function(send_float, (tensor, self._device)))
                continue
            if get_fake(node).device != self._device:
                tensor = graph.call_function(send_tensor, (tensor, self._device))
            # Dynamo guards the strides of inputs, but an op's may differ from what was inferred.
            if order is None or (node.op != "placeholder" and node not in self._ours):
                tensor = graph.call_function(make_dense, (tensor, order))
            tensors.append(tensor)
        sizes = [
            copy(node) if axis is None else graph.call_method("size", (copy(node), axis))
            for node, axis in map(self._sources.__getitem__, segment.symbols)
        ]
        return (*tensors, *sizes, *map(copy, segment.weights))
