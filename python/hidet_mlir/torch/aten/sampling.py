"""Random numbers.

At each call PyTorch's generator draws one seed for each op. The element `i` of that op's result
comes from the output `seed + i` of SplitMix64, which is a function of that number alone. So the op
fuses as any other does, and a captured graph draws anew whenever PyTorch's own ops would.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree

from ..._builder import Value
from ..lowering import RULES, Lowering, Operand, get_arguments, get_fake, lowers
from ..symbols import Unsupported
from .searching import require
from .terms import Term

aten = torch.ops.aten


def draw_seeds(count: int, device: torch.device) -> torch.Tensor:
    return torch.empty(count, dtype=torch.int64, device=device).random_(-(2**63), None)


def _get_result(node: fx.Node) -> Any:
    return pytree.tree_leaves(get_fake(node))[0]


def add_seeds(graph: fx.Graph) -> None:
    """Starts the graph with a node that draws the seeds, for each device that needs some."""
    draws = defaultdict(list)
    for node in graph.nodes:
        is_random = getattr(RULES.get(node.target), "__module__", None) == __name__
        if is_random and get_arguments(node).get("generator") is None:
            draws[_get_result(node).device].append(node)
    for device, nodes in draws.items():
        with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
            seeds = graph.call_function(draw_seeds, (len(nodes), device))
        with _get_result(nodes[0]).fake_mode:
            seeds.meta["val"] = torch.empty(len(nodes), dtype=torch.int64, device=device)
        for position, node in enumerate(nodes):
            node.meta["seed"] = seeds, position


def _draw_bits(g: Lowering, shape: Sequence[Any], turn: int = 0) -> Any:
    """64 for each element. An op that needs more takes another `turn`."""
    if "seed" not in g.node.meta:
        raise Unsupported("a generator of its own, a branch or a loop, or eager_random")
    seeds, position = g.node.meta["seed"]
    seed = Term(g, g.reshape(g.narrow(g.get(seeds), 0, position, 1), []), torch.int64)
    counter = Term(g, g.reshape(Term.count(g, math.prod(shape)).value, shape), torch.int64)
    bits = (seed + (turn << 60) + counter).to(torch.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31


def _get_precision(dtype: torch.dtype) -> torch.dtype:
    return torch.float64 if dtype == torch.float64 else torch.float32


def _to_fraction(bits: Term, dtype: torch.dtype) -> Any:
    """From 0 to below 1, with as many digits as `dtype` has there."""
    digits = 1 - int(math.log2(torch.finfo(dtype).eps))
    whole = (bits >> 64 - digits).to(torch.int64 if digits > 31 else torch.int32)
    return whole.to(_get_precision(dtype)) * 2.0**-digits


def _to_exponential(bits: Term, dtype: torch.dtype) -> Any:
    """Finite and above 0. Small values keep their digits, since the least one wins a race."""
    wide = _get_precision(dtype)
    whole, digits = (bits, 64) if wide == torch.float64 else ((bits >> 32).to(torch.uint32), 32)
    fraction = ((whole.to(wide) + 0.5) * 2.0**-digits).apply("Min", 1 - torch.finfo(wide).eps / 2)
    return -(-fraction).apply("Log1p")


def _draw_normal(g: Lowering) -> Any:
    """By the method of Box and Muller."""
    dtype, shape = _get_precision(g.result.dtype), g.result.shape
    bits = _draw_bits(g, shape)
    rest = _draw_bits(g, shape, 1) if dtype == torch.float64 else bits << 32
    radius = (_to_exponential(bits, dtype) * 2).apply("Sqrt")
    return radius * ((_to_fraction(rest, dtype) - 0.5) * math.tau).apply("Cos")


def _check_placement(placement: dict[str, Any]) -> None:
    if placement.get("pin_memory"):
        raise Unsupported("pinned memory")


@lowers(aten.rand.default, aten.rand.generator, aten.rand_like.default, aten.rand_like.generator)
def _rand(g: Lowering, _: Any, **placement: Any) -> Any:
    _check_placement(placement)
    return _to_fraction(_draw_bits(g, g.result.shape), g.result.dtype).value


@lowers(aten.uniform.default)
def _uniform(g: Lowering, x: Operand, low: Any = 0, high: Any = 1, generator: Any = None) -> Any:
    if not (
        x.dtype.is_floating_point and 0 <= float(high) - float(low) <= torch.finfo(x.dtype).max
    ):
        raise Unsupported("no range of floats")
    fraction = _to_fraction(_draw_bits(g, x.shape), _get_precision(x.dtype))
    rounded = (fraction * (float(high) - float(low)) + low).to(x.dtype)
    return rounded.where(rounded < high, low).value


@lowers(aten.randn.default, aten.randn.generator)
@lowers(aten.randn_like.default, aten.randn_like.generator)
def _randn(g: Lowering, _: Any, **placement: Any) -> Any:
    _check_placement(placement)
    return _draw_normal(g).value


@lowers(aten.normal.Tensor_Tensor, aten.normal.Tensor_float, aten.normal.float_Tensor)
@lowers(aten.normal.float_float)
def _normal(g: Lowering, mean: Any, std: Any = 1, size: Any = None, **placement: Any) -> Any:
    _check_placement(placement)
    if not isinstance(std, Operand) and not std >= 0:
        raise Unsupported("a negative deviation")
    drawn = _draw_normal(g)
    scale = drawn.like(std)
    if isinstance(std, Operand):
        scale = scale + require(scale >= 0, "normal, as a negative deviation").to(scale.dtype)
    return (drawn * scale + mean).value


@lowers(aten.normal_functional.default)
def _fill_normally(g: Lowering, _: Any, mean: Any = 0, std: Any = 1, generator: Any = None) -> Any:
    return _normal(g, mean, std)


@lowers(aten.exponential.default)
def _exponential(g: Lowering, x: Operand, lambd: Any = 1, generator: Any = None) -> Any:
    if not (x.dtype.is_floating_point and lambd > 0):
        raise Unsupported("integers, or a rate that is not positive")
    drawn = _to_exponential(_draw_bits(g, x.shape), x.dtype) / lambd
    # The result is often a divisor, so it must not round to 0.
    return drawn.apply("Max", torch.finfo(x.dtype).tiny * torch.finfo(x.dtype).eps).value


def _toss(g: Lowering, shape: Sequence[Any], p: Any, user: str) -> Any:
    is_tensor = isinstance(p, Operand)
    if not is_tensor and not 0 <= p <= 1:
        raise Unsupported("a probability outside of 0 to 1")
    dtype = _get_precision(p.dtype) if is_tensor else torch.float32
    chance = Term.read(g, p, dtype)
    if is_tensor:
        is_valid = (chance >= 0) & (chance <= 1)
        chance = chance + require(is_valid, f"{user}, as no probability").to(dtype)
    return _to_fraction(_draw_bits(g, shape), dtype) < chance


@lowers(aten.bernoulli.default, aten.bernoulli.p, aten.bernoulli.Tensor)
def _bernoulli(g: Lowering, x: Operand, p: Any = None, generator: Any = None) -> Any:
    return _toss(g, x.shape, x if p is None else p, "bernoulli").value


@lowers(aten.native_dropout.default)
def _dropout(g: Lowering, x: Operand, p: Any, train: bool | None) -> list[Value]:
    if not x.dtype.is_floating_point:
        raise Unsupported("integers")
    share = 1.0 if train is False else 1 - float(p)
    is_kept, values = _toss(g, x.shape, share, "dropout"), Term.read(g, x, x.dtype)
    return [(values * is_kept.to(values.dtype) * (share and 1 / share)).value, is_kept.value]


@lowers(aten.randint.low, aten.randint.low_generator, getattr(aten.random, "from"))
def _draw_between(g: Lowering, *arguments: Any, **placement: Any) -> Any:
    _check_placement(placement)
    low, high = [x for x in arguments if not isinstance(x, Operand | Sequence)][:2]
    dtype = g.result.dtype
    if dtype.is_floating_point or dtype == torch.bool:
        most = int(2 / torch.finfo(dtype).eps) if dtype.is_floating_point else 1
        least = -most if dtype.is_floating_point else 0
    else:
        least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    if high is None or not (
        low < high and (dtype == torch.int64 or least <= low < high <= most + 1)
    ):
        raise Unsupported("a range that is empty, open or beyond the type")
    first = Term.read(g, low, torch.int64)
    count = (first.like(high) - first).to(torch.uint64)
    return ((_draw_bits(g, g.result.shape) % count).to(torch.int64) + first).value


@lowers(aten.randint_like.low_dtype)
def _draw_like(g: Lowering, _: Any, low: Any, high: Any, **placement: Any) -> Any:
    return _draw_between(g, low, high, **placement)


@lowers(aten.randint.default, aten.randint.generator, aten.randint_like.default, aten.random.to)
def _draw_below(g: Lowering, first: Any, second: Any, **placement: Any) -> Any:
    return _draw_between(g, 0, second if isinstance(first, Operand) else first, **placement)


def _rank(g: Lowering, keys: Term, count: Any) -> Term:
    """The positions of the `count` greatest keys along the last axis, the greatest first."""
    if isinstance(count, int) and count == 1:
        return Term(g, g.op("ArgMax", keys.value, axis=-1), torch.int64)
    return Term(g, g.builder.ops("TopK", [keys.value], 2, k=int(count), axis=-1)[1], torch.int64)


@lowers(aten.randperm.default, aten.randperm.generator)
def _randperm(g: Lowering, length: Any, **placement: Any) -> Value:
    _check_placement(placement)
    if g.result.dtype not in (torch.int32, torch.int64) or length == 0:
        raise Unsupported("no elements, or a type that may not hold them")
    return _rank(g, _draw_bits(g, [length]).to(torch.int64), length).value


@lowers(aten.multinomial.default)
def _multinomial(
    g: Lowering, x: Operand, num_samples: Any, replacement: bool = False, generator: Any = None
) -> Any:
    length, dtype = x.shape[-1], _get_precision(x.dtype)
    if (
        not x.dtype.is_floating_point
        or num_samples < 1
        or not (replacement or num_samples <= length)
    ):
        raise Unsupported("integers, or a number of samples that cannot be drawn")
    weights = Term.read(g, x, dtype)
    # One bad weight makes this NaN, and so does not pass for a positive one.
    sound = weights.where((weights >= 0) & (weights < math.inf), math.nan)
    user = "multinomial, as weights that are negative, not finite or all zero"
    zeros = require(sound.apply("ReduceMax", axes=[-1]) > 0, user)
    if not replacement or num_samples == 1:
        # Each class waits for a time that is exponential, with its weight as the rate.
        times = _to_exponential(_draw_bits(g, x.shape), dtype)
        return (_rank(g, weights / times, num_samples) + zeros).as_position(length).value
    ends = Term(g, g.op("CumSum", weights.to(torch.float64).value, g.dims([-1])), torch.float64)
    total = Term(g, g.narrow(ends.value, -1, length - 1, 1), ends.dtype)
    points = _to_fraction(_draw_bits(g, g.result.shape), ends.dtype) * total
    found = Term(g, g.op("SearchSorted", ends.value, points.value, right=1), torch.int64)
    return (found + zeros).as_position(length).value
