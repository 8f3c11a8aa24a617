"""`hgraph.attention` with a paged cache on each device, and the schedules of its templates."""

import numpy as np
from harness import BF16, F16, F32, F64, GPU_DEVICES, NumericTest, for_each
from harness.candidates import CandidateTest
from harness.cover import CoverTest, Problem
from harness.paged_op import PagedGraph, Pages

DECODING = [(0, 1), (37, 1), (700, 1), (16, 1), (255, 1)]
MIXED = [(21, 1), (0, 70), (245, 1), (190, 140), (3, 2)]
CROSSING = [(40, 1, 0), (0, 3, 50), (17, 2, 0), (0, 1, 0), (0, 2, 0), (5, 1, 4)]
CROSS_DECODING = [(140, 1, 0), (0, 1, 0), (9, 1, 0)]


def graph(test, symbolic=False):
    return PagedGraph(tensor_cores=test.device in GPU_DEVICES, symbolic=symbolic)


def paged(g, dtype, sequences, depth=32, width=None, heads=4, groups=2, extras="", **layout):
    """`extras` may name sinks, a cap and a bias."""
    causal = len(sequences[0]) == 2
    tokens = g.dim("tokens", sum(sequence[1] for sequence in sequences))
    rows = tokens if causal else g.dim("rows", sum(sequence[2] for sequence in sequences))
    q, k, v = g.operands(dtype, 1, heads, groups, tokens, rows, depth, width)
    shapes = {"sinks": (heads, 1, 1), "bias": (heads, 1, 20)}
    options = {x: 2.0 if x == "cap" else g.input(dtype, shapes[x]) for x in extras.split()}
    return g.paged(q, g.neg(k), v, Pages(sequences, **layout), causal, **options)


def check_pools(g, run):
    """Only the rest of a page that holds keys may have changed otherwise."""
    for position, expected in g.pools.items():
        actual = g.inputs[position].dtype.decode(np.load(run.folder / f"updated_{position}.npy"))
        is_free = np.isnan(expected) & ~np.isnan(expected[:, :, :1])
        np.testing.assert_array_equal(actual[~is_free], expected[~is_free])


class PagedAttention(NumericTest):
    def check_step(self, *arguments, symbolic=False, **options):
        g = graph(self, symbolic)
        check_pools(g, self.check(g, [paged(g, *arguments, **options)]))

    @for_each(dtype=[BF16, F32, F64])
    def test_a_mixed_step(self, dtype):
        self.check_step(dtype, MIXED, symbolic=dtype is BF16)

    def test_decoding(self):
        self.check_step(F16, DECODING, 64, size=64)

    def test_a_window_with_sinks_a_cap_and_a_bias(self):
        self.check_step(F16, MIXED, extras="sinks cap bias", window=24)

    def test_odd_sizes(self):
        self.check_step(F16, MIXED, 5, 3, heads=3, groups=1, size=3, window=50)

    @for_each(joins=[True, False])
    def test_cross_attention(self, joins):
        self.check_step(F16, CROSSING if joins else CROSS_DECODING)


class PagedTemplates(CoverTest):
    devices = ("sim", "cuda")

    def check_schedule(self, schedule, *arguments, target="sm_90a", **options):
        template, *knobs = schedule.split()
        g = graph(self)
        problem = Problem(schedule, g, [paged(g, *arguments, **options)], target)
        knobs = dict(knob.split("=") for knob in knobs)
        check_pools(g, self.force(problem, f"attention_{template}", **knobs))

    def test_decoding_in_shares(self):
        schedule = "decode n=16 stages=2 warps=2 resident=2"
        self.check_schedule(schedule, BF16, DECODING, 128, heads=8)
        many = [(past * 7 % 90, 1) for past in range(70)]
        self.check_schedule(schedule, F16, many, 16, heads=1, groups=1, target="sm_80")
        self.check_schedule(schedule, F32, DECODING, 20, 6, extras="sinks bias", window=300)

    def test_decoding_in_clusters(self):
        schedule = "decode n=32 stages=3 warps=4 parts=4"
        self.check_schedule(schedule, F16, DECODING, 80, heads=20, groups=1, size=32)
        self.check_schedule(schedule, BF16, DECODING, extras="sinks cap", size=64, window=40)

    def test_decoding_wide_heads(self):
        self.check_schedule("decode n=16 stages=1 warps=2 parts=1", BF16, DECODING, 256, heads=18)

    @for_each(
        {"knobs": "m=128 n=128 turns=1 decodes=1", "size": 16, "window": 0},
        {"knobs": "m=64 n=64", "size": 128, "window": 150},
        {"knobs": "m=192 n=64 decodes=1", "size": 32, "window": 20},
    )
    def test_wgmma(self, knobs, size, window):
        schedule = f"wgmma stages=2 query_stages=2 {knobs}"
        self.check_schedule(schedule, F16, MIXED, 72, extras="sinks cap", size=size, window=window)

    def test_mma_sync(self):
        schedule = "mma_sync m=64 n=32 warp_m=16"
        self.check_schedule(
            f"{schedule} decodes=1", BF16, MIXED, size=64, window=99, target="sm_80"
        )
        self.check_schedule(schedule, F16, CROSSING, extras="sinks", size=8)

    def test_stream(self):
        schedule = "stream rows=2 threads=128 unroll=4 parts=3"
        self.check_schedule(schedule, F32, DECODING, heads=6, extras="bias", size=5, window=60)


class PagedCandidates(CandidateTest):
    """The tuner fills a cache for them."""

    devices = ("sim", "cuda")
    space = 1

    @for_each(kind=["decoding", "mixed", "crossing"])
    def test_on_a_filled_cache(self, kind):
        g = graph(self)
        y = paged(g, F16, {"decoding": DECODING, "mixed": MIXED, "crossing": CROSSING}[kind])
        # In a run of several steps, kernels read their cache early.
        self.check_candidates("sm_90a", g, [y, g.neg(g.input(F16, (3,)))])
