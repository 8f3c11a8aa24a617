"""Single operators at the sizes that models give them, for bench/sweep.py."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from cases import Case, Catalog

Draw = Callable[[], torch.Tensor]


def normal(dtype: torch.dtype, *shape: int) -> Draw:
    return lambda: torch.randn(shape).to(dtype)


f16, f32, f64 = (partial(normal, each) for each in (torch.float16, torch.float32, torch.float64))


def nhwc(*shape: int) -> Draw:
    return lambda: f16(*shape)().contiguous(memory_format=torch.channels_last)


def below(limit: int, *shape: int) -> Draw:
    return partial(torch.randint, limit, shape)


def call(function: Callable[..., Any], *draws: Draw, **options: Any) -> Callable[[], Case]:
    def apply(*inputs: torch.Tensor) -> Any:
        return function(*inputs, **options)

    return lambda: Case(apply, [draw() for draw in draws], dtype=None)


def along(method: str, dim: int, *draws: Draw) -> Callable[[], Case]:
    return call(lambda x, *rest: getattr(x, method)(dim, *rest), *draws)


def attend(queries: Draw, *mask: Draw) -> Callable[[], Case]:
    return call(lambda q, *given: F.scaled_dot_product_attention(q, q, q, *given), queries, *mask)


def attend_in_groups(queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
    return F.scaled_dot_product_attention(queries, keys, keys, enable_gqa=True)


def write_row(cache: torch.Tensor, at: torch.Tensor, row: torch.Tensor) -> torch.Tensor:
    return cache.index_copy_(2, at, row)[:, :, :1] + 1


def normalize_groups(x: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    return F.silu(F.group_norm(x, 32, factors, factors))


LINES: Catalog = {
    "top 50 of 8 x 128k": call(torch.topk, f32(8, 128256), k=50),
    "top 1000 of 1M": call(torch.topk, f32(1 << 20), k=1000),
    "top 8 of 4096 x 128": call(torch.topk, f32(4096, 128), k=8),
    "sort of 8 x 32k": call(torch.sort, f32(8, 32000)),
    "cumsum of 16M": along("cumsum", 0, f32(1 << 24)),
    "cumsum of 8 x 128k": along("cumsum", 1, f32(8, 128256)),
    "softmax of 50,257": along("softmax", 1, f16(1024, 50257)),
    "group norm and SiLU": call(normalize_groups, nhwc(2, 320, 64, 64), f16(320)),
    "instance norm": call(F.instance_norm, f16(4, 64, 256, 256)),
    "layer norm of 1,023": call(F.layer_norm, f16(64, 197, 1023), normalized_shape=[1023]),
}

INDEXING: Catalog = {
    "index_add": along("index_add", 0, f32(20000, 64), below(20000, 100000), f32(100000, 64)),
    "scatter_add": along("scatter_add", 1, f32(256, 4096), below(4096, 256, 4096), f32(256, 4096)),
    "a row of a cache": call(write_row, f16(8, 8, 8192, 128), below(8192, 1), f16(8, 8, 1, 128)),
    "embedding": call(F.embedding, below(128000, 8192), f16(128000, 1024)),
    "concat of 12": call(lambda *parts: torch.cat(parts, 1), *[nhwc(32, 32, 56, 56)] * 12),
    "bilinear resize": call(F.interpolate, nhwc(8, 128, 128, 128), scale_factor=2, mode="bilinear"),
    "grid_sample": call(
        F.grid_sample, f32(8, 64, 128, 128), f32(8, 128, 128, 2), align_corners=False
    ),
}

CONVOLUTIONS: Catalog = {
    "transposed 2-D": call(
        F.conv_transpose2d, nhwc(8, 256, 64, 64), nhwc(256, 128, 4, 4), stride=2, padding=1
    ),
    "transposed 1-D": call(
        F.conv_transpose1d, f16(1, 512, 800), f16(512, 256, 16), stride=8, padding=4
    ),
    "32 groups": call(F.conv2d, nhwc(32, 128, 56, 56), nhwc(128, 4, 3, 3), padding=1, groups=32),
    "depthwise 7 x 7": call(
        F.conv2d, nhwc(32, 96, 56, 56), nhwc(96, 1, 7, 7), padding=3, groups=96
    ),
    "3 x 3 in NCHW": call(F.conv2d, f16(8, 256, 64, 64), f16(256, 256, 3, 3), padding=1),
    "3 x 3 on 512 x 512": call(F.conv2d, nhwc(1, 128, 512, 512), nhwc(128, 128, 3, 3), padding=1),
    "3-D": call(F.conv3d, f16(2, 64, 32, 56, 56), f16(64, 64, 3, 3, 3), padding=1),
}

PRODUCTS: Catalog = {
    "4096 products of 49 x 49 x 32": call(torch.bmm, f16(4096, 49, 32), f16(4096, 32, 49)),
    "f64 product": call(torch.mm, f64(2048, 2048), f64(2048, 2048)),
    "logits of 50,257": call(F.linear, f16(1024, 768), f16(50257, 768)),
    "cdist": call(torch.cdist, f32(4096, 128), f32(4096, 128)),
}

ATTENTION: Catalog = {
    "attention with a bias": attend(f16(8, 12, 1024, 64), f16(1, 12, 1024, 1024)),
    "attention with a triangular mask": attend(
        f16(2, 16, 4096, 128), lambda: torch.ones(4096, 4096, dtype=torch.bool).tril()
    ),
    "attention with heads of 40": attend(f16(2, 8, 4096, 40)),
    "attention with a head of 512": attend(lambda: f16(1, 1, 4096, 512)() / 4),
    "attention of one query": call(attend_in_groups, f16(1, 32, 1, 128), f16(1, 8, 32768, 128)),
    "attention in f32": attend(f32(8, 12, 1024, 64)),
}

OPERATORS: Catalog = {
    **LINES,
    **INDEXING,
    **{f"convolution, {name}": case for name, case in CONVOLUTIONS.items()},
    **PRODUCTS,
    **ATTENTION,
}
