"""Brings what the host holds to the device of a segment, without waiting for that device."""

import torch


def send_float(number: float, device: torch.device) -> torch.Tensor:
    return torch.full((), number, dtype=torch.float64, device=device)


def send_tensor(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    if not tensor.dim():
        return torch.full((), tensor.item(), dtype=tensor.dtype, device=device)
    # The driver takes a copy of pageable memory at once. It would read pinned memory later, and a
    # captured graph would read either kind at each replay.
    is_read_later = tensor.is_pinned() or torch.cuda.is_current_stream_capturing()
    return tensor.to(device, non_blocking=not is_read_later)
