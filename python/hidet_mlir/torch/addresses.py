"""Packs the addresses of many tensors at once. `data_ptr` on each weight would take most of a call.

`pack_addresses(*tensors)` gives C's array of them, with null for None. `pack_identities(*objects)`
gives a key that tells objects apart as their `id`s do. `run_call(call, addresses, stream)` is
`hidetCallRun` on two integers and such an array, and gives the address of its error, or 0.
"""

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_ssize_t, c_void_p, py_object
from typing import Any

import torch

from .. import _native

_METH_FASTCALL = 0x80
_PYTHON_FUNCTIONS = """
    PyBytes_FromStringAndSize PyBytes_AsString PyLong_FromVoidPtr PyLong_AsVoidPtr
    PyEval_SaveThread PyEval_RestoreThread
""".split()


class _Host(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in _PYTHON_FUNCTIONS),
        ("get_address", c_void_p),
        ("none", c_void_p),
        ("tensor_offset", c_ssize_t),
    )


class _PyMethodDef(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("code", c_void_p), ("flags", c_int), ("doc", c_char_p))


def _make_builtin(name: str) -> Callable[..., Any]:
    """A call through ctypes would convert each argument."""
    code = ctypes.cast(_native.function(name), c_void_p)
    definition = _PyMethodDef(name.encode(), code, _METH_FASTCALL, None)
    signature = ctypes.PYFUNCTYPE(py_object, c_void_p, py_object, c_void_p)
    create = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    # As the function's `self`, the definition lives as long as the function.
    return create(ctypes.byref(definition), definition, None)  # type: ignore[no-any-return]


def pack_in_python(*tensors: Any) -> bytes:
    """It takes whatever has a `data_ptr`."""
    addresses = (0 if each is None else each.data_ptr() for each in tensors)
    return struct.pack(f"{len(tensors)}P", *addresses)


def _set_host() -> bool:
    """Whether this PyTorch keeps a tensor right behind the header of its Python object."""
    offset, probe = object.__basicsize__, torch.empty(0, device="meta")
    get_address = getattr(ctypes.CDLL(torch._C.__file__), "aoti_torch_get_data_ptr", 0)
    functions = (*(ctypes.pythonapi[name] for name in _PYTHON_FUNCTIONS), get_address)
    host = _Host(*(ctypes.cast(each, c_void_p) for each in functions), id(None), offset)
    _native.function("PythonSetHost", None)(ctypes.byref(host))
    return bool(get_address) and c_void_p.from_address(id(probe) + offset).value == probe._cdata


pack_addresses = _make_builtin("PythonPackAddresses") if _set_host() else pack_in_python
pack_identities = _make_builtin("PythonPackIdentities")
run_call = _make_builtin("PythonRun")
