"""The back end of `torch.compile(model, backend="hidet_mlir")`."""

from .config import DynamoConfig, dynamo_config
from .entry import backend
from .fallback import FallbackWarning
from .profiling import profile
from .segment import collect_statistics

__all__ = [
    "DynamoConfig",
    "FallbackWarning",
    "backend",
    "collect_statistics",
    "dynamo_config",
    "profile",
]
