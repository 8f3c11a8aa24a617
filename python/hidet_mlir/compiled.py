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


def _separate(
    inputs: list[Any], views: list[_arrays.View], out: list[_arrays.View], states: Mapping[int, str]
) -> None:
    """Replaces each input that a run would overwrite by a copy."""
    targets = [(each, "out") for each in out]
    targets += [(each, states[place]) for place, each in enumerate(views) if place in states]
    written = sorted((*each.get_span(), name) for each, name in targets if 0 not in each.shape)
    for (_, end, first), (start, _, second) in itertools.pairwise(written):
        if end > start:
            both = "two arrays of out" if first == second == "out" else f"{first} and {second}"
            raise _native.Error(f"{both} overlap, but the model writes both")
    for position, value in enumerate(inputs):
        start, end = views[position].get_span()
        before = bisect.bisect_left(written, (end,))
        if position in states or start == end or not before or written[before - 1][1] <= start:
            continue
        if not _arrays.can_copy(value):
            name = written[before - 1][2]
            raise _native.Error(f"{name} overlaps input {position}; give a copy of that")
        inputs[position] = _arrays.copy_beside(value, value)
        views[position] = _arrays.view(inputs[position])


def _check_states(inputs: Sequence[Any], states: Mapping[int, str]) -> None:
    for place, name in states.items():
        if place < len(inputs) and (obstacle := _arrays.find_obstacle_to_updates(inputs[place])):
            raise _native.Error(f"{name} is a state, which is updated in place, but it {obstacle}")


def _check_out(call: _runtime.Call, out: Sequence[Any], given: Sequence[_arrays.View]) -> None:
    for place in call.data_sized:
        if place >= len(out) or out[place] is not None:
            raise _native.Error(
                f"the size of output {place} depends on data, so out must have None for it"
            )
    types = ((each.dtype, each.shape) for each in given)
    found = [None if each is None else next(types) for each in out]
    wanted = [None if place in call.data_sized else x for place, x in enumerate(call.outputs)]
    if found != wanted:
        raise _native.Error(f"out has {found}, but must have {wanted}")
    if any(map(_arrays.is_read_only, out)):
        raise _native.Error("an array of out is read-only")


class CudaGraph:
    """A run on fixed arrays. Write new values into `inputs`, and `run` it again."""

    def __init__(self, model: "CompiledGraph", inputs: Sequence[Any], out: Any) -> None:
        self._model, self._states = model, model._signature.states
        self.inputs = [
            np.asarray(each) if isinstance(each, np.generic) and place not in self._states else each
            for place, each in enumerate(inputs)
        ]
        self._bind(None if out is None else model._signature.order_outputs(out))

    def _bind(self, out: list[Any] | None) -> None:
        _check_states(self.inputs, self._states)
        model, inputs = self._model, [_arrays.densify(each) for each in self.inputs]
        arrays = [each for each in out or () if each is not None]
        self._like = next(iter(inputs + arrays), None)
        stream = _arrays.current_stream(self._like)
        views = [_arrays.view(each, stream) for each in inputs]
        given = [_arrays.view(each, stream) for each in arrays]
        memory = choose_memory(model._device, views + given)
        call = model._get_call(tuple((each.dtype, each.shape) for each in views), memory)
        if arrays or self._states:
            _separate(inputs, views, given, self._states)
        if out is None:
            out = [
                None if place in call.data_sized else _arrays.allocate(self._like, *each)
                for place, each in enumerate(call.outputs)
            ]
            given = [_arrays.view(each, stream) for each in out if each is not None]
            if given and choose_memory(model._device, given) != memory:
                raise _native.Error("with GPU arrays that are not PyTorch's, pass out=[...]")
        else:
            _check_out(call, out, given)
        self.outputs, self._bound = out, [*inputs, *out]
        self._written = [*arrays, *(inputs[place] for place in self._states)]
        self._call, self._views = call, views + given
        self._results = {place: call.make_result() for place in call.data_sized}
        addresses: list[int | None] = [each.address for each in self._views]
        for place, result in self._results.items():
            addresses.insert(len(views) + place, result.address)
        self._addresses = _native.array(c_void_p, addresses)

    def _get_arguments(self) -> tuple[object, ...]:
        return self._call.handle, self._addresses, c_void_p(_arrays.current_stream(self._like))

    def run(self, instrument: Callable[[Step], None] | None = None) -> Any:
        """Gives the only output, or `Outputs`. Each run writes the same arrays, which `outputs`
        lists. That has None for one whose size depends on data, since it is new each time."""
        # An input that had to be copied may have changed since, and any may have been replaced.
        if [*map(id, self.inputs + self.outputs)] != [*map(id, self._bound)]:
            self._bind(self.outputs)
        return _unwrap(self._launch(instrument))

    def _launch(self, instrument: Callable[[Step], None] | None) -> Outputs:
        for each in self._written:
            _arrays.note_change(each)
        if instrument:
            self._watch(instrument)
        else:
            _native.call("CallRun", *self._get_arguments())
        outputs = [*self.outputs]
        for place, result in self._results.items():
            outputs[place] = result.to_array(self._like)
        return self._model._signature.name_outputs(outputs)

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
        # Compiles the model again for example inputs, if it came from an ONNX file.
        self._rebuild: Callable[[Mapping[str, Any]], CompiledGraph | None] | None = None
        self._rebuilt: CompiledGraph | None = None

    @property
    def device(self) -> str:
        return self._device.name

    def describe(self, /, **dims: int) -> dict[str, Any]:
        """The inputs, outputs and symbols, with the shapes that `dims` give them. An input that
        the model was compiled for also has its `value`, one that runs update has `state`, and an
        output whose size depends on data has `data_dims`."""
        found: dict[str, Any] = _native.query("ProgramDescribe", self._program, dims)
        for tensor in found["inputs"] + found["outputs"]:
            tensor["dtype"] = _arrays.DTYPES[tensor["dtype"]]
            if data := bytearray.fromhex(tensor.pop("fixed_bytes", "")):
                elements = np.frombuffer(data, _arrays.numpy_dtype(tensor["dtype"]))
                tensor["value"] = elements.reshape(tensor["shape"])
        return found

    def set_function(self, name: str, function: _runtime.OutsideFunction) -> None:
        """Has the model's `hgraph.call_outside` of this name call `function(inputs, outputs,
        stream)`, which writes into the outputs."""
        _runtime.set_function(self._executable, self._device, name, function)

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
        return self._bind(self._signature.order_inputs(inputs, named), out)._launch(instrument)

    def cuda_graph(self, /, *inputs: Any, out: Any = None, **named: Any) -> CudaGraph:
        """Records a run on these arrays, by default `dummy_inputs()`. To leave its states as they
        are, a model that has any is not run here, and is recorded in its second run."""
        graph = self._prepare(inputs, named, out)
        # The second run at the same addresses is the one that is recorded.
        for _ in range(0 if self._signature.states else 2):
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
        return self._bind(self._signature.order_inputs(inputs, named), out)

    def _bind(self, inputs: Sequence[Any], out: Any) -> CudaGraph:
        """Dims that were taken to be equal may turn out to broadcast, which takes other code."""
        try:
            return CudaGraph(self, inputs, out)
        except _native.Error:
            self._rebuilt = self._rebuilt or self._rebuild_for(inputs)
            if not self._rebuilt:
                raise
        return self._rebuilt._bind(inputs, out)

    def _rebuild_for(self, inputs: Sequence[Any]) -> "CompiledGraph | None":
        shapes = [list(getattr(each, "shape", ())) for each in inputs]
        if not self._rebuild or not any(1 in shape for shape in shapes):
            return None
        examples = {}
        for declared, shape in zip(self.describe()["inputs"], shapes, strict=False):
            # An input of a constant shape is left out, as its value could be built in.
            if "value" in declared:
                examples[declared["name"]] = declared["value"]
            elif shape != declared["shape"]:
                examples[declared["name"]] = np.zeros(shape, bool)
        return self._rebuild(examples)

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
