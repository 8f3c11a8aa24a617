"""The arrays of other libraries, seen through DLPack without a copy."""

import ctypes
import math
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native

# In the order of the C API.
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
)
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}
_DLPACK_BOOL = 6
_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED = 1, 2, 3
_DLPACK_DEFAULT_STREAM = 1


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("rank", c_int32),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _DLManagedTensor(ctypes.Structure):
    _fields_ = (("tensor", _DLTensor), ("context", c_void_p), ("deleter", c_void_p))


_LIBC = ctypes.CDLL(None)
_calloc = ctypes.CFUNCTYPE(c_void_p, ctypes.c_size_t, ctypes.c_size_t)(("calloc", _LIBC))
_CAPSULE_NAME = b"dltensor"  # A capsule does not copy it.
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(POINTER(_DLTensor), ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def dtype_name(dtype: Any) -> str:
    """The name of a type of NumPy or PyTorch, or the name itself."""
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        raise _native.Error(f"unsupported dtype {name}; the dtypes are {', '.join(DTYPES)}")
    return name


def numpy_dtype(name: str) -> Any:
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(ml_dtypes.bfloat16)


def make_type(dtype: str, shape: Sequence[int]) -> _native.Type:
    return _native.Type(DTYPES.index(dtype), len(shape), _native.array(c_int64, shape))


def read_type(native: _native.Type) -> tuple[str, tuple[int, ...]]:
    return DTYPES[native.dtype], tuple(native.shape[: native.rank])


@dataclass(frozen=True)
class View:
    """A dense, row-major array, whose memory `owner` keeps alive."""

    dtype: str
    shape: tuple[int, ...]
    address: int
    device: str
    owner: object

    def get_width(self) -> int:
        return 2 if self.dtype == "bfloat16" else np.dtype(self.dtype).itemsize

    def get_span(self) -> tuple[int, int]:
        """The address of its first byte, and that after its last."""
        return self.address, self.address + math.prod(self.shape) * self.get_width()

    def to_native(self) -> _native.Tensor:
        return _native.Tensor(make_type(self.dtype, self.shape), self.address)


@dataclass(frozen=True)
class DeviceArray(View):
    """A tensor of a run, which is ready on `stream`. Other libraries take it through DLPack."""

    stream: int
    is_writable: bool

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, ordinal = self.device.partition(":")
        return (_DLPACK_CUDA, int(ordinal)) if kind == "cuda" else (_DLPACK_CPU, 0)

    def __dlpack__(self, stream: object = None) -> object:
        """Whoever takes the capsule frees its one block of memory, which ends with the shape."""
        size, rank = ctypes.sizeof(_DLManagedTensor), len(self.shape)
        if not (memory := _calloc(1, size + 8 * rank)):
            raise MemoryError
        shape = (c_int64 * rank).from_address(memory + size)
        shape[:] = [*self.shape]
        kinds = {name: kind for kind, name in _DLPACK_KINDS.items()} | {"bool": _DLPACK_BOOL}
        element = (kinds[self.dtype.rstrip("0123456789")], 8 * self.get_width(), 1)
        managed = _DLManagedTensor.from_address(memory)
        managed.tensor = _DLTensor(self.address, *self.__dlpack_device__(), rank, *element, shape)
        managed.deleter = ctypes.cast(_LIBC.free, c_void_p)
        return _new_capsule(memory, _CAPSULE_NAME, None)


def borrow(tensor: _native.Tensor, device: str, stream: int, is_writable: bool) -> Any:
    """A `DeviceArray` on a GPU, and otherwise a NumPy array, in the memory of `tensor`."""
    shown = DeviceArray(
        *read_type(tensor.type), tensor.data or 0, device, None, stream, is_writable
    )
    if device.startswith("cuda"):
        return shown
    start, end = shown.get_span()
    memory = (ctypes.c_char * (end - start)).from_address(start) if end > start else bytearray()
    array = np.ndarray(shown.shape, numpy_dtype(shown.dtype), memory)  # type: ignore[arg-type]
    array.flags.writeable = is_writable
    return array


def _is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_row_major(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return 0 in shape or all(
        size == 1 or stride == math.prod(shape[axis + 1 :])
        for axis, (size, stride) in enumerate(zip(shape, strides, strict=True))
    )


def view(value: Any, stream: int = 0) -> View:
    """Shows a dense array, and has its producer make it ready for `stream`."""
    if isinstance(value, DeviceArray):
        return value
    if isinstance(value, np.ndarray):
        # NumPy's own DLPack refuses read-only arrays and bfloat16.
        if not value.flags.c_contiguous:
            raise _native.Error("an array is not dense and row-major")
        return View(dtype_name(value.dtype), value.shape, value.ctypes.data, "cpu", value)
    if not hasattr(value, "__dlpack__"):
        raise TypeError(f"expected an array that supports DLPack, not {type(value).__name__}")
    place, ordinal = value.__dlpack_device__()
    if place not in (_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED):
        raise _native.Error(f"unsupported DLPack device type {place}")
    device = f"cuda:{ordinal}" if place == _DLPACK_CUDA else "cpu"
    if device == "cpu":
        capsule = value.__dlpack__()
    elif _is_torch(value):
        # PyTorch exports only from its current device. -1 stands for the tensor's own stream.
        with sys.modules["torch"].cuda.device(ordinal):
            capsule = value.__dlpack__(stream=-1)
    else:
        capsule = value.__dlpack__(stream=stream or _DLPACK_DEFAULT_STREAM)
    tensor = _open_capsule(capsule, _CAPSULE_NAME).contents
    shape = tuple(tensor.shape[: tensor.rank])
    if tensor.strides and not _is_row_major(shape, tensor.strides[: tensor.rank]):
        raise _native.Error("an array is not dense and row-major")
    kind = _DLPACK_KINDS.get(tensor.kind, f"of DLPack kind {tensor.kind} and width ")
    dtype = "bool" if tensor.kind == _DLPACK_BOOL else dtype_name(f"{kind}{tensor.bits}")
    return View(dtype, shape, (tensor.data or 0) + tensor.byte_offset, device, capsule)


def densify(value: Any) -> Any:
    """`value`, or a copy if its library is known and it is strided or byte-swapped."""
    if _is_torch(value):
        return (value.detach() if value.requires_grad else value).resolve_neg().contiguous()
    if not isinstance(value, np.ndarray | np.generic):
        return value
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise _native.Error("an array has masked elements; give them a value with filled()")
    native = value.dtype if value.dtype.isnative else value.dtype.newbyteorder()
    return np.asarray(value, native, order="C")


def is_read_only(value: object) -> bool:
    if isinstance(value, DeviceArray):
        return not value.is_writable
    return isinstance(value, np.ndarray) and not value.flags.writeable


def find_obstacle_to_updates(value: Any) -> str | None:
    """Why a run could not update `value` where it is, if its library is known."""
    if is_read_only(value):
        return "is read-only"
    if isinstance(value, np.generic):
        return "is a scalar, not an array"
    if isinstance(value, np.ndarray):
        if not value.dtype.isnative:
            return "is byte-swapped"
        return None if value.flags.c_contiguous else "is not dense and row-major"
    if _is_torch(value):
        if value.is_neg():
            return "is a negated view"
        return None if value.is_contiguous() else "is not dense and row-major"
    # DLPack itself does not tell that JAX's arrays, for one, must never change.
    return "is immutable" if type(value).__module__.startswith("jax") else None


def note_change(value: object) -> None:
    """Tells PyTorch that a tensor is written, so that it trusts nothing that it made from it."""
    if _is_torch(value):
        sys.modules["torch"].autograd.graph.increment_version(value)


def copy_beside(like: Any, value: Any) -> Any:
    """A copy of an array of NumPy or PyTorch, of the library and on the device of `like`."""
    copy = allocate(like, dtype_name(value.dtype), value.shape)
    is_foreign = _is_torch(like) and not _is_torch(value)
    copy[...] = sys.modules["torch"].tensor(value) if is_foreign else value
    return copy


def can_copy(value: object) -> bool:
    return isinstance(value, np.ndarray) or _is_torch(value)


def view_on_host(value: Any) -> View:
    """For a constant, which may also be a number or a list."""
    if not hasattr(value, "__dlpack__"):
        value = np.asarray(value)
    shown = view(densify(value.cpu() if _is_torch(value) else value))
    if shown.device != "cpu":
        raise _native.Error(f"a constant must be on the host, not on {shown.device}")
    return shown


def current_stream(value: object) -> int:
    """The stream on which the library of `value` works."""
    if isinstance(value, DeviceArray):
        return value.stream
    if _is_torch(value) and value.is_cuda:  # type: ignore[attr-defined]
        return int(sys.modules["torch"].cuda.current_stream(value.device).cuda_stream)  # type: ignore[attr-defined]
    return 0


def allocate(like: Any, dtype: str, shape: Sequence[int]) -> Any:
    """A PyTorch tensor beside `like` if that is one, and otherwise a NumPy array."""
    if _is_torch(like):
        return like.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    return np.empty(shape, numpy_dtype(dtype))


def copy_to_numpy(tensor: _native.Tensor) -> Any:
    result = allocate(None, *read_type(tensor.type))
    ctypes.memmove(result.ctypes.data, tensor.data, result.nbytes)
    return result
