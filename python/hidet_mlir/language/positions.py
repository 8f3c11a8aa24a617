"""What a traced model makes of positions: its windows, its biases, and how many it can take.

The parts of the graph that follow from positions and weights alone are run on real tensors.
"""

import torch
from torch import fx

from ..torch.lowering import get_arguments, get_fake
from ..torch.symbols import SYMBOLIC, get_expr
from .recording import Recording, find_needed, refuse

aten = torch.ops.aten
# Masks are examined for so many keys, and biases for so many pairs of positions each way.
_MASK_KEYS = 1 << 20
_BIAS_KEYS = 1024


class Positions:
    def __init__(self, recording: Recording, limit: int | None) -> None:
        self._recording = recording
        self._input = recording.inputs["positions"]
        self._tokens = get_expr(get_fake(self._input).size(0))
        # The most tokens of a sequence for which the graph is the model.
        self.limit = limit
        self._windows: dict[tuple[fx.Node, bool], int] = {}
        self._biases: dict[fx.Node, fx.Node | None] = {}
        # The model may have branched on the length.
        if (upper := recording.sizes.var_to_range[self._tokens].upper).is_Integer:
            self._restrict(int(upper))

    def _restrict(self, limit: int) -> None:
        self.limit = min(limit, self.limit or limit)

    def _evaluate(
        self, node: fx.Node, what: str, length: int, **inputs: torch.Tensor
    ) -> torch.Tensor:
        """For a sequence, and a source, of this length."""
        given = {"positions": torch.arange(length), **inputs}
        sizes = {}
        if source := self._recording.inputs.get("source"):
            sizes[get_expr(get_fake(source).size(0))] = length
        for name, value in given.items():
            shape = get_fake(self._recording.inputs[name]).shape
            sizes |= dict(zip(map(get_expr, shape), value.shape, strict=True))
        return self._recording.evaluate(
            node, what, given, {x: sizes[x] for x in sizes if x.is_Symbol}
        )

    def find_window(self, mask: fx.Node, is_causal: bool) -> int:
        """How many keys a query sees, or 0 for all."""
        if (mask, is_causal) not in self._windows:
            length = min(self.limit or _MASK_KEYS, _MASK_KEYS)
            spread = {0, 1, 2, length - 2, *((length - 1) // x for x in (1, 3, 7, 61, 509))}
            queries = torch.tensor(sorted(x for x in spread if 0 <= x < length))[:, None]
            keys = torch.arange(length)[None]
            seen = self._evaluate(mask, "has a mask that", length, queries=queries, keys=keys)
            seen = seen.expand(len(queries), length)
            window = int(seen[-1].sum())
            expected = (keys <= queries) & (keys > queries - window)
            if not is_causal and not seen.all():
                raise refuse(mask, "hides some of the encoder's states from attention")
            if is_causal and not (window and torch.equal(seen, expected)):
                kind = "looks ahead" if (seen & (keys > queries)).any() else "has chunks or gaps"
                raise refuse(mask, f"has a mask that {kind}; only causal masks and windows work")
            self._windows[mask, is_causal] = window % length
        return self._windows[mask, is_causal]

    def find_bias(self, bias: fx.Node, is_causal: bool) -> fx.Node | None:
        """A constant with each head's bias by distance, or None if it is zero."""
        if bias not in self._biases:
            length = min(self.limit or _BIAS_KEYS, _BIAS_KEYS)
            values = self._evaluate(bias, "adds a bias to its scores that", length)
            values = values.expand(1, -1, length, length)[0]
            self._biases[bias] = None
            if values.any():
                moves = (values[:, 1:, 1:] != values[:, :-1, :-1]).any(0).tril().any()
                if moves or not is_causal:
                    raise refuse(bias, "adds a bias to its scores that is not one by distance")
                table = values[:, :, 0]
                changes = (table != table[:, -1:]).any(0).nonzero()
                table = table[:, : int(changes.max()) + 2 if len(changes) else 1].contiguous()
                self._biases[bias] = self._recording.add_constant(table, "bias_by_distance")
                self._restrict(length)
        return self._biases[bias]

    def _is_length(self, size: object) -> bool:
        return isinstance(size, torch.SymInt) and get_expr(size) == self._tokens

    def replace_counts(self, result: fx.Node) -> None:
        """Where the model counts its rows, or takes a table's first rows, it means positions."""
        recording = self._recording
        for node in find_needed(result):
            if node.target not in (aten.arange.start_step, aten.slice.Tensor):
                continue
            given, fake = get_arguments(node), get_fake(node)
            start, step, axis = given.get("start") or 0, given.get("step", 1), given.get("dim", 0)
            table = get_fake(given["self"]) if "self" in given else None
            if node.meta.get("is_ours") or not self._is_length(fake.size(axis)):
                continue
            if isinstance(start, fx.Node) or isinstance(step, fx.Node):
                continue
            if table is not None and (start < 0 or isinstance(table.size(axis), torch.SymInt)):
                continue
            recording.places[-1] = node.meta.get("place", "")
            with recording.graph.inserting_before(node), recording.running():
                value = get_fake(self._input)
                value = value if (start, step) == (0, 1) else value * step + start
                value = value.to(fake.dtype) if table is None else table.index_select(axis, value)
            node.replace_all_uses_with(recording.find(value))

    def fit_tables(self, result: fx.Node) -> None:
        """Limits the positions to those that each table of them has."""
        # The nodes that follow from positions and weights alone, and whether from positions.
        known = dict.fromkeys(self._recording.constants, False) | {self._input: True}
        for node in find_needed(result):
            operands = [x for x in node.all_input_nodes if not isinstance(get_fake(x), SYMBOLIC)]
            if node.op == "call_function" and all(x in known for x in operands):
                known[node] = any(known[x] for x in operands)
            for index, size in _list_lookups(node):
                if known.get(index) and isinstance(size, int):
                    length = min(self.limit or size + 1, size + 1)
                    values = self._evaluate(index, "has an index that", length)
                    axis = next(
                        x for x, y in enumerate(get_fake(index).shape) if not isinstance(y, int)
                    )
                    misfits = (values >= size).movedim(axis, 0).reshape(length, -1).any(1)
                    if misfits.any():
                        self._restrict(int(misfits.nonzero().min()))


def _list_lookups(node: fx.Node) -> list[tuple[fx.Node, object]]:
    """Each index of the node, with the size of the axis that it indexes."""
    if node.target is aten.embedding.default:
        return [(node.args[1], get_fake(node.args[0]).size(0))]
    if node.target in (aten.index_select.default, aten.gather.default):
        return [(node.args[2], get_fake(node.args[0]).size(node.args[1]))]
    if node.target is aten.index.Tensor:
        pairs = zip(node.args[1], get_fake(node.args[0]).shape, strict=False)
        return [(index, size) for index, size in pairs if index is not None]
    return []
