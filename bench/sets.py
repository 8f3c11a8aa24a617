"""The named sets of rows."""

import random

from attention import Attention
from networks import Bert, Classifier, Precision
from workloads import F32_ERROR, ROW_OPS, FeedForward, Matmul, Row, RowOp, TutorialMatmul

LARGE = [
    Matmul(dtype, size, size, size, layout)
    for dtype in ("bf16", "f16")
    for size in (4096, 8192)
    for layout in ("nk", "kn")
]

MATMUL = [
    *(Matmul("bf16", size, size, size) for size in (8192, 4096, 2048, 1024, 1000)),
    Matmul("bf16", 4096, 14336, 4096),
    Matmul("bf16", 8192, 3072, 768),
    Matmul("f16", 512, 3072, 768),
    Matmul("f16", 128, 768, 3072),
    Matmul("f16", 1, 4096, 4096, is_cold=True),
    Matmul("f16", 16, 14336, 4096, is_cold=True),
    Matmul("f16", 2039, 2039, 2039),
    *(Matmul("f32", 4096, 4096, 4096, mma=mma) for mma in F32_ERROR),
]

ATTENTION = [
    Attention(*shape, is_causal)
    for shape in [(4, 32, 4096, 128), (8, 12, 1024, 64)]
    for is_causal in (False, True)
]

MODELS: list[Row] = [
    Classifier("ResNet-50", 1),
    Classifier("ResNet-50", 32),
    Classifier("MobileNet-v2", 1),
    Classifier("ViT-B/16", 8),
    *(Bert(*shape, symbolic) for symbolic in (False, True) for shape in [(1, 128), (16, 512)]),
]

F32 = [Precision("f32"), Precision("f32", "tf32")]
F32_MODELS: list[Row] = [
    *(Classifier("ResNet-50", batch, mode) for batch in (1, 32) for mode in F32),
    *(Bert(*shape, precision=mode) for shape in [(1, 128), (16, 512)] for mode in F32),
]

COMPILE = Matmul("f16", 4096, 4096, 4096)


def random_matmuls(seed: int, count: int = 20) -> list[Matmul]:
    """Sizes are log-uniform, and multiples of 8 in three shapes out of four."""
    generator = random.Random(seed)

    def draw() -> Matmul:
        unit = generator.choice([1, 8, 8, 8])
        m = round(2 ** generator.uniform(0, 13))
        n, k = (round(2 ** generator.uniform(7, 13) / unit) * unit for _ in range(2))
        return Matmul(generator.choice(["f16", "bf16"]), m, n, k, generator.choice(["nk", "kn"]))

    return [draw() for _ in range(count)]


def tables(seed: int) -> dict[str, dict[str, list[Row]]]:
    """The rows of each set, by the title of the table that they go in."""
    return {
        "large": {"large": [*LARGE]},
        "matmul": {"matmul": [*MATMUL]},
        "ffn": {"ffn": [FeedForward(8192)]},
        "rows": {"rows": [RowOp(op, 16384, 4096) for op in ROW_OPS]},
        "attention": {"attention": [*ATTENTION]},
        "models": {"models": [*MODELS]},
        "f32": {"f32 models": [*F32_MODELS]},
        "tutorial": {
            "tutorial": [TutorialMatmul(name, 4096) for name in ("hopper", "tiled", "naive")]
        },
        "spaces": {
            "spaces, matmul": [*MATMUL],
            f"spaces, random with seed {seed}": [*random_matmuls(seed)],
        },
        "compile": {"compile": [COMPILE]},
    }
