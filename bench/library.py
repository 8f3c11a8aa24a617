"""Models as transformers, timm, torchvision and diffusers define them, with seeded weights.

Deep stacks of equal layers are cut short. A library is imported only when its model is built.
"""

from functools import partial
from typing import Any

import torch
from cases import Case, Catalog

VOCABULARY = 32000


def draw_tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(5, 20000, (batch, length))


def draw_padded(batch: int, length: int) -> dict[str, torch.Tensor]:
    """Texts that fill between half and all of their rows."""
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))
    return {"input_ids": draw_tokens(batch, length), "attention_mask": mask.long()}


def from_timm(name: str, batch: int = 32, size: int = 224) -> Case:
    import timm

    model = timm.create_model(name)
    # Training starts with zeros in some layers, which would hide the errors before them.
    for weight in model.parameters():
        if not weight.any():
            weight.normal_(std=0.02)
    return Case(model, [torch.randn(batch, 3, size, size)])


def from_torchvision(name: str, *shape: int, **options: Any) -> Case:
    import torchvision

    model = torchvision.models.get_model(name, weights=None, **options)
    return Case(model, [torch.randn(shape or (32, 3, 224, 224))])


def segmenter(name: str) -> Case:
    return from_torchvision(name, 2, 3, 520, 520, weights_backbone=None)


def create(name: str, **sizes: Any) -> Any:
    import transformers

    model = getattr(transformers, name)
    return model(model.config_class(**sizes))


def encoder(name: str, batch: int, length: int, dtype: str = "float16", **sizes: Any) -> Case:
    return Case(create(name, **sizes), [], draw_padded(batch, length), getattr(torch, dtype))


def decoder(name: str, length: int = 2048, **sizes: Any) -> Case:
    """It reads one prompt."""
    named = {"input_ids": draw_tokens(1, length), "use_cache": False}
    return Case(create(name, vocab_size=VOCABULARY, **sizes), [], named, torch.bfloat16)


def translator(name: str, **sizes: Any) -> Case:
    named = {**draw_padded(8, 256), "decoder_input_ids": draw_tokens(8, 128), "use_cache": False}
    return Case(create(name, **sizes), [], named, torch.bfloat16)


def perceiver(name: str, *shape: int, **sizes: Any) -> Case:
    """Of images, video or sound."""
    return Case(create(name, **sizes), [torch.randn(shape)])


def whisper() -> Case:
    heads = {"encoder_attention_heads": 12, "decoder_attention_heads": 12}
    sizes = {"d_model": 768, "encoder_ffn_dim": 3072, "encoder_layers": 6, "decoder_layers": 1}
    return Case(create("WhisperModel", **heads, **sizes).encoder, [torch.randn(4, 80, 3000)])


def autoencoder(half: str, *shape: int) -> Case:
    import diffusers

    model = diffusers.AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=[128, 256, 512, 512],
        layers_per_block=2,
    )
    return Case(getattr(model, half), [torch.randn(shape)])


def denoiser(name: str, shape: tuple[int, ...], text: int = 0, **sizes: Any) -> Case:
    """`text` is the width of the prompt's embedding, if it takes one."""
    import diffusers

    named = {"timestep": torch.full(shape[:1], 500)}
    if text:
        named["encoder_hidden_states"] = torch.randn(shape[0], 77, text)
    if "num_embeds_ada_norm" in sizes:
        named["class_labels"] = torch.arange(shape[0])
    return Case(getattr(diffusers, name)(**sizes), [torch.randn(shape)], named)


SIX = {"num_hidden_layers": 6}
WIDE = {"hidden_size": 2048, "intermediate_size": 6144, "num_attention_heads": 16}
GROUPED = {**WIDE, "num_key_value_heads": 8, "num_hidden_layers": 4}
T5 = {"d_model": 768, "d_ff": 3072, "num_heads": 12, "num_layers": 6}
VIT_L = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16}
EXPERTS = {"moe_intermediate_size": 768, "num_experts": 32, "num_experts_per_tok": 4}
PICTURES = (16, 3, 224, 224)
LATENTS = (2, 4, 64, 64)

HEADLINE: Catalog = {
    "BERT": partial(encoder, "BertModel", 16, 384),
    "ModernBERT": partial(encoder, "ModernBertModel", 8, 1024, "bfloat16", **SIX),
    "T5 encoder": partial(encoder, "T5EncoderModel", 8, 512, "bfloat16", **T5),
    "Qwen3": partial(decoder, "Qwen3Model", **GROUPED | SIX),
    "Qwen3-MoE": partial(decoder, "Qwen3MoeModel", 512, num_hidden_layers=2, **EXPERTS),
    "Whisper encoder": whisper,
    "wav2vec2": partial(perceiver, "Wav2Vec2Model", 2, 160000, **SIX),
    "CLIP": partial(
        perceiver, "CLIPVisionModel", *PICTURES, patch_size=14, num_hidden_layers=8, **VIT_L
    ),
    "ConvNeXt": partial(from_timm, "convnext_tiny"),
    "Swin": partial(from_timm, "swin_tiny_patch4_window7_224"),
    "EfficientNet": partial(from_timm, "efficientnet_b0"),
    "DeepLab v3": partial(segmenter, "deeplabv3_resnet50"),
    "SD UNet": partial(
        denoiser, "UNet2DConditionModel", LATENTS, 768, cross_attention_dim=768, layers_per_block=1
    ),
    "SD VAE decoder": partial(autoencoder, "decoder", 1, 4, 64, 64),
}

FOUR: dict[str, Any] = {"num_hidden_layers": 4}
TIMM = """resnext50_32x4d regnety_016 mobilenetv3_large_100 seresnet50 repvgg_a2 ghostnet_100
poolformer_s12 mixer_b16_224 pvt_v2_b1 levit_192 beit_base_patch16_224 convnextv2_nano nfnet_l0
res2net50_26w_4s resnest26d""".split()
TORCHVISION = "vgg16 densenet121 shufflenet_v2_x1_0 squeezenet1_1 mnasnet1_0".split()

BROAD: Catalog = {
    **{name: partial(from_timm, name) for name in TIMM},
    "mobilevit_s": partial(from_timm, "mobilevit_s", size=256),
    "inception_v4": partial(from_timm, "inception_v4", 16, 299),
    **{name: partial(from_torchvision, name) for name in TORCHVISION},
    "lraspp": partial(segmenter, "lraspp_mobilenet_v3_large"),
    "r3d_18": partial(from_torchvision, "r3d_18", 4, 3, 16, 112, 112),
    "r2plus1d_18": partial(from_torchvision, "r2plus1d_18", 4, 3, 16, 112, 112),
    "RoBERTa": partial(encoder, "RobertaModel", 32, 128, **FOUR),
    "DeBERTa v2": partial(
        encoder,
        "DebertaV2Model",
        8,
        512,
        relative_attention=True,
        pos_att_type=["p2c", "c2p"],
        **FOUR,
    ),
    "MPNet": partial(encoder, "MPNetModel", 16, 384, **FOUR),
    "ConvBERT": partial(encoder, "ConvBertModel", 16, 256, **FOUR),
    "BART": partial(translator, "BartModel", encoder_layers=3, decoder_layers=3),
    "GPT-2": partial(decoder, "GPT2LMHeadModel", 1024, n_layer=4),
    "Llama": partial(decoder, "LlamaForCausalLM", **GROUPED),
    "Mistral": partial(decoder, "MistralModel", 4096, sliding_window=1024, **GROUPED),
    "Gemma 2": partial(decoder, "Gemma2Model", sliding_window=512, **FOUR),
    "Phi": partial(decoder, "PhiModel", hidden_size=2560, **FOUR),
    "BLOOM": partial(decoder, "BloomModel", hidden_size=1024, n_head=16, n_layer=4),
    "Mixtral": partial(decoder, "MixtralModel", 512, **GROUPED | {"num_hidden_layers": 2}),
    "DINOv2": partial(perceiver, "Dinov2Model", 4, 3, 518, 518, **FOUR),
    "SigLIP": partial(perceiver, "SiglipVisionModel", *PICTURES, **FOUR),
    "SegFormer": partial(perceiver, "SegformerForSemanticSegmentation", 4, 3, 512, 512),
    "VideoMAE": partial(perceiver, "VideoMAEModel", 2, 16, 3, 224, 224, **FOUR),
    "WavLM": partial(perceiver, "WavLMModel", 2, 80000, **FOUR),
    "HiFi-GAN": partial(perceiver, "SpeechT5HifiGan", 1, 800, 80),
    "SD VAE encoder": partial(autoencoder, "encoder", 1, 3, 512, 512),
    "DDPM UNet": partial(denoiser, "UNet2DModel", (4, 3, 64, 64), layers_per_block=1),
    "DiT": partial(
        denoiser, "DiTTransformer2DModel", (8, 4, 32, 32), num_layers=4, num_embeds_ada_norm=1000
    ),
}
