"""A function that `aot_compile` can save and load.

The file has Dynamo's graph, its functional trace and the compiled programs. Loading builds the
function from those once more, so that it is as able as the original: it follows PyTorch's switches,
freezes the weights that it meets, and compiles for another GPU if it must.
"""

import contextlib
import pickle
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.aot_compile_types import SerializableCallable
from torch._dynamo.convert_frame import compile_lock
from torch._guards import TracingContext, tracing

from .._native import Error
from . import pickling, programs
from .compiler import Compiler
from .config import Options
from .functional import hash_sources
from .in_place import make_fake
from .overlap import Function


def is_being_saved() -> bool:
    """`aot_compile` tells a back end in no other way."""
    config = torch._functorch.config
    return bool(config.force_autograd_cache and config.bundled_autograd_cache)


def _get_versions() -> tuple[str, str]:
    return hash_sources(), str(torch.__version__)


def _get_modes() -> tuple[Any, ...]:
    casts = {
        x: torch.get_autocast_dtype(x) for x in ("cpu", "cuda") if torch.is_autocast_enabled(x)
    }
    return torch.is_grad_enabled(), torch.get_default_dtype(), casts


class SavedFunction(SerializableCallable):  # type: ignore[misc]
    def __init__(self, run: Function, data: bytes) -> None:
        self._run, self._data = run, data

    def __call__(self, *arguments: Any) -> Any:
        return self._run(*arguments)

    @staticmethod
    def compile(module: fx.GraphModule, inputs: Sequence[Any], options: Options) -> "SavedFunction":
        kept: programs.Programs = {}
        compiler = Compiler(module, inputs, options, keeps_trace=True)
        with programs.keeping(kept):
            run = compiler.compile()
        try:
            graph = pickling.dump((module, list(map(make_fake, inputs)), options))
        except pickling.Unpicklable as error:
            raise Error(f"aot_compile cannot save this graph: {error}") from None
        contents = graph, compiler.is_in_place, compiler.trace, kept, _get_modes()
        return SavedFunction(run, pickle.dumps((_get_versions(), pickle.dumps(contents))))

    @classmethod
    def serialize_compile_artifacts(cls, function: "SavedFunction") -> bytes:
        return function._data

    @classmethod
    def deserialize_compile_artifacts(cls, data: bytes) -> "SavedFunction":
        versions, contents = pickle.loads(data)
        if versions != _get_versions():
            raise Error(
                "the function was saved by another release of hidet-mlir or PyTorch; "
                "call aot_compile again"
            )
        graph, is_in_place, trace, kept, (has_gradients, dtype, casts) = pickle.loads(contents)
        mode = pickling.make_mode()
        with compile_lock, tracing(TracingContext(mode)), contextlib.ExitStack() as stack:
            # A trace must see the modes that Dynamo guards.
            stack.enter_context(torch.set_grad_enabled(has_gradients))
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(dtype)
            stack.enter_context(torch._C._DisableAutocast())
            for device, narrow in casts.items():
                stack.enter_context(torch.autocast(device, narrow))
            stack.enter_context(programs.keeping(kept))
            return cls(Compiler(*pickling.load(graph, mode)).restore(is_in_place, trace), data)
