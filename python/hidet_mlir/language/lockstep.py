"""Keeps the ranks of a split model in step, or says that they are not."""

import hashlib
import platform
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist

from .. import _options
from .._native import Error
from ..compiled import CompiledGraph
from .batching import Batcher, Request

_DIFFERENT = (
    "the ranks that share this model have made different calls, and it cannot be used any more; "
    "give all ranks the same prompts and options, or load it with split=False"
)


class LockstepBatcher(Batcher):
    """Each rank schedules by itself. The steps are the same if the limits and the calls are."""

    def __init__(self, model: CompiledGraph, limits: Mapping[str, Any]) -> None:
        """Unless the limits have `cache_tokens`, ranks on one device share its spare memory."""
        # On the host, so that a comparison does not wait for the device.
        self._group = dist.new_group(backend="gloo")
        device = model.device
        if device.startswith("cuda"):
            device = str(torch.cuda.get_device_properties(device).uuid)
        own = Batcher(model, _options.spell(limits)).describe()["cache_tokens"]
        found: list[Any] = [None] * dist.get_world_size()
        offer = (platform.node(), device), own, secrets.randbits(63)
        dist.all_gather_object(found, offer, self._group)
        places, sizes, seeds = zip(*found, strict=True)
        shares = (size // places.count(place) for place, size in zip(places, sizes, strict=True))
        least = min(sizes if "cache_tokens" in limits else shares)
        agreed = {**limits, "cache_tokens": max(least, 1)}
        super().__init__(model, _options.spell(agreed))
        # For the requests that name none.
        self.seed: int = seeds[0]
        # Of the limits, and of all calls so far.
        self._digest = hashlib.sha256(repr(sorted(agreed.items())).encode())

    def submit(self, request: Request, prompt: Sequence[int], source: Any = None) -> None:
        with self.between_steps():
            call = list(map(int, prompt)), sorted(request._options.items())
            self._digest.update(repr(call).encode())
            super().submit(request, prompt, source)

    def _call(self, name: str, *numbers: int) -> None:
        self._digest.update(repr((name, numbers)).encode())
        super()._call(name, *numbers)

    def _step(self) -> None:
        own = int.from_bytes(self._digest.digest()[:7], "little")
        bounds = torch.tensor([own, -own], device="cpu")
        dist.all_reduce(bounds, dist.ReduceOp.MAX, self._group)
        if bounds.sum():
            for request in list(self._active.values()):
                self.end(request, "error", _DIFFERENT)
            raise Error(_DIFFERENT)
        super()._step()
