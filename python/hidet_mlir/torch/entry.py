"""Where `torch.compile` hands over Dynamo's graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils import _pytree as pytree

from .attention import keep_attention_whole
from .compiler import Compiler
from .config import dynamo_config
from .fallback import fall_back
from .flex import spell_flex_attention_out
from .floats import fix_settings
from .overlap import Function
from .repairs import repair
from .report import with_report
from .saving import SavedFunction, is_being_saved
from .stealing import give_all_back


def _find_gradient(module: fx.GraphModule) -> fx.Node | None:
    for node in module.graph.nodes:
        values = pytree.tree_leaves(node.meta.get("example_value"))
        if node.op != "placeholder" and any(getattr(x, "grad_fn", None) for x in values):
            return node
    return None


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Function:
    """The entry point that `torch.compile` finds by the name `hidet_mlir`."""
    chosen = dynamo_config.resolve(mode, options)
    node = _find_gradient(module)
    if node or not chosen.freezes:
        give_all_back(inputs)
    if node:
        fall_back({"a call that needs gradients": ("use torch.no_grad()", node)}, chosen)
        return module.forward  # type: ignore[no-any-return]
    if chosen.print_input_graph:
        module.print_readable()
    fix_settings(module)
    repair(module)
    keep_attention_whole(module)
    spell_flex_attention_out(module)
    if is_being_saved():
        return SavedFunction.compile(module, inputs, chosen)
    try:
        compiled = Compiler(module, inputs, chosen).compile()
    except GuardOnDataDependentSymNode as error:
        # The rule for some op's shape has asked more than Dynamo's did.
        why = f"its trace depends on whether {error.cond}"
        fall_back({"a graph with sizes from data": (why, module.graph.output_node())}, chosen)
        give_all_back(inputs)
        return module.forward  # type: ignore[no-any-return]
    return with_report(compiled, module.forward) if chosen.correctness_report else compiled
