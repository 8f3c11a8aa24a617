"""Spells `flex_attention` out, in the form that the compiler fuses into one kernel."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._higher_order_ops.flex_attention
from torch import fx
from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex

from .symbols import find_dense_order, invert

Modifier = Callable[..., torch.Tensor]

# PyTorch's size of the one block that stands for no block mask.
_WHOLE_BLOCK = 1 << 30


def _apply(
    function: Modifier, scores: Sequence[torch.Tensor], like: torch.Tensor, captured: Sequence[Any]
) -> torch.Tensor:
    """Calls a function of scalars for each position of `like`."""
    for axis in reversed(range(4)):
        mapped = [0 if x == axis else None for x in range(4)]
        function = torch.vmap(function, (*[0] * len(scores), *mapped, *[None] * len(captured)))
    positions = [torch.arange(size, device=like.device) for size in like.shape]
    with TransformGetItemToIndex():
        return function(*scores, *positions, *captured)


def _may_change(score_mod: Modifier) -> bool:
    if not isinstance(score_mod, fx.GraphModule):
        return True
    (result,) = score_mod.graph.output_node().all_input_nodes
    return result is not score_mod.graph.find_nodes(op="placeholder")[0]


def _spread(
    counts: torch.Tensor, indices: torch.Tensor, sizes: Sequence[int], like: torch.Tensor
) -> torch.Tensor:
    """Which pairs of a query and a key lie in the listed blocks."""
    (height, width), (queries, keys) = sizes, like.shape[2:]
    is_listed = torch.arange(indices.size(-1), device=like.device) < counts[..., None]
    numbers = torch.arange((keys + width - 1) // width, device=like.device)
    blocks = (is_listed[..., None, :] & (indices[..., None, :] == numbers[:, None])).any(-1)
    *front, rows, columns = blocks.shape
    pairs = blocks[..., :, None, :, None].expand(*front, rows, height, columns, width)
    return pairs.reshape(*front, rows * height, columns * width)[..., :queries, :keys]


def _find_visible(
    block_mask: Sequence[Any], like: torch.Tensor, captured: Sequence[Any]
) -> torch.Tensor:
    _, _, counts, indices, full_counts, full_indices, *_, height, width, mask_mod = block_mask
    visible = _apply(mask_mod, [], like, captured)
    if height == _WHOLE_BLOCK:
        return visible
    visible = visible & _spread(counts, indices, (height, width), like)
    if full_counts is None:
        return visible
    return visible | _spread(full_counts, full_indices, (height, width), like)


def _attend(
    dtype: torch.dtype,
    order: Sequence[int],
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    score_mod: Modifier,
    block_mask: Sequence[Any],
    scale: float,
    kernel_options: object,
    score_captured: Sequence[Any] = (),
    mask_captured: Sequence[Any] = (),
) -> tuple[torch.Tensor, ...]:
    """The result, and each row's logarithm of the sum and its greatest score, in base 2."""
    batch, heads = query.shape[:2]
    wide = torch.promote_types(dtype, torch.float32)

    def repeat(x: torch.Tensor) -> torch.Tensor:
        _, groups, *matrix = x.shape
        return x.to(dtype)[:, :, None].expand(batch, groups, heads // groups, *matrix).flatten(1, 2)

    with torch.autocast(query.device.type, enabled=False):
        scores = query.to(dtype).to(wide) @ repeat(key).to(wide).mT * scale
        scores = _apply(score_mod, [scores], scores, score_captured).to(wide)
        # The lowest sink gives zeros to a row that sees no key. It gets no weight beside any other
        # score, so those that equal it move up by one step.
        lowest, step = torch.finfo(wide).min, torch.finfo(wide).eps / 2
        if _may_change(score_mod):
            scores = torch.where(scores == lowest, lowest * (1 - step), scores)
        scores = torch.where(_find_visible(block_mask, scores, mask_captured), scores, -math.inf)
        sinks = scores.new_full((*scores.shape[:3], 1), lowest)
        weights = torch.cat([scores, sinks], -1).softmax(-1)[..., :-1]
        result = weights.to(dtype) @ repeat(value)
    result = result.permute(order).contiguous().permute(invert(order))
    return result, scores.logsumexp(-1) / math.log(2), scores.amax(-1) / math.log(2)


def spell_flex_attention_out(module: fx.GraphModule) -> None:
    original = torch.ops.higher_order.flex_attention
    for node in module.graph.find_nodes(op="call_function", target=original):
        example = node.meta["example_value"][0]
        order = find_dense_order(example) or range(4)
        node.target, node.args = _attend, (example.dtype, tuple(order), *node.args)
    module.recompile()
