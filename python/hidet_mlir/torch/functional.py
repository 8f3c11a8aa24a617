"""Has PyTorch make a graph functional, or find in its cache what an earlier process made of it."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.debugging import boxed_nop
from torch._functorch._aot_autograd.autograd_cache import BypassAOTAutogradCache
from torch._functorch.aot_autograd import aot_module_simplified
from torch._guards import TracingContext
from torch._inductor.output_code import OutputCode

from . import pickling
from .aten import get_table, without_stand_ins
from .floats import keeping_floats
from .layouts import is_strided


def _pick(source: Any, names: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: getattr(source, name) for name in names.split()})


def _summarize(metadata: Any) -> SimpleNamespace:
    """What we need to know of the work of PyTorch's wrapper."""
    summary = _pick(
        metadata,
        "grad_enabled_mutation mutated_graph_handled_indices_seen_by_autograd "
        "num_mutated_inp_runtime_indices",
    )
    summary.input_info = [_pick(x, "mutates_data mutates_metadata") for x in metadata.input_info]
    summary.output_info = [_pick(x, "base_idx output_type") for x in metadata.output_info]
    summary.tokens = [None] * len(metadata.tokens)
    return summary


class Trace(OutputCode):  # type: ignore[misc]
    """The ATen graph. PyTorch's wrapper calls this object, and so `run`, which is set later."""

    run: Callable[..., Any]
    # The one that PyTorch has made or loaded last. Dynamo lets only one thread compile at a time.
    latest: "Trace | None" = None

    def __init__(self, module: fx.GraphModule, _: object) -> None:
        super().__init__()
        # Some wrappers copy only what is set on the object itself.
        self._boxed_call = True
        self.module, self.metadata = module, _summarize(TracingContext.get().fw_metadata)
        Trace.latest = self

    def __call__(self, arguments: Sequence[Any]) -> Any:
        return self.run(*arguments)

    def prepare_for_serialization(self) -> None:
        """PyTorch calls this on a copy."""
        try:
            self._pickled = pickling.dump(self.module)
        except pickling.Unpicklable as error:
            raise BypassAOTAutogradCache(str(error)) from None
        del self.module

    def post_compile(self, *_: Any) -> None:
        self.module = pickling.load(self._pickled, TracingContext.get().fake_mode)
        Trace.latest = self


@functools.cache
def hash_sources() -> str:
    """Of this back end, whose decompositions go into a trace."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _describe_context(module: fx.GraphModule) -> str:
    """What a trace depends on, and the key of PyTorch's cache leaves out in some release."""
    inputs = (x.meta["example_value"] for x in module.graph.find_nodes(op="placeholder"))
    offsets = [x.storage_offset() for x in inputs if is_strided(x)]
    casts = [(torch.is_autocast_enabled(x), torch.get_autocast_dtype(x)) for x in ("cpu", "cuda")]
    modes = torch.get_default_dtype(), torch.is_inference_mode_enabled()
    return repr((hash_sources(), offsets, casts, modes, torch._C._get_cudnn_enabled()))


@contextlib.contextmanager
def _using_cache(module: fx.GraphModule, is_allowed: bool) -> Iterator[None]:
    settings = {
        "bundled_autograd_cache": is_allowed,
        "force_autograd_cache": is_allowed,
        "bypass_autograd_cache_key": False,
        "strict_autograd_cache": False,
    }
    # The keys of this table name further functions that a cached graph may call, and all of the
    # table goes into the cache's key.
    vouched = dict(torch._inductor.config.unsafe_marked_cacheable_functions)
    if is_allowed:
        functions = (node.target for node in module.graph.nodes)
        ours = {x for x in functions if str(getattr(x, "__module__", "")).startswith(__package__)}
        vouched |= dict.fromkeys(sorted(f"{x.__module__}.{x.__name__}" for x in ours), "")
        # Older releases do not know that their own form of `torch.tensor` is safe.
        vouched["torch._refs.tensor"] = ""
        vouched[__name__] = _describe_context(module)
    with (
        torch._functorch.config.patch(settings),
        torch._inductor.config.patch(unsafe_marked_cacheable_functions=vouched),
    ):
        yield


def make_functional(
    module: fx.GraphModule, inputs: Sequence[Any], is_plain: bool, may_cache: bool
) -> tuple[Callable[..., Any], Trace | None]:
    """PyTorch's wrapper and the trace within it, which is None if gradients are needed."""
    needs_gradients = any(getattr(x, "requires_grad", False) for x in inputs)
    needs_gradients = needs_gradients and torch.is_grad_enabled()
    # The cache would not keep the guards on a float.
    has_floats = any(
        isinstance(node.meta.get("example_value"), torch.SymFloat) for node in module.graph.nodes
    )
    may_cache = may_cache and is_plain and not needs_gradients and not has_floats
    try:
        with without_stand_ins(), keeping_floats(), _using_cache(module, may_cache):
            wrapper = aot_module_simplified(
                module,
                inputs,
                fw_compiler=boxed_nop,
                inference_compiler=Trace,
                decompositions=get_table(),
                keep_inference_input_mutations=is_plain,
            )
        return wrapper, Trace.latest
    finally:
        Trace.latest = None
