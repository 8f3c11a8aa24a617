"""Splits a model over the processes of `torch.distributed`, by the plan that its config carries."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import nn

from .._arrays import dtype_name
from .._builder import Value
from .._runtime import OutsideFunction
from ..torch.lowering import Lowering, Operand, lowers
from ..torch.symbols import Unsupported
from .interfaces import define

_ALL_REDUCE = define("all_reduce(Tensor part) -> Tensor", lambda part: part.new_empty(part.shape))
_ALL_GATHER = define(
    "all_gather(Tensor part, int ranks) -> Tensor",
    lambda part, ranks: part.new_empty((ranks, *part.shape)),
)
# These styles differ from none only in training.
_WHOLE = ("replicate", "replicated_with_grad_allreduce", "mla_kv_a_proj")


@lowers(_ALL_REDUCE, _ALL_GATHER)
def _call_collective(g: Lowering, part: Operand, *_: object) -> Value:
    return g.op("CallOutside", part.value, g.dims(g.result.shape), name=g.node.target._opname)


@contextlib.contextmanager
def _showing(part: Any, whole: Any, stream: int) -> Iterator[Sequence[torch.Tensor]]:
    """The arrays of an outside call as tensors, with its stream as PyTorch's own."""
    if isinstance(part, np.ndarray):
        # PyTorch takes no array that is read-only, and none of bfloat16.
        dtype = getattr(torch, dtype_name(part.dtype))
        yield [torch.from_numpy(x.view(np.uint8)).view(dtype) for x in (part.copy(), whole)]
        return
    default = torch.cuda.default_stream(part.device)
    ours = torch.cuda.ExternalStream(stream, default.device) if stream else default
    with torch.cuda.stream(ours):
        yield [torch.from_dlpack(x) for x in (part, whole)]


def _all_reduce(inputs: list[Any], outputs: list[Any], stream: int) -> None:
    with _showing(inputs[0], outputs[0], stream) as (part, whole):
        dist.all_reduce(whole.copy_(part))


def _all_gather(inputs: list[Any], outputs: list[Any], stream: int) -> None:
    with _showing(inputs[0], outputs[0], stream) as (part, whole):
        dist.all_gather(list(whole), part)


COLLECTIVES: dict[Any, OutsideFunction] = {_ALL_REDUCE: _all_reduce, _ALL_GATHER: _all_gather}


def join(device: str) -> str:
    """Starts the processes' group, unless the caller has. Gives this rank's device."""
    gpus = torch.cuda.device_count()
    if device in ("auto", "cuda") and gpus:
        device = f"cuda:{int(os.environ.get('LOCAL_RANK', torch.cuda.current_device())) % gpus}"
    if not dist.is_initialized():
        # NCCL refuses ranks that share a GPU.
        has_own_gpu = device.startswith("cuda") and int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_own_gpu else "gloo")
    return device


def is_wanted() -> bool:
    """Whether this is one of several ranks, in a group or under `torchrun`."""
    if dist.is_available() and dist.is_initialized():
        return bool(dist.get_world_size() > 1)
    return "LOCAL_WORLD_SIZE" in os.environ and int(os.environ.get("WORLD_SIZE", "1")) > 1


class _Splitter:
    """Replaces weights by this rank's shards, and adds the collectives as hooks."""

    def __init__(self) -> None:
        self._rank, self._ranks = dist.get_rank(), dist.get_world_size()
        # By a weight's `id` and an axis: that weight and its shard, which tied modules share.
        self._shards: dict[tuple[int, int], tuple[torch.Tensor, nn.Parameter]] = {}

    def _take(self, whole: torch.Tensor, axis: int, packs: int = 1) -> torch.Tensor:
        """With several `packs` along the axis, such as gate and up, a part of each."""
        axis %= whole.dim()
        if whole.size(axis) % (packs * self._ranks):
            raise Unsupported(f"{self._ranks} ranks do not divide {whole.size(axis) // packs}")
        parts = whole.unflatten(axis, (packs, self._ranks, -1))
        return parts.select(axis + 1, self._rank).flatten(axis, axis + 1)

    def _cut(self, module: nn.Module, name: str, axis: int, packs: int = 1) -> None:
        if (whole := getattr(module, name, None)) is not None:
            if (id(whole), axis) not in self._shards:
                shard = nn.Parameter(self._take(whole, axis, packs), False)
                self._shards[id(whole), axis] = whole, shard
            setattr(module, name, self._shards[id(whole), axis][1])

    def _sum_results(self, module: nn.Module, bias: str) -> None:
        if self._rank and getattr(module, bias, None) is not None:
            setattr(module, bias, nn.Parameter(torch.zeros_like(getattr(module, bias)), False))
        module.register_forward_hook(lambda _, __, part: _ALL_REDUCE(part))

    def _gather_columns(self, _: object, __: object, part: torch.Tensor) -> torch.Tensor:
        return _ALL_GATHER(part, self._ranks).movedim(0, -2).flatten(-2)

    def _split_linear(self, module: nn.Linear, style: str) -> None:
        if style == "colwise_gather_output" and module.out_features % self._ranks:
            return
        if style in ("colwise", "colwise_gather_output", "packed_colwise"):
            for name in "weight", "bias":
                self._cut(module, name, 0, 2 if style == "packed_colwise" else 1)
            if style == "colwise_gather_output":
                module.register_forward_hook(self._gather_columns)
        elif style in ("rowwise", "rowwise_split_input"):
            self._cut(module, "weight", 1)
            self._sum_results(module, "bias")
            if style == "rowwise_split_input":
                module.register_forward_pre_hook(lambda _, x: self._take(x[0], -1))
        else:
            raise Unsupported("that style is unknown")

    def _split_vocabulary(self, module: nn.Embedding) -> None:
        size, rest = divmod(module.num_embeddings, self._ranks)
        if rest:
            return
        self._cut(module, "weight", 0)
        module.padding_idx, look_up = None, module.forward

        def forward(tokens: torch.Tensor) -> torch.Tensor:
            rows = tokens - self._rank * size
            held = rows.clamp(0, size - 1)
            return _ALL_REDUCE(torch.where((held == rows)[..., None], look_up(held), 0))

        module.forward = forward

    def split_experts(self, experts: Any) -> None:
        """Each rank gets a part of every expert's width, where that gives the same."""
        outputs, inputs = (2, 1) if experts.is_transposed else (1, 2)
        up = "gate_up_proj" if experts.has_gate else "up_proj"
        packs = 2 if experts.has_gate and experts.is_concatenated else 1
        has_norm = getattr(experts, "has_post_expert_norm", False)
        if has_norm or experts.down_proj.size(inputs) % self._ranks:
            return
        gate = experts._apply_gate if experts.has_gate else experts.act_fn
        probe = torch.arange(getattr(experts, up).size(outputs)).cos()[None]
        ours, theirs = gate(self._take(probe, 1, packs)), self._take(gate(probe), 1)
        if ours.shape != theirs.shape or not torch.allclose(ours, theirs, atol=1e-5):
            raise Unsupported("the gate mixes its columns")
        self._cut(experts, up, outputs, packs)
        self._cut(experts, f"{up}_bias", 1, packs)
        self._cut(experts, "down_proj", inputs)
        self._sum_results(experts, "down_proj_bias")

    def apply(self, module: nn.Module, style: str) -> None:
        if isinstance(module, nn.Linear):
            self._split_linear(module, style)
        elif isinstance(module, nn.Embedding) and style == "embedding_rowwise":
            self._split_vocabulary(module)
        else:
            raise Unsupported(f"that style is unknown for a {type(module).__name__}")


def split(model: Any) -> None:
    """Leaves a model this rank's part. Beside its experts, what its plan does not name stays
    whole."""
    if not (plan := model.tp_plan):
        return
    config, ranks = model.config.get_text_config(decoder=True), dist.get_world_size()
    groups = getattr(config, "num_key_value_heads", None) or 0
    if groups % ranks and any(x.endswith("k_proj") and plan[x] == "colwise" for x in plan):
        raise Unsupported(f"{ranks} ranks do not divide its {groups} heads of keys and values")
    splitter = _Splitter()
    for name, module in model.named_modules():
        style = plan.get(re.sub(r"(?<=\.)\d+(?=\.|$)", "*", name))
        if module is model.get_input_embeddings() and isinstance(module, nn.Embedding):
            # Like the head, which may be the same table.
            style = style or "embedding_rowwise"
        try:
            if hasattr(module, "has_gate") and hasattr(module, "is_transposed"):
                style = "the width of its experts"
                splitter.split_experts(module)
            elif style and style not in _WHOLE:
                splitter.apply(module, style)
        except Unsupported as reason:
            raise Unsupported(f"{name} cannot be split by {style}: {reason}") from None
