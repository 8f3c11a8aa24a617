"""Which inputs `freeze_weights` makes constants of.

A weight is a parameter, or the statistics of a batch norm. No other buffer is, nor a tensor with a
static address: caches are of that kind, and eager code can write them in ways that leave no trace.
A weight that turns out to be state is thawed, and is read at each call from then on.
"""

import operator
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils._python_dispatch import is_traceable_wrapper_subclass
from torch.utils.weak import WeakIdKeyDictionary

_BATCH_NORMS = (torch.nn.functional.batch_norm, torch.batch_norm)
_get_version = operator.attrgetter("_version")
# The parameters that a compiled graph has written.
_written = WeakIdKeyDictionary()
_graphs: "weakref.WeakSet[FrozenGraph]" = weakref.WeakSet()


def _is_statistic(node: fx.Node) -> bool:
    if not node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type"):
        return False
    return all(user.target in _BATCH_NORMS and user.args[0] is not node for user in node.users)


def _count_parts(value: Any) -> int:
    """The inputs that PyTorch makes of one. A quantized weight, for example, has several."""
    if not is_traceable_wrapper_subclass(value):
        return 1
    return sum(_count_parts(getattr(value, name)) for name in value.__tensor_flatten__()[0])


def find_weights(outer: fx.Graph, inputs: Sequence[Any], inner: fx.Graph) -> dict[int, bool]:
    """The positions of the weights among the inputs of the ATen graph `inner`, and for each whether
    to watch it for writes: a parameter that nothing trains may well be a cache."""
    owners = [
        (node, value)
        for node, value in zip(outer.find_nodes(op="placeholder"), inputs, strict=True)
        for _ in range(_count_parts(value))
    ]
    if len(owners) != len(inner.find_nodes(op="placeholder")):
        return {}
    return {
        position: not value.requires_grad and not value.is_inference()
        for position, (node, value) in enumerate(owners)
        if isinstance(value, torch.nn.Parameter) or _is_statistic(node)
    }


def note_writes(run: Callable[..., Any], positions: Collection[int]) -> Callable[..., Any]:
    """For a graph that writes the parameters at `positions`, which others may have frozen."""

    def run_writer(*arguments: Any) -> Any:
        for position in positions:
            if arguments[position] not in _written:
                _written[arguments[position]] = True
                for graph in list(_graphs):
                    graph.distrust()
        return run(*arguments)

    return run_writer if positions else run


class FrozenGraph:
    """Calls what `build` makes of the positions of the weights, and anew if one is thawed."""

    def __init__(
        self, build: Callable[[Iterable[int]], Callable[..., Any]], weights: Mapping[int, bool]
    ) -> None:
        self._build = build
        # The version that each watched weight had when it was frozen.
        self._versions = WeakIdKeyDictionary()
        # The sets of weights that have been found unchanged: several models may share one graph.
        self._known: dict[tuple[int, ...], object] = {}
        self._freeze(weights)
        _graphs.add(self)

    def _freeze(self, weights: Mapping[int, bool]) -> None:
        self._run, self._weights = self._build(weights), weights
        self._watched = [position for position, is_watched in weights.items() if is_watched]
        self._first = next(iter(weights), 0)
        self.distrust()

    def distrust(self) -> None:
        self._known.clear()

    def _is_state(self, tensor: torch.Tensor, is_watched: bool) -> bool:
        if is_watched and self._versions.setdefault(tensor, tensor._version) != tensor._version:
            return True
        return tensor in _written

    def _review(self, key: tuple[int, ...], arguments: Sequence[Any]) -> None:
        kept = {x: y for x, y in self._weights.items() if not self._is_state(arguments[x], y)}
        if len(kept) < len(self._weights):
            self._freeze(kept)
            return
        # A later tensor may get the identity of one that has died.
        known = self._known
        known[key] = [
            weakref.ref(arguments[position], lambda _: known.pop(key, None))
            for position in (self._first, *self._watched)
        ]

    def __call__(self, *arguments: Any) -> Any:
        if self._weights:
            watched = [arguments[position] for position in self._watched]
            key = (id(arguments[self._first]), *map(id, watched), *map(_get_version, watched))
            if key not in self._known:
                self._review(key, arguments)
        return self._run(*arguments)
