"""From the nodes of an ATen graph to the compiler's operators.

A rule in `aten/` takes the lowering and the op's arguments, in which each tensor is an `Operand`.
What it gives is cast to the type that PyTorch has inferred, and reshaped if its rank differs.
"""

import inspect
import math
import operator
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.utils import _pytree as pytree

from .. import _arrays
from .._builder import ONNX_DTYPES, Builder, Dim, Value
from .probes import rounds_twice
from .symbols import Unsupported, find_dense_order, invert, to_dim

Rule = TypeVar("Rule", bound=Callable[..., Any])
RULES: dict[Any, Callable[..., Any]] = {}
# Kernels compute with these in f32.
NARROW = (torch.float16, torch.bfloat16)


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


class Lowering:
    """Builds nodes on demand. Those in `inside` are computed here, and any other is an input."""

    def __init__(
        self,
        inside: Container[fx.Node],
        device: torch.device,
        constants: dict[fx.Node, Any],
        fixed: Mapping[str, int] | None = None,
    ) -> None:
        """`fixed` has the values of the symbols that are to be numbers."""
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

    def op(self, op: str, /, *inputs: Value | None, **attributes: object) -> Value:
        for name, value in attributes.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise Unsupported(f"{value} for {name}")
        return self.builder.op(op, *inputs, **attributes)

    def spell(self, sizes: Iterable[Any]) -> list[Dim]:
        found = [to_dim(size, self._fixed) for size in sizes]
        self.symbols.update(*(symbols for _, symbols in found))
        return [dim for dim, _ in found]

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
            return self.cast(self.op("Opaque", self.reshape(self.dims([x]), [])), dtype)
        if isinstance(x, complex):
            raise Unsupported("a complex number")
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
        # PyTorch lets a scalar on the host meet tensors on a GPU.
        if fake.device != self._device and (fake.dim() or fake.device.type != "cpu"):
            raise Unsupported(f"a tensor on {fake.device} in a graph on {self._device}")
        self.spell(fake.shape)
        return _arrays.dtype_name(fake.dtype)

    def _add_input(self, node: fx.Node) -> Value:
        fake = get_fake(node)
        dtype = self._check(fake)
        if node in self._constants:
            with unset_fake_temporarily():
                return self.builder.constant(self._constants[node], node.name)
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
        if fake is None or torch.fx.experimental.symbolic_shapes.free_unbacked_symbols(fake):
            raise Unsupported("an argument that depends on data")
        return fake

    def _conform(self, value: Value | None, fake: torch.Tensor | None) -> Value | None:
        if value is None or fake is None:
            return None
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
        if node.target not in RULES:
            raise Unsupported("no such op")
        rule = RULES[node.target]
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), self._get_argument)
        try:
            inspect.signature(rule).bind(self, *args, **kwargs)
        except TypeError as error:
            raise Unsupported(str(error)) from None
        self.result, self.builder.place = get_fake(node), node.name
        for fake in pytree.tree_leaves(self.result)[:1]:
            if fake is not None:
                self._check(fake)
        built = rule(self, *args, **kwargs)
        if not isinstance(self.result, tuple | list):
            return self._conform(built, self.result)
        # A rule leaves out the results that only training needs.
        values = list(map(self._conform, built, self.result))
        for user in node.users:
            if user.users and user.args[1] >= len(values):
                raise Unsupported(f"its result {user.args[1]}")
        return values

    def forget(self, node: fx.Node) -> None:
        self._values.pop(node, None)

    def get(self, node: fx.Node) -> Any:
        if node not in self._values:
            if node not in self._inside:
                self._values[node] = self._add_input(node)
            elif node.target is operator.getitem:
                self._values[node] = self.get(node.args[0])[node.args[1]]
            else:
                self._values[node] = self._apply_rule(node)
        return self._values[node]
