"""The folder to which a language model is saved."""

import contextlib
import functools
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import compiled
from .._native import Error
from . import settings, sources
from .text import Tokenizer

_INDEX, _STEP, _ENCODER = "language_model.json", "step.hidet", "encoder.hidet"
_VERSION = 1
# The store checks what it gives a step, so that the host need not wait for the step's own checks.
UNCHECKED: dict[str, Any] = {"check_indices": False}


@dataclass
class Parts:
    """All of a model that does not change as it runs."""

    step: compiled.CompiledGraph
    tokenizer: Tokenizer | None
    # Of the options of a request.
    defaults: dict[str, Any]
    max_length: int | None
    encoder: sources.Encoder | None = None
    # Whether the step is one rank's part.
    is_split: bool = False


def is_saved(folder: Path) -> bool:
    return (folder / _INDEX).exists()


def _list_files(folder: Path) -> list[str]:
    return sorted(str(x.relative_to(folder)) for x in folder.rglob("*") if x.is_file())


def _move_in(staged: Path, folder: Path, index: Mapping[str, Any]) -> None:
    """Also removes the files of an earlier model, such as its chat template."""
    names, earlier = _list_files(staged), []
    with contextlib.suppress(KeyError, OSError, TypeError, ValueError):
        earlier = list(json.loads((folder / _INDEX).read_bytes())["files"])
    text = json.dumps({**index, "files": names}, indent=2) + "\n"
    (staged / _INDEX).write_text(text, encoding="utf-8")
    for name in *names, _INDEX:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(staged / name, folder / name)
    for name in _list_files(folder):
        if name in earlier and name not in names:
            (folder / name).unlink()


def save(parts: Parts, folder: Path) -> None:
    """Nothing in the folder changes until all files are whole."""
    if parts.is_split:
        raise Error("a model that is split over ranks cannot be saved")
    index = {
        "version": _VERSION,
        "has_tokenizer": parts.tokenizer is not None,
        "defaults": parts.defaults,
        "max_length": parts.max_length,
        "opening": parts.encoder and asdict(parts.encoder.opening),
    }
    try:
        if folder.exists() and any(folder.iterdir()) and not is_saved(folder):
            raise Error(f"'{folder}' holds other files; save to a new or an empty folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Within a folder that exists, since that may be a file system of its own.
        with tempfile.TemporaryDirectory(dir=folder if folder.exists() else folder.parent) as name:
            staged = Path(name)
            parts.step.save(staged / _STEP)
            if parts.encoder:
                parts.encoder.graph.save(staged / _ENCODER)
                if not parts.encoder.reads_text:
                    parts.encoder.get_extractor().save_pretrained(staged)
            if parts.tokenizer:
                parts.tokenizer.save(staged)
            _move_in(staged, folder, index)
    except OSError as error:
        raise Error(f"cannot save to '{folder}': {error}") from error


def _read_index(path: Path) -> dict[str, Any]:
    try:
        index = json.loads(path.read_bytes())
        if index["version"] != _VERSION:
            raise Error(f"it has the version {index['version']}, and this release reads {_VERSION}")
        settings.complete(index["defaults"], {})
        fields = {name: index[name] for name in ("has_tokenizer", "defaults", "max_length")}
        return fields | {"opening": index["opening"] and sources.Opening(**index["opening"])}
    except FileNotFoundError:
        raise Error(
            f"'{path.parent}' has no {_INDEX}; load takes a folder that save has written, and "
            "from_pretrained one of transformers"
        ) from None
    except KeyError as error:
        raise Error(f"cannot load {path}: it lacks the field {error}") from None
    except (AttributeError, Error, OSError, TypeError, ValueError) as error:
        raise Error(f"cannot load {path}: {error}") from error


def load(folder: Path, device: str, options: Mapping[str, object]) -> Parts:
    index = _read_index(folder / _INDEX)
    tokenizer = Tokenizer.load(folder) if index["has_tokenizer"] else None
    step = compiled.load(folder / _STEP, device, **{**UNCHECKED, **options})
    encoder = index["opening"] and sources.Encoder(
        compiled.load(folder / _ENCODER, device, **options),
        index["opening"],
        functools.partial(sources.load_extractor, str(folder.resolve())),
    )
    return Parts(step, tokenizer, index["defaults"], index["max_length"], encoder)
