"""The ATen ops that have rules, and the decompositions of the others into them."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from ..lowering import RULES
from . import (
    attention,
    bins,
    composites,
    control,
    elementwise,
    formulas,
    indexing,
    layers,
    layout,
    masks,
    order,
    positions,
    products,
    reductions,
    resampling,
    sampling,
    searching,
    strides,
)
from .eager import list_scalars, with_checks

__all__ = [
    "RULES",
    "attention",
    "bins",
    "control",
    "elementwise",
    "formulas",
    "get_table",
    "indexing",
    "layers",
    "layout",
    "masks",
    "order",
    "reductions",
    "sampling",
    "searching",
    "strides",
    "without_stand_ins",
]

# Core ops, and some others, that PyTorch can also decompose.
_FURTHER = """
    _adaptive_avg_pool2d _native_batch_norm_legit _native_batch_norm_legit_functional
    _batch_norm_no_update clamp_max clamp_min cudnn_batch_norm dot elu floor_divide
    linalg_vector_norm logical_xor masked_fill mv native_batch_norm reflection_pad1d
    reflection_pad2d replication_pad1d replication_pad2d tril_indices triu_indices
""".split()


# Their kernels refuse what is no probability, or pass over NaN. Their decompositions do not.
_UNSOUND = (
    torch.ops.aten.binary_cross_entropy.default,
    torch.ops.aten.multi_margin_loss.default,
    torch.ops.aten.multilabel_margin_loss_forward.default,
)
_STAND_IN_KEYS = (torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd)


@functools.cache
def get_table() -> dict[Any, Callable[..., Any]]:
    further = get_decompositions([getattr(torch.ops.aten, name) for name in _FURTHER])
    theirs = {**core_aten_decompositions(), **further}
    table = theirs | composites.correct(theirs) | composites.TABLE | products.TABLE
    kept = table.keys() - RULES.keys() - set(_UNSOUND)
    vetted = [op for op in RULES if list_scalars(op) or op in composites.TABLE]
    return {
        **{op: with_checks(op, table[op]) for op in kept},
        **{op: with_checks(op, composites.TABLE.get(op)) for op in vetted},
    }


@contextlib.contextmanager
def without_stand_ins() -> Iterator[None]:
    """While it traces, PyTorch runs formulas in place of some ops, before any table is asked.

    This replaces or removes those that differ from the kernels, as `torch.export` does for its own
    ends. Dynamo lets only one thread compile at a time.
    """
    # Making the table has PyTorch list these ops once and for all, also for its exporters.
    get_table()
    removed = dict.fromkeys([torch.ops.aten.hardshrink.default, *_UNSOUND])
    changes = layers.STAND_INS | resampling.STAND_INS | positions.STAND_INS | removed
    saved = {op: dict(op.py_kernels) for op in changes}
    try:
        for op, ours in changes.items():
            for key in _STAND_IN_KEYS:
                op.py_kernels.pop(key, None)
                if ours:
                    op.py_kernels[key] = ours
            op._dispatch_cache.clear()
        yield
    finally:
        for op, kernels in saved.items():
            op.py_kernels.clear()
            op.py_kernels.update(kernels)
            op._dispatch_cache.clear()
