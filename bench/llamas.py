"""Models of Llama's shapes, with seeded weights: transformers' own, and a plain decoder."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import transformers

_COMMON = {"vocab_size": 128256, "num_attention_heads": 32, "num_key_value_heads": 8}
SHAPES: dict[str, dict[str, Any]] = {
    "8B": {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32},
    "1B": {
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_hidden_layers": 16,
        "tie_word_embeddings": True,
    },
}
EPSILON, THETA, POSITIONS = 1e-5, 5e5, 32768
Tensors = tuple[torch.Tensor, ...]


def make_llama(shape: str, layers: int | None = None) -> Any:
    """On the CPU in bf16. The matrices are different windows of one buffer, to save memory."""
    fields = _COMMON | SHAPES[shape] | ({"num_hidden_layers": layers} if layers else {})
    config = transformers.LlamaConfig(
        **fields, rms_norm_eps=EPSILON, rope_theta=THETA, max_position_embeddings=POSITIONS
    )
    with torch.device("meta"):
        model = transformers.LlamaForCausalLM(config)
    model.model.rotary_emb = type(model.model.rotary_emb)(config)
    model.generation_config.eos_token_id = None
    torch.manual_seed(0)
    weights, stride = dict(model.named_parameters()), 1 << 12
    size = max(each.numel() for each in weights.values()) + stride * len(weights)
    noise = torch.randn(size, dtype=torch.bfloat16, device="cuda").mul_(0.02).cpu()
    for place, (name, each) in enumerate(weights.items()):
        window = noise[place * stride :][: each.numel()].view(each.shape)
        owner, _, field = name.rpartition(".")
        value = torch.nn.Parameter(window + 1 if each.dim() == 1 else window, False)
        setattr(model.get_submodule(owner), field, value)
    model.tie_weights()
    return model.eval()


def _norm(x: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    return F.rms_norm(x, scale.shape, scale, EPSILON)


def _layer(
    x: torch.Tensor, added: torch.Tensor, places: Tensors, cache: Tensors, weights: Tensors
) -> Tensors:
    """Leaves its last sum to the next layer, where a compiler fuses it with the norm."""
    (positions, cos, sin), (keys, values) = places, cache
    first, qkv, out, second, gate_up, down = weights
    x = x + added
    heads = F.linear(_norm(x, first), qkv).unflatten(-1, (-1, keys.shape[-1])).transpose(1, 2)
    groups = keys.shape[1]
    q, k, v = heads.split([heads.shape[1] - 2 * groups, groups, groups], 1)
    q, k = (y * cos + torch.cat([-y.chunk(2, -1)[1], y.chunk(2, -1)[0]], -1) * sin for y in (q, k))
    keys[:, :, positions], values[:, :, positions] = k, v
    y = F.scaled_dot_product_attention(q, keys, values, is_causal=x.shape[1] > 1, enable_gqa=True)
    x = x + F.linear(y.transpose(1, 2).flatten(2), out)
    gate, up = F.linear(_norm(x, second), gate_up).chunk(2, -1)
    return x, F.linear(F.silu(gate) * up, down)


def _head(
    x: torch.Tensor, added: torch.Tensor, scale: torch.Tensor, table: torch.Tensor
) -> Tensors:
    logits = F.linear(_norm(x[:, -1] + added[:, -1], scale), table)
    return logits, logits.argmax(-1)


class PlainLlama:
    """Merged products, a static cache of just the right length, and no mask to apply."""

    def __init__(self, model: Any) -> None:
        def merge(*modules: Any) -> torch.Tensor:
            return torch.cat([each.weight.cuda() for each in modules])

        self.config, body = model.config, model.model
        self.table, self.head = merge(body.embed_tokens), (merge(body.norm), merge(model.lm_head))
        self.rates = body.rotary_emb.inv_freq.cuda().repeat(2)
        self.layers = [
            (
                merge(x.input_layernorm),
                merge(x.self_attn.q_proj, x.self_attn.k_proj, x.self_attn.v_proj),
                merge(x.self_attn.o_proj),
                merge(x.post_attention_layernorm),
                merge(x.mlp.gate_proj, x.mlp.up_proj),
                merge(x.mlp.down_proj),
            )
            for x in body.layers
        ]
        # One compiled layer serves them all, which saves minutes.
        self.compiled = [torch.compile(x, fullgraph=True, dynamic=False) for x in (_layer, _head)]

    def bind(
        self, tokens: torch.Tensor, length: int, dtype: torch.dtype = torch.bfloat16
    ) -> Callable[[], torch.Tensor]:
        """The step whose `tokens` end at `length`. In any other type than bf16 it runs eagerly."""
        layer, head = self.compiled if dtype == torch.bfloat16 else (_layer, _head)
        shape = (len(tokens), self.config.num_key_value_heads, length, self.config.head_dim)
        caches = [
            tuple(torch.randn(shape, dtype=dtype, device="cuda") for _ in "kv") for _ in self.layers
        ]
        positions = torch.arange(length - tokens.shape[1], length, device="cuda")
        angles = positions[:, None] * self.rates
        places = positions, angles.cos().to(dtype), angles.sin().to(dtype)
        nothing = self.table.new_zeros((*tokens.shape, self.table.shape[1]), dtype=dtype)

        def step() -> torch.Tensor:
            x, added = self.table[tokens].to(dtype), nothing
            for cache, weights in zip(caches, self.layers, strict=True):
                x, added = layer(x, added, places, cache, tuple(w.to(dtype) for w in weights))
            return head(x, added, *(each.to(dtype) for each in self.head))[0]

        return step
