"""Traces transformers' own code of a model, once, into the graph of a step."""

import copy
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from .._native import Error
from .._runtime import OutsideFunction
from ..graph import Graph
from ..torch.lowering import get_fake
from ..torch.symbols import Unsupported, get_expr
from . import graphs, interfaces
from .loading import DTYPES, check_config
from .positions import Positions
from .recording import Recording, find_needed
from .rows import prove_rows_apart

_INTERFACES = ("_supports_attention_backend", "_supports_sdpa", "_supports_flash_attn")


@dataclass(frozen=True)
class Traced:
    step: Graph
    encoder: Graph | None
    # The most tokens of a sequence, if the model has a limit.
    max_length: int | None
    # What the graphs call outside themselves.
    functions: dict[str, OutsideFunction] = field(default_factory=dict)


def _make_shadow(model: Any) -> Any:
    """A copy of the modules and their configs, which may be changed. It shares the weights."""
    aliases: dict[int, Any] = {}
    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            raise Unsupported(f"{name} is a {type(tensor).__name__}, and no plain tensor")
        if not tensor.is_cpu:
            raise Unsupported(f"{name} is on {tensor.device}, but the model must be on the CPU")
        alias = tensor.detach()
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        aliases[id(tensor)] = torch.nn.Parameter(alias, False) if is_parameter else alias
    shadow = copy.deepcopy(model, aliases).eval()
    for module in shadow.modules():
        if isinstance(config := getattr(module, "config", None), PreTrainedConfig):
            config._attn_implementation = config._experts_implementation = interfaces.NAME
            config.output_attentions = config.output_hidden_states = False
    return shadow


def _fix_rotary_forms(model: Any) -> list[int]:
    """Some rotary embeddings change all frequencies once a sequence passes a length, and so outdate
    the cache. Keeps their first form, and gives those lengths."""
    limits = []
    for module in model.modules():
        kinds = getattr(module, "rope_type", {})
        for layers, kind in (kinds if isinstance(kinds, dict) else {"": kinds}).items():
            prefix = layers and f"{layers}_"
            original = getattr(module, f"{prefix}original_inv_freq", None)
            if original is None or not (kind == "longrope" or "dynamic" in str(kind)):
                continue
            given = module.config.rope_parameters
            first = (given[layers] if layers else given).get("original_max_position_embeddings")
            limits.append(first if kind == "longrope" else module.original_max_seq_len)
            setattr(module, f"{prefix}inv_freq", original)
            module.rope_type = {**module.rope_type, layers: "default"} if layers else "default"
    return limits


def _start_recording(model: Any) -> Recording:
    tensors = (*model.named_parameters(), *model.named_buffers())
    return Recording({id(tensor): name.replace(".", "_") for name, tensor in tensors})


def _record(recording: Recording, model: Any, run: Callable[[], torch.Tensor]) -> fx.Node:
    """Gives the node of the result. An error names the module in which it arose."""

    def enter(place: str, *_: object) -> None:
        recording.places.append(place)

    def leave(*_: object) -> None:
        recording.places.pop()

    hooks = []
    for name, module in model.named_modules():
        place = name and f"{name} ({type(module).__name__})"
        hooks.append(module.register_forward_pre_hook(functools.partial(enter, place)))
        hooks.append(module.register_forward_hook(leave))
    try:
        with interfaces.serving(recording), recording.running():
            result = recording.find(run())
        return recording.remove_writes(result)
    except Exception as error:
        place, first = recording.places[-1] or "its code", str(error).strip().partition("\n")[0]
        if isinstance(error, Unsupported):
            raise Unsupported(f"{place} {error}") from None
        if isinstance(error, GuardOnDataDependentSymNode):
            raise Unsupported(f"{place} has a size that depends on the tokens") from None
        raise Unsupported(f"{place} cannot be traced: {type(error).__name__}: {first}") from error
    finally:
        for hook in hooks:
            hook.remove()


def _record_step(model: Any, recording: Recording, source_width: int | None) -> fx.Node:
    length = recording.add_symbol("tokens")
    tokens, positions = (
        recording.add_input(name, torch.int64, [length]) for name in ("tokens", "positions")
    )
    picks = recording.add_input("picks", torch.int64, [recording.add_symbol("picks")])
    if source_width:
        shape = [recording.add_symbol("rows"), source_width]
        source = recording.add_input("source", model.dtype, shape)
    if head := model.get_output_embeddings():
        head.register_forward_pre_hook(lambda _, x: (interfaces.PICK(x[0], picks), *x[1:]))

    def run() -> torch.Tensor:
        prefix = "decoder_" if source_width else ""
        given: dict[str, Any] = {f"{prefix}input_ids": tokens[None]}
        if f"{prefix}position_ids" in inspect.signature(model.forward).parameters:
            given[f"{prefix}position_ids"] = positions[None]
        if source_width:
            given["encoder_outputs"] = BaseModelOutput(source[None])
        logits = model(**given, use_cache=False, return_dict=True).logits
        if logits.dim() != 3:
            raise Unsupported("gives more than one row of logits for a token")
        if get_expr(logits.size(1)) != get_expr(picks.size(0)):
            logits = interfaces.PICK(logits, picks)
        return logits.squeeze(0).to(model.dtype)

    logits = _record(recording, model, run)
    if not get_expr(length).is_Symbol:
        raise Unsupported("its code treats each length of a sequence in its own way")
    return logits


def _trace_step(model: Any, page_size: int, source_width: int | None) -> tuple[Graph, int | None]:
    stated = getattr(model.config.get_text_config(decoder=True), "max_position_embeddings", None)
    limits = [x for x in (stated, *_fix_rotary_forms(model)) if x and x > 0]
    recording = _start_recording(model)
    logits = _record_step(model, recording, source_width)
    positions = Positions(recording, min(limits, default=None))
    windows = {}
    for node in find_needed(logits):
        if node.target is interfaces.ATTEND:
            query, key, _, mask, _, bias, *_ = node.args
            is_causal = get_expr(get_fake(query).size(2)) == get_expr(get_fake(key).size(2))
            window = positions.find_window(mask, is_causal or not source_width)
            windows[node] = window if is_causal else graphs.SOURCE
            node.update_arg(3, None)
            node.update_arg(5, bias and positions.find_bias(bias, is_causal))
    positions.replace_counts(logits)
    prove_rows_apart(find_needed(logits))
    if not windows:
        raise Unsupported("it has no attention")
    positions.fit_tables(logits)
    return graphs.build_step(recording, logits, windows, page_size), positions.limit


def trace(model: Any, page_size: int) -> Traced:
    """The graphs borrow the model's weights, which must not change while they live."""
    if not isinstance(model, PreTrainedModel):
        raise TypeError(f"expected a model of transformers, not {type(model).__name__}")
    name = type(model).__name__
    check_config(model.config.to_dict(), name)
    try:
        if not model.can_generate():
            raise Unsupported("it has no head that predicts tokens")
        if model.dtype not in DTYPES.values():
            raise Unsupported(f"its weights are {model.dtype}; the dtypes are {', '.join(DTYPES)}")
        shadow = _make_shadow(model)
        step, limit = _trace_step(shadow, page_size, None)
        if not any(getattr(model, flag, False) for flag in (*_INTERFACES, "_supports_flex_attn")):
            raise Unsupported("it declares that only its own attention is right for it")
    except Unsupported as reason:
        raise Error(f"{name} is not supported: {reason}") from reason.__cause__
    return Traced(step, None, limit)
