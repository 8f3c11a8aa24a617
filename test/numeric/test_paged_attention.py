"""`hgraph.attention` with a paged cache, on each device."""

from harness import BF16, F16, F32, F64, GPU_DEVICES, NumericTest, for_each
from harness.attention_op import AttentionGraph, Pages

DECODING = [(0, 1), (37, 1), (150, 1), (16, 1)]
MIXED = [(21, 1), (0, 70), (45, 1), (30, 19), (3, 2)]
CROSSING = [(40, 1, 0), (0, 3, 50), (17, 2, 0), (5, 1, 4)]


def graph(test, symbolic=True):
    return AttentionGraph(tensor_cores=test.device in GPU_DEVICES, symbolic=symbolic)


def paged(g, dtype, sequences, depth=32, width=None, heads=4, groups=2, extras=False, **layout):
    """With `extras`, it has sinks, a cap and, if it is causal, a bias."""
    causal = len(sequences[0]) == 2
    tokens = g.dim("tokens", sum(sequence[1] for sequence in sequences))
    rows = tokens if causal else g.dim("rows", sum(sequence[2] for sequence in sequences))
    q, k, v = g.operands(dtype, 1, heads, groups, tokens, rows, depth, width)
    options = {"sinks": g.input(dtype, (heads, 1, 1)), "cap": 2.0} if extras else {}
    if extras and causal:
        options["bias"] = g.input(dtype, (heads, 1, 20))
    return g.paged(q, g.neg(k), v, Pages(sequences, **layout), causal, **options)


class PagedAttention(NumericTest):
    @for_each(dtype=[BF16, F32, F64])
    def test_a_mixed_step(self, dtype):
        g = graph(self)
        self.check(g, [paged(g, dtype, MIXED)])

    def test_decoding(self):
        g = graph(self)
        self.check(g, [paged(g, F16, DECODING, 64, size=64)])

    def test_a_window_with_sinks_a_cap_and_a_bias(self):
        g = graph(self)
        self.check(g, [paged(g, F16, MIXED, extras=True, window=24)])

    def test_odd_sizes(self):
        g = graph(self, symbolic=False)
        self.check(g, [paged(g, F16, MIXED, 5, 3, heads=3, groups=1, size=3)])

    @for_each(sequences=[CROSSING, [(40, 1, 0), (9, 1, 0)]])
    def test_cross_attention(self, sequences):
        g = graph(self)
        self.check(g, [paged(g, F16, sequences)])
