"""The rows of whole networks, which reach us as ONNX files or through torch.compile."""

import copy
import io
from collections.abc import Callable
from dataclasses import dataclass

import encoders
import torch
import torchvision
from workloads import DTYPES, F32_ERROR, ROUNDING, Function, Workload, inductor_peer, normal

# About so many ops round on the way through a network, and independent errors add as squares.
ROUNDINGS = 150


def create_mobilenet() -> torch.nn.Module:
    """Its batch norms get real statistics; with fresh ones the activations fade to nothing."""
    module = torchvision.models.mobilenet_v2()
    for norm in module.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(norm.bias, 0.5, 1)
            torch.nn.init.uniform_(norm.weight, 0.5, 1)
            norm.momentum = 1.0
    module(torch.randn(2, 3, 224, 224))
    return module


CLASSIFIERS: dict[str, Callable[[], torch.nn.Module]] = {
    "ResNet-50": torchvision.models.resnet50,
    "MobileNet-v2": create_mobilenet,
    "ViT-B/16": encoders.VisionTransformer,
}


def export(module: torch.nn.Module, sample: torch.Tensor, symbols: dict[int, str]) -> bytes:
    file = io.BytesIO()
    axes = {"x": symbols}
    torch.onnx.export(module, (sample,), file, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return file.getvalue()


@dataclass(frozen=True)
class Precision:
    dtype: str = "f16"
    mma: str = "mma"

    def __str__(self) -> str:
        return f"f32 {self.mma}" if self.dtype == "f32" else self.dtype


def network_workload(
    module: torch.nn.Module,
    sample: torch.Tensor,
    symbols: dict[int, str],
    precision: Precision,
    inductor: bool,
) -> Workload:
    """We take pictures in ONNX's layout. The peers have them channels-last already."""
    torch.backends.cudnn.benchmark = True
    # The peers and our back end follow these switches.
    torch.backends.cudnn.allow_tf32 = precision.mma == "tf32"
    torch.set_float32_matmul_precision("high" if precision.mma == "tf32" else "highest")
    module = module.eval().requires_grad_(False).to("cuda", DTYPES[precision.dtype])
    model, exact = export(module, sample, symbols), copy.deepcopy(module).double()
    module = module.to(memory_format=torch.channels_last)
    arranged = sample.contiguous(memory_format=torch.channels_last) if sample.ndim == 4 else sample

    def peer(_: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return module(arranged)

    def through_backend(space: int) -> Function:
        def call(x: torch.Tensor) -> torch.Tensor:
            """A function of its own, so that Dynamo keeps it apart from Inductor's."""
            return module(x)

        options = {"search_space": space, "freeze_weights": True}
        compiled = torch.compile(call, backend="hidet_mlir", options=options)
        marked = arranged.clone()
        for axis in symbols:
            torch._dynamo.maybe_mark_dynamic(marked, axis)
        return torch.no_grad()(lambda _: compiled(marked))  # type: ignore[no-any-return]

    return Workload(
        model=model,
        inputs=[sample],
        function=exact,
        tolerance=ROUNDINGS**0.5 * ROUNDING.get(precision.dtype, F32_ERROR[precision.mma]),
        flags=[f"--mma={precision.mma}"],
        peers={"eager": peer, **inductor_peer(peer, inductor)},
        through_backend=through_backend,
    )


@dataclass(frozen=True)
class Classifier:
    name: str
    batch: int
    precision: Precision = Precision()

    def __str__(self) -> str:
        return f"{self.name} {self.precision} batch {self.batch}"

    def build(self, inductor: bool) -> Workload:
        pictures = normal(self.precision.dtype, self.batch, 3, 224, 224)
        return network_workload(CLASSIFIERS[self.name](), pictures, {}, self.precision, inductor)


@dataclass(frozen=True)
class Bert:
    batch: int
    length: int
    # Whether we compile for any batch and length. The peers never do.
    is_symbolic: bool = False
    precision: Precision = Precision()

    def __str__(self) -> str:
        sizes = f"{self.batch}x{self.length}{' symbolic' * self.is_symbolic}"
        return f"BERT-base {self.precision} {sizes}"

    def build(self, inductor: bool) -> Workload:
        tokens = torch.randint(encoders.VOCABULARY, (self.batch, self.length), device="cuda")
        symbols = {0: "batch", 1: "seq"} if self.is_symbolic else {}
        return network_workload(encoders.Bert(), tokens, symbols, self.precision, inductor)
