"""Compares the first call of a compiled graph with eager PyTorch."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .stealing import give_all_back


def _describe(position: int, actual: torch.Tensor, expected: torch.Tensor) -> str:
    ours, theirs = actual.to(torch.complex128), expected.to(torch.complex128)
    are_finite = ours.isfinite() & theirs.isfinite()
    differing = int((~are_finite & ~ours.isclose(theirs, equal_nan=True)).sum())
    errors, sizes = (ours - theirs)[are_finite].abs(), theirs[are_finite].abs()
    largest = float(errors.max()) if errors.numel() else 0.0
    relative = float(errors.norm() / sizes.norm()) if largest else 0.0
    return (
        f"output {position}: {actual.dtype} {list(actual.shape)}, largest error {largest:.3e}, "
        f"relative L2 error {relative:.3e}, {differing} NaNs or infinities differ"
    )


def _copy_memory(arguments: Sequence[Any]) -> list[Any]:
    """The graph may write to its inputs. The copies have their strides, and overlap as they do."""
    tensors = {position: x for position, x in enumerate(arguments) if isinstance(x, torch.Tensor)}
    give_all_back(arguments)
    copies = copy.deepcopy({position: x.detach() for position, x in tensors.items()})
    return [copies.get(position, x) for position, x in enumerate(arguments)]


def with_report(compiled: Callable[..., Any], eager: Callable[..., Any]) -> Callable[..., Any]:
    is_reported = False

    def run(*arguments: Any) -> Any:
        nonlocal is_reported
        if is_reported:
            return compiled(*arguments)
        is_reported = True
        expected = eager(*_copy_memory(arguments))
        actual = compiled(*arguments)
        print("hidet-mlir correctness report, against eager PyTorch:")
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            if isinstance(pair[0], torch.Tensor):
                print(" ", _describe(position, *pair))
        return actual

    return run
