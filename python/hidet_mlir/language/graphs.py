"""From a recording to a graph: the step of a decoder, with its pools of pages, or an encoder."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import fx

from .._arrays import dtype_name
from .._builder import Constant, Dim, Value
from .._native import Error
from ..graph import Graph
from ..torch.lowering import Lowering, Operand, get_fake, lowers
from ..torch.symbols import SYMBOLIC, Unsupported, get_expr
from .interfaces import ATTEND, MASK
from .recording import Recording, find_needed, refuse

# Where a layer's window would stand, this marks one that attends to the encoder's states.
SOURCE = -1


@lowers(MASK)
def _refuse_mask(*_: object) -> Value:
    raise Unsupported("a mask outside transformers' interface for attention")


class _Lowering(Lowering):
    """Lends the weights, and gives the inputs and symbols their public names."""

    def __init__(self, recording: Recording, result: fx.Node) -> None:
        self._nodes = [x for x in find_needed(result) if not isinstance(get_fake(x), SYMBOLIC)]
        computed = {x for x in self._nodes if x.op == "call_function"}
        super().__init__(computed, torch.device("cpu"), recording.constants, {})
        self._recording, self._result = recording, result
        self._spellings: dict[str, str] = {}
        # For each attention with a cache, its operands from the keys' pool on, and its window.
        self.caches: dict[fx.Node, tuple[list[Value], int]] = {}

    def constant(self, array: object, name: str) -> Value:
        return self.builder.constant(Constant(array, is_lent=True), name)

    def spell(self, sizes: Any) -> list[Dim]:
        """No symbol is part of another's name, as each stands in parentheses."""
        dims = super().spell(sizes)
        for theirs, ours in self._spellings.items():
            dims = [x.replace(theirs, ours) if isinstance(x, str) else x for x in dims]
        return dims

    def add_input(self, name: str, symbol: str) -> None:
        node = self._recording.inputs[name]
        fake = get_fake(node)
        if isinstance(fake.size(0), torch.SymInt):
            self._spellings[f"({get_expr(fake.size(0))})"] = f"({symbol})"
        self._values[node] = self.builder.input(
            name, dtype_name(fake.dtype), self.spell(fake.shape)
        )

    def finish(self, name: str) -> Graph:
        for node in self._nodes:
            try:
                self.get(node)
            except (Unsupported, Error) as reason:
                raise refuse(
                    node, f"needs {node.target}, which does not compile: {reason}"
                ) from None
        return Graph(self.builder.finish([self.get(self._result)], [name]))


@lowers(ATTEND)
def _attend(
    g: _Lowering,
    query: Operand,
    key: Operand,
    value: Operand,
    visible: None,
    sinks: Operand | None,
    bias: Operand | None,
    scale: float,
    cap: float | None,
) -> Value:
    operands = [g.use(each) for each in (query, key, value)]
    if g.node not in g.caches:
        if sinks or cap:
            raise Unsupported("sinks or a cap in an encoder")
        return g.op("ScaledDotProductAttention", *operands, g.use_optional(bias), scale=scale)
    cache, window = g.caches[g.node]
    heads = query.shape[1]
    optional = (
        g.reshape(g.use(sinks), [heads]) if sinks else None,
        g.expand(g.use(bias), [heads, bias.shape[1]]) if bias else None,
    )
    form = {"scale": scale, "causal": window != SOURCE, "window": max(window, 0), "cap": cap}
    attributes = {name: x for name, x in form.items() if x or name in ("scale", "causal")}
    return g.op("PagedAttention", *operands, *cache, *optional, **attributes)


def _name_pool(window: int) -> str:
    return {0: "all", SOURCE: "source"}.get(window, f"window.{window}")


def build_step(
    recording: Recording, logits: fx.Node, windows: Mapping[fx.Node, int], page_size: int
) -> Graph:
    """`windows` has that of each attention, in order, with 0 for none."""
    g = _Lowering(recording, logits)
    for name, symbol in ("tokens", "tokens"), ("positions", "tokens"), ("picks", "picks"):
        g.add_input(name, symbol)
    pages = g.builder.input("pages", "int32", ["listed"])
    for window in sorted(set(windows.values()), key=lambda x: (x == SOURCE, x)):
        pool = _name_pool(window)
        table = g.builder.input(f"table.{pool}", "int32", ["sequences", 6])
        if window == SOURCE:
            g.add_input("source", "rows")
        for layer, node in enumerate(windows):
            if windows[node] != window:
                continue
            states = []
            for name, fake in zip(("keys", "values"), map(get_fake, node.args[1:3]), strict=True):
                _, groups, _, width = fake.shape
                shape: Sequence[Dim] = f"pool_{pool.replace('.', '_')}", groups, page_size, width
                dtype = dtype_name(get_fake(node).dtype)
                states.append(g.builder.input(f"{name}.{layer}", dtype, shape))
            g.caches[node] = [*states, table, pages], window
    return g.finish("logits")


def build_encoder(recording: Recording, name: str, states: fx.Node) -> Graph:
    """`name` is that of its one input."""
    g = _Lowering(recording, states)
    g.add_input(name, "length")
    return g.finish("states")
