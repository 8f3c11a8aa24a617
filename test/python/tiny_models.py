"""Tiny models of any of transformers' architectures, with random weights."""

import torch
import transformers
from support import EXHAUSTIVE

WINDOW = 12
# Each of these replaces a default of that name. None stays None.
SIZES = {
    **dict.fromkeys("hidden_size d_model n_embd word_embed_proj_dim".split(), 64),
    **dict.fromkeys(
        "num_hidden_layers n_layer num_layers decoder_layers encoder_layers".split(), 2
    ),
    **dict.fromkeys("num_attention_heads n_head num_heads".split(), 4),
    **dict.fromkeys("decoder_attention_heads encoder_attention_heads".split(), 4),
    **dict.fromkeys("head_dim d_kv v_head_dim kv_lora_rank q_lora_rank".split(), 16),
    **dict.fromkeys("qk_rope_head_dim qk_nope_head_dim rotary_dim".split(), 8),
    **dict.fromkeys("intermediate_size ffn_dim d_ff decoder_ffn_dim encoder_ffn_dim".split(), 96),
    **dict.fromkeys("moe_intermediate_size shared_expert_intermediate_size".split(), 32),
    **dict.fromkeys("num_experts num_local_experts n_routed_experts".split(), 4),
    **dict.fromkeys("n_group topk_group first_k_dense_replace".split(), 1),
    **dict.fromkeys("num_key_value_heads num_experts_per_tok num_decoder_layers".split(), 2),
    **dict.fromkeys("pad_token_id bos_token_id decoder_start_token_id".split(), 0),
    "eos_token_id": 1,
    "sliding_window": WINDOW,
    "vocab_size": 160,
}


def make_config(kind, **changes):
    """With the architecture's defaults, but for the sizes."""
    default = transformers.AutoConfig.for_model(kind) if isinstance(kind, str) else kind
    fields = default.to_dict()
    given = {name: SIZES[name] for name in SIZES.keys() & fields.keys() if fields[name] is not None}
    if layers := fields.get("layer_types"):
        kinds = [layers[0], next((x for x in layers if x != layers[0]), layers[0])]
        given["layer_types"] = kinds[: changes.get("num_hidden_layers")]
    for name in default.sub_configs:
        if part := getattr(default, name, None):
            given[name] = make_config(part).to_dict()
    return type(default)(**given | changes)


def make_model(kind, auto=transformers.AutoModelForCausalLM, **changes):
    """Its weights are large enough for each layer and position to matter, and none is zero."""
    torch.manual_seed(0)
    config = make_config(kind, **changes)
    model = auto.from_config(config, attn_implementation="eager", dtype=torch.float32).eval()
    with torch.no_grad():
        for each in model.parameters():
            each.add_(torch.randn_like(each), alpha=each.size(-1) ** -0.5 if each.dim() else 0)
    return model


def make_prompts(*lengths, vocabulary=160):
    generator = torch.Generator().manual_seed(1)
    return [torch.randint(2, vocabulary, [x], generator=generator).tolist() for x in lengths]


def generate_greedily(model, prompt, count):
    """What transformers writes after one prompt. No token stops it."""
    given = torch.tensor([prompt])
    options = {"max_new_tokens": count, "do_sample": False, "eos_token_id": None}
    tokens = model.generate(given, attention_mask=torch.ones_like(given), **options)
    return tokens[0, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()


def find_checkpoint(case, name):
    """Skips a test unless the run is exhaustive, and the model has been or can be downloaded."""
    if not EXHAUSTIVE:
        case.skipTest(f"{name} is slow, and needs --exhaustive")
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        case.skipTest(f"{name} cannot be downloaded")
    return name
