"""The attention, masks and experts that stand in for transformers' own while a model is traced."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.moe import ExpertsInterface

from .._builder import Value
from ..torch.lowering import Lowering, Operand, lowers
from ..torch.symbols import Unsupported
from .recording import Recording

NAME = "hidet_mlir"
# The tensors that models pass to attention, and that say nothing beyond the mask.
_REDUNDANT = {"position_ids", "cache_position", "position_embeddings"}

_library = torch.library.Library(NAME, "FRAGMENT")


def define(schema: str, infer: Callable[..., torch.Tensor]) -> Any:
    """An op that is only ever traced."""
    name = _library.define(schema)
    _library.impl(name, infer, "Meta")
    return getattr(torch.ops.hidet_mlir, name).default


# `visible` says whether the inputs `queries` see the inputs `keys`, which are both positions.
ATTEND = define(
    "attend(Tensor query, Tensor key, Tensor value, Tensor visible, Tensor? sinks, Tensor? bias, "
    "float scale, float? cap) -> Tensor",
    lambda query, key, value, *_: query.new_empty((*query.shape[:-1], value.size(-1))),
)
PICK = define(
    "pick(Tensor rows, Tensor picks) -> Tensor",
    lambda rows, picks: rows.new_empty((*rows.shape[:-2], picks.size(0), rows.size(-1))),
)
# What a model is given for a mask.
MASK = define(
    "mask(Tensor like, SymInt queries, SymInt keys) -> Tensor",
    lambda like, queries, keys: like.new_empty((1, 1, queries, keys)),
)
_GROUPED_PRODUCT = define(
    "grouped_product(Tensor rows, Tensor weights, Tensor ends) -> Tensor",
    lambda rows, weights, _: rows.new_empty((rows.size(0), weights.size(-1))),
)


@lowers(PICK)
def _pick(g: Lowering, rows: Operand, picks: Operand) -> Value:
    return g.op("Gather", rows.value, picks.value, axis=rows.rank - 2)


@lowers(_GROUPED_PRODUCT)
def _grouped_product(g: Lowering, rows: Operand, weights: Operand, ends: Operand) -> Value:
    return g.op("GroupedMatMul", rows.value, weights.value, ends.value)


class _Trace:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.queries = recording.add_input("queries", torch.int64, [recording.add_symbol("q"), 1])
        self.keys = recording.add_input("keys", torch.int64, [1, recording.add_symbol("k")])
        # By the `id` of each mask that the model has been given, what it stands for.
        self.masks: dict[int, torch.Tensor] = {}


_current = contextvars.ContextVar[_Trace]("current")


@contextlib.contextmanager
def serving(recording: Recording) -> Iterator[None]:
    token = _current.set(_Trace(recording))
    try:
        yield
    finally:
        _current.reset(token)


def _make_mask(
    q_length: Any, kv_length: Any, mask_function: Callable[..., Any], dtype: torch.dtype, **_: Any
) -> torch.Tensor:
    """Attention exchanges the result for the mask's formula."""
    trace, first = _current.get(), torch.zeros((1, 1), dtype=torch.int64)
    mask = MASK(torch.zeros((), dtype=dtype), q_length, kv_length)
    trace.masks[id(mask)] = mask_function(first, first, trace.queries, trace.keys)
    return mask


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: torch.Tensor | None = None,
    position_bias: torch.Tensor | None = None,
    is_causal: bool | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    trace = _current.get()
    unknown = {name for name, x in others.items() if isinstance(x, torch.Tensor)} - _REDUNDANT
    if unknown or dropout:
        raise Unsupported(f"gives its attention `{min(unknown, default='dropout')}`")
    if attention_mask is None:
        is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
        visible = trace.keys <= trace.queries if is_causal else trace.keys >= 0
        if sliding_window:
            visible = visible & (trace.keys > trace.queries - sliding_window)
    elif (visible := trace.masks.get(id(attention_mask))) is None:
        raise Unsupported("makes or changes an attention mask by itself")
    scale = query.size(-1) ** -0.5 if scaling is None else scaling
    result = ATTEND(query, key, value, visible, s_aux, position_bias, float(scale), softcap)
    return result.transpose(1, 2).contiguous(), None


def _apply_experts(
    experts: Any,
    hidden_states: torch.Tensor,
    top_k_index: torch.Tensor,
    top_k_weights: torch.Tensor,
) -> torch.Tensor:
    """Sorts the pairs of a token and an expert by expert, so that each weight is read once."""
    recording = _current.get().recording
    rows, choices = top_k_index.shape
    recording.is_ours = True
    chosen, order = top_k_index.reshape(-1).sort()
    numbers = torch.arange(experts.down_proj.size(0))
    ends = (top_k_index.reshape(1, -1) <= numbers[:, None]).sum(1, dtype=torch.int32)

    def project(x: torch.Tensor, name: str) -> torch.Tensor:
        weights = getattr(experts, name)
        x = _GROUPED_PRODUCT(x, weights if experts.is_transposed else weights.mT, ends)
        return x + getattr(experts, f"{name}_bias")[chosen] if experts.has_bias else x

    x = hidden_states[order // choices]
    if experts.has_gate:
        x = experts._apply_gate(project(x, "gate_up_proj"))
    else:
        x = experts.act_fn(project(x, "up_proj"))
    x = project(x, "down_proj")
    if getattr(experts, "has_post_expert_norm", False):
        x = experts._apply_post_expert_norm(x, chosen)
    x = x[order.int().argsort()].view(rows, choices, -1)
    recording.is_ours = False
    return (x * top_k_weights.unsqueeze(-1)).sum(1).to(hidden_states.dtype)


AttentionInterface.register(NAME, _attend)
AttentionMaskInterface.register(NAME, _make_mask)
ExpertsInterface.register(NAME, _apply_experts)
