"""Tells the user what runs in PyTorch, and at which line of their program."""

import contextlib
import re
import traceback
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import fx

from .._native import Error
from .config import Options

_FRAME = re.compile(r'^\s*File "(.+)", line (\d+), in ', re.MULTILINE)
# The files that stand between the user's call and the user's function.
_MACHINERY = (
    f"{Path(torch.__file__).parent}/",
    f"{Path(__file__).parent}/",
    contextlib.__file__,
    "<eval_with_key>",
    "<frozen ",
)
_warned: set[str] = set()


class FallbackWarning(UserWarning):
    """Something runs in PyTorch instead."""


def _locate(node: fx.Node) -> tuple[str, int]:
    """The user's line that made `node`. If PyTorch's own layers did, the line that called them."""
    frames = [(each.filename, each.lineno or 0) for each in traceback.extract_stack()]
    frames += [(file, int(line)) for file, line in _FRAME.findall(node.stack_trace or "")]
    return next((x for x in reversed(frames) if not x[0].startswith(_MACHINERY)), frames[0])


def fall_back(reasons: Mapping[str, tuple[str, fx.Node]], options: Options) -> None:
    """`reasons` says of each thing why PyTorch runs it, and where it is first met."""
    if options.strict and reasons:
        listed = "; ".join(
            "{} ({}) at {}:{}".format(what, why, *_locate(node))
            for what, (why, node) in reasons.items()
        )
        raise Error(f"unsupported in strict mode: {listed}")
    for what, (why, node) in reasons.items():
        if what not in _warned:
            _warned.add(what)
            message = f"hidet-mlir leaves {what} to PyTorch ({why})"
            warnings.warn_explicit(message, FallbackWarning, *_locate(node))
