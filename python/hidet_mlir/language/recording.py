"""Records the ATen ops that a model runs on tensors without elements, as a graph for `Lowering`."""

import contextlib
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.source import ConstantSource
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode

from ..torch.aten import RULES, get_table, without_stand_ins
from ..torch.lowering import get_fake
from ..torch.probes import outside_tracing
from ..torch.symbols import SYMBOLIC, Unsupported, get_expr

aten = torch.ops.aten
# The values that decide branches on symbols. They are short lengths, and unlikely as other sizes.
_HINTS = (11, 13, 17, 19, 23)
# `without_stand_ins` changes PyTorch for all threads.
_tracing = threading.Lock()


def refuse(node: fx.Node, reason: str) -> Unsupported:
    return Unsupported(f"{node.meta.get('place') or 'its code'} {reason}")


def find_needed(*results: fx.Node) -> list[fx.Node]:
    """The nodes from which the results follow, in their graph's order."""
    found, pending = set(results), list(results)
    while pending:
        fresh = set(pending.pop().all_input_nodes) - found
        found |= fresh
        pending += fresh
    return sorted(found)


def _run(node: fx.Node, values: Mapping[fx.Node, Any]) -> Any:
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
    return node.target(*args, **kwargs)


def _writes(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


class Recording(TorchDispatchMode):  # type: ignore[misc]
    """A real tensor that an op meets becomes a constant, and is neither read nor written.

    Each node has its fake result as `val`, the module that ran it as `place`, and `is_ours` if it
    is part of a function that is known to keep rows apart.
    """

    def __init__(self, names: Mapping[int, str]) -> None:
        """`names` has those of the weights, by their `id`."""
        super().__init__()
        self.graph, self.sizes = fx.Graph(), ShapeEnv()
        self.constants: dict[fx.Node, torch.Tensor] = {}
        self.inputs: dict[str, fx.Node] = {}
        self.symbols: list[torch.SymInt] = []
        self.places = [""]
        self.is_ours = False
        self._names, self._hints = names, iter(_HINTS)
        self._fakes = FakeTensorMode(shape_env=self.sizes, allow_non_fake_inputs=True)
        # By the `id` of a tensor, which a node or `constants` keeps alive, or by an expression.
        self._nodes: dict[Any, fx.Node] = {}

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with (
            _tracing,
            torch.inference_mode(False),
            torch.no_grad(),
            without_stand_ins(),
            enable_python_dispatcher(),
            self._fakes,
            self,
        ):
            yield

    def add_symbol(self, name: str) -> Any:
        source, hint = ConstantSource(name), next(self._hints)
        symbol = self.sizes.create_symbol(hint, source, DimDynamic.DYNAMIC)
        self.symbols.append(self.sizes.create_symintnode(symbol, hint=hint, source=source))
        return self.symbols[-1]

    def add_input(self, name: str, dtype: torch.dtype, shape: Sequence[Any]) -> torch.Tensor:
        with outside_tracing(), self._fakes:
            fake = torch.empty(shape, dtype=dtype, device="cpu")
        self.inputs[name] = self._note(self.graph.placeholder(name), fake)
        return fake

    def add_constant(self, value: torch.Tensor, name: str) -> fx.Node:
        with outside_tracing(), self._fakes:
            fake = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="cpu")
        node = self._nodes[id(value)] = self._note(self.graph.placeholder(name), fake)
        self.constants[node] = value
        return node

    def find(self, value: Any) -> Any:
        """The node of a tensor or of a symbolic number. Anything else stands for itself."""
        if isinstance(value, SYMBOLIC):
            if (expr := get_expr(value)) not in self._nodes:
                self._nodes[expr] = self._note(self.graph.placeholder("size"), value)
            return self._nodes[expr]
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) in self._nodes:
            return self._nodes[id(value)]
        if isinstance(value, FakeTensor):
            raise Unsupported("has a tensor of unknown origin")
        return self.add_constant(value, self._names.get(id(value), "constant"))

    def _note(self, node: fx.Node, value: Any) -> fx.Node:
        node.meta.update(val=value, place=self.places[-1], is_ours=self.is_ours)
        if isinstance(value, torch.Tensor):
            self._nodes[id(value)] = node
        elif isinstance(value, tuple | list):
            for position, each in enumerate(value):
                self._note(self.graph.call_function(operator.getitem, (node, position)), each)
        return node

    def _decompose(self, op: Any, args: Any, kwargs: Any) -> Any:
        formula = None if op._schema.is_mutable else get_table().get(op)
        with self:
            result = formula(*args, **kwargs) if formula else NotImplemented
            if result is NotImplemented and op not in RULES and op.namespace == "aten":
                return op.decompose(*args, **kwargs)
        return result

    def _read_number(self, node: fx.Node) -> Any:
        try:
            return self.evaluate(node, "").item()
        except Unsupported:
            raise Unsupported("decides in Python by values that depend on the tokens") from None

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op is torch.ops.prim.device.default:
            return op(*args)
        if op is aten._local_scalar_dense.default:
            return self._read_number(self.find(args[0]))
        if op is aten.lift_fresh.default:
            return get_fake(self.find(args[0]))
        if (result := self._decompose(op, args, kwargs)) is not NotImplemented:
            return result
        found = fx.node.map_aggregate((args, kwargs), self.find)
        args, kwargs = fx.node.map_arg(found, get_fake)
        result = op(*args, **kwargs)
        if isinstance(result, torch.Tensor | tuple | list):
            self._note(self.graph.call_function(op, *found), result)
        return result

    def evaluate(
        self,
        result: fx.Node,
        what: str,
        inputs: Mapping[str, torch.Tensor] | None = None,
        sizes: Mapping[sympy.Symbol, int] | None = None,
    ) -> Any:
        """Computes a node from the weights and from these values of inputs and symbols."""
        values = self.constants | {self.inputs[x]: value for x, value in (inputs or {}).items()}
        with outside_tracing():
            for node in find_needed(result):
                fake = get_fake(node)
                if isinstance(fake, SYMBOLIC) and get_expr(fake).free_symbols <= {*(sizes or ())}:
                    number = get_expr(fake).subs(sizes or {})
                    values[node] = int(number) if number.is_integer else float(number)
                elif node.op == "call_function" and not _writes(node):
                    values[node] = _run(node, values)
                elif node not in values:
                    raise refuse(result, f"{what} depends on the tokens")
            return values[result]

    def remove_writes(self, result: fx.Node) -> fx.Node:
        """Records the graph once more without its in-place ops, if it has any. Gives the new node
        of `result`."""
        nodes = list(self.graph.nodes)
        if not any(map(_writes, nodes)):
            return result
        given = [x for x in nodes if x.op == "placeholder"]

        def replay(*arguments: Any) -> Any:
            values = dict(zip(given, arguments, strict=True))
            for node in (x for x in nodes if x.op != "placeholder"):
                self.places[-1], self.is_ours = node.meta["place"], node.meta["is_ours"]
                values[node] = _run(node, values)
            self.places[-1], self.is_ours = "", False
            return values[result]

        self._nodes.update({id(get_fake(x)): x for x in given})
        functional: Callable[..., Any] = torch.func.functionalize(replay)
        with self.running():
            fresh = self.find(functional(*map(get_fake, given)))
        for node in list(self.graph.nodes)[len(nodes) :]:
            if _writes(node):
                raise Unsupported(f"changes {node.args[0].name} while it runs")
        return fresh
