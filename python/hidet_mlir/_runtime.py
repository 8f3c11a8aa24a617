"""Devices, programs and calls of the C API."""

import functools
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_size_t, c_void_p
from typing import Any

from . import _arrays, _native, _options
from ._native import Handle

Signature = tuple[str, tuple[int, ...]]


class Device:
    def __init__(self, name: str) -> None:
        self.name = name
        if name == "sim":
            self.handle = _native.create("Device", "DeviceOpenSimulator", "sm_90a")
        else:
            self.handle = _native.create("Device", "DeviceOpen", name)
        self.target = _native.function("DeviceGetTarget", c_char_p)(self.handle).decode()
        self._threads = 0

    def set_threads(self, threads: int) -> None:
        """For later runs on the CPU; 0 stands for all cores. To repeat a number costs nothing."""
        if threads != self._threads:
            _native.call("DeviceSetThreads", self.handle, threads)
            self._threads = threads

    def get_compile_options(self, options: Mapping[str, object]) -> dict[str, object]:
        given = _options.for_compiler(options)
        return {"target": self.target, "simulate": self.name == "sim", **given}

    def load(self, program: Handle, options: Mapping[str, object]) -> Handle:
        given = _options.for_executable(options)
        return _native.create("Executable", "ExecutableCreate", program, self.handle, given)


@functools.cache
def open_device(name: str) -> Device:
    """All models on a device share it, and on the CPU its threads."""
    if name == "cuda":
        return open_device("cuda:0")
    if name != "auto":
        return Device(name)
    try:
        return open_device("cuda")
    except _native.Error:
        return open_device("cpu")


OutsideFunction = Callable[[list[Any], list[Any], int], object]


def set_function(executable: Handle, device: Device, name: str, function: OutsideFunction) -> None:
    """Has `function` serve the model's calls of `name`."""
    if not callable(function):
        raise TypeError(f"expected a function for {name!r}, not {type(function).__name__}")

    def serve(
        _: object, inputs: Any, num_inputs: int, outputs: Any, num_outputs: int, handle: int | None
    ) -> int | None:
        try:
            stream = handle or 0
            read = [_arrays.borrow(x, device.name, stream, False) for x in inputs[:num_inputs]]
            written = [_arrays.borrow(x, device.name, stream, True) for x in outputs[:num_outputs]]
            if function(read, written, stream) is not None:
                raise TypeError("the function must write into its outputs, and return None")
        except BaseException as error:
            return _native.make_error(error)
        return None

    callback = _native.Function(serve)
    # One that it replaces may still be running, and Ctrl-C may follow the call at once.
    executable.callbacks.append(callback)
    _native.call("ExecutableSetFunction", executable, name, callback, None)


class Result:
    """Receives an output whose size depends on data. A run takes `address` in its place."""

    def __init__(self, executable: Handle) -> None:
        self._handle = _native.create("Result", "ResultCreate", executable)
        self.address = self._handle._as_parameter_.value

    def get_type(self) -> Signature:
        found = _native.Type()
        _native.call("ResultGetType", self._handle, byref(found))
        return _arrays.read_type(found)

    def fetch(self, address: int, size: int, memory: int, stream: int = 0) -> None:
        """Copies the elements, dense and row-major, to where there is room for `size` bytes."""
        room = (c_void_p(address), c_size_t(size))
        _native.call("ResultFetch", self._handle, *room, memory, c_void_p(stream))

    def to_array(self, like: Any) -> Any:
        """A PyTorch tensor beside `like` if that is one, and otherwise a NumPy array."""
        array, stream = _arrays.allocate(like, *self.get_type()), _arrays.current_stream(like)
        view = _arrays.view(array, stream)
        start, end = view.get_span()
        memory = _native.ON_HOST if view.device == "cpu" else _native.ON_DEVICE
        self.fetch(start, end - start, memory, stream)
        return array


class Call:
    """An executable that is ready for inputs of some types.

    `data_sized` has the positions of the `outputs` that have an `UNKNOWN_DIM`, and need a `Result`.
    """

    def __init__(self, executable: Handle, inputs: Sequence[Signature], memory: int) -> None:
        types = [_arrays.make_type(*each) for each in inputs]
        sized = (_native.array(_native.Type, types), c_size_t(len(types)))
        self.handle = _native.create("Call", "CallCreate", executable, *sized, memory)
        count = _native.function("CallGetNumOutputs", c_size_t)(self.handle)
        outputs = _native.function("CallGetOutputs", POINTER(_native.Type))(self.handle)
        self.outputs = [_arrays.read_type(each) for each in outputs[:count]]
        self.data_sized = [
            place for place, (_, shape) in enumerate(self.outputs) if _native.UNKNOWN_DIM in shape
        ]
        self._executable = executable

    def make_result(self) -> Result:
        return Result(self._executable)

    def get_statistics(self) -> _native.Statistics:
        statistics = _native.Statistics()
        _native.function("CallGetStatistics", None)(self.handle, byref(statistics))
        return statistics
