"""Writes the function through which each call of a segment passes.

Loops, slices and argument tuples would take more time than the launch itself, so the function is
written out for its numbers of tensors. Its text holds only names that are made up here.
"""

import struct
from collections.abc import Callable, Iterable
from ctypes import c_void_p
from typing import Any

import torch

from .. import _native

_run = _native.function("CallRun")
_run.argtypes = (c_void_p, c_void_p, c_void_p)

_SOURCE = """
def run_segment({arguments}):
    key = (follow(), {key})
    _call, handle, {allocators} = find(key) or prepare(key, ({arguments}))
    ({outputs}) = ({allocations})
    if error := run(handle, pack({addresses}), {stream}):
        check(error)
    return ({outputs})
"""


def _join(pattern: str, names: Iterable[str]) -> str:
    return "".join(pattern.format(name) + ", " for name in names)


def make_caller(
    counts: tuple[int, int, int, int],
    device: torch.device,
    follow: Callable[[], object],
    find: Callable[..., Any],
    prepare: Callable[..., Any],
) -> Callable[..., tuple[torch.Tensor, ...]]:
    """`counts` are those of the inputs, sizes and frozen weights, and of the outputs.

    What `follow` gives, the sizes and the identities of the weights make a key. For that, `find` or
    else `prepare` gives the owner of a `HidetCall`, its address, and an allocator for each output.
    """
    inputs, sizes, weights, outputs = (
        [f"{kind}{number}" for number in range(count)]
        for kind, count in zip(("input", "size", "weight", "output"), counts, strict=True)
    )
    source = _SOURCE.format(
        arguments=_join("{}", inputs + sizes + weights),
        key=_join("{}", sizes) + _join("id({})", weights),
        allocators=_join("new_{}", outputs),
        outputs=_join("{}", outputs),
        allocations=_join("new_{}()", outputs),
        addresses=_join("address({})", inputs + outputs),
        stream=f"get_stream({device.index})" if device.type == "cuda" else "None",
    )
    scope: dict[str, Any] = {
        "follow": follow,
        "find": find,
        "prepare": prepare,
        "run": _run,
        "check": _native.check,
        "address": torch.Tensor.data_ptr,
        # A size is an input without elements, and so without an address.
        "pack": struct.Struct(f"{len(inputs)}P{8 * len(sizes)}x{len(outputs)}P").pack,
        "get_stream": torch._C._cuda_getCurrentRawStream if device.type == "cuda" else None,
        "__name__": __name__,
    }
    exec(source, scope)
    return scope["run_segment"]  # type: ignore[no-any-return]
