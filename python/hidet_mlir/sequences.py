"""What a model remembers of several sequences, and generating tokens."""

import operator
from collections.abc import Sequence
from ctypes import byref, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _arrays, _native, _runtime
from .compiled import CompiledGraph, choose_memory


def _int64(number: int) -> c_int64:
    """ctypes alone would keep the low bits, and so take one id for another."""
    result = c_int64(number)
    if result.value != operator.index(number):
        raise _native.Error(f"{number} does not fit a signed integer of 64 bits")
    return result


def _int64s(numbers: Sequence[int]) -> Any:
    return _native.array(c_int64, map(_int64, numbers))


class SequenceStore:
    """Sequences have ids of the caller's choice. A call that is refused changes nothing."""

    _handle: _native.Handle

    def _call(self, name: str, *numbers: int) -> None:
        _native.call("Store" + name, self._handle, *map(_int64, numbers))

    def clear(self) -> None:
        self._call("Clear")

    def add_sequence(self, sequence: int) -> None:
        self._call("Add", sequence)

    def remove_sequence(self, sequence: int) -> None:
        self._call("Remove", sequence)

    def fork_sequence(self, parent: int, child: int) -> None:
        self._call("Fork", parent, child)

    def popn(self, sequence: int, count: int) -> None:
        """Takes back the last `count` tokens."""
        self._call("Popn", sequence, count)

    def get_length(self, sequence: int) -> int:
        """Its tokens so far."""
        result = c_int64()
        _native.call("StoreGetLength", self._handle, _int64(sequence), byref(result))
        return result.value

    length = get_length


class Decoder(SequenceStore):
    """A model built from `Graph.with_cache()`, with a key-value cache on its device."""

    def __init__(self, model: CompiledGraph, capacity: int, max_length: int) -> None:
        sizes = (_int64(capacity), _int64(max_length))
        self._handle = _native.create("Store", "StoreCreateForDecoder", model._executable, *sizes)

    def forward(self, sequences: Sequence[int], tokens: Sequence[Sequence[int]]) -> Any:
        """Adds equally many tokens to each sequence, and gives the logits after the last."""
        table = np.asarray(tokens)
        if table.size and table.dtype.kind not in "iu":
            raise _native.Error(f"tokens must be integers, not {table.dtype}")
        table = np.array(table, np.int64, order="C")
        if table.ndim != 2 or len(table) != len(sequences):
            raise _native.Error("tokens must have one row for each sequence")
        batch = (_int64s(sequences), c_size_t(len(sequences)))
        rows = (c_void_p(table.ctypes.data), c_size_t(table.shape[1]))
        logits = _native.Tensor()
        _native.call("StoreForward", self._handle, *batch, *rows, byref(logits))
        return _arrays.copy_to_numpy(logits)

    def generate(
        self,
        sequences: Sequence[int],
        prompts: Sequence[Sequence[int]],
        count: int,
        temperature: float = 0,
        top_k: int = 0,
        seed: int = 0,
        stop_tokens: Sequence[int] = (),
    ) -> list[list[int]]:
        """Up to `count` new tokens for each. The last is not yet in the cache."""
        request = {"ids": list(sequences), "prompts": prompts, "count": count, "seed": seed}
        request |= {"temperature": temperature, "top-k": top_k, "stop-tokens": list(stop_tokens)}
        tokens: list[list[int]] = _native.query("StoreGenerate", self._handle, request)["tokens"]
        return tokens


class StateStore(SequenceStore):
    """Recurrent states. `initial` has the value of each state in every layer of a new sequence."""

    def __init__(
        self,
        initial: Sequence[Any],
        layers: int,
        capacity: int,
        history: int = 1,
        device: str = "auto",
    ) -> None:
        self._device = _runtime.open_device(device)
        options = self._device.get_compile_options({})
        kernels = self._device.load(_native.create("Program", "CompileStateKernels", options), {})
        views = [_arrays.view_on_host(each) for each in initial]
        tensors = [each.to_native() for each in views]
        self._types = [(each.dtype, each.shape) for each in views]
        self._batch = 0
        layout = (
            *map(_int64, (layers, capacity, history)),
            _native.array(_native.Tensor, tensors),
        )
        self._handle = _native.create(
            "Store", "StoreCreateForStates", kernels, *layout, c_size_t(len(tensors))
        )

    def begin_forward(self, sequences: Sequence[int], lengths: Sequence[int]) -> None:
        """Begins a step that adds `lengths[i]` tokens to `sequences[i]`."""
        if len(sequences) != len(lengths):
            raise _native.Error(f"there are {len(sequences)} sequences, but {len(lengths)} lengths")
        lists = (_int64s(sequences), _int64s(lengths))
        _native.call("StoreBeginForward", self._handle, *lists, c_size_t(len(sequences)))
        self._batch = len(sequences)

    def end_forward(self) -> None:
        self._call("EndForward")

    def _move(self, name: str, layer: int, state: int, values: Any) -> None:
        stream = _arrays.current_stream(values)
        shown = _arrays.view(values, stream)
        where = (choose_memory(self._device, [shown]), c_void_p(stream))
        _native.call(
            name, self._handle, _int64(layer), _int64(state), byref(shown.to_native()), *where
        )

    def get(self, layer: int, state: int, out: Any = None) -> Any:
        """The values from before this step, `[batch, ...]`, in `out` or in a new NumPy array."""
        if out is None:
            if not 0 <= state < len(self._types):
                raise _native.Error(f"there is no state {state}, only {len(self._types)}")
            dtype, shape = self._types[state]
            out = _arrays.allocate(None, dtype, (self._batch, *shape))
        self._move("StoreGet", layer, state, out)
        return out

    def set(self, layer: int, state: int, values: Any) -> None:
        """Gives the values that the batch will have after this step."""
        self._move("StoreSet", layer, state, _arrays.densify(values))

    def debug_get(self, layer: int, state: int, sequence: int) -> Any:
        """Between steps, one sequence's value as a NumPy array."""
        value = _native.Tensor()
        place = map(_int64, (layer, state, sequence))
        _native.call("StoreDebugGet", self._handle, *place, byref(value))
        return _arrays.copy_to_numpy(value)
