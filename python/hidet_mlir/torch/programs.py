"""The compiled programs of a function that `aot_compile` saves."""

import contextlib
import contextvars
import ctypes
import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from .. import _arrays, _native
from .._builder import Constant

# By a hash of the model and the options, the contents of its `.hidet` file.
Programs = dict[str, bytes]

_kept = contextvars.ContextVar[Programs | None]("kept", default=None)


@contextlib.contextmanager
def keeping(programs: Programs) -> Iterator[None]:
    """Within it, `compile_model` takes programs from there, and adds those that are missing."""
    token = _kept.set(programs)
    try:
        yield
    finally:
        _kept.reset(token)


def name_constant(name: str, value: object) -> str:
    """A model's text has only the name of such a constant, so the name has a hash of its values."""
    if _kept.get() is None:
        return name
    shown = _arrays.view_on_host(value.to_numpy() if isinstance(value, Constant) else value)
    start, end = shown.get_span()
    data = (ctypes.c_char * (end - start)).from_address(start) if end > start else b""
    return f"{name}_{hashlib.sha256(data).hexdigest()}"


def compile_model(model: _native.Handle, options: Mapping[str, object]) -> _native.Handle:
    programs = _kept.get()
    if programs is None:
        return _native.create("Program", "Compile", model, options)
    text = _native.take_text(_native.function("ModelPrint")(model))
    settings = sorted((name, str(x)) for name, x in options.items() if name != "cache-dir")
    key = hashlib.sha256(repr((text, settings)).encode()).hexdigest()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.hidet")
        if key in programs:
            path.write_bytes(programs[key])
            return _native.create("Program", "ProgramLoad", path)
        program = _native.create("Program", "Compile", model, options)
        _native.call("ProgramSave", program, path)
        programs[key] = path.read_bytes()
    return program
