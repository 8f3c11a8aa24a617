"""What is measured: each computation as a graph for us, and as calls for the peers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from torch.nn import functional

ROOT = Path(__file__).resolve().parent.parent
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
# The relative error of one rounding, and that which each `mma` mode promises for f32.
ROUNDING = {"f16": 2.0**-11, "bf16": 2.0**-8}
F32_ERROR = {"mma": 5e-6, "tf32": 4e-4, "simt": 2e-6}
EPSILON = 1e-5

# Takes a workload's inputs, then its weights.
Function = Callable[..., torch.Tensor]


@dataclass
class Workload:
    """Each row of the result depends on the same row of the first inputs, and on no other."""

    # MLIR text, or the bytes of an ONNX file.
    model: str | bytes
    inputs: list[torch.Tensor]
    # Run in f64, it gives the right result.
    function: Function
    # The greatest relative L2 error of a row.
    tolerance: float
    peers: dict[str, Function]
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    # More for `hidet-run`.
    flags: list[str] = field(default_factory=list)
    # Whether each run must fetch the weights from memory, as it would in a large model.
    is_cold: bool = False
    # How many of the inputs have such rows.
    inputs_with_rows: int = 1
    # Timed for comparison, but they compute something else.
    yardsticks: dict[str, Function] = field(default_factory=dict)
    # Gives the same computation through our back end for torch.compile, at a search space.
    through_backend: Callable[[int], Function] | None = None


def normal(dtype: str, *shape: int, scale: float = 1.0) -> torch.Tensor:
    return (torch.randn(shape, device="cuda") * scale).to(DTYPES[dtype])


def tensor_type(dtype: str, *shape: int) -> str:
    return f"tensor<{'x'.join(map(str, shape))}x{dtype}>"


def one_op_model(op: str, attributes: str, operands: list[str], result: str, inputs: int) -> str:
    """The first operands are inputs, and the others are parameters named by their positions."""
    arguments = ", ".join(f"%v{i}: {type_}" for i, type_ in enumerate(operands[:inputs]))
    lines = [f"func.func @main({arguments}) -> {result} {{"]
    for i in range(inputs, len(operands)):
        lines.append(f'  %v{i} = hgraph.parameter "{i}" : {operands[i]}')
    names = ", ".join(f"%v{i}" for i in range(len(operands)))
    signature = f"({', '.join(operands)}) -> {result}"
    lines.append(f'  %y = "hgraph.{op}"({names}) {{{attributes}}} : {signature}')
    return "\n".join([*lines, f"  return %y : {result}", "}\n"])


def with_library(function: Function, library: str, precision: str) -> Function:
    def call(*tensors: torch.Tensor) -> torch.Tensor:
        torch.set_float32_matmul_precision(precision)
        torch.backends.cuda.preferred_blas_library(library)
        try:
            return function(*tensors)
        finally:
            torch.backends.cuda.preferred_blas_library("cublas")

    return call


def inductor_peer(function: Function, wanted: bool) -> dict[str, Function]:
    options = {"freezing": True}
    return {"Inductor": torch.compile(function, dynamic=False, options=options)} if wanted else {}


@dataclass(frozen=True)
class Matmul:
    """A plain product. B is stored as [N, K] in the layout `nk`, and as [K, N] in `kn`."""

    dtype: str
    m: int
    n: int
    k: int
    layout: str = "nk"
    mma: str = "mma"
    is_cold: bool = False

    def __str__(self) -> str:
        mode = f" {self.mma}" if self.dtype == "f32" else ""
        cold = " cold" if self.is_cold else ""
        return f"{self.dtype}{mode} {self.m}x{self.n}x{self.k} {self.layout}{cold}"

    @property
    def b_shape(self) -> tuple[int, int]:
        return (self.n, self.k) if self.layout == "nk" else (self.k, self.n)

    def model(self) -> str:
        attributes = f"mma = #hgraph.mma<{self.mma}>" + ", transpose_b" * (self.layout == "nk")
        operands = [tensor_type(self.dtype, self.m, self.k), tensor_type(self.dtype, *self.b_shape)]
        result = tensor_type(self.dtype, self.m, self.n)
        return one_op_model("matmul", attributes, operands, result, 1 if self.is_cold else 2)

    def build(self, inductor: bool) -> Workload:
        a, b = normal(self.dtype, self.m, self.k), normal(self.dtype, *self.b_shape)
        function = functional.linear if self.layout == "nk" else torch.mm
        # The modes that keep the accuracy of f32 face cuBLAS's exact f32.
        precision = "high" if self.mma == "tf32" else "highest"
        libraries = ["cuBLAS", "cuBLASLt"]
        return Workload(
            model=self.model(),
            inputs=[a] if self.is_cold else [a, b],
            weights={"1": b} if self.is_cold else {},
            function=function,
            tolerance=ROUNDING.get(self.dtype, F32_ERROR[self.mma]),
            peers={name: with_library(function, name.lower(), precision) for name in libraries},
            is_cold=self.is_cold,
        )


@dataclass(frozen=True)
class TutorialMatmul:
    """A kernel in examples/tutorial, which is compiled for any sizes."""

    name: str
    size: int

    def __str__(self) -> str:
        return f"{self.name}.mlir f16 {self.size}x{self.size}x{self.size} kn"

    def build(self, inductor: bool) -> Workload:
        workload = Matmul("f16", self.size, self.size, self.size, "kn").build(inductor)
        workload.model = (ROOT / "examples" / "tutorial" / f"{self.name}.mlir").read_text()
        return workload


def feed_forward(x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    w1, b1, w2, b2 = weights
    hidden = functional.gelu(torch.addmm(b1, x, w1), approximate="tanh")
    return torch.addmm(b2, hidden, w2) + x


def feed_forward_with_epilogue(x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    """cuBLASLt applies the first bias and the tanh GELU."""
    w1, b1, w2, b2 = weights
    return torch.addmm(b2, torch._addmm_activation(b1, x, w1, use_gelu=True), w2).add_(x)


@dataclass(frozen=True)
class FeedForward:
    """The block in examples/gpt2_ffn, which is compiled for any number of tokens."""

    tokens: int

    def __str__(self) -> str:
        return f"GPT-2 feed-forward f16 {self.tokens} tokens"

    def build(self, inductor: bool) -> Workload:
        w1 = normal("f16", 768, 3072, scale=768**-0.5)
        w2 = normal("f16", 3072, 768, scale=3072**-0.5)
        b1, b2 = normal("f16", 3072), normal("f16", 768)
        # A peer may store its weights in whichever order suits it.
        flipped = [w1.T.contiguous().T, b1, w2.T.contiguous().T, b2]
        names = ["c_fc.weight", "c_fc.bias", "c_proj.weight", "c_proj.bias"]
        return Workload(
            model=(ROOT / "examples" / "gpt2_ffn" / "model.mlir").read_text(),
            inputs=[normal("f16", self.tokens, 768)],
            weights={f"h.0.mlp.{n}": w for n, w in zip(names, [w1, b1, w2, b2], strict=True)},
            function=feed_forward,
            # Six ops round, and independent errors add as squares.
            tolerance=6**0.5 * ROUNDING["f16"],
            peers={
                "eager": feed_forward,
                "cuBLASLt epilogue": feed_forward_with_epilogue,
                "cuBLASLt epilogue, nk": lambda x, *_: feed_forward_with_epilogue(x, *flipped),
                **inductor_peer(feed_forward, inductor),
            },
            yardsticks={"bare products": lambda x, *_: x @ w1 @ w2},
        )


def softmax(x: torch.Tensor) -> torch.Tensor:
    return functional.softmax(x, dim=1)


def layer_norm(x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, scale.shape, scale, bias, EPSILON)


def rms_norm(x: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, scale.shape, scale, EPSILON)


# For each op: what it is in PyTorch, and how many vectors of weights it takes.
ROW_OPS: dict[str, tuple[Function, int]] = {
    "softmax": (softmax, 0),
    "layer_norm": (layer_norm, 2),
    "rms_norm": (rms_norm, 1),
}


@dataclass(frozen=True)
class RowOp:
    """An op that reads and writes each element once, so that a copy is its speed limit."""

    op: str
    rows: int
    columns: int

    def __str__(self) -> str:
        return f"{self.op} f16 {self.rows}x{self.columns}"

    def build(self, inductor: bool) -> Workload:
        function, vectors = ROW_OPS[self.op]
        matrix = tensor_type("f16", self.rows, self.columns)
        operands = [matrix] + [tensor_type("f16", self.columns)] * vectors
        attributes = "axis = 1 : i64" + f", epsilon = {EPSILON:.1e} : f64" * (vectors > 0)
        return Workload(
            model=one_op_model(self.op, attributes, operands, matrix, 1),
            inputs=[normal("f16", self.rows, self.columns)],
            weights={str(i + 1): normal("f16", self.columns) for i in range(vectors)},
            function=function,
            tolerance=ROUNDING["f16"],
            peers={"eager": function, **inductor_peer(function, inductor)},
            yardsticks={"copy": lambda x, *_: x.clone(), "negation": lambda x, *_: -x},
        )


class Row(Protocol):
    """A line of a table. Its `str` is its name."""

    def build(self, inductor: bool) -> Workload: ...
