"""Writes the function through which each call of a segment passes.

Loops, slices and argument tuples would take more time than the launch itself, so the function is
written out for its numbers of tensors. Its text holds only names that are made up here.
"""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any

import torch

from .. import _native, _runtime
from .addresses import pack_addresses, pack_identities, pack_in_python, run_call

# The last one is what callers call.
_runs: list[Callable[..., Any]] = [run_call]
_callers: "weakref.WeakSet[Callable[..., Any]]" = weakref.WeakSet()

_SOURCE = """
def run_segment({parameters}):
    key = (follow(), {key})
    _call, handle, {allocators} = find(key) or prepare(key, ({arguments}))
    ({outputs}) = ({allocations})
    if error := run(handle, pack({addresses}), {stream}):
        check(error)
    return ({results})
"""


@dataclass(frozen=True)
class Interface:
    """That of a graph which only calls one segment, and for which the segment then stands."""

    count: int
    # Among the graph's `count` inputs, the position of each argument of the segment.
    arguments: Sequence[int]
    # Among the segment's outputs, the position of each result of the graph.
    results: Sequence[int]


class LateTensor:
    """Stands for an output whose size only the run tells."""

    def __init__(
        self, call: _runtime.Call, allocate: Callable[[Sequence[int]], torch.Tensor]
    ) -> None:
        self._result, self._allocate = call.make_result(), allocate

    def data_ptr(self) -> int | None:
        return self._result.address

    def fetch(self) -> torch.Tensor:
        tensor = self._allocate(self._result.get_type()[1])
        memory = _native.ON_DEVICE if tensor.is_cuda else _native.ON_HOST
        stream = torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else 0
        self._result.fetch(tensor.data_ptr(), tensor.nbytes, memory, stream)
        return tensor


def _settle(output: torch.Tensor | LateTensor) -> torch.Tensor:
    return output.fetch() if isinstance(output, LateTensor) else output


def _update_callers() -> None:
    for caller in list(_callers):
        caller.__globals__["run"] = _runs[-1]


@contextlib.contextmanager
def watch_runs(before: Callable[[c_void_p, object, c_void_p], None]) -> Iterator[None]:
    """Shows `before` the arguments of this thread's runs. Calls at other times cost no more."""
    plain, thread = _runs[-1], threading.current_thread()

    def run(call: int, addresses: object, stream: int) -> Any:
        if threading.current_thread() is thread:
            before(c_void_p(call), addresses, c_void_p(stream))
        return plain(call, addresses, stream)

    _runs.append(run)
    _update_callers()
    try:
        yield
    finally:
        _runs.remove(run)
        _update_callers()


def _join(pattern: str, names: Iterable[str]) -> str:
    return "".join(pattern.format(name) + ", " for name in names)


def make_caller(
    counts: tuple[int, int, int, int],
    device: torch.device,
    may_be_late: bool,
    follow: Callable[[], object],
    find: Callable[..., Any],
    prepare: Callable[..., Any],
    interface: Interface | None = None,
) -> Callable[..., tuple[torch.Tensor, ...]]:
    """`counts` are those of the inputs, sizes and frozen weights, and of the outputs.

    What `follow` gives, the sizes and the identities of the weights make a key. For that, `find` or
    else `prepare` gives the owner of a `HidetCall`, its address, and an allocator for each output.
    If outputs `may_be_late`, an allocator may give a `LateTensor`.
    """
    inputs, sizes, weights, outputs = (
        [f"{kind}{number}" for number in range(count)]
        for kind, count in zip(("input", "size", "weight", "output"), counts, strict=True)
    )
    parameters = arguments = inputs + sizes + weights
    results = outputs
    if interface:
        names = dict(zip(interface.arguments, arguments, strict=True))
        parameters = [names.get(x, f"unused{x}") for x in range(interface.count)]
        results = [outputs[x] for x in interface.results]
    source = _SOURCE.format(
        parameters=_join("{}", parameters),
        arguments=_join("{}", arguments),
        key=_join("{}", sizes) + (f"identify({_join('{}', weights)})" if weights else ""),
        allocators=_join("new_{}", outputs),
        outputs=_join("{}", outputs),
        allocations=_join("new_{}()", outputs),
        # A size is an input without elements, and so without an address.
        addresses=_join("{}", inputs + ["None"] * len(sizes) + outputs),
        results=_join("settle({})" if may_be_late else "{}", results),
        stream=f"get_stream({device.index})" if device.type == "cuda" else "0",
    )
    scope: dict[str, Any] = {
        "follow": follow,
        "find": find,
        "prepare": prepare,
        "run": _runs[-1],
        "check": _native.check,
        "settle": _settle,
        "identify": pack_identities,
        "pack": pack_in_python if may_be_late else pack_addresses,
        "get_stream": torch._C._cuda_getCurrentRawStream if device.type == "cuda" else None,
        "__name__": __name__,
    }
    exec(source, scope)
    _callers.add(scope["run_segment"])
    return scope["run_segment"]  # type: ignore[no-any-return]
