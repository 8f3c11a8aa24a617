"""An inference compiler for NVIDIA GPUs.

`torch.compile(model, backend="hidet_mlir")` needs no import. This module builds, loads and runs
graphs without PyTorch.
"""

from . import ops
from ._native import Error
from ._signature import Outputs
from .compiled import CompiledGraph, CudaGraph, Report, Step, load
from .graph import Graph, from_mlir, from_onnx, optimize, trace_from
from .language.batching import Completion, Request
from .language.model import LanguageModel
from .sequences import Decoder, StateStore
from .tensor import Tensor, constant, symbol

__all__ = [
    "CompiledGraph",
    "Completion",
    "CudaGraph",
    "Decoder",
    "Error",
    "Graph",
    "LanguageModel",
    "Outputs",
    "Report",
    "Request",
    "StateStore",
    "Step",
    "Tensor",
    "constant",
    "from_mlir",
    "from_onnx",
    "load",
    "ops",
    "optimize",
    "symbol",
    "trace_from",
]
