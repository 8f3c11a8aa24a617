"""Branches and loops, whose parts are graphs of their own."""

from collections.abc import Sequence
from typing import Any

import torch
import torch._higher_order_ops.map
import torch._higher_order_ops.scan
from torch import fx

from ..._builder import Value, Values
from ..lowering import Lowering, Operand, lowers
from ..symbols import Unsupported

higher_order = torch.ops.higher_order


def _pass(operands: Sequence[Any]) -> list[Value | None]:
    return [x.value if isinstance(x, Operand) else None for x in operands]


def _get_values(results: Sequence[Any]) -> list[Value]:
    if any(each is None for each in results):
        raise Unsupported("None as the result of a branch or a loop")
    return [x.value if isinstance(x, Operand) else x for x in results]


def _carry_on(g: Lowering, results: Sequence[Any]) -> list[Value]:
    """With the dims spelled as those of the first turn, so that they are seen not to change."""
    return _get_values(
        [g.reshape(x.value, x.shape) if isinstance(x, Operand) else x for x in results]
    )


def _start(g: Lowering, initial: Sequence[Any]) -> list[Value]:
    return _carry_on(g, [x if isinstance(x, Operand) else g.use_number(x) for x in initial])


@lowers(higher_order.cond)
def _cond(
    g: Lowering,
    condition: Any,
    first: fx.GraphModule,
    second: fx.GraphModule,
    operands: Sequence[Any],
) -> list[Value]:
    results = g.builder.branch(
        g.test(condition),
        lambda: _carry_on(g, g.call(first, _pass(operands))),
        lambda: _carry_on(g, g.call(second, _pass(operands))),
    )
    return [
        g.name_sizes(value, fake) if isinstance(fake, torch.Tensor) else value
        for value, fake in zip(results, g.result, strict=True)
    ]


@lowers(higher_order.while_loop)
def _while_loop(
    g: Lowering,
    condition: fx.GraphModule,
    body: fx.GraphModule,
    initial: Sequence[Any],
    further: Sequence[Any],
) -> list[Value]:
    def test(carried: Values) -> Value:
        (holds,) = _get_values(g.call(condition, [*carried, *_pass(further)]))
        return holds

    def turn(carried: Values) -> tuple[Value, Values]:
        following = _carry_on(g, g.call(body, [*carried, *_pass(further)]))
        return test(following), following

    first = _start(g, initial)
    return g.builder.loop(test(first), first, turn)


@lowers(higher_order.scan)
def _scan(
    g: Lowering,
    body: fx.GraphModule,
    initial: Sequence[Any],
    sequences: Sequence[Operand],
    further: Sequence[Any],
) -> list[Value]:
    """Carries a count, the user's values, and the stacks that each turn writes one row of."""
    count, stacked = len(initial), g.result[len(initial) :]
    if not sequences or not all(isinstance(each, torch.Tensor) for each in stacked):
        raise Unsupported("a scan over no tensor, or one that gives what is none")
    zero, one, length = (g.use(x, torch.int64) for x in (0, 1, sequences[0].shape[0]))
    stacks = [g.expand(g.use(0, each.dtype), each.shape) for each in stacked]

    def turn(carried: Values) -> tuple[Value, Values]:
        position, *rest = carried
        # The clamp proves that the position needs no check.
        last = g.reshape(g.dims([sequences[0].shape[0] - 1]), [])
        at = g.op("Min", g.op("Max", position, zero), last)
        rows = [g.op("Gather", each.value, at) for each in sequences]
        results = _carry_on(g, g.call(body, [*rest[:count], *rows, *_pass(further)]))
        filled = [
            g.op("ScatterND", stack, g.reshape(at, [1]), row)
            for stack, row in zip(rest[count:], results[count:], strict=True)
        ]
        following = g.op("Add", position, one)
        return g.op("Less", following, length), [following, *results[:count], *filled]

    first = [zero, *_start(g, initial), *stacks]
    return g.builder.loop(g.op("Less", zero, length), first, turn)[1:]


@lowers(higher_order.map_impl)
def _map(
    g: Lowering, body: fx.GraphModule, sequences: Sequence[Operand], further: Sequence[Any]
) -> list[Value]:
    return _scan(g, body, [], sequences, further)
