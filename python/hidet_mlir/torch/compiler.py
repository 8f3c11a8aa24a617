"""From Dynamo's graph to a function. PyTorch makes the graph functional and decomposes it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.debugging import boxed_nop
from torch._functorch._aot_autograd.schemas import OutputType
from torch._functorch.aot_autograd import aot_module_simplified
from torch._guards import TracingContext
from torch.fx.experimental.symbolic_shapes import free_symbols, free_unbacked_symbols
from torch.utils import _pytree as pytree

from .._native import Error
from .aten import get_table, without_stand_ins
from .attention import keep_attention_whole
from .config import Options, dynamo_config
from .lowering import get_fake
from .partition import Partition
from .repairs import repair
from .report import with_report

_warned: set[str] = set()


class FallbackWarning(UserWarning):
    """Something runs in PyTorch instead."""


def _fall_back(reasons: Mapping[str, str], options: Options) -> None:
    if options.strict and reasons:
        listed = "; ".join(f"{what} ({why})" for what, why in reasons.items())
        raise Error(f"unsupported in strict mode: {listed}")
    for what, why in reasons.items():
        if what not in _warned:
            _warned.add(what)
            message = f"hidet-mlir leaves {what} to PyTorch ({why})"
            warnings.warn(message, FallbackWarning, stacklevel=1)


def _needs_gradients(module: fx.GraphModule) -> bool:
    computed = [x.meta.get("example_value") for x in module.graph.nodes if x.op != "placeholder"]
    return any(getattr(x, "grad_fn", None) is not None for x in pytree.tree_leaves(computed))


def _specialize_floats(module: fx.GraphModule) -> None:
    """With `dynamic=True`, each float, such as an epsilon, would reach a GPU by a copy per call."""
    for node in module.graph.nodes:
        value = node.meta.get("example_value")
        is_float = node.target == "item" and isinstance(value, torch.SymFloat)
        if is_float and not free_unbacked_symbols(value):
            float(value)


def _find_weights(module: fx.GraphModule, metadata: Any) -> list[fx.Node]:
    inputs = module.graph.find_nodes(op="placeholder")
    if len(inputs) != len(metadata.input_info):
        return []
    return [
        inputs[position]
        for position in metadata.static_input_indices
        if not metadata.input_info[position].mutates_data
        and not free_symbols(get_fake(inputs[position]))
    ]


def _is_pure(metadata: Any, inputs: Sequence[Any], outer: fx.Graph, inner: fx.Graph) -> bool:
    """Whether PyTorch's wrapper has nothing to do: no mutation, alias, subclass or effect."""

    def count(graph: fx.Graph) -> tuple[int, int]:
        return len(graph.find_nodes(op="placeholder")), len(graph.output_node().args[0])

    plain = (torch.Tensor, torch.nn.Parameter)
    return (
        count(outer) == count(inner)
        and all(type(x) in plain for x in inputs if isinstance(x, torch.Tensor))
        and not any(each.mutates_data or each.mutates_metadata for each in metadata.input_info)
        and all(each.output_type is OutputType.non_alias for each in metadata.output_info)
        and not metadata.tokens
        and metadata.grad_enabled_mutation is None
    )


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Callable[..., Any]:
    """The entry point that `torch.compile` finds by the name `hidet_mlir`."""
    chosen = dynamo_config.resolve(mode, options)
    if _needs_gradients(module):
        _fall_back({"a call that needs gradients": "use torch.no_grad()"}, chosen)
        return module.forward  # type: ignore[no-any-return]
    if chosen.print_input_graph:
        module.print_readable()
    _specialize_floats(module)
    repair(module)
    keep_attention_whole(module)
    shortcuts: list[Callable[..., Any]] = []

    def compile_aten(aten: fx.GraphModule, _: object) -> Callable[..., Any]:
        metadata = TracingContext.get().fw_metadata
        partition = Partition(aten)
        _fall_back(partition.fallbacks, chosen)
        run = partition.build(chosen, _find_weights(aten, metadata) if chosen.freezes else [])
        # The wrapper costs more time than all else in a call.
        if not partition.fallbacks and _is_pure(metadata, inputs, module.graph, aten.graph):
            shortcuts.append(run)

        def run_boxed(arguments: list[Any]) -> Any:
            return run(*arguments)

        run_boxed._boxed_call = True  # type: ignore[attr-defined]
        return run_boxed

    with without_stand_ins():
        wrapped = aot_module_simplified(
            module,
            inputs,
            fw_compiler=boxed_nop,
            inference_compiler=compile_aten,
            decompositions=get_table(),
        )
    compiled: Callable[..., Any] = shortcuts[0] if shortcuts else wrapped
    return with_report(compiled, module.forward) if chosen.correctness_report else compiled
