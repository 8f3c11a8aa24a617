"""A tiny language model, and what transformers computes with it."""

import functools

import hidet_mlir as hm
import numpy as np
import tokenizers
import torch
import transformers
from support import DEVICE

VOCABULARY, WINDOW, PAGE = 300, 10, 4
TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'bad' %}"
    "{{ raise_exception('no such role') }}{% endif %}"
    "<{{ m.role }}>{{ m.content }}{% endfor %}{{ ending }}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)


@functools.cache
def get_original():
    """One layer sees all keys, and one a window. Large weights make each token matter."""
    torch.manual_seed(0)
    config = transformers.Qwen3Config(
        vocab_size=VOCABULARY,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        max_position_embeddings=256,
        use_sliding_window=True,
        sliding_window=WINDOW,
        layer_types=["full_attention", "sliding_attention"],
        initializer_range=0.3,
    )
    return transformers.Qwen3ForCausalLM(config).eval()


def make_tokenizer():
    """Of bytes and a few pairs, so that a character may take several tokens."""
    bytewise = tokenizers.pre_tokenizers.ByteLevel
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer, core.decoder = bytewise(False), tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<s>"],
        initial_alphabet=bytewise.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([TEMPLATE, __doc__, "äöü größer 日本語"], trainer)
    core.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", chat_template=TEMPLATE
    )


@functools.cache
def _get_parts():
    compiled = hm.LanguageModel.from_model(
        get_original(), make_tokenizer(), device=DEVICE, page_size=PAGE
    )
    return compiled._parts


def make_model(**limits):
    """With an empty cache. All share one compilation."""
    return hm.LanguageModel(_get_parts(), limits)


def draw_prompt(length, seed=0):
    return np.random.default_rng([seed, length]).integers(VOCABULARY, size=length).tolist()


@torch.no_grad()
def compute_logits(tokens):
    return get_original()(torch.tensor([tokens])).logits[0]


def generate_greedily(prompt, count, **options):
    given = torch.tensor([prompt])
    tokens = get_original().generate(
        given, attention_mask=torch.ones_like(given), max_new_tokens=count, **options
    )
    return tokens[0, len(prompt) :].tolist()


def count_used(model):
    return [pool["used"] for pool in model.statistics["pools"]]
