"""The options of a request, and a model's own defaults for them."""

import math
import numbers
import warnings
from collections.abc import Container, Mapping
from typing import Any

from .._native import Error

# The store has these names, and otherwise a hyphen for each underscore.
_RENAMED = {"max_new_tokens": "count"}
_TYPES: dict[str, type] = {
    "max_new_tokens": numbers.Integral,
    "temperature": numbers.Real,
    "top_k": numbers.Integral,
    "top_p": numbers.Real,
    "min_p": numbers.Real,
    "repetition_penalty": numbers.Real,
    "seed": numbers.Integral,
    "logprobs": bool,
    "prompt_logprobs": bool,
    "sequence": numbers.Integral,
    "stop_tokens": object,
    "stop": object,
    "skip_special_tokens": bool,
    "template": Mapping,
    "language": str,
    "task": str,
}
_DESCRIPTIONS = {
    numbers.Integral: "an integer",
    numbers.Real: "a finite number",
    bool: "True or False",
    Mapping: "a mapping",
    str: "a text",
}
# Fields of a generation config that change its tokens, with the values at which they do not.
_NOT_APPLIED = {
    "num_beams": 1,
    "no_repeat_ngram_size": 0,
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1,
    "min_length": 0,
    "min_new_tokens": 0,
    "typical_p": 1,
    "epsilon_cutoff": 0,
    "eta_cutoff": 0,
    "guidance_scale": 1,
    "bad_words_ids": [],
    "sequence_bias": [],
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
}


def read_defaults(config: Any, applied: Container[str] = ()) -> dict[str, Any]:
    """Takes transformers' `GenerationConfig`."""
    given = {
        name: x for name, x in config.to_dict().items() if x is not None and name not in applied
    }
    if others := [name for name, x in _NOT_APPLIED.items() if given.get(name, x) != x]:
        listed = ", ".join(others)
        warnings.warn(
            f"these generation settings of the model are not applied: {listed}", stacklevel=4
        )
    names = ["max_new_tokens", "repetition_penalty"]
    defaults = {"stop_tokens": given.get("eos_token_id", []), "stop": given.get("stop_strings", [])}
    if given.get("do_sample"):
        names += ["temperature", "top_k", "top_p", "min_p"]
        defaults |= {"temperature": 1, "top_k": 50}
    return defaults | {name: given[name] for name in names if name in given}


def _listed(name: str, value: Any, element: Any, description: str) -> list[Any]:
    values = list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
    if not all(isinstance(each, element) and each != "" for each in values):
        raise Error(f"{name} must be {description} or a list of them, not {value!r}")
    return values


def complete(options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the names and types of the options. None stands for the default."""
    if unknown := options.keys() - _TYPES.keys():
        raise Error(f"unknown option '{min(unknown)}'; the options are {', '.join(_TYPES)}")
    chosen = {**defaults, **{name: x for name, x in options.items() if x is not None}}
    for name, value in chosen.items():
        kind = _TYPES[name]
        is_infinite = isinstance(value, float) and not math.isfinite(value)
        if is_infinite or not isinstance(value, kind):
            raise Error(f"{name} must be {_DESCRIPTIONS.get(kind, 'a list')}, not {value!r}")
    tokens = _listed("stop_tokens", chosen.get("stop_tokens", ()), numbers.Integral, "a token")
    texts = _listed("stop", chosen.get("stop", ()), str, "a text that is not empty")
    if options.get("max_new_tokens") is None and "max_new_tokens" in chosen:
        chosen["default_count"] = chosen.pop("max_new_tokens")
    return chosen | {"stop_tokens": tokens, "stop": texts}


def for_store(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        _RENAMED.get(name, name.replace("_", "-")): value
        for name, value in settings.items()
        if name not in ("stop", "skip_special_tokens", "template", "language", "task")
    }
