"""The C API of include/hidet-c, through ctypes."""

import ctypes
import json
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from . import _signals

LIBRARY = ctypes.CDLL(str(Path(__file__).with_name("libhidet.so")))
ON_HOST, ON_DEVICE = 0, 1
UNKNOWN_DIM = -1


class Error(RuntimeError):
    """What the compiler or the runtime refuses, and why."""


class Type(ctypes.Structure):
    _fields_ = (("dtype", c_int32), ("rank", c_int32), ("shape", POINTER(c_int64)))


class Tensor(ctypes.Structure):
    _fields_ = (("type", Type), ("data", c_void_p))


class Step(ctypes.Structure):
    _fields_ = (
        ("ops", c_char_p),
        ("schedule", c_char_p),
        ("kernels", c_size_t),
        ("outputs", POINTER(Tensor)),
        ("num_outputs", c_size_t),
    )


class Statistics(ctypes.Structure):
    _fields_ = (("runs", c_uint64), ("replays", c_uint64), ("copies", c_uint64))


Instrument = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Step))
Function = ctypes.CFUNCTYPE(
    c_void_p, c_void_p, POINTER(Tensor), c_size_t, POINTER(Tensor), c_size_t, c_void_p
)
# Its `cause` is the exception for which this thread's call is about to fail.
_failing = threading.local()


def function(name: str, result: Any = c_void_p) -> Any:
    """`hidet<name>`. It takes ctypes' own objects, bytes, None, and an int for an `int32_t`."""
    entry = LIBRARY["hidet" + name]
    entry.restype = result
    return entry


_signals.listen(function("SetCancelCheck", None))


def make_error(cause: BaseException) -> int:
    """What a `Function` gives for an exception, which cannot pass through C."""
    _failing.cause = cause
    message = f"{type(cause).__name__}: {cause}".replace("\0", "\\0")
    return int(function("ErrorCreate")(message.encode(errors="replace")))


def check(error: int | None) -> None:
    """Raises the error of a call, or what the signal handler that cancelled it has raised."""
    if error:
        message = function("ErrorGetMessage", c_char_p)(c_void_p(error))
        was_cancelled = function("ErrorIsCancellation", c_int)(c_void_p(error))
        function("ErrorDestroy", None)(c_void_p(error))
        cause = vars(_failing).pop("cause", None)
        if was_cancelled and (raised := _signals.take_raised()):
            raise raised
        if cause is None:
            raise Error(message.decode(errors="replace"))
        if not isinstance(cause, Exception):  # Such as Ctrl-C.
            raise cause
        raise Error(message.decode(errors="replace")) from cause


def _convert(argument: object) -> object:
    if isinstance(argument, Mapping):
        return json.dumps(argument, allow_nan=False, default=_to_json).encode()
    if not isinstance(argument, str | os.PathLike):
        return argument
    if b"\0" in os.fsencode(argument):
        raise ValueError(f"{argument!r} holds a null character")
    return os.fsencode(argument)


def _to_json(value: Any) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def call(name: str, *arguments: object) -> None:
    """Calls a function that can fail. Texts and paths become bytes, and mappings JSON."""
    _signals.take_raised()  # A second Ctrl-C may have overtaken that of an earlier call.
    check(function(name)(*map(_convert, arguments)))
    if raised := _signals.take_raised():  # It came too late to cancel the call.
        raise raised


def take_text(text: int | None) -> str:
    assert text
    result = ctypes.string_at(text).decode(errors="replace")
    function("TextDestroy", None)(c_void_p(text))
    return result


def query(name: str, *arguments: object) -> Any:
    """Calls a function whose last parameter receives JSON."""
    text = c_void_p()
    call(name, *arguments, ctypes.byref(text))
    return json.loads(take_text(text.value))


class Handle:
    """Owns a `Hidet<kind>`, and stands for it in calls."""

    def __init__(self, kind: str, address: int | None) -> None:
        self._as_parameter_ = c_void_p(address)
        self.callbacks: list[object] = []  # Those that the object may call.
        destroy: Callable[[c_void_p], None] = function(kind + "Destroy", None)
        # At exit, the driver may be gone before us.
        weakref.finalize(self, destroy, self._as_parameter_).atexit = False

    def __reduce__(self) -> Any:
        raise TypeError("an object of hidet-mlir cannot be copied or pickled; use save and load")


def create(kind: str, name: str, *arguments: object) -> Handle:
    """Calls a function whose last parameter receives a `Hidet<kind>`."""
    # It is owned from the start, since a KeyboardInterrupt may follow the call at once.
    handle = Handle(kind, None)
    call(name, *arguments, ctypes.byref(handle._as_parameter_))
    return handle


def array(element: Any, values: Any) -> Any:
    values = list(values)
    return (element * len(values))(*values)
