"""Finds the calls in which an input that a graph writes shares memory with another input.

A functional graph is right only for the others, and Dynamo has no guard that tells them apart.
"""

import operator
import struct
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.convert_frame import compile_lock
from torch._guards import TracingContext, tracing
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv, free_symbols

from .addresses import pack_addresses
from .layouts import is_strided, measure_span
from .symbols import SYMBOLIC

Function = Callable[..., Any]

_MAX_KNOWN, _MAX_VARIANTS = 256, 32


def _varies(fake: Any) -> bool:
    if is_strided(fake):
        return bool(free_symbols((*fake.shape, *fake.stride())))
    return isinstance(fake, SYMBOLIC)


def _find_overlap(starts: Iterable[int], spans: Iterable[int], writes: Iterable[bool]) -> bool:
    """Whether a range of bytes that is written meets another."""
    end = written_end = 0
    for start, span, is_written in sorted(zip(starts, spans, writes, strict=True)):
        if span and start < (end if is_written else written_end):
            return True
        end = max(end, start + span)
        if is_written:
            written_end = max(written_end, start + span)
    return False


def compile_when_called(
    compile_for: Callable[[Sequence[Any]], Function],
    fakes: Sequence[Any],
    placed: Sequence[int],
    floats: Sequence[int],
) -> Function:
    """Without Dynamo's guards, each set of sizes gets a static graph. So does each set of offsets
    of the inputs at the positions `placed`, and each set of values of those at `floats`."""
    varying = [position for position, fake in enumerate(fakes) if _varies(fake)]
    variants: dict[tuple[Any, ...], Function] = {}

    def run(*arguments: Any) -> Any:
        given = map(arguments.__getitem__, varying)
        key = tuple((x.shape, x.stride()) if is_strided(x) else x for x in given)
        key += tuple(arguments[position].storage_offset() for position in placed)
        # As text, a NaN equals itself, and the two zeros differ.
        key += tuple(arguments[position].item().hex() for position in floats)
        if (variant := variants.get(key)) is None:
            if len(variants) >= _MAX_VARIANTS:
                variants.pop(next(iter(variants)), None)
            mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
            # In PyTorch 2.11, a result from the cache has lost its offset.
            mode.cache_enabled = False
            with compile_lock, tracing(TracingContext(mode)):
                variant = variants[key] = compile_for(arguments)
        return variant(*arguments)

    return run


def guard_overlap(
    apart: Function,
    overlapping: Function,
    fakes: Mapping[int, torch.Tensor],
    written: Collection[int],
) -> Function:
    """Chooses between two functions. `fakes` has the tensors to look at, by their positions."""
    if not written or len(fakes) < 2:
        return apart
    fixed = [position for position, fake in fakes.items() if not _varies(fake)]
    order = fixed + [position for position in fakes if position not in fixed]
    fixed_spans = [measure_span(fakes[position]) for position in fixed]
    writes = [position in written for position in order]
    pick, unpack = operator.itemgetter(*order), struct.Struct(f"{len(order)}P").unpack
    # Allocators come back to the same few addresses.
    known: dict[tuple[Any, ...], Function] = {}

    def choose(key: tuple[Any, ...]) -> Function:
        if len(known) >= _MAX_KNOWN:
            known.clear()
        meets = _find_overlap(unpack(key[0]), (*fixed_spans, *key[1:]), writes)
        return known.setdefault(key, overlapping if meets else apart)

    def run(*arguments: Any) -> Any:
        tensors = pick(arguments)
        key = (pack_addresses(*tensors), *map(measure_span, tensors[len(fixed) :]))
        return (known.get(key) or choose(key))(*arguments)

    return run
