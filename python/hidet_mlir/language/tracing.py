"""Traces transformers' own code of a model, once, into the graph of a step."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from .._native import Error
from .._runtime import OutsideFunction
from ..graph import Graph
from ..torch.complex import split_complex
from ..torch.lowering import get_fake
from ..torch.symbols import Unsupported, get_expr
from . import graphs, interfaces, parallel
from .loading import DTYPES, check_config
from .positions import Positions
from .recording import Recording, find_needed
from .rows import prove_rows_apart
from .sources import Opening, extract_features

# By one of these, a model says that its attention may be replaced.
_INTERFACES = [f"_supports_{x}" for x in ("attention_backend", "sdpa", "flash_attn", "flex_attn")]


@dataclasses.dataclass(frozen=True)
class Traced:
    step: Graph
    encoder: Graph | None
    # The most tokens of a sequence, if the model has a limit.
    max_length: int | None
    # What the graphs call outside themselves.
    functions: dict[str, OutsideFunction]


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
        if not all(get_expr(each).is_Symbol for each in recording.symbols):
            raise Unsupported("loops over the tokens, as a recurrent layer does, or counts them")
        recording.places.pop()

    hooks = []
    for name, module in model.named_modules():
        place = name and f"{name} ({type(module).__name__})"
        hooks.append(module.register_forward_pre_hook(functools.partial(enter, place)))
        hooks.append(module.register_forward_hook(leave))
    try:
        with interfaces.serving(recording), recording.running():
            result = recording.find(run())
        result = recording.remove_writes(result)
        split_complex(recording.graph)
        return result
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


def _record_step(
    model: Any, recording: Recording, source_width: int | None, barred: torch.Tensor | None
) -> fx.Node:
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
        logits = logits.squeeze(0).to(model.dtype)
        if barred is None:
            return logits
        places = interfaces.PICK(positions[:, None], picks)[:, 0].clamp(0, len(barred) - 1)
        return logits.masked_fill(barred[places], -torch.inf)

    return _record(recording, model, run)


def _trace_step(
    model: Any, page_size: int, source_width: int | None, barred: torch.Tensor | None
) -> Traced:
    stated = getattr(model.config.get_text_config(decoder=True), "max_position_embeddings", None)
    limits = [x for x in (stated, *_fix_rotary_forms(model)) if x and x > 0]
    recording = _start_recording(model)
    logits = _record_step(model, recording, source_width, barred)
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
    called = {node.target for node in find_needed(logits)}
    functions = {op._opname: serve for op, serve in parallel.COLLECTIVES.items() if op in called}
    step = graphs.build_step(recording, logits, windows, page_size)
    return Traced(step, None, positions.limit, functions)


def _bar_tokens(model: Any) -> torch.Tensor | None:
    """Which tokens may not follow each position. The last row also stands for all later ones."""
    config = model.generation_config
    opening, size = Opening.read(config), model.get_output_embeddings().weight.size(0)
    table = torch.zeros(opening.length + 1, size, dtype=torch.bool)
    for rows, name in (table[-2:], "suppress_tokens"), (table[-2:-1], "begin_suppress_tokens"):
        rows[:, [x for x in getattr(config, name, None) or () if x < size]] = True
    forced = [config.forced_bos_token_id] if config.forced_bos_token_id is not None else []
    if first := [*opening.languages.values()] or forced:
        table[0] = True
        table[0, first] = False
    return table if table.any() else None


def _trace_encoder(model: Any, extractor: Any) -> tuple[Graph, int]:
    """The graph for one source, and the width of its states."""
    recording, encoder = _start_recording(model), model.get_encoder()
    length = recording.add_symbol("length")
    recording.add_input("positions", torch.int64, [length])
    if model.main_input_name == "input_ids":
        name, given = "tokens", recording.add_input("tokens", torch.int64, [length])
    elif extractor is not None:
        shape = extract_features(extractor, [0.0]).shape
        name, given = "features", recording.add_input("features", torch.float32, shape)
    else:
        raise Unsupported(f"it reads {model.main_input_name}, and no feature extractor is given")

    def run() -> torch.Tensor:
        source = given.to(model.dtype) if given.is_floating_point() else given
        return encoder(source[None], return_dict=True).last_hidden_state[0].to(model.dtype)

    states = _record(recording, model, run)
    positions = Positions(recording, None)
    for node in find_needed(states):
        if node.target is interfaces.ATTEND:
            positions.find_window(node.args[3], is_causal=False)
            node.update_arg(3, None)
    return graphs.build_encoder(recording, name, states), get_fake(states).size(-1)


def trace(model: Any, page_size: int, extractor: Any = None, split: bool = False) -> Traced:
    """The graphs borrow the model's weights, which must not change while they live.

    `extractor` makes the features that an encoder reads in place of a text. With `split`, the step
    of a decoder is this rank's part among the processes of `torch.distributed`.
    """
    if not isinstance(model, PreTrainedModel):
        raise TypeError(f"expected a model of transformers, not {type(model).__name__}")
    name = type(model).__name__
    check_config(model.config.to_dict(), name)
    try:
        if not model.can_generate():
            raise Unsupported("it has no head that predicts tokens")
        if model.dtype not in DTYPES.values():
            raise Unsupported(f"its weights are {model.dtype}; the dtypes are {', '.join(DTYPES)}")
        shadow, encoder, width, barred = _make_shadow(model), None, None, None
        if model.config.is_encoder_decoder:
            encoder, width = _trace_encoder(shadow, extractor)
            barred = _bar_tokens(model)
        elif split:
            parallel.split(shadow)
        traced = _trace_step(shadow, page_size, width, barred)
        if not any(getattr(model, flag, False) for flag in _INTERFACES):
            raise Unsupported("it declares that only its own attention is right for it")
    except Unsupported as reason:
        raise Error(f"{name} is not supported: {reason}") from reason.__cause__
    return dataclasses.replace(traced, encoder=encoder)
