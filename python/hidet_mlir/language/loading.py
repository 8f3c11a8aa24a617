"""Finds a checkpoint, and has transformers map it as a model on the CPU."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import transformers
from transformers.utils import logging

from .._native import Error

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# In the order of preference. The last kind is taken for its text part.
_DECODERS = ("AutoModelForCausalLM", "AutoModelForImageTextToText")
_ENCODER_DECODERS = ("AutoModelForSeq2SeqLM", "AutoModelForSpeechSeq2Seq")


def check_config(config: Mapping[str, Any], name: str) -> None:
    for part in (config, config.get("text_config") or {}):
        if layout := part.get("quantization_config"):
            method = layout.get("quant_method", "an unnamed method")
            raise Error(
                f"{name} is not supported: its weights are quantized, by "
                f"{getattr(method, 'value', method)}; load the original checkpoint"
            )


def _read_config(name: str) -> Any:
    if os.path.isdir(name) and not os.path.isfile(os.path.join(name, "config.json")):
        raise Error(f"the folder '{name}' has no config.json")
    if not os.path.isdir(name) and (os.path.exists(name) or name.startswith((".", "/", "~"))):
        raise Error(f"'{name}' is no folder")
    fields, _ = transformers.PreTrainedConfig.get_config_dict(name)
    check_config(fields, f"'{name}'")
    kind = fields.get("model_type")
    if kind not in transformers.CONFIG_MAPPING:
        raise Error(
            f"'{name}' is not supported: transformers {transformers.__version__} has no model of "
            f"the type {kind!r}"
            + (", and the checkpoint's own code is never run" if "auto_map" in fields else "")
        )
    return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def _choose_class(config: Any, name: str) -> Any:
    for each in _ENCODER_DECODERS if config.is_encoder_decoder else _DECODERS:
        if type(config) in getattr(transformers, each)._model_mapping:
            return getattr(transformers, each)
    raise Error(
        f"'{name}' is not supported: a model of the type '{config.model_type}' writes no text"
    )


@contextlib.contextmanager
def _showing_progress(is_shown: bool) -> Iterator[None]:
    hides = not is_shown and logging.is_progress_bar_enabled()
    if hides:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if hides:
            logging.enable_progress_bar()


def load(
    name_or_folder: str | os.PathLike[str], dtype: str, device_name: str, progress: object = False
) -> Any:
    """`auto` is the checkpoint's type on a GPU, and float32 on the CPU. Weights that keep their
    type and layout stay in their mapped files."""
    name = os.fspath(name_or_folder)
    if dtype not in ("auto", *DTYPES):
        raise Error(f"unknown dtype {dtype!r}; the dtypes are auto, {', '.join(DTYPES)}")
    chosen = DTYPES.get(dtype, torch.float32 if device_name == "cpu" else "auto")
    try:
        with _showing_progress(bool(progress)):
            config = _read_config(name)
            model, report = _choose_class(config, name).from_pretrained(
                name, dtype=chosen, trust_remote_code=False, output_loading_info=True
            )
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise Error(f"cannot load '{name}': {error}") from error
    # transformers would go on with random values.
    if missing := sorted(report["missing_keys"]):
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise Error(f"cannot load '{name}': it lacks the weight {missing[0]}{more}")
    return model
