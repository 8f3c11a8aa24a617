"""Devices, programs and calls of the C API."""

import functools
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_size_t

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


class Call:
    """An executable that is ready for inputs of some types."""

    def __init__(self, executable: Handle, inputs: Sequence[Signature], memory: int) -> None:
        types = [_arrays.make_type(*each) for each in inputs]
        sized = (_native.array(_native.Type, types), c_size_t(len(types)))
        self.handle = _native.create("Call", "CallCreate", executable, *sized, memory)
        count = _native.function("CallGetNumOutputs", c_size_t)(self.handle)
        outputs = _native.function("CallGetOutputs", POINTER(_native.Type))(self.handle)
        self.outputs = [_arrays.read_type(each) for each in outputs[:count]]

    def get_statistics(self) -> _native.Statistics:
        statistics = _native.Statistics()
        _native.function("CallGetStatistics", None)(self.handle, byref(statistics))
        return statistics
