"""Which inputs `freeze_weights` makes constants of.

A weight is a parameter, or the statistics of a batch norm. No other buffer is, nor a tensor with a
static address: caches are of that kind, and eager code can write them in ways that leave no trace.
A weight that turns out to be state is thawed, and is read at each call from then on.
"""

import enum
import gc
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
# For each statistic, the `num_batches_tracked` of its batch norm.
_counters = WeakIdKeyDictionary()


class Watch(enum.Enum):
    """What shows that eager code has written a weight."""

    NOTHING = enum.auto()
    VERSION = enum.auto()
    # Training updates a statistic and leaves its version, but not that of the count of batches.
    COUNTER = enum.auto()


def _is_statistic(node: fx.Node) -> bool:
    if not node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type"):
        return False
    return all(user.target in _BATCH_NORMS and user.args[0] is not node for user in node.users)


def _count_parts(value: Any) -> int:
    """The inputs that PyTorch makes of one. A quantized weight, for example, has several."""
    if not is_traceable_wrapper_subclass(value):
        return 1
    return sum(_count_parts(getattr(value, name)) for name in value.__tensor_flatten__()[0])


def _choose_watch(weight: torch.Tensor) -> Watch:
    """A parameter that nothing trains may well be a cache."""
    if weight.requires_grad or weight.is_inference():
        return Watch.NOTHING
    return Watch.VERSION if isinstance(weight, torch.nn.Parameter) else Watch.COUNTER


def _find_counters(statistics: Iterable[torch.Tensor]) -> None:
    """A graph is given only tensors, and those of any model, so this looks at all modules."""
    if all(each in _counters for each in statistics):
        return
    for module in gc.get_objects():
        if issubclass(type(module), torch.nn.modules.batchnorm._BatchNorm):
            buffers = vars(module).get("_buffers", {})
            counter = buffers.get("num_batches_tracked")
            if counter is None or counter.is_inference():
                continue
            for statistic in map(buffers.get, ("running_mean", "running_var")):
                if statistic is not None:
                    _counters[statistic] = counter


def find_weights(outer: fx.Graph, inputs: Sequence[Any], inner: fx.Graph) -> dict[int, Watch]:
    """The positions of the weights among the inputs of the ATen graph `inner`."""
    owners = [
        (node, value)
        for node, value in zip(outer.find_nodes(op="placeholder"), inputs, strict=True)
        for _ in range(_count_parts(value))
    ]
    if len(owners) != len(inner.find_nodes(op="placeholder")):
        return {}
    return {
        position: _choose_watch(value)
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
        self, build: Callable[[Iterable[int]], Callable[..., Any]], weights: Mapping[int, Watch]
    ) -> None:
        self._build = build
        # The version that each watched weight had when it was frozen.
        self._versions = WeakIdKeyDictionary()
        # The sets of weights that have been found unchanged: several models may share one graph.
        # Each has its counters, the sum of their versions, and what removes it when it dies.
        self._known: dict[tuple[int, ...], tuple[list[torch.Tensor], int, object]] = {}
        self._freeze(weights)
        _graphs.add(self)

    def _freeze(self, weights: Mapping[int, Watch]) -> None:
        self._run, self._weights = self._build(weights), weights
        self._watched = [x for x, watch in weights.items() if watch is not Watch.NOTHING]
        self._first = next(iter(weights), 0)
        self.distrust()

    def distrust(self) -> None:
        self._known.clear()

    def _is_state(self, tensor: torch.Tensor, watch: Watch) -> bool:
        if tensor in _written or (watch is Watch.COUNTER and tensor not in _counters):
            return True
        if watch is Watch.NOTHING:
            return False
        version = tensor._version + (_counters[tensor]._version if watch is Watch.COUNTER else 0)
        return bool(self._versions.setdefault(tensor, version) != version)

    def _review(self, key: tuple[int, ...], arguments: Sequence[Any]) -> None:
        statistics = [arguments[x] for x, watch in self._weights.items() if watch is Watch.COUNTER]
        _find_counters(statistics)
        kept = {x: y for x, y in self._weights.items() if not self._is_state(arguments[x], y)}
        if len(kept) < len(self._weights):
            self._freeze(kept)
            return
        counters = list({_counters[each] for each in statistics})
        # A later tensor may get the identity of one that has died.
        known = self._known
        references = [
            weakref.ref(arguments[position], lambda _: known.pop(key, None))
            for position in (self._first, *self._watched)
        ]
        known[key] = counters, sum(map(_get_version, counters)), references

    def run(self, *arguments: Any) -> Any:
        if self._weights:
            key: tuple[int, ...] = (id(arguments[self._first]),)
            if self._watched:
                watched = [arguments[position] for position in self._watched]
                key += (*map(id, watched), *map(_get_version, watched))
            found = self._known.get(key)
            if not found or (found[0] and sum(map(_get_version, found[0])) != found[1]):
                self._review(key, arguments)
        return self._run(*arguments)
