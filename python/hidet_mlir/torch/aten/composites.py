"""Decompositions that PyTorch lacks. One that returns `NotImplemented` leaves its op as it is."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn import functional

from ..attention import OP

aten = torch.ops.aten
# Batch, position, head, element, from batch, head, position, element; and back.
_SWAP_HEADS = [0, 2, 1, 3]


def _encoder_layer(x: torch.Tensor, width: int, heads: int, *arguments: Any) -> Any:
    """What `nn.TransformerEncoderLayer` calls for inference with `batch_first`."""
    if x.is_nested:
        return NotImplemented
    qkv, out, (uses_gelu, norms_first, epsilon) = arguments[:2], arguments[2:4], arguments[4:7]
    norms, up, down = (arguments[7:9], arguments[9:11]), arguments[11:13], arguments[13:15]
    mask, mask_type = (*arguments[15:], None, None)[:2]
    if mask is not None:
        # Anything but zero hides a key. Type 1 has one row for each sequence.
        mask = (mask[:, None, None] if mask_type == 1 else mask) == 0

    def attend(y: torch.Tensor) -> torch.Tensor:
        projected = functional.linear(y, *qkv).unflatten(-1, (3 * heads, width // heads))
        operands = projected.permute(_SWAP_HEADS).split(heads, 1)
        attended = OP(*operands, mask, False, None, False, _SWAP_HEADS)
        return functional.linear(attended.flatten(2), *out)

    def feed(y: torch.Tensor) -> torch.Tensor:
        y = functional.linear(y, *up)
        # On a GPU, PyTorch's op has cuBLASLt's GELU, which is the approximate one.
        form = "tanh" if y.is_cuda else "none"
        y = functional.gelu(y, approximate=form) if uses_gelu else functional.relu(y)
        return functional.linear(y, *down)

    def normalize(y: torch.Tensor, weights: Sequence[torch.Tensor]) -> torch.Tensor:
        return functional.layer_norm(y, [width], weights[0], weights[1], epsilon)

    for branch, norm in zip((attend, feed), norms, strict=True):
        x = x + branch(normalize(x, norm)) if norms_first else normalize(x + branch(x), norm)
    return x.contiguous()


TABLE: dict[Any, Callable[..., Any]] = {aten._transformer_encoder_layer_fwd.default: _encoder_layer}
