"""A part of a graph that is compiled as one model, and called on PyTorch's own tensors."""

import functools
import itertools
import weakref
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily

from .. import _arrays, _native, _runtime
from . import stealing, switches
from .caller import LateTensor, make_caller
from .config import Options
from .layouts import Result
from .lowering import Lowering, get_fake
from .programs import compile_model
from .symbols import find_dense_order
from .writes import is_write

_MAX_CALLS = 256
_serials = itertools.count()
_totals: Counter[str] = Counter()
_calls: "weakref.WeakSet[_runtime.Call]" = weakref.WeakSet()


def collect_statistics() -> dict[str, int]:
    """The `graphs` and the `candidates` that this process has compiled, and the `runs`, `replays`
    and tensor `copies` of the graphs that are still alive."""
    found = [call.get_statistics() for call in _calls]
    counts = {name: sum(getattr(x, name) for x in found) for name in ("runs", "replays", "copies")}
    return {"graphs": _totals["graphs"], "candidates": _totals["candidates"], **counts}


class Segment:
    """`run` takes the inputs, the values of the symbols and the frozen weights, in that order."""

    def __init__(
        self,
        nodes: Sequence[fx.Node],
        start: Callable[..., Lowering],
        outputs: Sequence[fx.Node],
        constants: dict[fx.Node, Any],
        weights: Container[fx.Node],
        device: torch.device,
        options: Options,
    ) -> None:
        self._nodes, self._start, self._constants = nodes, start, constants
        self._device, self._options = device, options
        self.outputs = outputs
        # An integer leaves as a scalar.
        scalar = torch.empty((), dtype=torch.int64, device="meta")
        fakes = [x if isinstance(x, torch.Tensor) else scalar for x in map(get_fake, outputs)]
        self._orders = [find_dense_order(x) or list(range(x.dim())) for x in fakes]
        self._results = list(map(Result, fakes, self._orders))
        lowering, model = self._lower({}, {})
        self.inputs = {
            node: order for node, order in lowering.inputs.items() if node not in weights
        }
        self.weights = [node for node in lowering.inputs if node in weights]
        self.symbols = sorted(lowering.symbols)
        # The weights whose memory PyTorch is to give up.
        self.loot: list[fx.Node] = []
        # By the precision and the identities of the weights: several models may share one graph.
        self._executables: dict[tuple[Any, ...], _native.Handle] = {}
        self._calls: dict[tuple[Any, ...], Any] = {}
        follow = switches.make_follower(nodes, device, options)
        if not self.weights:
            precision = follow()
            self._executables[precision,] = self._compile(model, precision)
        counts = len(self.inputs), len(self.symbols), len(self.weights), len(outputs)
        self.make_caller = functools.partial(
            make_caller,
            counts,
            device,
            lowering.has_open_sizes,
            follow,
            self._calls.get,
            self._prepare,
        )
        self.run = self.make_caller()

    def _lower(
        self, weights: Mapping[fx.Node, torch.Tensor], fixed: Mapping[str, int]
    ) -> tuple[Lowering, _native.Handle]:
        values = {node: stealing.get_values(tensor) for node, tensor in weights.items()}
        g = self._start(self._constants | values, fixed=fixed)
        with unset_fake_temporarily():
            for node in self._nodes:
                g.get(node)
                if is_write(node):
                    g.write(node)
            results = [
                g.permute(g.get(x), y) for x, y in zip(self.outputs, self._orders, strict=True)
            ]
        # A symbol reaches the model as a dim of an input that has no elements.
        for name in self.symbols if weights or fixed else sorted(g.symbols):
            g.builder.input(name, "uint8", [0, fixed.get(name, name)])
        return g, g.builder.finish(results)

    def _compile(self, model: _native.Handle, precision: switches.Precision) -> _native.Handle:
        device = switches.open_device(self._device, self._options)
        options = self._options.for_compiler() | dict(
            zip(("mma", "conv-mma"), precision, strict=True)
        )
        # Dynamo compiles again when this changes.
        options["deterministic"] = torch.are_deterministic_algorithms_enabled()
        if self._options.dump_graph_ir:
            options["dump-graph-ir"] = Path(self._options.dump_graph_ir, f"graph_{next(_serials)}")
        if self._options.print_input_graph:
            print(_native.take_text(_native.function("ModelPrint")(model)))
        program = compile_model(model, device.get_compile_options(options))
        compiled = _native.query("ProgramDescribe", program, None)["candidates_compiled"]
        _totals.update(graphs=1, candidates=compiled)
        return device.load(program, options)

    def _add_executable(
        self, key: tuple[Any, ...], weights: Mapping[fx.Node, torch.Tensor]
    ) -> None:
        loot = [weights[node] for node in self.loot if stealing.steal(weights[node])]
        # The GPU then need not hold a weight twice, even for a moment.
        if loot and self._device.type == "cuda":
            torch.cuda.empty_cache()
        try:
            self._executables[key] = self._compile(self._lower(weights, {})[1], key[0])
        except BaseException:
            for tensor in loot:
                stealing.give_back(tensor)
            raise
        forget = weakref.WeakMethod(self._forget)
        for tensor in weights.values():
            weakref.finalize(tensor, lambda: (method := forget()) and method(key)).atexit = False

    def _forget(self, key: tuple[Any, ...]) -> None:
        self._executables.pop(key, None)
        self._calls.clear()

    def _make_allocator(
        self, call: _runtime.Call, position: int, symbols: Mapping[str, int]
    ) -> Callable[[], torch.Tensor | LateTensor]:
        result, device = self._results[position], self._device
        if position not in call.data_sized:
            return result.make_allocator(call.outputs[position][1], symbols, device)
        return functools.partial(
            LateTensor, call, lambda shape: result.make_allocator(shape, symbols, device)()
        )

    def _prepare(self, key: tuple[Any, ...], arguments: Sequence[Any]) -> Any:
        precision, *rest = key
        symbols = dict(zip(self.symbols, rest, strict=False))
        variant = (precision, *rest[len(symbols) :])
        weights = dict(zip(self.weights, arguments[len(self.inputs) + len(symbols) :], strict=True))
        if variant not in self._executables:
            self._add_executable(variant, weights)
        types = []
        for order, tensor in zip(self.inputs.values(), arguments, strict=False):
            shape = tensor.permute(order).shape if order else tensor.shape
            types.append((_arrays.dtype_name(tensor.dtype), tuple(shape)))
        types += [("uint8", (0, size)) for size in symbols.values()]
        memory = _native.ON_DEVICE if self._device.type == "cuda" else _native.ON_HOST
        try:
            call = _runtime.Call(self._executables[variant], types, memory)
        except _native.Error:
            if not symbols:
                raise
            # Dynamo has guards that no shape can express. To make `(n + 1) // 2` be 2, the
            # compiler takes `n` to be 4, and so 3 needs a model of its own.
            model = self._lower(weights, symbols)[1]
            call = _runtime.Call(self._compile(model, precision), types, memory)
        _calls.add(call)
        allocators = [
            self._make_allocator(call, position, symbols) for position in range(len(self._results))
        ]
        if len(self._calls) >= _MAX_CALLS:
            self._calls.pop(next(iter(self._calls)), None)
        prepared = self._calls[key] = (call, call.handle._as_parameter_.value, *allocators)
        return prepared
