"""Whole models against eager PyTorch, in strict mode, static and with `dynamic=True`."""

import copy
import re

import torch
import torchvision
import transformers
from hidet_mlir.torch import collect_statistics
from support import DEVICE, EXHAUSTIVE, TorchCase, compile_strictly, randn
from torch import nn
from torch._decomp import meta_table


def calibrated(model):
    """Random statistics would let the activations vanish, and any result pass."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    model.train()(torch.randn(4, 3, 64, 64))
    return model


def resnet50():
    return calibrated(torchvision.models.resnet50())


def resnet():
    return calibrated(torchvision.models.ResNet(torchvision.models.resnet.Bottleneck, [1] * 4))


def mobilenet_v2():
    return calibrated(torchvision.models.mobilenet_v2())


def with_head(vit):
    """It starts as zeros."""
    nn.init.normal_(vit.heads.head.weight)
    return vit


def vit():
    return with_head(torchvision.models.VisionTransformer(64, 16, 2, 4, 128, 256))


def vit_b_16():
    return with_head(torchvision.models.vit_b_16())


SIZES = {"vocab_size": 100, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 128}


def bert():
    return transformers.BertModel(transformers.BertConfig(**SIZES, intermediate_size=256))


def gpt2():
    config = transformers.GPT2Config(**SIZES, bos_token_id=0, eos_token_id=0, use_cache=False)
    return transformers.GPT2LMHeadModel(config)


def llama():
    config = transformers.LlamaConfig(**SIZES, intermediate_size=256, num_key_value_heads=2)
    return transformers.LlamaForCausalLM(config)


def bert_base():
    return transformers.BertModel(transformers.BertConfig())


def gpt2_124m():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config())


def encoder(**options):
    layer = nn.TransformerEncoderLayer(32, 4, 48, batch_first=True, **options)
    for norm in layer.norm1, layer.norm2:
        nn.init.normal_(norm.weight)
        nn.init.normal_(norm.bias)
    return layer


def sequences(*masks):
    def make(batch, length):
        hidden = torch.ones(length, length, dtype=torch.bool, device=DEVICE).triu(1)
        known = {"src_mask": hidden, "src_key_padding_mask": hidden[-batch:]}
        return {"src": randn(batch, length, 32), **{name: known[name].clone() for name in masks}}

    return lambda: [make(2, 9), make(3, 21)]


def images(*sides, layout=torch.contiguous_format):
    return lambda: [
        {"x": randn(2 + i, 3, *side).to(memory_format=layout)} for i, side in enumerate(sides)
    ]


def texts():
    inputs = []
    for batch, length in (2, 9), (3, 21):
        mask = torch.ones(batch, length, dtype=torch.long, device=DEVICE)
        mask[0, -3:] = 0
        tokens = torch.randint(100, (batch, length), device=DEVICE)
        inputs.append({"input_ids": tokens, "attention_mask": mask})
    return inputs


def signals(*shapes):
    return lambda: [{"input": randn(shape)} for shape in shapes]


MODELS = {
    "resnet50": (resnet50, images((224, 232), (200, 256))),
    "vit_b_16": (vit_b_16, images((224, 224), (224, 224))),
    "bert_base": (bert_base, texts),
    "gpt2_124m": (gpt2_124m, texts),
    "resnet": (resnet, images((72, 80), (96, 88))),
    "channels_last": (
        lambda: resnet().to(memory_format=torch.channels_last),
        images((72, 80), (96, 88), layout=torch.channels_last),
    ),
    "mobilenet_v2": (mobilenet_v2, images((72, 80), (96, 88))),
    "vit": (vit, images((64, 64), (64, 64))),
    "bert": (bert, texts),
    "gpt2": (gpt2, texts),
    "llama": (llama, texts),
    "encoder": (encoder, sequences()),
    "encoder_padded": (
        lambda: encoder(norm_first=True),
        sequences("src_key_padding_mask"),
    ),
    "encoder_causal": (
        lambda: encoder(activation="gelu"),
        sequences("src_mask", "src_key_padding_mask"),
    ),
    "conv1d": (lambda: nn.Conv1d(6, 8, 3, 2, 1, groups=2), signals((2, 6, 17), (3, 6, 30))),
    "conv2d": (
        lambda: nn.Conv2d(6, 9, (3, 2), (1, 2), 2, 2, groups=3),
        signals((2, 6, 9, 11), (3, 6, 12, 7)),
    ),
    "conv3d": (
        lambda: nn.Conv3d(4, 6, 3, 1, 1, groups=2),
        signals((2, 4, 5, 6, 7), (3, 4, 6, 5, 9)),
    ),
    "conv_transpose2d": (
        lambda: nn.ConvTranspose2d(6, 4, 3, 2, 1, 1, groups=2),
        signals((2, 6, 5, 7), (3, 6, 8, 4)),
    ),
}
# PyTorch takes long to trace these, and others have the same ops.
SLOW = re.compile("resnet50|vit_b_16|bert_base|gpt2_124m|mobilenet_v2_dynamic")
TRACES_ENCODER = torch.ops.aten._transformer_encoder_layer_fwd.default in meta_table


def get_result(output):
    return output if isinstance(output, torch.Tensor) else output[0]


class Models(TorchCase):
    def check(self, name, dynamic):
        make_model, make_inputs = MODELS[name]
        model = make_model().eval().to(DEVICE)
        wide = copy.deepcopy(model).double()
        compiled = compile_strictly(model, dynamic)
        before = collect_statistics()["graphs"]
        for inputs in make_inputs()[: 1 + dynamic]:
            widened = {k: x.double() if x.is_floating_point() else x for k, x in inputs.items()}
            exact = get_result(wide(**widened))
            eager_error = (get_result(model(**inputs)) - exact).norm() / exact.norm()
            # The second run is recorded, and the third replays that.
            for _ in range(3):
                error = (get_result(compiled(**inputs)) - exact).norm() / exact.norm()
                # 5e-6 is the bound of one product under tf32x3.
                self.assertLess(float(error), 5e-6 + 8 * float(eager_error))
        self.assertEqual(collect_statistics()["graphs"], before + 1)


for _name in MODELS:
    for _form in "static", "dynamic":

        def _test(self, name=_name, form=_form):
            if SLOW.match(f"{name}_{form}") and not EXHAUSTIVE:
                self.skipTest("slow to trace; needs --exhaustive")
            if name.startswith("encoder") and form == "dynamic" and not TRACES_ENCODER:
                self.skipTest("this PyTorch cannot trace the layer with dynamic shapes")
            self.check(name, form == "dynamic")

        setattr(Models, f"test_{_name}_{_form}", _test)
