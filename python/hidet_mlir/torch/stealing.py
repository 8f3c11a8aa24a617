"""`steal_weights` frees PyTorch's memory of a weight, and keeps its values for later graphs."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .._builder import Constant
from .layouts import is_strided


@dataclass(frozen=True)
class _Loot:
    values: Constant
    # Of the tensor whose values they are. Others may show the same storage in other ways.
    layout: tuple[Any, ...]


# By storage, the values that were in it, or the storage that has taken its place.
_loot = WeakIdKeyDictionary()
# The storages that PyTorch needs for itself.
_needed = WeakIdKeyDictionary()


def _get_layout(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.storage_offset(), tensor.shape, tensor.stride()


def steal(weight: torch.Tensor) -> bool:
    """Frees its memory, unless that holds more. Dynamo's guards need the tensor to stay."""
    storage = weight.untyped_storage()
    is_whole = storage.resizable() and storage.nbytes() == weight.nbytes > 0
    if not is_whole or storage in _needed:
        return False
    # Eager mode would read through a null pointer. Only builds for a GPU can forbid that.
    forbid = getattr(torch._C, "_set_storage_data_ptr_access_error_msg", None)
    if forbid is None:
        warnings.warn("steal_weights frees nothing, as this PyTorch lacks CUDA", stacklevel=1)
        return False
    _loot[storage] = _Loot(Constant(weight), _get_layout(weight))
    storage.resize_(0)
    forbid(storage._cdata, "this weight's memory is gone, as steal_weights has freed it")
    return True


def _show(storage: torch.UntypedStorage, dtype: torch.dtype, *placement: Any) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *placement)


def give_back(weight: torch.Tensor) -> torch.Tensor:
    """Makes sure that PyTorch has the weight, now and from now on."""
    storage = weight.untyped_storage()
    if storage in _needed:
        return weight
    if isinstance(loot := _loot.get(storage), _Loot):
        data = torch.from_numpy(loot.values.to_numpy().reshape(-1).view("uint8"))
        # The old storage cannot be made readable again.
        _loot[storage] = torch.UntypedStorage(data.nbytes, device=storage.device)
        restored = _show(_loot[storage], *loot.layout)
        restored.copy_(data.view(restored.dtype).view(restored.shape))
    if storage in _loot:
        with torch.inference_mode(weight.is_inference()):
            weight.data = _show(_loot[storage], *_get_layout(weight))
    _needed[weight.untyped_storage()] = True
    return weight


def give_all_back(arguments: Iterable[Any]) -> None:
    """For a call that reads its arguments from PyTorch's memory."""
    for tensor in filter(is_strided, arguments) if _loot else ():
        if tensor.untyped_storage() in _loot:
            give_back(tensor)


def get_values(weight: torch.Tensor) -> torch.Tensor | Constant:
    loot = _loot.get(weight.untyped_storage())
    if isinstance(loot, _Loot) and loot.layout == _get_layout(weight):
        return loot.values
    return weight if loot is None else give_back(weight)
