"""The time of each kernel in a call of what `torch.compile` has made."""

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

from .. import _native
from ..compiled import Report
from .caller import watch_runs


def profile(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Report:
    """Calls `function` once, and reports the kernels of each compiled graph that it runs."""
    texts: list[str] = []
    kernels: list[dict[str, Any]] = []

    def inspect(call: c_void_p, addresses: object, stream: c_void_p) -> None:
        found = _native.query("CallInspect", call, addresses, stream, "profile")
        kernels.extend({"graph": len(texts), **each} for each in found["profile"])
        texts.append(found["text"])

    with watch_runs(inspect):
        function(*arguments, **named)
    if not texts:
        raise _native.Error("the function has run no graph of the back end hidet_mlir")
    total = sum(each["us"] for each in kernels)
    for each in kernels:
        each["share"] = each["us"] / total if total else 0.0
    return Report("\n".join(texts), {"profile": kernels})
