"""Lets Ctrl-C stop a long call into the library.

Python only notes a signal, and runs its handler when the main thread next runs Python code. So the
library is given a cancel check that is such code. If a handler raises, the call is cancelled, and
then raises the same; if none does, it goes on. No handler is replaced.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Generator

_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
# The library may call any of them until the process ends.
_callbacks: list[object] = []
# What a handler has raised, until the call that it interrupted has returned.
_raised: list[BaseException] = []


def _keep(function: Callable[[None], int]) -> object:
    _callbacks.append(callback := _Callback(function))
    return callback


def _run_handlers() -> Generator[int, None, None]:
    """A function would not do: Python runs the handlers on entering it, outside of any `try`."""
    should_cancel = 0
    while True:
        try:
            yield should_cancel
            while True:
                ctypes.pythonapi.PyErr_CheckSignals()
                yield 0
        except GeneratorExit:
            return
        except BaseException as error:  # It cannot pass through C.
            # Whoever clears the frames of the traceback must not close this one.
            _raised.append(error.with_traceback(getattr(error.__traceback__, "tb_next", None)))
            should_cancel = 1


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def take_raised() -> BaseException | None:
    """What a handler has raised during this thread's last call. It is then forgotten."""
    if not _raised or not _is_main_thread():
        return None
    last = _raised[-1]
    _raised.clear()
    return last


def listen(set_cancel_check: Callable[[object, None], None]) -> None:
    """Sets the check for the main thread, now and after each fork."""

    def set_for_this_thread(_: None = None) -> int:
        handlers = _run_handlers()
        next(handlers)
        set_cancel_check(_keep(handlers.send), None)
        return 0

    if _is_main_thread():
        set_for_this_thread()
    else:
        ctypes.pythonapi.Py_AddPendingCall(_keep(set_for_this_thread), None)
    os.register_at_fork(after_in_child=set_for_this_thread)
