"""Graphs as bytes, with the fake tensors and the symbols that describe their values."""

import importlib
import io
import operator
import pickle
import types
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch import fx
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.sym_node import SymNode
from torch.fx.experimental.symbolic_shapes import ShapeEnv, free_unbacked_symbols

from .layouts import get_storage, is_strided
from .probes import outside_tracing
from .symbols import SYMBOLIC, get_expr, get_known_values

_KINDS = {int: torch.SymInt, float: torch.SymFloat, bool: torch.SymBool}


class Unpicklable(pickle.PicklingError):
    """What the graph holds that another process could not make."""


@dataclass(frozen=True)
class _Reference:
    name: str


def _find(module: str, path: str) -> Any:
    return operator.attrgetter(path)(importlib.import_module(module))


# These two stand in a pickle for the methods of `_Unpickler`.
def _make_number(*_: Any) -> Any: ...
def _make_tensor(*_: Any) -> Any: ...


def _make_module(attributes: dict[str, Any], rows: list[tuple[Any, ...]]) -> fx.GraphModule:
    graph, nodes = fx.Graph(), dict[str, fx.Node]()
    for op, target, name, arguments, meta in rows:
        args, kwargs = fx.node.map_aggregate(
            arguments, lambda x: nodes[x.name] if isinstance(x, _Reference) else x
        )
        nodes[name] = graph.create_node(op, target, args, kwargs, name)
        nodes[name].meta = meta
    return fx.GraphModule(attributes, graph)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # The value and the range of each.
        self.symbols: dict[sympy.Symbol, tuple[Any, Any]] = {}

    def _reduce_module(self, module: fx.GraphModule) -> Any:
        rows, attributes = [], {}
        for node in module.graph.nodes:
            arguments = fx.node.map_arg((node.args, node.kwargs), lambda x: _Reference(x.name))
            # Dynamo's nodes get their values anew from a trace.
            kept = (
                ("stack_trace", "tensor_dict")
                if "example_value" in node.meta
                else ("stack_trace", "val")
            )
            meta = {key: node.meta[key] for key in kept if key in node.meta}
            rows.append((node.op, node.target, node.name, arguments, meta))
            if node.op in ("get_attr", "call_module"):
                attributes[node.target] = operator.attrgetter(node.target)(module)
        return _make_module, (attributes, rows)

    def _reduce_number(self, number: Any) -> Any:
        if free_unbacked_symbols(number):
            raise Unpicklable("a number that comes from data")
        sizes = number.node.shape_env
        for symbol in get_expr(number).free_symbols:
            self.symbols[symbol] = get_known_values(sizes)[symbol], sizes.var_to_range[symbol]
        return _make_number, (get_expr(number), number.node.pytype)

    def _reduce_tensor(self, fake: FakeTensor) -> Any:
        if not is_strided(fake) or fake.is_conj() or fake.is_neg():
            raise Unpicklable("a tensor that is not plainly strided")
        storage = get_storage(fake), fake.untyped_storage().nbytes()
        layout = fake.storage_offset(), tuple(fake.shape), fake.stride()
        # A Python float enters Dynamo's graph in a tensor.
        number = fake.item_memo if fake.dtype == torch.float64 and not fake.dim() else None
        flags = isinstance(fake, torch.nn.Parameter), fake.requires_grad
        return _make_tensor, (storage, layout, fake.dtype, fake.device, number, *flags)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, fx.GraphModule):
            return self._reduce_module(value)
        if isinstance(value, SYMBOLIC):
            return self._reduce_number(value)
        if isinstance(value, FakeTensor):
            return self._reduce_tensor(value)
        if isinstance(value, torch._ops.HigherOrderOperator):
            return _find, ("torch", f"ops.higher_order.{value.name()}")
        if isinstance(value, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            return _find, ("torch", f"ops.{value}")
        # PyTorch makes some of its functions within others.
        if isinstance(value, types.FunctionType) and "<locals>" in value.__qualname__:
            home, name = value.__module__, value.__name__
            if getattr(importlib.import_module(home), name, None) is value:
                return _find, (home, name)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, mode: FakeTensorMode) -> None:
        super().__init__(file)
        self._mode = mode
        self._storages: dict[int, torch.UntypedStorage] = {}

    def find_class(self, module: str, name: str) -> Any:
        is_method = module == __name__ and hasattr(self, name)
        return getattr(self, name) if is_method else super().find_class(module, name)

    def _make_number(self, expr: Any, kind: type) -> Any:
        sizes = self._mode.shape_env
        return _KINDS[kind](
            SymNode(expr, sizes, kind, kind(expr.xreplace(get_known_values(sizes))))
        )

    def _make_tensor(
        self,
        storage: tuple[int, Any],
        layout: tuple[Any, ...],
        dtype: torch.dtype,
        device: torch.device,
        number: Any,
        is_parameter: bool,
        requires_grad: bool,
    ) -> FakeTensor:
        identity, size = storage
        if identity not in self._storages:
            memory = torch.empty([size], dtype=torch.uint8, device="meta")
            self._storages[identity] = memory.untyped_storage()
        meta = torch.empty(0, dtype=dtype, device="meta").set_(self._storages[identity], *layout)
        fake = FakeTensor(self._mode, meta.requires_grad_(requires_grad), device)
        fake.item_memo = number
        if is_parameter:
            fake._is_param = True
        return fake


def dump(value: Any) -> bytes:
    pickler = _Pickler(file := io.BytesIO())
    try:
        # A constant on a GPU is copied to the host.
        with outside_tracing():
            pickler.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise Unpicklable(str(error)) from error
    return pickle.dumps((pickler.symbols, file.getvalue()))


def make_mode() -> FakeTensorMode:
    """For `load`, where Dynamo has made none."""
    return FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)


def load(data: bytes, mode: FakeTensorMode) -> Any:
    """A symbol that `mode` knows keeps the value that it has there."""
    symbols, rest = pickle.loads(data)
    sizes = mode.shape_env
    for symbol, (value, bounds) in symbols.items():
        if symbol not in get_known_values(sizes):
            get_known_values(sizes)[symbol], sizes.var_to_range[symbol] = value, bounds
            sizes.var_to_sources[symbol] = [ConstantSource(symbol.name)]
    with outside_tracing(), sizes.suppress_guards():
        return _Unpickler(io.BytesIO(rest), mode).load()
