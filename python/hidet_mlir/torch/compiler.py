"""From Dynamo's graph to a function. PyTorch decomposes it, and mostly makes it functional."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import torch
from torch import fx
from torch._functorch._aot_autograd.schemas import OutputType
from torch._guards import TracingContext
from torch._subclasses import FakeTensor
from torch.fx.experimental.symbolic_shapes import PendingUnbackedSymbolNotFound, free_symbols

from . import pickling
from .aten import without_stand_ins
from .aten.sampling import add_seeds
from .aten.strides import moves_elements
from .complex import split_complex
from .config import Options
from .fallback import fall_back
from .floats import find_floats, with_floats
from .functional import make_functional
from .in_place import InPlaceTrace, depends_on_memory
from .layouts import find_fixed_offsets, is_strided
from .lowering import get_fake
from .overlap import Function, compile_when_called, guard_overlap
from .partition import Partition
from .weights import FrozenGraph, find_weights, note_writes
from .writes import count_writes, move_writes_up, returns_stale_view


def _is_pure(metadata: Any, outer: fx.Graph, inner: fx.Graph) -> bool:
    """Whether PyTorch's wrapper has nothing to do but count writes: no copy, alias or effect."""

    def count(graph: fx.Graph) -> tuple[int, int]:
        return len(graph.find_nodes(op="placeholder")), len(graph.output_node().args[0])

    return (
        count(outer) == count(inner)
        and not metadata.num_mutated_inp_runtime_indices
        and all(each.output_type is OutputType.non_alias for each in metadata.output_info)
        and not metadata.tokens
        and metadata.grad_enabled_mutation is None
    )


def _shows_written_memory(metadata: Any, aten: fx.Graph, partition: Partition) -> bool:
    """What `depends_on_memory` cannot see before the graph is traced."""
    inputs = metadata.input_info
    views = aten.find_nodes(op="call_function", target=torch.ops.aten.as_strided.default)
    return (
        any(each.mutates_metadata for each in inputs)
        or returns_stale_view(aten, metadata)
        or (
            any(each.mutates_data for each in inputs)
            and (
                any("as_strided" in op for op in partition.fallbacks)
                or any(map(moves_elements, views))
            )
        )
    )


class Compiler:
    def __init__(
        self,
        module: fx.GraphModule,
        inputs: Sequence[Any],
        options: Options,
        keeps_trace: bool = False,
    ) -> None:
        self._module, self._inputs, self._options = module, inputs, options
        # Only PyTorch's functional trace takes a subclass apart.
        plain = (torch.Tensor, torch.nn.Parameter, FakeTensor)
        self._is_plain = all(type(x) in plain for x in inputs if isinstance(x, torch.Tensor))
        self._keeps_trace = keeps_trace
        # What `restore` takes.
        self.is_in_place = False
        self.trace: bytes | None = None

    def compile(self) -> Function:
        if self._is_plain and depends_on_memory(self._module.graph):
            return self.compile_in_place()
        return self._compile_functional(may_cache=True) or self.compile_in_place()

    def restore(self, is_in_place: bool, trace: bytes | None) -> Function:
        """For a graph that was saved, and so lacks Dynamo's values."""
        if is_in_place:
            return self.compile_in_place()
        if not trace:
            return self._compile_functional(may_cache=False) or self.compile_in_place()

        def wrap(run: Function) -> Function:
            wrapper, again = make_functional(self._module, self._inputs, True, may_cache=False)
            assert again
            again.run = run
            return wrapper

        aten, metadata = pickling.load(trace, TracingContext.get().fake_mode)
        return self._finish(aten, metadata, wrap) or self.compile_in_place()

    def _build(
        self, aten: fx.GraphModule, partition: Partition, written: Collection[int]
    ) -> Function:
        options = self._options
        fall_back(partition.fallbacks, options)
        if not options.freezes:
            return partition.build(options, [])
        nodes = aten.graph.find_nodes(op="placeholder")
        found = find_weights(self._module.graph, self._inputs, aten.graph)
        parameters = [nodes[position] for position in found]

        def build(positions: Iterable[int]) -> Function:
            return partition.build(options, [nodes[x] for x in positions], parameters)

        weights = {
            position: watch
            for position, watch in found.items()
            if position not in written and not free_symbols(get_fake(nodes[position]))
        }
        return FrozenGraph(build, weights).run

    def _add_seeds(self, aten: fx.Graph) -> None:
        if not self._options.eager_random:
            add_seeds(aten)

    def _note_writes(self, run: Function, written: Iterable[int]) -> Function:
        return note_writes(
            run, [x for x in written if isinstance(self._inputs[x], torch.nn.Parameter)]
        )

    def _defer(self, aten: fx.Graph, placed: Sequence[int] = ()) -> Function:
        """Compiles in place for the sizes and floats of each call, and the offsets of the inputs
        `placed`."""
        module, options, floats = self._module, self._options, find_floats(aten)

        def compile_for(inputs: Sequence[Any]) -> Function:
            fixed = with_floats(module, {x: inputs[x].item() for x in floats}) if floats else module
            return Compiler(fixed, inputs, options).compile_in_place(bool(placed))

        fakes = list(map(get_fake, aten.find_nodes(op="placeholder")))
        return compile_when_called(compile_for, fakes, placed, floats)

    def compile_in_place(self, are_offsets_fixed: bool = False) -> Function:
        self.is_in_place = True
        with without_stand_ins():
            trace = InPlaceTrace(self._module, self._inputs)
        if not are_offsets_fixed and (placed := find_fixed_offsets(trace.module.graph)):
            return self._defer(trace.module.graph, placed)
        self._add_seeds(trace.module.graph)
        run = self._build(trace.module, Partition(trace.module), trace.written)
        return self._note_writes(trace.wrap(run), trace.written)

    def _compile_functional(self, may_cache: bool) -> Function | None:
        """None if the trace shows that writes must stay in place."""
        try:
            wrapper, trace = make_functional(self._module, self._inputs, self._is_plain, may_cache)
        except PendingUnbackedSymbolNotFound:
            # PyTorch cannot make a view of a written input anew if its size comes from data.
            if not self._is_plain:
                raise
            TracingContext.get().fake_mode.shape_env.pending_fresh_unbacked_symbols.clear()
            return None
        except RuntimeError as error:
            # PyTorch has no type for these refusals. The second is also that of a branch whose
            # operands share memory, even if it only reads them.
            if self._is_plain and re.search("functionaliz|might be aliasing", str(error)):
                return None
            raise
        if not trace:
            return wrapper
        if self._keeps_trace:
            with contextlib.suppress(pickling.Unpicklable):
                self.trace = pickling.dump((trace.module, trace.metadata))

        def wrap(run: Function) -> Function:
            trace.run = run
            return wrapper

        return self._finish(trace.module, trace.metadata, wrap)

    def _finish(
        self, aten: fx.GraphModule, metadata: Any, wrap: Callable[[Function], Function]
    ) -> Function | None:
        """Compiles a functional graph. `wrap` puts PyTorch's wrapper around a function."""
        # Calls whose inputs overlap can then be sent elsewhere.
        is_guarded = self._is_plain and len(metadata.input_info) == len(self._inputs)
        split_complex(aten.graph)
        self._add_seeds(aten.graph)
        move_writes_up(aten.graph, metadata)
        partition = Partition(aten, metadata.num_mutated_inp_runtime_indices, is_guarded)
        written = [x for x, each in enumerate(metadata.input_info) if each.mutates_data]
        # PyTorch merges the inputs that share memory into one, for their present offsets.
        is_merged = len(metadata.input_info) < len(self._inputs)
        shows_memory = _shows_written_memory(metadata, aten.graph, partition)
        if self._is_plain and (is_merged or shows_memory or find_fixed_offsets(aten.graph)):
            return None
        run = self._build(aten, partition, written)
        is_pure = self._is_plain and _is_pure(metadata, self._module.graph, aten.graph)
        if is_pure and not partition.fallbacks and not partition.leaves_writes():
            # The wrapper costs more time than all else in a call.
            return self._guard_writes(aten.graph, written, count_writes(run, metadata))
        return self._guard_writes(aten.graph, written, wrap(run)) if is_guarded else wrap(run)

    def _guard_writes(self, aten: fx.Graph, written: Collection[int], run: Function) -> Function:
        """The calls whose inputs overlap get a graph that writes in place."""
        if not written:
            return run
        fakes, overlapping = map(get_fake, aten.find_nodes(op="placeholder")), self._defer(aten)
        # A stolen weight has no address.
        steals = self._options.steal_weights
        stolen = find_weights(self._module.graph, self._inputs, aten) if steals else {}
        tensors = {x: fake for x, fake in enumerate(fakes) if is_strided(fake) and x not in stolen}
        return self._note_writes(guard_overlap(run, overlapping, tensors, written), written)
