"""Requests from any number of threads, in shared steps.

There is no thread of our own. Of those that wait for a request, one at a time runs a step for all.
"""

import collections
import contextlib
import ctypes
import enum
import math
import struct
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _arrays, _native
from .._native import Error
from ..compiled import CompiledGraph
from ..sequences import SequenceStore
from .text import GrowingText

# A `HidetEvent`.
_EVENT = struct.Struct("qqfi")


class _Kind(enum.IntEnum):
    PROMPT_TOKEN = 0
    NEW_TOKEN = 1
    STOPPED = 2
    FINISHED = 3
    NOT_A_NUMBER = 4
    NO_ROOM = 5


_REASONS: dict[int, str] = {_Kind.STOPPED: "stop", _Kind.FINISHED: "length"}
_FAULTS: dict[int, str] = {
    _Kind.NOT_A_NUMBER: "its logits hold a NaN",
    _Kind.NO_ROOM: "the device has no memory left for its keys and values",
}


@dataclass(frozen=True)
class Completion:
    """What a request has added to its prompt."""

    # None for a model with no tokenizer.
    text: str | None
    tokens: list[int]
    # "stop", "length" or "cancelled".
    finish_reason: str
    # One for each token, if they were asked for. The first token of a sequence has NaN.
    logprobs: list[float] | None
    prompt_logprobs: list[float] | None


class Request:
    """A prompt that has been submitted. It advances while any thread waits for any request.

    Iterating gives its text piece by piece, or its tokens if the model has no tokenizer.
    """

    def __init__(
        self,
        batcher: "Batcher",
        options: Mapping[str, Any],
        text: GrowingText | None = None,
    ) -> None:
        self._batcher, self._options, self._text = batcher, dict(options), text
        self._id = -1
        # The tokens of its sequence, before and with the prompt.
        self._held = self._length = 0
        self._tokens: list[int] = []
        self._logprobs: list[float] = []
        self._prompt_logprobs: list[float] = []
        self._reason: str | None = None
        self._fault = ""
        self._logits: Any = None

    @property
    def done(self) -> bool:
        return self._reason is not None

    def cancel(self) -> None:
        """Ends it with the tokens that it has. Any thread may call this, at any time."""
        self._batcher.end(self, "cancelled")

    def result(self) -> Completion:
        """Waits for its end."""
        self._batcher.run_until(lambda: self.done)
        if self._fault:
            raise Error(f"a request failed after {len(self._tokens)} new tokens: {self._fault}")
        with self._batcher.changed:
            text = self._text.get_final(self._tokens) if self._text else None
        return Completion(
            text,
            self._tokens.copy(),
            self._reason or "",
            self._logprobs.copy() if self._options.get("logprobs") else None,
            self._prompt_logprobs.copy() if self._options.get("prompt-logprobs") else None,
        )

    def __iter__(self) -> Iterator[Any]:
        count = shown = 0

        def has_news() -> bool:
            return self.done or len(self._tokens) > count

        while True:
            self._batcher.run_until(has_news)
            with self._batcher.changed:
                if self.done:
                    break
                count = len(self._tokens)
                so_far = self._text.get_settled(self._tokens) if self._text else self._tokens
                news, shown = so_far[shown:], len(so_far)
            yield from _split(news)
        whole = self.result()
        yield from _split((whole.tokens if whole.text is None else whole.text)[shown:])

    def _add(self, token: int, logprob: float) -> None:
        self._tokens.append(token)
        self._logprobs.append(logprob)
        if self._text and self._text.stops:
            self._text.catch_up(self._tokens)
            if self._text.has_stopped:
                self._batcher.end(self, "stop")


class Stream(Iterator[Any]):
    """The pieces of a request that is cancelled once nobody can read them."""

    def __init__(self, request: Request) -> None:
        self.request, self._pieces = request, iter(request)

    def __next__(self) -> Any:
        try:
            return next(self._pieces)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.request.cancel()

    __del__ = close


def _split(news: str | list[int]) -> Sequence[str | int]:
    return [news] if news and isinstance(news, str) else news


class Batcher(SequenceStore):
    def __init__(self, model: CompiledGraph, limits: Mapping[str, object]) -> None:
        self._handle = _native.create("Store", "StoreCreateForRequests", model._executable, limits)
        # Guards all below, and the requests. The store is for one step or one caller at a time.
        self.changed = threading.Condition()
        self._is_stepping = False
        # Those that wait for a step to end go before the next.
        self._callers = 0
        self._active: dict[int, Request] = {}
        # These have ended, but the store has not been told.
        self._ended: collections.deque[Request] = collections.deque()

    @contextlib.contextmanager
    def between_steps(self) -> Iterator[None]:
        with self.changed:
            self._callers += 1
            try:
                self.changed.wait_for(lambda: not self._is_stepping)
                self._withdraw_ended()
                yield
            finally:
                self._callers -= 1
                self.changed.notify_all()

    def describe(self) -> dict[str, Any]:
        with self.between_steps():
            return dict(_native.query("StoreDescribe", self._handle))

    def submit(self, request: Request, prompt: Sequence[int], source: Any = None) -> None:
        tokens = np.array(prompt, np.int64)
        shown = None if source is None else _arrays.view_on_host(source)
        given = (ctypes.c_void_p(tokens.ctypes.data), ctypes.c_size_t(len(tokens)))
        states = ctypes.byref(shown.to_native()) if shown else None
        number = ctypes.c_int64(-1)
        with self.between_steps():
            sequence = request._options.get("sequence")
            held = 0 if sequence is None else self.get_length(sequence)
            request._held, request._length = held, held + len(tokens)
            # A model's own number of new tokens gives way to the room that is left.
            if (most := request._options.pop("default-count", None)) is not None:
                room = self.describe()["max_length"] - request._length
                request._options.setdefault("count", min(most, max(room, 1)))
            if not held:
                request._prompt_logprobs.append(math.nan)
            try:
                arguments = (*given, states, request._options, ctypes.byref(number))
                _native.call("StoreSubmit", self._handle, *arguments)
            finally:  # Ctrl-C may follow a call that has succeeded.
                if number.value >= 0:
                    request._id, self._active[number.value] = number.value, request

    def end(self, request: Request, reason: str, fault: str = "") -> None:
        """A garbage collector may call this within a step, so it waits for none."""
        with self.changed:
            if self._active.pop(request._id, None):
                request._reason, request._fault = reason, fault
                self._ended.append(request)
                self.changed.notify_all()

    def take_back(self, requests: Sequence[Request]) -> None:
        """Undoes `submit`, if there has been no step since."""
        for request in requests:
            request._length = request._held
            request.cancel()

    def _withdraw_ended(self) -> None:
        while self._ended:
            request = self._ended[0]
            self._call("Cancel", request._id)
            # The store may be ahead of what the request has been given.
            if (sequence := request._options.get("sequence")) is not None:
                self.popn(
                    sequence, self.get_length(sequence) - request._length - len(request._tokens)
                )
            self._ended.popleft()

    def clear(self) -> None:
        with self.between_steps():
            for request in list(self._active.values()):
                if request._options.get("sequence") is not None:
                    request.cancel()
            self._withdraw_ended()
            super().clear()

    def run_until(self, is_ready: Callable[[], bool]) -> None:
        with self.changed:
            while not is_ready():
                if self._is_stepping or self._callers:
                    self.changed.wait()
                    continue
                self._withdraw_ended()
                self._step()

    def _step(self) -> None:
        events, count = ctypes.c_void_p(), ctypes.c_size_t()
        try:
            self._is_stepping = True
            with _released(self.changed):
                _native.call("StoreStep", self._handle, ctypes.byref(events), ctypes.byref(count))
            for event in _EVENT.iter_unpack(ctypes.string_at(events, count.value * _EVENT.size)):
                self._deliver(*event)
        except BaseException as error:
            # Events may have been lost.
            for request in list(self._active.values()):
                self.end(request, "error", str(error) or f"a step met {type(error).__name__}")
            raise
        finally:
            self._is_stepping = False
            self.changed.notify_all()

    def _deliver(self, number: int, token: int, logprob: float, kind: int) -> None:
        request = self._active.get(number)
        if not request:
            return
        if kind == _Kind.NEW_TOKEN:
            request._add(token, logprob)
        elif kind == _Kind.PROMPT_TOKEN:
            request._prompt_logprobs.append(logprob)
        else:
            if kind == _Kind.FINISHED and request._options.get("logits"):
                logits = _native.Tensor()
                arguments = (ctypes.c_int64(number), ctypes.byref(logits))
                _native.call("StoreTakeLogits", self._handle, *arguments)
                request._logits = _arrays.copy_to_numpy(logits)
            self.end(request, _REASONS.get(kind, "error"), _FAULTS.get(kind, ""))


@contextlib.contextmanager
def _released(lock: threading.Condition) -> Iterator[None]:
    lock.release()
    try:
        yield
    finally:
        lock.acquire()
