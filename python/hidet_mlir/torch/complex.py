"""Rewrites the complex arithmetic of a functional graph as arithmetic on real and imaginary parts.

PyTorch still makes the views between a complex tensor that enters or leaves and its real form.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch._guards import detect_fake_mode
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true
from torch.utils import _pytree as pytree

from .lowering import get_fake, is_view
from .symbols import find_dense_order
from .writes import follow_views

aten = torch.ops.aten

Parts = tuple[Any, Any]

_RESHAPES = (aten.view.default, aten._unsafe_view.default)
_LOOKUPS = (
    aten.index.Tensor,
    aten.index_select.default,
    aten.gather.default,
    aten.embedding.default,
)
# These treat both parts alike.
_LINEAR = (
    *(*_RESHAPES, aten.permute.default, aten.expand.default),
    *(aten.unsqueeze.default, aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims),
    *(aten.slice.Tensor, aten.select.int, aten.split_with_sizes.default, operator.getitem),
    *(aten.cat.default, aten.repeat.default, aten.flip.default, aten.clone.default),
    *(*_LOOKUPS, aten.alias.default, aten.detach.default, aten.neg.default, aten.where.self),
    *(aten.slice_scatter.default, aten.select_scatter.default, aten.copy.default),
    *(aten.sum.default, aten.sum.dim_IntList, aten.mean.default, aten.mean.dim),
)
_SUMS = (aten.add.Tensor, aten.sub.Tensor)
_CONJUGATES = (aten._conj.default, aten._conj_physical.default)


def _list_tensors(node: fx.Node) -> list[torch.Tensor]:
    return [x for x in pytree.tree_leaves(get_fake(node)) if isinstance(x, torch.Tensor)]


def is_complex(x: Any) -> bool:
    if not isinstance(x, fx.Node):
        return isinstance(x, complex)
    return any(each.is_complex() for each in _list_tensors(x))


def is_complex_view(node: fx.Node) -> bool:
    return is_view(node) and (is_complex(node) or is_complex(node.args[0]))


def _list_values(node: fx.Node) -> list[fx.Node]:
    """The tensors among its operands, other than indices and conditions."""
    start, stop = int(node.target is aten.where.self), 1 if node.target in _LOOKUPS else None
    operands = pytree.tree_leaves(list(node.args[start:stop]))
    return [x for x in operands if isinstance(x, fx.Node) and _list_tensors(x)]


class _Unsplit(Exception):
    """The node stays complex."""


class _Splitter:
    def __init__(self, graph: fx.Graph) -> None:
        self._graph = graph
        self._mode = detect_fake_mode([get_fake(node) for node in graph.nodes])
        self._parts: dict[fx.Node, Parts] = {}
        self._added: list[fx.Node] = []
        # Those that are no views, and whose parts are computed without them.
        self._computed: list[fx.Node] = []

    def _emit(self, op: Callable[..., Any], *args: Any, **kwargs: Any) -> fx.Node:
        fake_args, fake_kwargs = fx.node.map_arg((args, kwargs), get_fake)
        with self._mode:
            fake = op(*fake_args, **fake_kwargs)
        self._added.append(self._graph.call_function(op, args, kwargs))
        self._added[-1].meta["val"] = fake
        return self._added[-1]

    def _unpack(self, pairs: fx.Node) -> Parts:
        return self._emit(aten.select.int, pairs, -1, 0), self._emit(aten.select.int, pairs, -1, 1)

    def _unpack_before_cast(self, pairs: fx.Node) -> Parts:
        """For `x.float().view(..., 2)`. A cast that both parts read would not fuse."""
        cast = pairs.args[0] if pairs.target in _RESHAPES else None
        if not cast or cast.target is not aten._to_copy.default or is_complex(cast.args[0]):
            return self._unpack(pairs)
        dense = self._emit(aten.clone.default, cast.args[0], memory_format=torch.contiguous_format)
        parts = self._unpack(self._emit(pairs.target, dense, *pairs.args[1:]))
        placement = {"dtype": get_fake(cast).dtype, "device": get_fake(cast).device}
        return tuple(self._emit(cast.target, each, **placement) for each in parts)

    def _pack(self, parts: Parts, like: torch.Tensor) -> fx.Node:
        columns = [self._emit(aten.unsqueeze.default, each, -1) for each in parts]
        # Unlike a concat, this reads both parts at one index, so what they share can fuse.
        sides = self._emit(aten.arange.start_step, 0, 2, 1, dtype=torch.int64, device=like.device)
        pairs = self._emit(aten.where.self, self._emit(aten.eq.Scalar, sides, 0), *columns)
        pairs.meta["val"] = like
        return pairs

    def _get_parts(self, x: fx.Node) -> Parts:
        if x not in self._parts:
            fake = get_fake(x)
            if not isinstance(fake, torch.Tensor) or fake.is_conj() or fake.is_neg():
                raise _Unsplit
            self._parts[x] = self._unpack(self._emit(aten.view_as_real.default, x))
        return self._parts[x]

    def _promote(self, x: Any, like: torch.Tensor) -> Parts:
        """Of a tensor or a number, which may be real."""
        dtype = like.dtype.to_real()
        if not isinstance(x, fx.Node) or not _list_tensors(x):
            parts = (x, 0) if isinstance(x, fx.Node) else (x.real, x.imag)
            placement = {"dtype": dtype, "device": like.device}
            return tuple(self._emit(aten.scalar_tensor.default, y, **placement) for y in parts)
        parts = (
            self._get_parts(x) if is_complex(x) else (x, self._emit(aten.full_like.default, x, 0))
        )
        return tuple(self._emit(aten._to_copy.default, y, dtype=dtype) for y in parts)

    def _multiply(self, x: Parts, y: Parts) -> Parts:
        (ac, ad), (bc, bd) = ([self._emit(aten.mul.Tensor, p, q) for q in y] for p in x)
        return self._emit(aten.sub.Tensor, ac, bd), self._emit(aten.add.Tensor, ad, bc)

    def _turn(self, radius: fx.Node, angle: fx.Node) -> Parts:
        turned = (self._emit(op, angle) for op in (aten.cos.default, aten.sin.default))
        return tuple(self._emit(aten.mul.Tensor, radius, each) for each in turned)

    def _exponentiate(self, power: fx.Node, angle: fx.Node) -> Parts:
        emit, where = self._emit, functools.partial(self._emit, aten.where.self)
        # A radius of zero or infinity needs no finite angle.
        is_extreme = emit(aten.eq.Scalar, emit(aten.abs.default, power), math.inf)
        is_finite = emit(aten.lt.Scalar, emit(aten.abs.default, angle), math.inf)
        usable = where(is_finite, angle, emit(aten.full_like.default, angle, 0))
        # A part may be finite where the radius is not, so a large one is applied in four factors.
        limit = math.log(torch.finfo(get_fake(power).dtype).max) - 1
        is_large = emit(aten.gt.Scalar, power, limit)
        first = emit(aten.exp.default, where(is_large, emit(aten.mul.Tensor, power, 0.25), power))
        further = where(is_large, first, emit(aten.full_like.default, power, 1))
        real, imaginary = self._turn(first, where(is_extreme, usable, angle))
        for _ in range(3):
            real, imaginary = (emit(aten.mul.Tensor, each, further) for each in (real, imaginary))
        return real, where(emit(aten.eq.Scalar, angle, 0), angle, imaginary)

    def _apply_to_both(self, node: fx.Node) -> Parts:
        values = _list_values(node)
        if not all(map(is_complex, values)) or node.kwargs.get("dtype"):
            raise _Unsplit
        parts = {x: self._get_parts(x) for x in values}

        def apply(side: int) -> fx.Node:
            args = fx.node.map_arg(node.args, lambda x: parts[x][side] if x in parts else x)
            return self._emit(node.target, *args, **node.kwargs)

        return apply(0), apply(1)

    def _split(self, node: fx.Node) -> Parts:
        op, args, fake = node.target, node.args, get_fake(node)
        if op in _LINEAR and any(map(is_complex, node.all_input_nodes)):
            return self._apply_to_both(node)
        if op is aten.view_as_complex.default:
            return self._unpack_before_cast(args[0])
        if op is aten.complex.default and get_fake(args[0]).shape == get_fake(args[1]).shape:
            return args[0], args[1]
        if op is aten.polar.default:
            return self._turn(*args)
        if op is aten._to_copy.default:
            placement = {**node.kwargs, "dtype": fake.dtype.to_real()}
            return tuple(self._emit(op, y, **placement) for y in self._promote(args[0], fake))
        if op is aten.full.default and not isinstance(args[1], fx.Node):
            placement = {**node.kwargs, "dtype": fake.dtype.to_real()}
            return tuple(
                self._emit(op, args[0], y, **placement) for y in (args[1].real, args[1].imag)
            )
        if op in _CONJUGATES:
            real, imaginary = self._get_parts(args[0])
            return real, self._emit(aten.neg.default, imaginary)
        if op is aten.exp.default:
            return self._exponentiate(*self._get_parts(args[0]))
        if op is aten.mul.Tensor:
            return self._multiply(*(self._promote(x, fake) for x in args))
        if op is aten.div.Tensor and not is_complex(args[1]):
            divisor = self._promote(args[1], fake)[0]
            return tuple(self._emit(op, y, divisor) for y in self._promote(args[0], fake))
        if op in _SUMS and not is_complex(node.kwargs.get("alpha")):
            pairs = zip(*(self._promote(x, fake) for x in args), strict=True)
            return tuple(self._emit(op, *pair, **node.kwargs) for pair in pairs)
        raise _Unsplit

    def _make_real(self, node: fx.Node) -> fx.Node:
        """For an op that takes a complex tensor and gives a real one."""
        fake, x = get_fake(node), node.args[0]
        if node.target is aten.view_as_real.default:
            *_, root = follow_views(x)
            if root not in self._computed or not _fills_memory(fake):
                raise _Unsplit
            return self._pack(self._get_parts(x), fake)
        if node.target not in (aten.abs.default, aten.angle.default):
            raise _Unsplit
        real, imaginary = self._get_parts(x)
        if node.target is aten.abs.default:
            result = self._emit(aten.hypot.default, real, imaginary)
        else:
            result = self._emit(aten.atan2.default, imaginary, real)
        result.meta["val"] = fake
        return result

    def _join(self, node: fx.Node) -> None:
        """For the users that need the tensor itself."""
        fake = get_fake(node)
        if node.users and _fills_memory(fake) and not fake.is_conj():
            with self._graph.inserting_before(node), self._mode:
                pairs = self._pack(self._parts[node], torch.view_as_real(fake))
            node.target, node.args, node.kwargs = aten.view_as_complex.default, (pairs,), {}

    def run(self) -> None:
        for node in [x for x in self._graph.nodes if x.op == "call_function"]:
            with self._graph.inserting_before(node), contextlib.suppress(_Unsplit):
                if is_complex(node):
                    self._parts[node] = self._split(node)
                    self._computed += [] if is_view(node) else [node]
                elif is_complex(next(iter(node.args), None)):
                    node.replace_all_uses_with(self._make_real(node))
                    self._graph.erase_node(node)
        computed = set(self._computed)
        for node in reversed(list(self._graph.nodes)):
            if node in computed:
                self._join(node)
            if node in self._parts and node.op == "call_function" and not node.users:
                self._graph.erase_node(node)
        for node in reversed(self._added):
            if not node.users:
                self._graph.erase_node(node)


def _fills_memory(fake: torch.Tensor) -> bool:
    starts = not free_unbacked_symbols(fake) and statically_known_true(fake.storage_offset() == 0)
    return starts and find_dense_order(fake) is not None


def split_complex(graph: fx.Graph) -> None:
    if any(map(is_complex, graph.nodes)):
        _Splitter(graph).run()
        for node in reversed(list(filter(is_complex_view, graph.nodes))):
            if not node.users:
                graph.erase_node(node)
