"""From the nodes of an ATen graph to the compiler's operators.

A rule in `aten/` takes the lowering and the op's arguments, in which each tensor is an `Operand`.
What it gives is cast to the type that PyTorch has inferred, and reshaped if its rank differs.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import sympy
import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils import _pytree as pytree
from torch.utils._sympy import functions

from .. import _arrays
from .._builder import ONNX_DTYPES, Builder, Dim, Value
from .probes import rounds_twice
from .programs import name_constant
from .symbols import (
    SYMBOLIC,
    Unsupported,
    find_dense_order,
    get_expr,
    get_symbol,
    get_unbacked,
    invert,
    to_dim,
    to_slack,
)

Rule = TypeVar("Rule", bound=Callable[..., Any])
RULES: dict[Any, Callable[..., Any]] = {}
# Kernels compute with these in f32.
NARROW = (torch.float16, torch.bfloat16)
_ARITHMETIC = {
    sympy.Add: "Add",
    sympy.Mul: "Mul",
    functions.Max: "Max",
    functions.Min: "Min",
    functions.FloorDiv: "FloorDiv",
    functions.Mod: "Mod",
    functions.PythonMod: "Mod",
}


def lowers(*ops: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


@dataclass(frozen=True)
class Operand:
    value: Value
    fake: torch.Tensor

    @property
    def rank(self) -> int:
        return int(self.fake.dim())

    @property
    def shape(self) -> list[Any]:
        return list(self.fake.shape)

    @property
    def dtype(self) -> torch.dtype:
        return self.fake.dtype


def get_fake(node: fx.Node) -> Any:
    return node.meta.get("val")


def get_attribute(node: fx.Node) -> Any:
    return operator.attrgetter(node.target)(node.graph.owning_module)


def walk(nodes: Iterable[fx.Node]) -> Iterator[fx.Node]:
    """The nodes, and those of their branches and loops."""
    for node in nodes:
        yield node
        parts = (get_attribute(each) for each in node.all_input_nodes if each.op == "get_attr")
        for part in parts:
            yield from walk(part.graph.nodes) if isinstance(part, fx.GraphModule) else ()


def get_arguments(node: fx.Node) -> dict[str, Any]:
    """Those that an ATen op is given, by name."""
    parameters = node.target._schema.arguments if hasattr(node.target, "_schema") else ()
    return {**dict(zip((x.name for x in parameters), node.args, strict=False)), **node.kwargs}


def is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return isinstance(node.args[0], fx.Node) and is_view(node.args[0])
    # The schema of this op hides that it is one, for the sake of autograd.
    is_hidden = node.target is torch.ops.aten._unsafe_view.default
    return is_hidden or bool(getattr(node.target, "is_view", False))


def is_needless(node: fx.Node) -> bool:
    """Whether it is an assertion that always holds."""
    if node.target is torch.ops.aten._assert_scalar.default:
        test = node.args[0]
        if isinstance(test, fx.Node) and test.target is operator.ge and test.args[1] == 0:
            return (
                getattr(test.args[0], "target", None) is torch.ops.aten.sym_storage_offset.default
            )
    return node.target is torch.ops.aten._assert_tensor_metadata.default


def is_arithmetic(node: fx.Node) -> bool:
    """Whether the node gives a Python number and reads no data, so that its fake says all."""
    fake = get_fake(node)
    if node.target is torch.ops.aten._local_scalar_dense.default:
        # With `dynamic=True`, a float that the function is given arrives in a tensor.
        return isinstance(fake, torch.SymFloat | float) and not free_unbacked_symbols(fake)
    is_number = isinstance(fake, (*SYMBOLIC, int, float))
    return node.op == "call_function" and is_number and node.target is not operator.getitem


class Lowering:
    """Builds nodes on demand. Those in `inside` are computed here, and any other is an input."""

    def __init__(
        self,
        inside: Container[fx.Node],
        device: torch.device,
        constants: dict[fx.Node, Any],
        origins: Mapping[str, fx.Node],
        fixed: Mapping[str, int] | None = None,
    ) -> None:
        """`origins` are those of `find_origins`. `fixed` has the values of the symbols that are to
        be numbers."""
        self.builder = Builder()
        # With the order of their axes in memory; None for one that must be copied to be dense.
        self.inputs: dict[fx.Node, list[int] | None] = {}
        self.symbols: set[str] = set()
        # What PyTorch has inferred for the node whose rule is running.
        self.result: Any = None
        self._inside, self._device, self._constants = inside, device, constants
        self._fixed = fixed or {}
        self._values: dict[fx.Node, Any] = {}
        # The inputs, with their axes as they are in memory.
        self._given: dict[fx.Node, Value] = {}
        self._origins = origins
        # The node whose rule is running, and the graphs of branches and loops.
        self._node: fx.Node | None = None
        self._regions: set[fx.Graph] = set()
        # An integer from data stays a scalar, with whether it may be negative, until a dim needs
        # it. Only then does a run wait for it.
        self._scalars: dict[str, tuple[Value, bool]] = {}
        self._defined: set[str] = set()
        # The nodes with which the host computes the floats that change between calls.
        self._floats: dict[sympy.Expr, fx.Node] = {}

    @property
    def node(self) -> fx.Node:
        """The one whose rule is running."""
        assert self._node
        return self._node

    @property
    def has_open_sizes(self) -> bool:
        """Whether a run may give symbols their values."""
        return bool(self._defined or self._regions)

    def op(self, op: str, /, *inputs: Value | None, **attributes: object) -> Value:
        for name, value in attributes.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise Unsupported(f"{value} for {name}")
        return self.builder.op(op, *inputs, **attributes)

    def spell(self, sizes: Iterable[Any]) -> list[Dim]:
        found = [to_dim(self._bind(size), self._fixed) for size in sizes]
        self.symbols.update(*(symbols - self._defined for _, symbols in found))
        return [dim for dim, _ in found]

    def _bind(self, size: Any) -> Any:
        """Defines the symbols of `size` that are still scalars."""
        if not isinstance(size, torch.SymInt | sympy.Expr):
            return size
        expr = get_expr(size)
        for symbol in sorted(expr.free_symbols, key=str):
            self._reach(symbol.name)
            value, may_be_negative = self._scalars.get(symbol.name, (None, False))
            if value is not None and may_be_negative:
                # No dim is negative, so this one is the difference of two.
                names, zero = (f"{symbol}_plus", f"{symbol}_minus"), self.use(0, torch.int64)
                for name, part in zip(names, (value, self.op("Neg", value)), strict=True):
                    self._define(name, self.op("Max", part, zero))
                plus, minus = sympy.symbols(names, integer=True)
                expr = expr.xreplace({symbol: plus - minus})
            elif value is not None:
                self._define(symbol.name, value)
        return expr

    def _reach(self, name: str) -> None:
        """Builds the node that gives a symbol its value, if that is for this graph to do."""
        origin = self._origins.get(name)
        if origin and origin in self._inside and name not in (*self._defined, *self._scalars):
            if origin is self._node:
                raise Unsupported("a size that depends on data")
            self.get(origin)

    def _define(self, name: str, size: Value) -> None:
        if name not in self._defined:
            self.builder.define_dim(name, size)
            self._defined.add(name)

    def get_new_symbol(self, size: Any) -> str | None:
        """The name of `size`, if the running rule is to give it its value."""
        name = get_unbacked(size)
        if not name or name in self._defined or name in self._scalars:
            return None
        return name if self._origins.get(name, self._node) is self._node else None

    def name_sizes(self, value: Value, fake: torch.Tensor) -> Value:
        """For a result whose sizes come from data. PyTorch has a new symbol for each, unless it
        expects a value, which a run then checks."""
        for axis, size in enumerate(fake.shape):
            if name := self.get_new_symbol(size):
                self._define(name, self.op("Shape", value, start=axis, end=axis + 1))
        return self.reshape(value, fake.shape)

    def _compute(self, expr: Any) -> Value:
        """An integer, as a scalar."""
        names = sorted(each.name for each in expr.free_symbols)
        for name in names:
            self._reach(name)
        if any(name in self._scalars for name in names):
            if expr.is_Symbol:
                return self._scalars[expr.name][0]
            if op := _ARITHMETIC.get(type(expr)):
                return functools.reduce(
                    functools.partial(self.op, op), map(self._compute, expr.args)
                )
        return self.op("Opaque", self.reshape(self.dims([expr]), []))

    def test(self, condition: Any) -> Value:
        """A tensor or a Python condition as a boolean, on which Dynamo need not guard."""
        if isinstance(condition, Operand):
            return self.use(condition, torch.bool)
        slack = self._compute(to_slack(get_expr(condition)))
        return self.op("GreaterOrEqual", slack, self.use(0, torch.int64))

    def constant(self, array: object, name: str) -> Value:
        return self.builder.constant(array, name_constant(name, array))

    def dims(self, sizes: Iterable[Any]) -> Value:
        return self.builder.dims(self.spell(sizes))

    def reshape(self, value: Value, shape: Iterable[Any]) -> Value:
        return self.op("Reshape", value, self.dims(shape), allowzero=1)

    def expand(self, value: Value, shape: Iterable[Any]) -> Value:
        return self.op("Expand", value, self.dims(shape))

    def permute(self, value: Value, order: Sequence[int]) -> Value:
        return self.op("Transpose", value, perm=list(order))

    def narrow(self, value: Value, axis: int, start: Any, size: Any, step: int = 1) -> Value:
        return self.op("Narrow", value, self.dims([start, size]), axis=axis, step=step)

    def cast(self, value: Value, dtype: torch.dtype) -> Value:
        return self.op("Cast", value, to=ONNX_DTYPES[_arrays.dtype_name(dtype)])

    def use(self, x: Any, dtype: torch.dtype | None = None) -> Value:
        """A tensor or a number as a value of `dtype`, by default that of the result."""
        dtype = dtype or pytree.tree_leaves(self.result)[0].dtype
        if isinstance(x, Operand):
            if x.dtype == torch.float64 and dtype in NARROW and rounds_twice(dtype, x.fake.device):
                return self.cast(self.cast(x.value, torch.float32), dtype)
            return x.value if x.dtype == dtype else self.cast(x.value, dtype)
        if isinstance(x, torch.SymInt):
            return self.cast(self._compute(get_expr(x)), dtype)
        if isinstance(x, torch.SymBool) and free_unbacked_symbols(x):
            return self.cast(self.test(x), dtype)
        if isinstance(x, complex):
            raise Unsupported("a complex number")
        if isinstance(x, torch.SymFloat) and (node := self._floats.get(get_expr(x))):
            if node not in self._given:
                self.inputs[node] = []
                self._given[node] = self.builder.input(node.name, "float64", [])
            wide = torch.float32 if dtype in NARROW else dtype
            return self.cast(self.cast(self._given[node], wide), dtype)
        # PyTorch specializes a symbolic float or bool when it is read.
        number = float(x) if isinstance(x, torch.SymFloat | float) else int(x)
        name = _arrays.dtype_name(torch.float32 if dtype in NARROW else dtype)
        with np.errstate(all="ignore"):
            return self.cast(self.builder.constant(np.array(number).astype(name)), dtype)

    def use_optional(self, x: Any, dtype: torch.dtype | None = None) -> Value | None:
        return None if x is None else self.use(x, dtype)

    def _check(self, fake: torch.Tensor) -> str:
        if fake.layout != torch.strided or fake.is_neg() or fake.is_nested:
            raise Unsupported("a tensor that is not plainly strided")
        # A GPU also computes those tensors of the host that it needs.
        if fake.device != self._device and fake.device.type != "cpu":
            raise Unsupported(f"a tensor on {fake.device} in a graph on {self._device}")
        return _arrays.dtype_name(fake.dtype)

    def _add_input(self, node: fx.Node) -> Value:
        fake = get_fake(node)
        dtype = self._check(fake)
        if node in self._constants or node.op == "get_attr":
            with unset_fake_temporarily():
                value = self._constants[node] if node in self._constants else get_attribute(node)
                return self.constant(value, node.name)
        self.inputs[node] = find_dense_order(fake)
        order = self.inputs[node] or range(fake.dim())
        value = self.builder.input(node.name, dtype, self.spell(fake.size(x) for x in order))
        self._given[node] = value
        return self.permute(value, invert(order))

    def write(self, node: fx.Node) -> None:
        """Makes a `copy_` to a dense input take effect."""
        value, target = self.get(node), node.args[0]
        self.builder.write(self._given[target], self.permute(value, self.inputs[target] or []))

    def _get_argument(self, node: fx.Node) -> Any:
        fake = get_fake(node)
        if isinstance(fake, torch.Tensor):
            return Operand(self.get(node), fake)
        if node.op == "get_attr":
            return get_attribute(node)
        if isinstance(fake, torch.SymFloat):
            expr = get_expr(fake)
            if expr.is_number:
                return float(expr)
            if node.graph not in self._regions and not any(x.is_integer for x in expr.free_symbols):
                self._floats.setdefault(expr, node)
            if expr in self._floats:
                return fake
        if fake is None or (isinstance(fake, torch.SymFloat) and free_unbacked_symbols(fake)):
            raise Unsupported("an argument that depends on data")
        # A region may be the first to need the value.
        for name in sorted(each.name for each in get_expr(fake).free_symbols):
            self._reach(name)
        return fake

    def _conform(self, value: Value | None, fake: Any) -> Value | None:
        if value is None or fake is None:
            return None
        if not isinstance(fake, torch.Tensor):
            if name := self.get_new_symbol(fake):
                self._scalars[name] = value, not get_symbol(fake)
            return value
        self.spell(fake.shape)
        self._check(fake)
        _, shape = self.builder.describe(value)
        if len(shape) != fake.dim():
            value = self.reshape(value, fake.shape)
        elif any(
            isinstance(ours, int) and isinstance(theirs, int) and ours != theirs
            for ours, theirs in zip(shape, fake.shape, strict=True)
        ):
            raise Unsupported(f"a result of the shape {list(fake.shape)}")
        return self.cast(value, fake.dtype)

    def _apply_rule(self, node: fx.Node) -> Any:
        # Another library's op goes by its name, as that library may be imported later.
        rule = RULES.get(node.target) or RULES.get(str(node.target))
        if rule is None:
            raise Unsupported("no such op")
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), self._get_argument)
        try:
            inspect.signature(rule).bind(self, *args, **kwargs)
        except TypeError as error:
            raise Unsupported(str(error)) from None
        outer = self._node, self.result, self.builder.place
        self._node, self.result, self.builder.place = node, get_fake(node), node.name
        try:
            for fake in pytree.tree_leaves(self.result)[:1]:
                if isinstance(fake, torch.Tensor):
                    self._check(fake)
            return self._conform_all(node, rule(self, *args, **kwargs))
        finally:
            self._node, self.result, self.builder.place = outer

    def _conform_all(self, node: fx.Node, built: Any) -> Any:
        if not isinstance(self.result, tuple | list):
            return self._conform(built, self.result)
        # A rule leaves out the results that only training needs.
        values = list(map(self._conform, built, self.result))
        for user in node.users:
            if user.users and user.args[1] >= len(values):
                raise Unsupported(f"its result {user.args[1]}")
        return values

    def call(self, module: fx.GraphModule, arguments: Sequence[Value | None]) -> list[Any]:
        """Builds a branch or a part of a loop. Gives what it returns, with tensors as `Operand`s
        and numbers as values. An argument is None if its symbols say what it is."""
        graph, outer = module.graph, (self._scalars, self._defined)
        self._scalars, self._defined = dict(self._scalars), set(self._defined)
        self._regions.add(graph)
        for node in graph.nodes:
            self.forget(node)
        for node, value in zip(graph.find_nodes(op="placeholder"), arguments, strict=True):
            self._values[node] = self._conform(value, get_fake(node))
        for node in graph.nodes:
            if node.target is torch.ops.aten.copy_.default:
                raise Unsupported("a write in a branch or a loop")
            if node.op == "call_function" and not is_arithmetic(node) and not is_needless(node):
                try:
                    self.get(node)
                except Unsupported as reason:
                    raise Unsupported(f"{node.target} in it: {reason}") from None
        results = fx.node.map_arg(pytree.tree_leaves(graph.output_node().args), self._get_argument)
        results = [x if isinstance(x, Operand | None) else self.use_number(x) for x in results]
        self._scalars, self._defined = outer
        return results

    def use_number(self, number: Any) -> Value:
        if isinstance(number, bool | torch.SymBool):
            return self.test(number)
        if not isinstance(number, int | torch.SymInt):
            raise Unsupported(f"a {type(number).__name__} as the result of a branch or a loop")
        return self.use(number, torch.int64)

    def forget(self, node: fx.Node) -> None:
        self._values.pop(node, None)

    def get(self, node: fx.Node) -> Any:
        if node not in self._values:
            if node.op == "get_attr" or not (node in self._inside or node.graph in self._regions):
                self._values[node] = self._add_input(node)
            elif node.target is operator.getitem:
                self._values[node] = self.get(node.args[0])[node.args[1]]
            else:
                self._values[node] = self._apply_rule(node)
        return self._values[node]
