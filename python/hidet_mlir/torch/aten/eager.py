"""Makes an op refuse the scalars that its kernel refuses. They differ between ops and releases."""

import contextvars
import math
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils import _pytree as pytree

from ..probes import outside_tracing, realize
from ..symbols import SYMBOLIC, get_hint
from .positions import check_positions

_is_decomposing = contextvars.ContextVar("is_decomposing", default=False)


def list_scalars(op: Any) -> list[str]:
    """The names of the parameters that take a number of any type."""
    parameters = op._schema.arguments if hasattr(op, "_schema") else ()
    return [x.name for x in parameters if str(x.type) in ("number", "Optional[number]")]


def _fits(op: Any, number: Any, dtype: torch.dtype) -> bool:
    """Dynamo guards the answer."""
    if dtype.is_complex or isinstance(number, bool | torch.SymBool | complex):
        return True
    if dtype == torch.bool:
        # The op may compute in the number's type.
        is_float = isinstance(number, float | torch.SymFloat)
        dtype = torch.get_default_dtype() if is_float else torch.int64
    if dtype.is_floating_point:
        limit = torch.finfo(dtype).max
        if isinstance(number, torch.SymInt):
            return limit > 2**63 or bool(-int(limit) <= number <= int(limit))
        return bool(-limit <= number <= limit) or not math.isfinite(number)
    if op is torch.ops.aten.pow.Tensor_Scalar and number < 0:
        return False
    if isinstance(number, torch.SymInt) and dtype == torch.int64:
        return True
    return bool(torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max)


def _find_error(op: Any, arguments: dict[str, Any]) -> Exception | None:
    with outside_tracing():
        try:
            op(**pytree.tree_map(realize, arguments))
        except Exception as error:
            return error
    return None


def _check_scalars(op: Any, arguments: dict[str, Any]) -> None:
    """Raises what eager mode raises for a scalar that the op's type cannot hold."""
    leaves = pytree.tree_leaves(arguments)
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
    if free_unbacked_symbols([x for x in leaves if isinstance(x, (torch.Tensor, *SYMBOLIC))]):
        return
    dtype = arguments.get("dtype") or (tensors[0].dtype if tensors else torch.get_default_dtype())
    given = {name: arguments[name] for name in list_scalars(op) if arguments.get(name) is not None}
    misfits = {name: x for name, x in given.items() if not _fits(op, x, dtype)}
    # Reading a symbolic number fixes it, so the answer holds for as long as the graph does.
    fixed = {name: type(get_hint(x))(x) for name, x in misfits.items()}
    if fixed and (error := _find_error(op, arguments | fixed)):
        harmless = {name: type(get_hint(x))(1) for name, x in given.items()}
        if not _find_error(op, arguments | harmless):
            raise error


def with_checks(op: Any, decompose: Callable[..., Any] | None) -> Callable[..., Any]:
    """The ops within a decomposition are not checked, since eager mode does not run them."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        if not _is_decomposing.get() and list_scalars(op):
            names = (each.name for each in op._schema.arguments)
            _check_scalars(op, dict(zip(names, args, strict=False)) | kwargs)
        if not _is_decomposing.get():
            args = check_positions(op, args)
        token = _is_decomposing.set(True)
        try:
            return decompose(*args, **kwargs) if decompose else NotImplemented
        finally:
            _is_decomposing.reset(token)

    return checked
