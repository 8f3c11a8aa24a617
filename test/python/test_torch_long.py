"""Language models of transformers on a long text, with default options.

The error against f64 must be within twice that of eager PyTorch. Positions enter the rotary angles
as factors, so a product that is slightly off shows at the end first, and that is judged apart.
The CPU gets narrow models and a short text.
"""

import copy
import functools
import importlib.util
import tempfile
import warnings
from pathlib import Path

import hidet_mlir as hm
import torch
import transformers
from hidet_mlir.torch import FallbackWarning
from support import DEVICE, EXHAUSTIVE, TorchCase

IS_LONG = DEVICE == "cuda"
LENGTH, WIDTH, LAYERS, WINDOW = (8192, 1024, 4, 1024) if IS_LONG else (160, 128, 2, 48)
LAST = 32
SIZES = {
    "vocab_size": 512,
    "hidden_size": WIDTH,
    "intermediate_size": 2 * WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 4,
    "max_position_embeddings": LENGTH,
    # With the usual 0.02, attention would be nearly uniform, and positions would hardly matter.
    "initializer_range": 1.3 / WIDTH**0.5,
}
GROUPED = {**SIZES, "num_key_value_heads": 2, "head_dim": WIDTH // 8}
FAMILIES = {
    "llama": GROUPED,
    "gemma3_text": {
        **GROUPED,
        "head_dim": WIDTH // 4,
        "query_pre_attn_scalar": WIDTH // 4,
        "sliding_window": WINDOW,
        "layer_types": ["sliding_attention", "full_attention"] * (LAYERS // 2),
    },
    "qwen3": GROUPED,
    "mistral": {**GROUPED, "sliding_window": WINDOW},
    "gpt_neox": SIZES,
}
CASES = [(family, "bfloat16") for family in FAMILIES] + [
    (family, dtype) for family in ("llama", "gemma3_text") for dtype in ("float16", "float32")
]
QUICK = CASES[:2]


class Logits(torch.nn.Module):
    def __init__(self, family, dtype):
        super().__init__()
        config = transformers.AutoConfig.for_model(family, **FAMILIES[family])
        # Unlike `to`, this leaves the rotary frequencies in f32, as loading a checkpoint does.
        self.model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)

    def forward(self, tokens, mask=None):
        return self.model(input_ids=tokens, attention_mask=mask, use_cache=False).logits


def run_compiled(model, tokens):
    with warnings.catch_warnings():
        warnings.simplefilter("error", FallbackWarning)
        return torch.compile(model, backend="hidet_mlir", fullgraph=True)(tokens)


def run_onnx(model, tokens, dynamo=False):
    """The export sees only a part of the text, which is still longer than a window."""
    inputs = {"tokens": tokens, "mask": torch.ones_like(tokens)}
    part = tuple(x[:, : WINDOW + 8] for x in inputs.values())
    axes = {"dynamic_shapes" if dynamo else "dynamic_axes": {x: {1: "length"} for x in inputs}}
    if not dynamo and model.model.dtype == torch.bfloat16:
        # Tracing `scaled_dot_product_attention` in bf16 writes casts to a complex type.
        model.model.set_attn_implementation("eager")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder, "model.onnx")
        torch.onnx.export(
            model, part, path, input_names=[*inputs], dynamo=dynamo, verbose=False, **axes
        )
        return hm.from_onnx(path).build(DEVICE)(*inputs.values())


ROUTES = {
    "compile": run_compiled,
    "onnx_traced": run_onnx,
    "onnx_dynamo": functools.partial(run_onnx, dynamo=True),
}


class Long(TorchCase):
    def check(self, run, family, dtype):
        model = Logits(family, getattr(torch, dtype)).eval().to(DEVICE)
        tokens = torch.randint(SIZES["vocab_size"], (1, LENGTH), device=DEVICE)
        exact = copy.deepcopy(model).double()(tokens)
        results = model(tokens), run(model, tokens)
        for name, part in ("all", slice(None)), ("the last", slice(-LAST, None)):
            eager, ours = (
                float((x - exact)[:, part].norm() / exact[:, part].norm()) for x in results
            )
            if IS_LONG:
                print(f"{self.id()}, {name} positions: {ours:.2e}, eager {eager:.2e}", flush=True)
            with self.subTest(f"{name} positions"):
                self.assertLessEqual(ours, 2 * eager)


for _case in CASES:
    for _route in ROUTES:

        def _test(self, route=_route, case=_case):
            if route == "onnx_dynamo" and not importlib.util.find_spec("onnxscript"):
                self.skipTest("PyTorch's newer exporter needs onnxscript")
            if not (IS_LONG or EXHAUSTIVE or case in QUICK):
                self.skipTest("slow to trace; needs --exhaustive or --device=cuda")
            self.check(ROUTES[route], *case)

        setattr(Long, "_".join(("test", *_case, _route)), _test)
