"""What a sweep runs: a PyTorch module or function, with its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass
class Case:
    """It is made on the device in f32, and `convert` gives it its type."""

    model: Any
    inputs: list[Any] = field(default_factory=list)
    named: dict[str, Any] = field(default_factory=dict)
    # None leaves all types and layouts as they are.
    dtype: torch.dtype | None = torch.float16

    def convert(self, dtype: torch.dtype, layout: torch.memory_format) -> None:
        """`layout` is for images and their filters."""

        def convert_tensor(x: Any) -> Any:
            if not isinstance(x, torch.Tensor) or not x.is_floating_point():
                return x
            return x.to(dtype, memory_format=layout if x.dim() == 4 else torch.preserve_format)

        if isinstance(self.model, torch.nn.Module):
            self.model.eval()._apply(convert_tensor)
        self.inputs = list(map(convert_tensor, self.inputs))
        self.named = {name: convert_tensor(x) for name, x in self.named.items()}

    def bind(self, model: Any) -> Callable[[], torch.Tensor]:
        """A call of `model` on the inputs, which gives the first tensor of its result."""

        def call() -> torch.Tensor:
            result = model(*self.inputs, **self.named)
            while not isinstance(result, torch.Tensor):
                result = next(iter(result.values() if isinstance(result, dict) else result))
            return result

        return call


Catalog = dict[str, Callable[[], Case]]
