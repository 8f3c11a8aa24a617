"""Running, timing and saving what has been compiled."""

import bisect
import functools
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_char_p, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays, _native, _options, _runtime
from ._signature import Outputs, Signature

_MAX_CALLS = 64


@dataclass(frozen=True)
class Step:
    """A group of fused ops that has just run, with copies of its results."""

    ops: str
    schedule: str
    kernels: int
    outputs: list[Any]


@dataclass(frozen=True)
class Report:
    """What an instrument found: a table to print, and the same as `hidet-run --json` gives it."""

    text: str
    data: dict[str, Any]

    def __str__(self) -> str:
        return self.text


def choose_memory(device: _runtime.Device, views: Sequence[_arrays.View]) -> int:
    places = {each.device for each in views}
    if places <= {"cpu"}:
        return _native.ON_HOST
    if places != {device.name}:
        raise _native.Error(
            f"the arrays are on {' and '.join(sorted(places))}, but must all be on the host or "
            f"all on {device.name}"
        )
    return _native.ON_DEVICE


def _unwrap(outputs: Outputs) -> Any:
    return outputs[0] if len(outputs) == 1 else outputs


def _separate(inputs: list[Any], views: list[_arrays.View], out: list[_arrays.View]) -> None:
    """Replaces each input that a run would overwrite by a copy."""
    written = sorted(each.get_span() for each in out if 0 not in each.shape)
    if any(end > start for (_, end), (start, _) in itertools.pairwise(written)):
        raise _native.Error("two arrays of out overlap")
    for position, value in enumerate(inputs):
        start, end = views[position].get_span()
        before = bisect.bisect_left(written, (end,))
        if start == end or not before or written[before - 1][1] <= start:
            continue
        if not _arrays.can_copy(value):
            raise _native.Error(f"out overlaps input {position}; give a copy of that")
        inputs[position] = _arrays.copy_beside(value, value)
        views[position] = _arrays.view(inputs[position])


class CudaGraph:
    """A run on fixed arrays. Write new values into `inputs`, and `run` it again."""

    def __init__(self, model: "CompiledGraph", inputs: Sequence[Any], out: Any) -> None:
        self._model = model
        self.inputs = [np.asarray(x) if isinstance(x, np.generic) else x for x in inputs]
        self._bind(None if out is None else model._signature.order_outputs(out))

    def _bind(self, out: list[Any] | None) -> None:
        model, inputs = self._model, [_arrays.densify(each) for each in self.inputs]
        self._like = next(iter([*inputs, *(out or ())]), None)
        stream = _arrays.current_stream(self._like)
        views = [_arrays.view(each, stream) for each in inputs]
        given = [_arrays.view(each, stream) for each in out or ()]
        memory = choose_memory(model._device, views + given)
        call = model._get_call(tuple((each.dtype, each.shape) for each in views), memory)
        if out is None:
            out = [_arrays.allocate(self._like, *each) for each in call.outputs]
            given = [_arrays.view(each, stream) for each in out]
            if choose_memory(model._device, given) != memory:
                raise _native.Error("with GPU arrays that are not PyTorch's, pass out=[...]")
        else:
            _separate(inputs, views, given)
        found = [(each.dtype, each.shape) for each in given]
        if found != call.outputs:
            raise _native.Error(f"out has {found}, but must have {call.outputs}")
        if any(isinstance(each, np.ndarray) and not each.flags.writeable for each in out):
            raise _native.Error("an array of out is read-only")
        self.outputs, self._bound = out, [*inputs, *out]
        self._call, self._views = call, views + given
        self._addresses = _native.array(c_void_p, (each.address for each in self._views))

    def _get_arguments(self) -> tuple[object, ...]:
        return self._call.handle, self._addresses, c_void_p(_arrays.current_stream(self._like))

    def run(self, instrument: Callable[[Step], None] | None = None) -> Any:
        """Gives the only output, or `Outputs`. Each run writes the same arrays."""
        # An input that had to be copied may have changed since, and any may have been replaced.
        if [*map(id, self.inputs + self.outputs)] != [*map(id, self._bound)]:
            self._bind(self.outputs)
        return _unwrap(self._launch(instrument))

    def _launch(self, instrument: Callable[[Step], None] | None) -> Outputs:
        if instrument:
            self._watch(instrument)
        else:
            _native.call("CallRun", *self._get_arguments())
        return self._model._signature.name_outputs(self.outputs)

    def _watch(self, instrument: Callable[[Step], None]) -> None:
        raised: list[BaseException] = []

        def after_step(_: object, pointer: Any) -> int:
            step = pointer.contents
            try:
                outputs = [_arrays.copy_to_numpy(each) for each in step.outputs[: step.num_outputs]]
                instrument(Step(step.ops.decode(), step.schedule.decode(), step.kernels, outputs))
            except BaseException as error:  # It cannot pass through C.
                raised.append(error)
            return len(raised)

        try:
            _native.call("CallWatch", *self._get_arguments(), _native.Instrument(after_step), None)
        except _native.Error:
            if not raised:
                raise
        if raised:
            raise raised[0]

    def _inspect(self, instrument: str) -> Report:
        data = _native.query("CallInspect", *self._get_arguments(), instrument)
        return Report(data.pop("text"), data)

    @property
    def statistics(self) -> dict[str, int]:
        """The `runs`, `replays` and tensor `copies` of the model at these shapes so far."""
        found = self._call.get_statistics()
        return {"runs": found.runs, "replays": found.replays, "copies": found.copies}


class CompiledGraph:
    """A model on a device. It serves all values of its symbols.

    Its methods take inputs by position, by keyword, or in a mapping from their names.
    """

    def __init__(
        self, program: _native.Handle, device: _runtime.Device, options: Mapping[str, object]
    ) -> None:
        self._program, self._device = program, device
        self._executable = executable = device.load(program, options)
        self._get_call = functools.lru_cache(_MAX_CALLS)(
            functools.partial(_runtime.Call, executable)
        )
        self._signature = Signature(self.describe())

    @property
    def device(self) -> str:
        return self._device.name

    def describe(self, /, **dims: int) -> dict[str, Any]:
        """The inputs, outputs and symbols, with the shapes that `dims` give them. An input that
        the model was compiled for also has its `value`."""
        found: dict[str, Any] = _native.query("ProgramDescribe", self._program, dims)
        for tensor in found["inputs"] + found["outputs"]:
            tensor["dtype"] = _arrays.DTYPES[tensor["dtype"]]
            if data := bytearray.fromhex(tensor.pop("fixed_bytes", "")):
                elements = np.frombuffer(data, _arrays.numpy_dtype(tensor["dtype"]))
                tensor["value"] = elements.reshape(tensor["shape"])
        return found

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """As `run`, but an only output is given by itself."""
        return _unwrap(self.run(*inputs, **named))

    def run(
        self,
        /,
        *inputs: Any,
        out: Any = None,
        instrument: Callable[[Step], None] | None = None,
        **named: Any,
    ) -> Outputs:
        """Gives new arrays of the first input's library, or writes those of `out`."""
        return CudaGraph(self, self._signature.order_inputs(inputs, named), out)._launch(instrument)

    def cuda_graph(self, /, *inputs: Any, out: Any = None, **named: Any) -> CudaGraph:
        """Records a run on these arrays, by default `dummy_inputs()`."""
        graph = self._prepare(inputs, named, out)
        for _ in range(2):  # The second run at the same addresses is the one that is recorded.
            graph.run()
        return graph

    def dummy_inputs(self, /, **dims: int) -> list[Any]:
        """Seeded NumPy arrays: normal floats, and zeros of other types."""
        found = self.describe(**dims)
        if missing := sorted(set(found["symbols"]) - set(dims)):
            raise _native.Error(f"dummy_inputs needs a value for {', '.join(missing)}")
        if negative := [name for name, size in dims.items() if size < 0]:
            raise _native.Error(f"the symbol '{negative[0]}' cannot be negative")
        normal = np.random.default_rng(0).standard_normal
        return [
            each["value"]
            if "value" in each
            else np.asarray(
                (normal if "float" in each["dtype"] else np.zeros)(each["shape"]),
                _arrays.numpy_dtype(each["dtype"]),
            )
            for each in found["inputs"]
        ]

    def _prepare(
        self, inputs: Sequence[Any], named: Mapping[str, Any], out: Any = None
    ) -> CudaGraph:
        if not inputs and not named:
            inputs = self.dummy_inputs()
        return CudaGraph(self, self._signature.order_inputs(inputs, named), out)

    def latency(self, /, *inputs: Any, **named: Any) -> float:
        """The median milliseconds of a run on the device, by default on `dummy_inputs()`."""
        return float(self._prepare(inputs, named)._inspect("benchmark").data["median_us"]) / 1e3

    def profile(self, /, *inputs: Any, **named: Any) -> Report:
        """The time of each kernel."""
        return self._prepare(inputs, named)._inspect("profile")

    def debug(self, /, *inputs: Any, **named: Any) -> Report:
        """The NaNs, infinities and statistics of each tensor."""
        return self._prepare(inputs, named)._inspect("debug-tensors")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.hidet` file, with the weights and all that has been tuned."""
        _native.call("ProgramSave", self._program, path)


def load(path: str | os.PathLike[str], device: str = "auto", **options: object) -> CompiledGraph:
    """Loads a `.hidet` file. The options are `cuda_graph`, `check_indices` and `cache_dir`."""
    valid = [name.replace("-", "_") for name in _options.EXECUTABLE]
    if unknown := set(options) - set(valid):
        raise _native.Error(f"unknown option '{min(unknown)}'; the options are {', '.join(valid)}")
    program = _native.create("Program", "ProgramLoad", path)
    if device == "auto":
        target = _native.function("ProgramGetTarget", c_char_p)(program)
        device = "cpu" if target == b"cpu" else "cuda"
    return CompiledGraph(program, _runtime.open_device(device), _options.spell(options))
