"""A part of a graph that is compiled as one model, and called on PyTorch's own tensors."""

import contextlib
import functools
import itertools
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily

from .. import _arrays, _native, _runtime
from .caller import make_caller
from .config import Options
from .lowering import Lowering, get_fake
from .symbols import find_dense_order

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


def _get_strides(shape: Sequence[int], order: Sequence[int]) -> tuple[list[int], list[int]]:
    """The sizes and strides of a tensor that has `shape` when its axes are put in `order`."""
    sizes, strides, step = [0] * len(order), [0] * len(order), 1
    for size, axis in reversed(list(zip(shape, order, strict=True))):
        sizes[axis], strides[axis], step = size, step, step * max(size, 1)
    return sizes, strides


def _make_allocator(
    sizes: list[int], strides: list[int], dtype: torch.dtype, device: torch.device
) -> Callable[[], torch.Tensor]:
    """Inductor's skips the dispatcher, which takes most of the time, but cannot name a GPU."""
    if device.type == "cuda" and torch.cuda.device_count() > 1:
        return functools.partial(torch.empty_strided, sizes, strides, dtype=dtype, device=device)
    allocate = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
    return functools.partial(allocate, tuple(sizes), tuple(strides), dtype)


def _steal(weight: torch.Tensor) -> None:
    """Frees its memory, unless others share that. Dynamo's guards need the tensor to stay."""
    storage = weight.untyped_storage()
    if not storage.resizable() or storage.nbytes() != weight.nbytes:
        return
    # Eager mode would read through a null pointer. Only builds for a GPU can forbid that.
    forbid = getattr(torch._C, "_set_storage_data_ptr_access_error_msg", None)
    if forbid is None:
        warnings.warn("steal_weights frees nothing, as this PyTorch lacks CUDA", stacklevel=1)
        return
    storage.resize_(0)
    forbid(storage._cdata, "this weight's memory is gone, as steal_weights has freed it")


class Segment:
    """`run` takes the inputs, the values of the symbols and the frozen weights, in that order."""

    def __init__(
        self,
        nodes: Sequence[fx.Node],
        inside: Container[fx.Node],
        outputs: Sequence[fx.Node],
        constants: dict[fx.Node, Any],
        weights: Container[fx.Node],
        device: torch.device,
        options: Options,
    ) -> None:
        self._nodes, self._inside, self._constants = nodes, inside, constants
        self._device, self._options = device, options
        self.outputs = outputs
        self._orders = [find_dense_order(x) or list(range(x.dim())) for x in map(get_fake, outputs)]
        lowering, model = self._lower({})
        self.inputs = {
            node: order for node, order in lowering.inputs.items() if node not in weights
        }
        self.weights = [node for node in lowering.inputs if node in weights]
        self.symbols = sorted(lowering.symbols)
        # The weights whose memory PyTorch is to give up.
        self.loot: list[fx.Node] = []
        # By the identities of the frozen weights: several models may share one graph.
        self._executables: dict[tuple[int, ...], _native.Handle] = {}
        self._calls: dict[tuple[int, ...], Any] = {}
        if not self.weights:
            self._executables[()] = self._compile(model)
        counts = len(self.inputs), len(self.symbols), len(self.weights), len(outputs)
        self.run = make_caller(counts, device, self._calls.get, self._prepare)

    def _lower(self, weights: dict[fx.Node, Any]) -> tuple[Lowering, _native.Handle]:
        g = Lowering(self._inside, self._device, self._constants | weights)
        with unset_fake_temporarily():
            for node in self._nodes:
                g.get(node)
            results = [
                g.permute(g.get(x), y) for x, y in zip(self.outputs, self._orders, strict=True)
            ]
        # A symbol reaches the model as a dim of an input that has no elements.
        for name in self.symbols if weights else sorted(g.symbols):
            g.builder.input(name, "uint8", [0, name])
        return g, g.builder.finish(results)

    def _compile(self, model: _native.Handle) -> _native.Handle:
        is_gpu = self._device.type == "cuda"
        name = str(self._device) if is_gpu else "sim" if self._options.simulate else "cpu"
        with torch.cuda.device(self._device) if is_gpu else contextlib.nullcontext():
            device = _runtime.open_device(name)
        options = self._options.for_compiler()
        if self._options.dump_graph_ir:
            options["dump-graph-ir"] = Path(self._options.dump_graph_ir, f"graph_{next(_serials)}")
        if self._options.print_input_graph:
            print(_native.take_text(_native.function("ModelPrint")(model)))
        program = _native.create("Program", "Compile", model, device.get_compile_options(options))
        compiled = _native.query("ProgramDescribe", program, None)["candidates_compiled"]
        _totals.update(graphs=1, candidates=compiled)
        return device.load(program, options)

    def _freeze(self, tensors: Sequence[torch.Tensor]) -> None:
        weights = dict(zip(self.weights, tensors, strict=True))
        for node, tensor in weights.items():
            if tensor.numel() and not tensor.untyped_storage().nbytes():
                raise _native.Error(
                    f"a graph needs the weight {node.name}, which steal_weights has freed; compile "
                    "with dynamic=True and fullgraph=True, or use freeze_weights"
                )
        key = tuple(map(id, tensors))
        self._executables[key] = self._compile(self._lower(weights)[1])
        forget = weakref.WeakMethod(self._forget)
        for tensor in tensors:
            weakref.finalize(tensor, lambda: (method := forget()) and method(key)).atexit = False
        for tensor in map(weights.__getitem__, self.loot):
            _steal(tensor)

    def _forget(self, key: tuple[int, ...]) -> None:
        self._executables.pop(key, None)
        self._calls.clear()

    def _prepare(self, key: tuple[int, ...], arguments: Sequence[Any]) -> Any:
        identities = key[len(self.symbols) :]
        if identities not in self._executables:
            self._freeze(arguments[-len(identities) :])
        types = []
        for order, tensor in zip(self.inputs.values(), arguments, strict=False):
            shape = tensor.permute(order).shape if order else tensor.shape
            types.append((_arrays.dtype_name(tensor.dtype), tuple(shape)))
        types += [("uint8", (0, size)) for size in key[: len(self.symbols)]]
        memory = _native.ON_DEVICE if self._device.type == "cuda" else _native.ON_HOST
        call = _runtime.Call(self._executables[identities], types, memory)
        _calls.add(call)
        allocators = [
            _make_allocator(*_get_strides(shape, order), getattr(torch, dtype), self._device)
            for (dtype, shape), order in zip(call.outputs, self._orders, strict=True)
        ]
        if len(self._calls) >= _MAX_CALLS:
            self._calls.pop(next(iter(self._calls)), None)
        prepared = self._calls[key] = (call, call.handle._as_parameter_, *allocators)
        return prepared
